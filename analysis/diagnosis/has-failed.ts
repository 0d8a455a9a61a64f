// Whether a stop or a dump is about a failure, or is a look at a program that is well.
import { isBreakIn, isBreakpoint } from './exceptions';
import type { Facts } from './facts';
import { ENDING_CALLS, FATAL_CALLS, findCall } from './failure-calls';
import { BREAK_IN_FUNCTIONS } from './function-names';
import { isProgram } from './ownership';

/** The loader also calls a DLL's own start-up code, which may fail like any other. */
function isSystemBreakIn({ frames }: Facts): boolean {
  const at = frames.findIndex((frame) => BREAK_IN_FUNCTIONS.includes(frame.function ?? ''));
  return at >= 0 && !frames.slice(0, at).some((frame) => isProgram(frame) && frame.trust !== 'scan');
}

export function hasFailed(facts: Facts): boolean {
  const { exception, frames } = facts;
  const [top] = frames;
  if (exception && !isBreakIn(exception)) return true;
  if (facts.kind === 'kernel' || isSystemBreakIn(facts)) return false;
  if (facts.stoppedByDebugger || exception?.planted) {
    // Someone who stops in a handler of their own may see it return, unless the program is ending already.
    return findCall(top && isProgram(top) ? ENDING_CALLS : FATAL_CALLS, frames) !== undefined;
  }
  // A debugger breaks in with a thread that has only the system's frames, whose names may be unknown.
  if (isBreakpoint(exception?.code)) return frames.some((frame) => !frame.system);
  // A handler that has no exception may make up a record with no code.
  if (exception?.code === 0 && BigInt(exception.address) !== 0n && top?.system === false) return true;
  return findCall(FATAL_CALLS, frames, { handlers: exception !== undefined }) !== undefined;
}
