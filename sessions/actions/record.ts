// To record a program is to launch it, so the same access rules hold.
import { interrupted } from '../../common/errors/session';
import type { TaskOptions } from '../../common/progress';
import { startRecording, type Recording, type RecordRequest } from '../../host/recording';
import type { Actor } from '../access/actor';
import { checkPaths, mayOpen } from '../access/policy';
import type { Registry } from '../registry';

/** The person can cancel, so this only gives the wait an end. */
const LONGEST_RECORDING = 24 * 3600_000;

/** Returns once the trace has begun. */
export async function recordTrace({ options }: Registry, actor: Actor, request: RecordRequest, task: TaskOptions): Promise<Recording> {
  mayOpen(actor);
  checkPaths(actor, request.folder);
  options.checkOpen?.({ kind: 'launch', commandLine: request.commandLine });
  return startRecording(await options.workers.launcher(), request, task);
}

/** Records a program to its end, and returns the trace. */
export async function recordLaunch(registry: Registry, actor: Actor, request: RecordRequest, task: TaskOptions): Promise<string> {
  const recording = await recordTrace(registry, actor, request, task);
  const { state, trace } = await recording.status(LONGEST_RECORDING, task.signal);
  if (state !== 'complete') throw interrupted();
  return trace;
}
