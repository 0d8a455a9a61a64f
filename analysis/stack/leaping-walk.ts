// A walk down a stack that counts the turns of a deep recursion in place of unwinding them.
import type { PhysicalFrame, TargetReader } from '../target-reader';
import type { Context } from './context';
import { leapOverRecursion } from './recursion';

/** Within the unwinder's first two batches, and room for three turns of most cycles. */
const FRAMES_BETWEEN_LEAPS = 64;

interface Walked {
  physical: PhysicalFrame;
  inline: boolean;
}

export interface FrameSource<Frame> {
  /** From the top. */
  inOrder(): Iterator<Frame, void>;
  /** Those below the frame that has these registers. */
  callersOf(context: Context): Iterator<Frame, void>;
}

/** One frame that was unwound, or the turns that were passed over, for which an earlier turn's frames stand. */
export interface Stretch<Frame> {
  frames: Frame[];
  times: number;
  isUnwound: boolean;
}

/** The most frames that any one physical frame gives, with those inlined in it. */
function mostPerPhysical(frames: Walked[]): number {
  const ends = frames.flatMap(({ inline }, index) => (inline ? [] : index));
  return ends.reduce((most, end, index) => Math.max(most, end - (ends[index - 1] ?? -1)), 1);
}

/** No leap goes beyond the frame with the number `lastLeapt`. From there on each frame is unwound, and has its own registers. */
export function* leapingWalk<Frame extends Walked>(
  reader: TargetReader,
  source: FrameSource<Frame>,
  lastLeapt: number,
): Generator<Stretch<Frame>, void> {
  let rest = source.inOrder();
  let depth = 0;
  let sinceLeap: Frame[] = [];
  let nextLeap = FRAMES_BETWEEN_LEAPS;
  for (;;) {
    const { value: frame } = rest.next();
    if (!frame) return;
    yield { frames: [frame], times: 1, isUnwound: true };
    sinceLeap.push(frame);
    depth++;
    // Inline frames come before the one that contains them.
    if (sinceLeap.length < nextLeap || frame.inline) continue;
    nextLeap = 2 * sinceLeap.length;
    const physical = sinceLeap.filter(({ inline }) => !inline);
    const contexts = physical.map(({ physical: { context } }) => context);
    const leap = leapOverRecursion(reader, contexts, (lastLeapt - depth) / mostPerPhysical(sinceLeap));
    if (!leap) continue;
    const turn = sinceLeap.slice(sinceLeap.indexOf(physical.at(-leap.frames - 1)!) + 1);
    yield { frames: turn, times: leap.turns, isUnwound: false };
    depth += turn.length * leap.turns;
    rest = source.callersOf(leap.context);
    sinceLeap = [];
    nextLeap = FRAMES_BETWEEN_LEAPS;
  }
}

export interface FarFrames<Frame> {
  /** Those that were unwound on the way. */
  before: Frame[];
  frames: Frame[];
  /** How far the walk has got. */
  depth: number;
}

/** At most `count` frames, from the one with the number `start`. */
export function farFrames<Frame extends Walked>(
  reader: TargetReader,
  source: FrameSource<Frame>,
  start: number,
  count: number,
): FarFrames<Frame> {
  const found: FarFrames<Frame> = { before: [], frames: [], depth: 0 };
  for (const { frames, times, isUnwound } of leapingWalk(reader, source, start)) {
    if (isUnwound) (found.depth < start ? found.before : found.frames).push(...frames);
    found.depth += frames.length * times;
    if (found.frames.length >= count) break;
  }
  return found;
}
