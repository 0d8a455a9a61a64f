import type { LockWait, ThreadGroup } from '../../reports/schema';
import { publicFrame, type ThreadFacts } from './facts';

const MOST_IDS = 16;

/** Threads with the same stack; the given thread's group first, then the largest. */
export function groupThreads(threads: ThreadFacts[], current: number): ThreadGroup[] {
  const groups = new Map<string, ThreadFacts[]>();
  for (const thread of threads) {
    const key = thread.frames.map(({ address }) => address).join();
    (groups.get(key) ?? groups.set(key, []).get(key)!).push(thread);
  }
  return [...groups.values()]
    .map((members): ThreadGroup => {
      const names = [...new Set(members.flatMap(({ name }) => (name ? [name] : [])))].slice(0, MOST_IDS);
      return {
        count: members.length,
        threads: members.slice(0, MOST_IDS).map(({ id }) => id),
        ...(names.length && { names }),
        ...(members.some(({ id }) => id === current) && { current: true }),
        frames: members[0]!.frames.map(publicFrame),
      };
    })
    .sort((a, b) => Number(b.current ?? false) - Number(a.current ?? false) || b.count - a.count);
}

/** Thread ids, each waiting for the next and the last for the first. */
export function findDeadlock(waits: LockWait[]): number[] | undefined {
  const owners = new Map(waits.map(({ thread, owner }) => [thread, owner]));
  for (const { thread } of waits) {
    const path: number[] = [];
    for (let at: number | undefined = thread; at !== undefined; at = owners.get(at)) {
      if (path.includes(at)) return path.slice(path.indexOf(at));
      path.push(at);
    }
  }
  return undefined;
}
