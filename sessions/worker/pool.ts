import { join } from 'node:path';
import { within } from '../../common/time';
import { findLauncher, type EngineOptions } from '../../host/engine';
import type { Launcher } from '../../host/launcher';
import { startWorker } from './process';
import type { Worker, WorkerSource } from './worker';

/** The next spare starts this long after one was taken, so that it does not compete with the session's first calls. */
const REFILL_DELAY = 700;
/** For a spare that is still starting when it is no longer wanted. One that takes longer ends when this process does. */
const SPARE_PATIENCE = 5000;
/** V8 compiles a function to machine code only once it has run a few times. */
const REHEARSALS = 3;

/** Requests are served in order, so a session's first one simply follows these. One that is waiting would gain nothing from a rehearsal. */
async function warmUp(worker: Worker, isStillSpare: () => boolean): Promise<void> {
  await worker.call('prime', {}).result;
  for (let round = 0; round < REHEARSALS && isStillSpare(); round++) await worker.call('rehearse', {}).result;
}

export interface PoolOptions extends Pick<EngineOptions, 'onCaveat'> {
  /** The folder of the built product. */
  dist: string;
  engineFolder?(): string | undefined;
}

/** Starts workers, and keeps one ready once `keepWarm` has been called. */
export class WorkerPool implements WorkerSource {
  private found?: { folder?: string; launcher: Launcher };
  private spare?: Promise<Worker | undefined>;
  private warm = false;
  private closed = false;
  private refill?: NodeJS.Timeout;

  constructor(private readonly options: PoolOptions) {}

  get code(): string {
    return join(this.options.dist, 'native', 'engine-thread.js');
  }

  async launcher(): Promise<Launcher> {
    const folder = this.options.engineFolder?.();
    if (!this.found || this.found.folder !== folder) {
      this.found = { folder, launcher: await findLauncher({ engineFolder: folder, onCaveat: this.options.onCaveat }) };
    }
    return this.found.launcher;
  }

  private async start(): Promise<Worker> {
    return startWorker(await this.launcher(), join(this.options.dist, 'native', 'worker.js'));
  }

  keepWarm(): void {
    this.warm = true;
    if (!this.refill) this.startSpare(warmUp);
  }

  /** For a command that is about to need one worker: that starts while the command is still loading its own code. */
  startAhead(): void {
    this.startSpare();
  }

  private startSpare(prepare?: typeof warmUp): void {
    if (this.spare || this.closed) return;
    const forget = (): undefined => {
      if (this.spare === spare) this.spare = undefined;
    };
    const spare: Promise<Worker | undefined> = this.start().then(
      (worker) => {
        prepare?.(worker, () => this.spare === spare).catch(() => undefined);
        void worker.exited.then(forget);
        return worker;
      },
      // The next session starts a worker of its own, and is told why that fails.
      forget,
    );
    this.spare = spare;
  }

  async take(): Promise<Worker> {
    const { spare } = this;
    this.spare = undefined;
    if (this.warm) {
      clearTimeout(this.refill);
      this.refill = setTimeout(() => {
        this.refill = undefined;
        this.keepWarm();
      }, REFILL_DELAY).unref();
    }
    const ready = await spare;
    if (ready?.launcher === (await this.launcher())) return ready;
    await ready?.kill();
    return this.start();
  }

  /** After set-up has changed the engine. */
  async reset(): Promise<void> {
    const { spare } = this;
    this.found = undefined;
    this.spare = undefined;
    const worker = spare && (await within(SPARE_PATIENCE, spare));
    await worker?.kill();
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.reset();
  }
}
