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
    // The others in the session are told once.
    if (steps === 0) await resume(handle, how);
    else await handle.call('resume', how);
    await untilStopped(session, Math.max(0, deadline - Date.now()), signal);
    if (session.state !== 'stopped' || session.stop?.reason !== 'step') break;
    steps++;
  } while (steps < count && Date.now() < deadline && !signal?.aborted);
  return { ...runResult(handle), steps };
}
