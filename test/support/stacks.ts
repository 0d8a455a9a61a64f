import assert from 'node:assert/strict';
import { StackSurvey } from '../../analysis/stack/scan/survey';
import { walkStack } from '../../analysis/stack/walk';
import { hex } from '../../common/hex';

/** The function; else `module+offset`; else the address. */
const label = ({ function: name, module, offset, address }) => name ?? (module ? `${module}+${offset}` : address);

/** The whole stack, innermost first. A false, missing or misplaced frame fails. */
export const assertStack = (frames, expected) => assert.deepEqual(frames.map(label), expected);

/** Walks a made-up target. Each caller is its address and its trust. `others` are the ranges of other threads' stacks. */
export function callersOf(target, registers, others = []) {
  const survey = new StackSurvey(target, [{ start: registers.sp, end: registers.sp + 0x10000n }, ...others]);
  const frames = walkStack(
    target,
    { context: target.context(registers), trust: 'context' },
    () => undefined,
    () => survey,
  );
  return [...frames].slice(1).map(({ context, trust }) => `${hex(context.ip)} ${trust}`);
}

/** The stack down to `main`. What lies below that is the runtime's and the system's, and differs between machines. */
export function assertStackToMain(frames, expected) {
  const main = frames.findIndex((frame) => frame.function === 'main');
  assertStack(main < 0 ? frames : frames.slice(0, main + 1), expected);
}
