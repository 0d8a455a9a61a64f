// Hands the frames of a thread that faulted to analysis/cause.
import type { StackFrame } from '../../analysis/cause/call-stack';
import { examineFault, isProcessorFault, type FaultFacts } from '../../analysis/cause/find-cause';
import { isRuntime } from '../../analysis/diagnosis/ownership';
import type { ExceptionRecord } from '../../analysis/formats/exception-record';
import { readerOf } from '../target/reader';
import type { Frame } from '../target/stacks';
import type { Target } from '../target/target';

/** More than the analysis follows a value through, inlined functions included. */
const MOST_FRAMES = 96;

/** `registersAt` gives the known registers of the frame with an index. `skipped` frames of a handler lie above `stack`. */
export function framesForAnalysis(
  target: Target,
  stack: Frame[],
  registersAt: (index: number) => StackFrame['registers'],
  skipped = 0,
): StackFrame[] {
  const { stacks, modules } = target;
  const top = stack.slice(0, MOST_FRAMES);
  const isOwn = (frame: Frame): boolean => {
    const place = stacks.place(frame);
    return place.file !== undefined && modules.at(frame.site)?.system === false && !isRuntime(place);
  };
  return top.flatMap(({ inline, physical }, position): StackFrame[] => {
    if (inline) return [];
    const index = skipped + position;
    return [
      {
        context: physical.context,
        trust: physical.trust,
        index,
        isOwn: top.some((frame) => frame.physical === physical && isOwn(frame)),
        registers: { has: (name) => registersAt(index).has(name) },
      },
    ];
  });
}

/** `stack` is the current thread's from the fault down; `skipped` frames of a handler lie above it. */
export function faultFacts(target: Target, record: ExceptionRecord, stack: Frame[], skipped: number): FaultFacts {
  if (!isProcessorFault(record)) return {};
  const { stacks } = target;
  const frames = framesForAnalysis(target, stack, (index) => stacks.registersAt(stack.slice(0, index - skipped + 1)), skipped);
  // The editor's banner and a report both ask at the same stop.
  const key = `fault ${target.threads.current.id} ${skipped} ${record.code} ${record.address}`;
  return target.whileStopped(key, () => examineFault(readerOf(target), record, frames));
}
