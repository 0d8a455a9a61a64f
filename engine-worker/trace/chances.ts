// A trace holds each exception once, and does not say whether the program went on to handle it.
import { sequenceOf } from './position';

const isErrorSeverity = (code: number): boolean => code >>> 28 === 0xc;

/**
 * Whether a stop for unhandled exceptions applies. It does at a fault, such as an access violation, which programs seldom survive.
 * A language's exceptions are mostly caught, so only the trace's last one counts. `last` is its position, if that is known.
 */
export function mayBeUnhandled(code: number, position: string, last: string | undefined): boolean {
  if (isErrorSeverity(code) || last === undefined) return true;
  // The replay may stop a few steps away from the position that the trace's events give.
  return sequenceOf(position) >= sequenceOf(last);
}
