// Lets go of a live target.
import { CONTEXT_X64, CONTEXT_X86, EFLAGS } from '../../analysis/formats/context';
import type { Args, Result } from '../../protocol';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import type { Target } from '../target/target';
import { isStep, isBreakpoint } from './exception-codes';
import type { Pump } from './pump';
import type { Runner } from './runner';
import { reportExceptions } from './wine';

/** A few of Windows' 15 ms time slices: enough for a thread that is on its way to the debugger to arrive. */
const QUIET_MS = 40;
/** For a process that raises exceptions all the time. It is well inside the 5 s that a worker gets when its server goes away. */
const LONGEST_MS = 2000;
/** Judged: a resume takes no longer than this many writes to the target's memory. */
const WRITES_PER_RESUME = 50;
const S_FALSE = 1;

/** A step that another thread's event overtook leaves its flag set, and with no debugger that ends the process. */
function clearTrapFlags({ threads, arch }: Target): void {
  if (arch !== 'x64' && arch !== 'x86') return;
  const { EFlags } = arch === 'x64' ? CONTEXT_X64 : CONTEXT_X86;
  const current = threads.current.id;
  for (const { id } of threads.all) {
    const context = attempt(() => {
      threads.select(id);
      return threads.context();
    });
    if (!context || !(EFlags.read(context.bytes) & EFLAGS.TRAP)) continue;
    EFlags.write(context.bytes, EFlags.read(context.bytes) & ~EFLAGS.TRAP);
    threads.setContext(context);
  }
  threads.select(current);
}

/** Takes the event that has ended a wait. False at an unhandled exception, which must not be run past. */
function takeEvent(pump: Pump): boolean {
  const event = pump.takeLastEvent();
  if (event.type !== 'exception') return true;
  pump.passException = !isBreakpoint(event.record) && !isStep(event.record);
  return event.firstChance;
}

/** Runs the process while its threads may still be on their way from a breakpoint or a step, or need one of the worker's own. */
function runPastBreakpoints(target: Target, pump: Pump, arrivalsEnd: number, deadline: number): boolean {
  const isNeeded = (): boolean => Date.now() < arrivalsEnd || pump.abandoned.sites.length > 0;
  while (isNeeded() && Date.now() < deadline) {
    const started = Date.now();
    reportExceptions(target, true);
    // Behind a slow link the engine is still resuming when a local wait would be over. Under Wine, a break-in then kills the process.
    const timeToResume = Math.min((Date.now() - started) * WRITES_PER_RESUME, LONGEST_MS);
    pump.goWithoutBreakpoints();
    if (!pump.waitAtMost(QUIET_MS + timeToResume) || !takeEvent(pump)) return false;
  }
  return true;
}

/**
 * Lets a process run with no breakpoints until it has been quiet for a moment. Detaching at a stop would swallow the exceptions
 * that the program has yet to see; and the engine would clear the debug registers only once the threads are going
 * again, by writing stale contexts over theirs.
 */
function runUntilQuiet(target: Target, pump: Pump): void {
  const deadline = Date.now() + LONGEST_MS;
  const arrivalsEnd = pump.engineBreakpoints.wereUsed ? Date.now() + 2 * QUIET_MS : 0;
  while (runPastBreakpoints(target, pump, arrivalsEnd, deadline)) {
    clearTrapFlags(target);
    reportExceptions(target, false);
    const isLate = Date.now() >= deadline;
    // However late it is, an exception that is pending must reach the program.
    if (isLate && !pump.passException) break;
    pump.goWithoutBreakpoints();
    // Unlike a break-in, this leaves the process running. After it, the engine can do nothing but detach.
    if ((attempt(() => target.engine.control.WaitForEvent(0, QUIET_MS)) ?? S_FALSE) === S_FALSE) return;
    if (!takeEvent(pump) || isLate) break;
  }
  pump.engineBreakpoints.clear();
}

/** False if the process may have been left the worse for its session. */
function prepareToLeave({ target, pump, execution, stop }: Runner, terminate: boolean): boolean {
  if (target.isRemoteClient) {
    pump.engineBreakpoints.place({ standing: [] });
    return true;
  }
  pump.engineBreakpoints.clear();
  execution.prepareToEnd?.();
  if (terminate || target.isKernel || !execution.canRun || stop?.exception?.first_chance === false) return true;
  // An attach that was cut short has changed nothing, and the rest of its events need not be waited for.
  if (pump.events.attaching) return true;
  const quiet = attempt(() => {
    runUntilQuiet(target, pump);
    return true;
  });
  return quiet === true && pump.abandoned.sites.length === 0;
}

/** Terminates what we launched, detaches from what we attached to, and leaves a kernel running. */
export function endLive(runner: Runner, how: Args<'close'>['how']): Result<'close'> {
  const { target, launched } = runner;
  const { engine } = target;
  const { ending, canRun } = runner.execution;
  const endSession = (flags: number): boolean => attempt(() => engine.client.EndSession(flags)) !== undefined;
  // A kernel is never terminated, whatever is asked.
  const terminate = ending !== 'resume' && (how ?? ending) === 'terminate';
  const prepared = runner.exited || !target.present || prepareToLeave(runner, terminate);
  if (ending === 'disconnect') return { outcome: 'detached', confirmed: endSession(C.DEBUG_END_DISCONNECT) };
  if (ending === 'resume') {
    const resumed = !canRun || attempt(() => engine.control.SetExecutionStatus(C.DEBUG_STATUS_GO)) !== undefined;
    return { outcome: 'resumed', confirmed: endSession(C.DEBUG_END_ACTIVE_DETACH) && resumed };
  }
  // A launched program that a raw command has detached was let go on purpose.
  if (terminate && (target.present || runner.exited)) {
    const ended = endSession(C.DEBUG_END_ACTIVE_TERMINATE);
    return { outcome: runner.exited ? 'closed' : 'terminated', confirmed: launched ? launched.end(true) : ended };
  }
  const released = launched?.end(false) ?? true;
  const detached = endSession(C.DEBUG_END_ACTIVE_DETACH);
  // It may also have ended during its last moments under the debugger.
  if (runner.exited || runner.exitCode !== undefined) return { outcome: 'closed', confirmed: true };
  return { outcome: 'detached', confirmed: prepared && released && detached };
}
