// Resuming, waiting and interrupting.
import { wrongTarget } from '../../common/errors/target';
import { onAbort } from '../../common/time';
import type { Resume, Stop } from '../../protocol';
import { mayOpen } from '../access/policy';
import type { Handle } from '../handle';
import type { CallOptions } from '../worker/job';
import type { Session, State } from '../session';

export interface RunResult extends Partial<Stop> {
  state: State;
  exit_code?: number;
  /** What the target has written since this actor was last told. */
  output?: string;
}

const LONGEST_OUTPUT = 3000;
const PAUSE_LIMIT = 10_000;

/** Returns at once if the target is not running. */
export async function untilStopped(session: Session, limit: number, signal?: AbortSignal): Promise<void> {
  const settled = (): boolean => session.state !== 'running' && session.state !== 'opening';
  if (settled()) return;
  let wake = (): void => undefined;
  const woken = new Promise<void>((resolve) => (wake = resolve));
  const timer = setTimeout(wake, limit);
  using _events = session.journal.listen(() => settled() && wake());
  using _abort = onAbort(signal, wake);
  await woken;
  clearTimeout(timer);
}

export function runResult({ session, actor }: Handle): RunResult {
  if (session.failure) throw session.failure;
  const { events } = session.journal.since(session.seen.get(actor.id) ?? 0);
  session.seen.set(actor.id, session.journal.last);
  const text = events.map((event) => (event.type === 'output' ? event.text : '')).join('');
  const output =
    text.length > LONGEST_OUTPUT
      ? `[${text.length - LONGEST_OUTPUT} earlier characters are in events]\n${text.slice(-LONGEST_OUTPUT)}`
      : text;
  return { state: session.state, ...(session.state === 'stopped' && session.stop), exit_code: session.exitCode, output };
}

export async function waitForStop(handle: Handle, { timeout = handle.session.limits.resume, signal }: CallOptions): Promise<RunResult> {
  await untilStopped(handle.session, timeout, signal);
  return runResult(handle);
}

const ACTIONS = { go: 'continued', over: 'stepped over', into: 'stepped in', out: 'stepped out' };

/** Returns once the target is on its way. */
export async function resume(handle: Handle, how: Resume): Promise<void> {
  await handle.call(
    'resume',
    how,
    {},
    (result) =>
      result &&
      handle.announce(`${how.how === 'go' && how.address ? `ran to ${how.address}` : ACTIONS[how.how]}${how.reverse ? ' backwards' : ''}`),
  );
}

/** Starts a launched program again, with the same breakpoints. Watches are left out: their addresses were the old process's. */
export async function restart(handle: Handle, options: CallOptions): Promise<void> {
  const { session, actor } = handle;
  mayOpen(actor);
  if (session.kind !== 'launch') throw wrongTarget('Restarting', 'a launched program', 'End the session and start another.');
  const { breakpoints } = await handle.call('breakpoints', {});
  await handle.inTurn('restarting', options, () => session.restart(actor, options));
  if (session.state === 'stopped')
    await handle.call('change_breakpoints', { add: breakpoints.filter(({ watch }) => !watch), by: actor.kind, lenient: true });
}

/** Never queues: cancels the call in progress, and stops a running target. */
export async function interrupt(handle: Handle): Promise<'call' | 'target' | 'nothing'> {
  const { session, actor } = handle;
  if (session.failure) throw session.failure;
  const { job } = session;
  if (job && session.state !== 'opening') {
    job.cancel();
    await job.answer.catch(() => undefined);
  }
  if (session.state !== 'running' || session.kind === 'etw' || actor.access === 'inspect' || (job && session.opening.perQuery))
    return job ? 'call' : 'nothing';
  session.cause = actor;
  session.worker?.call('pause', {}).result.catch(() => undefined);
  await untilStopped(session, PAUSE_LIMIT);
  return 'target';
}
