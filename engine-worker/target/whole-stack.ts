// A thread's stack down to its start, at a cost that does not grow with the depth of a recursion.
import { leapingWalk, type Stretch } from '../../analysis/stack/leaping-walk';
import { readerOf } from './reader';
import type { Frame } from './stacks';
import type { Target } from './target';

/** Bounds time and memory. It is a stack of 64 MB at least, where the default has 1 MB. */
const DEEPEST_COUNTED = 2_000_000;

export interface WholeStack {
  stretches: Stretch<Frame>[];
  depth: number;
  /** False when it goes on below `depth`. */
  isWhole: boolean;
}

function walk(target: Target, mostUnwound: number, mostCounted: number): WholeStack {
  const stretches: Stretch<Frame>[] = [];
  let depth = 0;
  let unwound = 0;
  for (const stretch of leapingWalk(readerOf(target), target.stacks, mostCounted)) {
    if (unwound >= mostUnwound || depth >= mostCounted) return { stretches, depth, isWhole: false };
    stretches.push(stretch);
    depth += stretch.frames.length * stretch.times;
    if (stretch.isUnwound) unwound++;
  }
  return { stretches, depth, isWhole: true };
}

/** The current thread's. It gives up after unwinding `mostUnwound` frames; those of a regular recursion are only counted, up to `mostCounted`. */
export function wholeStack(target: Target, mostUnwound: number, mostCounted = DEEPEST_COUNTED): WholeStack {
  const key = `whole stack ${target.threads.current.id} ${mostUnwound} ${mostCounted}`;
  const get = (): WholeStack => target.whileStopped(key, () => walk(target, mostUnwound, mostCounted));
  target.stacks.fetchingSymbols(() => get().stretches.flatMap(({ frames }) => frames));
  return get();
}

/** Every frame, by its number. One that was only counted is stood for by its like in an earlier turn, and has that one's registers. */
export function framesOf({ stretches }: WholeStack): Frame[] {
  return stretches.flatMap(({ frames, times }) =>
    Array.from({ length: frames.length * times }, (_, index) => frames[index % frames.length]!),
  );
}
