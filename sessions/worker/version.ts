import { join } from 'node:path';
import { workerDidNotStart } from '../../common/errors/engine';
import { messageOf } from '../../common/errors/error';
import { within } from '../../common/time';
import type { Launcher } from '../../host/launcher';
import { startWorker } from './process';

/** The engine answers within a second; the rest is for a virus scanner's first look at it. */
const ANSWER_SECONDS = 30;

/** Starts a worker only to ask its engine. `dist` is the folder of the built product. */
export async function engineVersion(launcher: Launcher, dist: string): Promise<string | undefined> {
  const worker = await startWorker(launcher, join(dist, 'native', 'worker.js'));
  try {
    const primed = await within(ANSWER_SECONDS * 1000, worker.call('prime', {}).result);
    if (!primed) throw new Error(`The engine did not answer within ${ANSWER_SECONDS} seconds.`);
    return primed.version;
  } catch (error) {
    throw workerDidNotStart(messageOf(error));
  } finally {
    await worker.kill();
  }
}
