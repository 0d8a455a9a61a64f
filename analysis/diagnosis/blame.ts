import { frameLabel } from '../../reports/labels';
import type { Blame } from '../../reports/schema';
import type { FactFrame } from './facts';
import { isOwn } from './ownership';

export const doubtAbout = ({ trust }: FactFrame): string =>
  trust === 'scan' ? ' It was found by scanning the stack, so it may be a leftover.' : '';
export const reachedUnloaded = ({ module }: FactFrame): string => `Code of ${module} was reached after it had been unloaded.`;

export function blameOn(frames: FactFrame[], index: number, reason: string): Blame {
  const { module, function: name, file, line } = frames[index]!;
  return { module, function: name, file, line, frame: index, reason };
}

export interface Recursion {
  /** An index into the folded frames. */
  start: number;
  /** One turn of the cycle. */
  frames: FactFrame[];
  /** The number of frames in all its turns. */
  depth: number;
}

export function deepestRecursion(frames: FactFrame[]): Recursion | undefined {
  let deepest: Recursion | undefined;
  for (const [start, { recursion }] of frames.entries()) {
    if (!recursion) continue;
    const depth = recursion.frames * recursion.times;
    if (depth > (deepest?.depth ?? 0)) deepest = { start, frames: frames.slice(start, start + recursion.frames), depth };
  }
  return deepest;
}

/** Frames may be missing or false between a guessed frame and its neighbours, so no call is claimed below a guess. */
function whyBlamed(frames: FactFrame[], index: number): string {
  const above = frames[index - 1]!;
  const isCertain = frames.slice(0, index + 1).every(({ trust }) => trust !== 'scan');
  const innermost = 'It is the innermost frame outside the system, the runtime and crash handlers';
  if (above.module ?? above.runtime) return isCertain ? `${innermost}; it called ${frameLabel(above)}.` : `${innermost}.`;
  return isCertain
    ? `It called ${above.address}, which is in no module.`
    : `It is the first frame below ${above.address}, which is in no module.`;
}

/** The innermost frame of the program's own code, from `from` down. */
export function findBlame(frames: FactFrame[], from = 0, canBeBlamed = isOwn): Blame | undefined {
  const index = frames.findIndex((frame, at) => at >= from && canBeBlamed(frame));
  if (index < 0) {
    const first = frames.findIndex((frame) => frame.module !== undefined);
    if (first < 0) return undefined;
    return blameOn(frames, first, "No frame of the program's own code is on the stack; this is the innermost one in a module.");
  }
  const frame = frames[index]!;
  if (frame.unloaded) return blameOn(frames, index, reachedUnloaded(frame));
  // That the top frame is blamed needs no explaining.
  if (index === 0) return blameOn(frames, 0, '');
  return blameOn(frames, index, whyBlamed(frames, index) + doubtAbout(frame));
}
