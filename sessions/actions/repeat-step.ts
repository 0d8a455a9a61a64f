// Several steps for one request.
import type { Resume } from '../../protocol';
import type { Handle } from '../handle';
import { sessionOf } from '../session';
import type { CallOptions } from '../worker/job';
import { resume, runResult, untilStopped, type RunResult } from './run-control';

/** Ends early when something else stops the target, or when the time for all of them is up. `steps` says how many were completed. */
export async function repeatStep(
  handle: Handle,
  how: Resume,
  count: number,
  { timeout, signal }: CallOptions,
): Promise<RunResult & { steps: number }> {
  const session = sessionOf(handle.session);
  const deadline = Date.now() + (timeout ?? session.limits.resume);
  let steps = 0;
  do {
    // A step through history ends at the next moment, whatever that stopped for.
    const travels = session.can.history && (how.reverse || session.stop?.past);
    // The others in the session are told once.
    if (steps === 0) await resume(handle, how);
    else await handle.call('resume', how);
    await untilStopped(session, Math.max(0, deadline - Date.now()), signal);
    const reason = session.stop?.reason;
    const isComplete = travels ? reason !== 'trace-start' : reason === 'step';
    if (session.state !== 'stopped' || !isComplete) break;
    steps++;
  } while (steps < count && Date.now() < deadline && !signal?.aborted);
  return { ...runResult(handle), steps };
}
