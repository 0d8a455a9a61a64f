import { frameLabel } from '../../reports/labels';
import type { Blame } from '../../reports/schema';
import type { FactFrame } from './facts';
import { isCrashHandler, isRuntime } from './ownership';

export const doubtAbout = ({ trust }: FactFrame): string => (trust === 'scan' ? ' It was found by scanning the stack.' : '');
export const reachedUnloaded = ({ module }: FactFrame): string => `Code of ${module} was reached after it had been unloaded.`;

export const isOwn = (frame: FactFrame): boolean =>
  frame.module !== undefined && !frame.system && !isRuntime(frame) && !isCrashHandler(frame);

export const blameOn = (frames: FactFrame[], index: number, reason: string): Blame => {
  const { module, function: name, file, line } = frames[index]!;
  return { module, function: name, file, line, frame: index, reason };
};

/** The frames of the deepest recursion. */
export function cycleIn(frames: FactFrame[]): { start: number; frames: FactFrame[]; depth: number } | undefined {
  const depthOf = ({ recursion }: FactFrame): number => (recursion ? recursion.frames * recursion.times : 0);
  const first = frames.reduce<FactFrame | undefined>(
    (best, frame) => (depthOf(frame) > (best ? depthOf(best) : 0) ? frame : best),
    undefined,
  );
  const start = first ? frames.indexOf(first) : -1;
  return first && { start, frames: frames.slice(start, start + first.recursion!.frames), depth: depthOf(first) };
}

/** The innermost frame of the program's own code, from `from` down. */
export function findBlame(frames: FactFrame[], from = 0): Blame | undefined {
  const index = frames.findIndex((frame, at) => at >= from && isOwn(frame));
  if (index < 0) {
    const first = frames.findIndex((frame) => frame.module !== undefined);
    return first < 0
      ? undefined
      : blameOn(frames, first, "No frame of the program's own code is on the stack; this is the innermost one in a module.");
  }
  const frame = frames[index]!;
  if (frame.unloaded) return blameOn(frames, index, reachedUnloaded(frame));
  if (index === 0) return blameOn(frames, 0, 'It is the frame that failed.');
  const above = frames[index - 1]!;
  const reason = above.module
    ? `It is the innermost frame outside the system, the runtime and crash handlers; it called ${frameLabel(above)}.`
    : `It called ${above.address}, which is in no module.`;
  return blameOn(frames, index, reason + doubtAbout(frame));
}
