import assert from 'node:assert/strict';

/** The function; else `module+offset`; else the address. */
const label = ({ function: name, module, offset, address }) => name ?? (module ? `${module}+${offset}` : address);

/** The whole stack, innermost first. A false, missing or misplaced frame fails. */
export const assertStack = (frames, expected) => assert.deepEqual(frames.map(label), expected);

/** The stack down to `main`. What lies below that is the runtime's and the system's, and differs between machines. */
export function assertStackToMain(frames, expected) {
  const main = frames.findIndex((frame) => frame.function === 'main');
  assertStack(main < 0 ? frames : frames.slice(0, main + 1), expected);
}
