// The rules for a program in which nothing has failed: it is stuck, or it is well.
import { counted } from '../../reports/labels';
import type { LockWait } from '../../reports/schema';
import { findBlame } from './blame';
import { bucketKey, cycleBucket } from './bucket';
import { describeException } from './exception-rules';
import type { Facts, ThreadFacts } from './facts';
import { hasFailed } from './has-failed';
import { isOwn } from './ownership';
import type { Finding, Rule } from './rule';
import { summarize } from './summary';

type Waiter = ThreadFacts & { wait: LockWait };

const waitersOf = ({ threads = [] }: Facts): Waiter[] => threads.filter((thread): thread is Waiter => thread.wait !== undefined);
const lockName = ({ wait }: Waiter): string => wait.name ?? wait.lock;

/** Thread ids, each waiting for the next and the last for the first. */
function findCycle(waiters: Waiter[]): number[] | undefined {
  const owners = new Map(waiters.map(({ id, wait }) => [id, wait.owner]));
  for (const { id } of waiters) {
    const path: number[] = [];
    for (let at: number | undefined = id; at !== undefined; at = owners.get(at)) {
      if (path.includes(at)) return path.slice(path.indexOf(at));
      path.push(at);
    }
  }
  return undefined;
}

const breakIn = ({ exception }: Facts): Finding['exception'] => (exception?.code ? describeException(exception) : undefined);

/** The first of the `stuck` threads is the one that the finding is about. */
function stuckFinding(facts: Facts, category: 'deadlock' | 'hang', what: string, stuck: Waiter[]): Finding {
  const first = stuck[0]!;
  const found = findBlame(first.frames);
  const reason = `It waits for the critical section ${lockName(first)}, which thread ${first.wait.owner} holds.`;
  const blame = found && { ...found, reason };
  const callers = stuck.flatMap(({ frames }) => frames.find(isOwn) ?? []);
  return {
    crashed: false,
    category,
    evidence: stuck
      .map((thread) => `Thread ${thread.id} waits for ${lockName(thread)}, which thread ${thread.wait.owner} holds.`)
      .join(' '),
    exception: breakIn(facts),
    waits: waitersOf(facts).map(({ wait }) => wait),
    blame,
    stuckThread: first,
    summary: summarize(what, blame, first.frames),
    bucket: cycleBucket(category, callers),
  };
}

export const deadlockRule: Rule<Facts, Finding> = {
  name: 'deadlock',
  apply(facts) {
    const waiters = waitersOf(facts);
    const cycle = findCycle(waiters);
    if (!cycle || hasFailed(facts)) return undefined;
    const stuck = waiters.filter(({ id }) => cycle.includes(id));
    const locks = stuck.map(lockName).join(', ');
    const what = `Deadlock: threads ${cycle.join(', ')} each hold a critical section that another needs (${locks}), waiting`;
    return { ...stuckFinding(facts, 'deadlock', what, stuck), deadlock: cycle };
  },
};

export const blockedRule: Rule<Facts, Finding> = {
  name: 'blocked',
  apply(facts) {
    const [first] = waitersOf(facts);
    if (!first || hasFailed(facts)) return undefined;
    const owner = `thread ${first.wait.owner}${first.wait.orphaned ? ', which has exited' : ''}`;
    return stuckFinding(facts, 'hang', `Thread ${first.id} is blocked on the critical section ${lockName(first)}, held by ${owner},`, [
      first,
    ]);
  },
};

export const snapshotRule: Rule<Facts, Finding> = {
  name: 'snapshot',
  apply(facts) {
    if (hasFailed(facts)) return undefined;
    const { process, kind, threadCount } = facts;
    const subject = process?.name ?? (kind === 'kernel' ? 'the kernel' : 'a process');
    return {
      crashed: false,
      category: 'none',
      evidence: "There is no exception but a debugger's, and the runtime is reporting no failure.",
      exception: breakIn(facts),
      summary: `Nothing crashed: this is a snapshot of ${subject} with ${counted(threadCount, 'thread')}.`,
      bucket: bucketKey(['none', process?.name?.toLowerCase()]),
    };
  },
};
