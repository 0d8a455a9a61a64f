// The second worker, which shows one moment at a time. The program's own worker, and so the program, never see the past.
import { join } from 'node:path';
import { FirstChanceError } from '../../common/errors/error';
import { momentNotShown } from '../../common/errors/history';
import { removeQuietly, scratchFolder } from '../../host/scratch';
import type { Args, Operation, Result, SymbolSetup, TargetKind } from '../../protocol';
import type { CallOptions } from '../worker/job';
import { ReusedWorker } from '../worker/reused';
import type { Worker, WorkerSource } from '../worker/worker';

/** What history needs of its session. */
export interface ViewerHost {
  readonly workers: WorkerSource;
  /** The program's own. */
  readonly worker?: Worker;
  readonly isUsable: boolean;
  runOn<Op extends Operation>(worker: Worker, op: Op, args: Args<Op>, options: CallOptions): Promise<Result<Op>>;
  /** Has the session find the symbols that this worker asks for, and returns where it is to look by itself. */
  serveSymbols(worker: Worker, kind: TargetKind): SymbolSetup;
}

export class Viewer {
  /** The natvis files that the program's worker was given last. */
  visualizers?: Args<'set_visualizers'>;
  /** A worker keeps them from one moment to the next. */
  private readonly given = new WeakMap<Worker, Args<'set_visualizers'>>();
  private readonly workers: ReusedWorker;
  private worker?: Worker;
  private shown?: string;
  private folder?: string;
  private ended = false;

  constructor(private readonly host: ViewerHost) {
    this.workers = new ReusedWorker(host.workers);
  }

  /** Closes the moment, and with it the PDBs, which a build may want to replace. The worker is kept for the next. */
  async hide(): Promise<void> {
    const { worker } = this;
    this.worker = undefined;
    this.shown = undefined;
    if (worker) await this.workers.giveBack(worker);
    if (this.ended) await this.workers.close();
  }

  private async open(position: string, options: CallOptions): Promise<Worker> {
    const { host } = this;
    await this.hide();
    const worker = await this.workers.take();
    this.worker = worker;
    if (this.ended) await this.end();
    this.folder ??= scratchFolder();
    const path = worker.launcher.paths.toEngine(join(this.folder, 'moment.dmp'));
    const moment = await host.runOn(host.worker!, 'write_moment', { position, path, reuse: true }, options);
    await host.runOn(worker, 'open', { target: { kind: 'dump', path, moment }, symbols: host.serveSymbols(worker, 'dump') }, options);
    const { visualizers } = this;
    if (visualizers && this.given.get(worker) !== visualizers) {
      await host.runOn(worker, 'set_visualizers', visualizers, options);
      this.given.set(worker, visualizers);
    }
    this.shown = position;
    return worker;
  }

  /** Runs an operation on a moment. The caller holds the session's queue. */
  async run<Op extends Operation>(position: string, op: Op, args: Args<Op>, options: CallOptions): Promise<Result<Op>> {
    try {
      const worker = this.shown === position ? this.worker! : await this.open(position, options);
      return await this.host.runOn(worker, op, args, options);
    } catch (error) {
      if (!(error instanceof FirstChanceError) || error.code !== 'worker-died' || !this.host.isUsable) throw error;
      await this.hide();
      throw momentNotShown(position, error.data.engineText);
    }
  }

  async end(): Promise<void> {
    this.ended = true;
    await Promise.all([this.worker?.kill(), this.workers.close()]);
    if (this.folder) removeQuietly(this.folder);
  }
}
