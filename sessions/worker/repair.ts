import { within } from '../../common/time';
import type { Guard } from '../../protocol';
import type { Worker, WorkerSource } from './worker';

/** A phase takes milliseconds, or a second for a process with hundreds of threads. This only bounds the wait. */
const PHASE_LIMIT = 10_000;

/**
 * Ends a worker that died or hangs, and undoes what it had done to the processes that it was attached to.
 * The order matters: they are frozen and their code is restored before they lose their debugger.
 * True only if there were such processes, and every one of them is known to be repaired and running.
 */
export async function killAndRepair(failed: Worker, guard: Guard | undefined, workers: WorkerSource): Promise<boolean> {
  const helper = guard?.processes.length ? await workers.take().catch(() => undefined) : undefined;
  if (!guard || !helper) {
    await failed.kill();
    return false;
  }
  const run = async (phase: 'freeze' | 'release'): Promise<boolean> => {
    const result = await within(PHASE_LIMIT, helper.call('repair', { guard, phase }).result).catch(() => undefined);
    return result?.repaired.length === guard.processes.length;
  };
  const frozen = await run('freeze');
  await failed.kill();
  const released = await run('release');
  await helper.kill();
  return frozen && released;
}
