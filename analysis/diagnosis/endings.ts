// The ways in which a program ends on purpose. Each kind of last words goes with some of them only.
import * as X from './exceptions';
import type { Facts } from './facts';
import { ENDING_CALLS, findCall, REASON_CALLS } from './failure-calls';
import { judgeException } from './exception-rules';
import { hasFailed } from './has-failed';

/** `assert` is a call of the runtime's that has not returned yet, and `dialog` a thread that waits in the window manager. */
export type Ending = 'breakpoint' | 'illegal-instruction' | 'abort' | 'assert' | 'dialog';

const ASSERT_CALLS = REASON_CALLS.filter(({ category }) => category === 'assertion');

function endingByException({ exception, stoppedByDebugger }: Facts): Ending | undefined {
  if (!exception || exception.planted || stoppedByDebugger) return undefined;
  const { code, parameters } = exception;
  if (code === X.STACK_BUFFER_OVERRUN && BigInt(parameters[0] ?? 0) === X.FAST_FAIL_FATAL_APP_EXIT) return 'abort';
  const { category } = judgeException(exception);
  if (category === 'assertion') return 'assert';
  return category === 'abort' || category === 'breakpoint' || category === 'illegal-instruction' ? category : undefined;
}

/** None for a fault, whatever is on the stack. */
export function endingsOf(facts: Facts): Ending[] {
  const { kind, exception, frames } = facts;
  if (kind === 'kernel') return [];
  if (!hasFailed(facts)) return /^(win32u|user32)\.dll$/i.test(frames[0]?.module ?? '') ? ['dialog'] : [];
  const byException = endingByException(facts);
  // A handler for abort may raise a code of its own, which says nothing.
  const isVague = !exception || X.isBreakIn(exception) || judgeException(exception).category === 'exception';
  if (!byException && !isVague) return [];
  const endings: Ending[] = byException ? [byException] : [];
  if (findCall(ASSERT_CALLS, frames)) endings.push('assert');
  if (findCall(ENDING_CALLS, frames, { handlers: exception !== undefined })) endings.push('abort');
  return endings;
}
