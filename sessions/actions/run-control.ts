// Resuming, waiting and interrupting.
import { wordAdvice } from '../../common/errors/remedy';
import { onAbort } from '../../common/time';
import type { Resume, Stop, WorkerEvent } from '../../protocol';
import type { Handle } from '../handle';
import { sessionOf } from '../session';
import type { SessionView, State } from '../view';
import type { CallOptions } from '../worker/job';

export interface RunResult extends Partial<Stop> {
  state: State;
  exit_code?: number;
  /** What the target has written since this actor was last told. */
  output?: string;
}

/** Leaves room for the rest of a stop within the 8 KiB of a default result. */
const LONGEST_OUTPUT = 3000;
/** A process stops within milliseconds; a kernel on a slow link may take seconds. */
const PAUSE_LIMIT = 10_000;

/** Returns at once if the target is not running. */
export async function untilStopped(session: SessionView, limit: number, signal?: AbortSignal): Promise<void> {
  const settled = (): boolean => session.state !== 'running' && session.state !== 'opening';
  if (settled()) return;
  let wake = (): void => undefined;
  const woken = new Promise<void>((resolve) => (wake = resolve));
  const timer = setTimeout(wake, limit);
  using _events = sessionOf(session).journal.listen(() => {
    if (settled()) wake();
  });
  using _abort = onAbort(signal, wake);
  await woken;
  clearTimeout(timer);
}

/** A notice of ours is set apart from what the program wrote. */
function textOf({ category, text, next = [] }: Extract<WorkerEvent, { type: 'output' }>): string {
  return category === 'notice' ? `\n[${wordAdvice([text, next].flat())}]\n` : text;
}

export function runResult(handle: Handle): RunResult {
  const { actor } = handle;
  const session = sessionOf(handle.session);
  if (session.failure) throw session.failure;
  const { events } = session.journal.since(session.seen.get(actor.id) ?? 0);
  session.seen.set(actor.id, session.journal.last);
  const text = events.map((event) => (event.type === 'output' ? textOf(event) : '')).join('');
  const output =
    text.length > LONGEST_OUTPUT
      ? `[${text.length - LONGEST_OUTPUT} earlier characters are in events]\n${text.slice(-LONGEST_OUTPUT)}`
      : text;
  return { state: session.state, ...(session.state === 'stopped' && session.stop), exit_code: session.exitCode, output };
}

export async function waitForStop(handle: Handle, { timeout, signal }: CallOptions): Promise<RunResult> {
  await untilStopped(handle.session, timeout ?? sessionOf(handle.session).limits.resume, signal);
  return runResult(handle);
}

const ACTIONS = { go: 'continued', over: 'stepped over', into: 'stepped in', out: 'stepped out' };

function describeResume({ how, address, reverse }: Resume): string {
  const action = how === 'go' && address ? `ran to ${address}` : ACTIONS[how];
  return reverse ? `${action} backwards` : action;
}

/** Returns once the target is on its way. */
export async function resume(handle: Handle, how: Resume): Promise<void> {
  await handle.call('resume', how, {}, (result) => {
    if (result) handle.announce(describeResume(how));
  });
}

/** Never queues: cancels the call in progress, and stops a running target. */
export async function interrupt(handle: Handle): Promise<'call' | 'target' | 'nothing'> {
  const { actor } = handle;
  const session = sessionOf(handle.session);
  if (session.failure) throw session.failure;
  const { job, can } = session;
  if (job && session.state !== 'opening') {
    job.cancel();
    await job.answer.catch(() => undefined);
  }
  // A target that is read while it runs is meant to run on, so there the interrupt was for the call alone.
  const wasForTheCall = job !== undefined && can.readWhileRunning;
  const pauses = session.state === 'running' && can.run && actor.access !== 'inspect' && !wasForTheCall;
  if (!pauses) return job ? 'call' : 'nothing';
  session.cause = actor;
  session.worker?.call('pause', {}).result.catch(() => undefined);
  await untilStopped(session, PAUSE_LIMIT);
  return 'target';
}
