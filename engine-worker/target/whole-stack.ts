// A thread's stack down to its start, at a cost that does not grow with the depth of a recursion.
import { leapOverRecursion } from '../../analysis/stack/recursion';
import { readerOf } from './reader';
import type { Frame } from './stacks';
import type { Target } from './target';

/** Within the unwinder's first two batches, and room for three turns of most cycles. */
const FRAMES_BETWEEN_LEAPS = 64;
/** Bounds time and memory. It is a stack of 64 MB at least, where the default has 1 MB. */
const DEEPEST_COUNTED = 2_000_000;

/** Frames that follow each other, `times` times over. */
interface Stretch {
  frames: Frame[];
  times: number;
}

export interface WholeStack {
  stretches: Stretch[];
  depth: number;
  /** False when it goes on below `depth`. */
  isWhole: boolean;
}

function walk(target: Target, mostUnwound: number, mostCounted: number): WholeStack {
  const { stacks } = target;
  const stretches: Stretch[] = [];
  let depth = 0;
  let unwound = 0;
  let rest: Iterator<Frame, void> = stacks.inOrder();
  let frames: Frame[] = [];
  const add = (stretch: Stretch): void => {
    stretches.push(stretch);
    depth += stretch.frames.length * stretch.times;
  };

  for (let nextLeap = FRAMES_BETWEEN_LEAPS; ;) {
    const { value: frame } = rest.next();
    if (!frame || unwound >= mostUnwound || depth >= mostCounted) {
      add({ frames, times: 1 });
      return { stretches, depth, isWhole: !frame };
    }
    frames.push(frame);
    unwound++;
    // Inline frames come before the one that contains them.
    if (frames.length < nextLeap || frame.inline) continue;
    nextLeap = 2 * frames.length;
    const physical = frames.filter(({ inline }) => !inline);
    const contexts = physical.map(({ physical: { context } }) => context);
    const leap = leapOverRecursion(readerOf(target), contexts, mostCounted - depth);
    if (!leap) continue;
    add({ frames, times: 1 });
    add({ frames: frames.slice(frames.indexOf(physical.at(-leap.frames - 1)!) + 1), times: leap.turns });
    rest = stacks.callersOf(leap.context);
    frames = [];
    nextLeap = FRAMES_BETWEEN_LEAPS;
  }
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
