import { within } from '../../common/time';
import type { Guard } from '../../protocol';
import type { Worker, WorkerSource } from './worker';

const STEP_LIMIT = 10_000;

/**
 * Ends a worker that died or hangs, and undoes what it had done to the processes that it was attached to.
 * The order matters: they are frozen and their code is restored before they lose their debugger.
 */
export async function killAndRepair(failed: Worker, guard: Guard | undefined, workers: WorkerSource): Promise<void> {
  const helper = guard?.processes.length ? await workers.take().catch(() => undefined) : undefined;
  const step = async (phase: 'freeze' | 'release'): Promise<unknown> =>
    helper &&
    guard &&
    within(
      STEP_LIMIT,
      helper.call('repair', { guard, phase }).result.catch(() => undefined),
    );
  await step('freeze');
  await failed.kill();
  await step('release');
  await helper?.kill();
}
