import { within } from '../../common/time';
import type { Launcher } from '../../host/launcher';
import type { Worker, WorkerSource } from './worker';

/** The engine keeps about a megabyte of every dump, so a worker is replaced before that adds up to much. */
const FILES_PER_WORKER = 120;
/** Closing a file takes milliseconds. A worker that needs this long is hung. */
const CLOSE_LIMIT = 5000;

/** Serves one session after another with the same worker, which saves starting one for each of many dumps. */
export class ReusedWorker implements WorkerSource {
  private idle?: Worker;
  private served = 0;

  constructor(private readonly source: WorkerSource) {}

  launcher(): Promise<Launcher> {
    return this.source.launcher();
  }

  async take(): Promise<Worker> {
    const { idle } = this;
    this.idle = undefined;
    if (idle) return idle;
    this.served = 0;
    return this.source.take();
  }

  async giveBack(worker: Worker): Promise<void> {
    this.served++;
    const closing = worker.call('close', {}).result.catch(() => undefined);
    const closed = await within(CLOSE_LIMIT, closing);
    if (closed && this.served < FILES_PER_WORKER) this.idle = worker;
    else await worker.kill();
  }

  async close(): Promise<void> {
    const { idle } = this;
    this.idle = undefined;
    await idle?.kill();
  }
}
