import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { link } from '../io/link';
import type { Args, Result } from '../../protocol';
import type { Target } from '../target/target';
import { isStep, isTrap } from './exception-codes';
import type { Runner } from './runner';
import { reportExceptions } from './wine';

const [QUIET_MS, LONGEST_MS, S_FALSE] = [40, 2000, 1];

/** A step that another thread's event overtook leaves its flag set, and with no debugger that ends the process. */
function clearTrapFlags({ threads, arch }: Target): void {
  const [flags, current] = [{ x64: 0x45, x86: 0xc1, arm: 0, arm64: 0 }[arch], threads.current.id];
  for (const { id } of flags ? threads.all : []) {
    const context = attempt(() => (threads.select(id), threads.context()));
    if (!context || !(context.bytes[flags]! & 1)) continue;
    context.bytes[flags]! ^= 1;
    threads.setContext(context);
  }
  threads.select(current);
}

/**
 * Lets a process run with no traps until it has been quiet for a moment. Detaching at a stop would swallow the exceptions
 * that the program has yet to see; and the engine would clear the debug registers only once the threads are going
 * again, by writing stale contexts over theirs.
 */
function settle(target: Target, { pump }: Runner): void {
  for (const start = Date.now(); Date.now() - start < LONGEST_MS;) {
    // At first, threads may still be on their way from a trap or a step.
    const attentive = pump.dispatch.isNeeded(pump.passOn) || (pump.traps.wereUsed && Date.now() - start < 2 * QUIET_MS);
    if (!attentive) clearTrapFlags(target);
    reportExceptions(target, attentive);
    pump.goUnwatched();
    if (attentive) link.tell({ watchdog: QUIET_MS });
    const going = attentive ? pump.wait() : (attempt(() => target.engine.control.WaitForEvent(0, QUIET_MS)) ?? S_FALSE) !== S_FALSE;
    link.tell({ watchdog: 0 });
    if (!going) return;
    const event = pump.look();
    if (event.type === 'exception' && !event.firstChance) break;
    pump.passOn = event.type === 'exception' && !isTrap(event.record) && !isStep(event.record);
  }
  pump.traps.clear();
}

function prepareToLeave(target: Target, runner: Runner, terminate: boolean): void {
  if (target.isRemoteClient) return runner.pump.traps.place([]);
  runner.pump.traps.clear();
  if (!terminate && !target.isKernel && runner.execution.canRun && runner.stop?.exception?.first_chance !== false)
    attempt(() => settle(target, runner));
}

/** Terminates what we launched, detaches from what we attached to, and leaves a kernel running. */
export function endLive(runner: Runner, how: Args<'close'>['how']): Result<'close'> {
  const { target } = runner;
  const { engine } = target;
  const { ending, canRun } = runner.execution;
  const end = (flags: number): boolean => attempt(() => engine.client.EndSession(flags)) !== undefined;
  // A kernel is never terminated, whatever is asked.
  const terminate = ending !== 'resume' && (how ?? ending) === 'terminate';
  if (!runner.exited && target.present) prepareToLeave(target, runner, terminate);
  if (ending === 'disconnect') return { outcome: 'detached', confirmed: end(C.DEBUG_END_DISCONNECT) };
  if (ending === 'resume') {
    const resumed = !canRun || attempt(() => engine.control.SetExecutionStatus(C.DEBUG_STATUS_GO)) !== undefined;
    return { outcome: 'resumed', confirmed: end(C.DEBUG_END_ACTIVE_DETACH) && resumed };
  }
  // A launched program that a raw command has detached was let go on purpose.
  const kill = terminate && (target.present || runner.exited);
  if (!kill) runner.launched?.end(false);
  const confirmed = end(kill ? C.DEBUG_END_ACTIVE_TERMINATE : C.DEBUG_END_ACTIVE_DETACH);
  if (kill) runner.launched?.end(true);
  if (runner.exited) return { outcome: 'closed', confirmed };
  return { outcome: kill ? 'terminated' : 'detached', confirmed };
}
