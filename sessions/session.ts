import { workerDidNotStart } from '../common/errors/engine';
import { FirstChanceError, asFirstChanceError } from '../common/errors/error';
import { sessionEnded, workerDied } from '../common/errors/session';
import { within } from '../common/time';
import type { Args, Guard, Opened, Operation, Result, Stop, TargetKind, WorkerEvent } from '../protocol';
import type { PathMap } from '../host/launcher';
import { removeQuietly } from '../host/scratch';
import type { Actor } from './access/actor';
import { Job, type CallOptions } from './worker/job';
import { Journal } from './journal';
import type { Limits } from './limits';
import type { Opening } from './open/opening';
import { Queue } from './queue';
import type { SourcePlaces } from '../symbols/source';
import { killAndRepair } from './worker/repair';
import { WorkerGone, type Worker, type WorkerSource } from './worker/worker';

export type State = 'opening' | 'stopped' | 'running' | 'exited' | 'no_target' | 'failed' | 'ended';

export type Ending = Result<'close'>;

/** One target and its worker. Callers reach it through a `Handle`, which applies the session rules. */
export class Session {
  readonly journal = new Journal();
  readonly queue = new Queue();
  /** People who have it open in the editor. */
  readonly viewers = new Set<Actor>();
  /** For each actor, the last event whose output it has been given. */
  readonly seen = new Map<string, number>();
  /** The user's natvis files. */
  visualizers: string[] = [];
  /** Where its source files are looked for. */
  readonly sources: Required<SourcePlaces> = { map: [], folders: [] };
  /** A folder that goes with the session. */
  scratch?: string;
  state: State = 'opening';
  stateSince = Date.now();
  lastUsed = Date.now();
  /** Counts resumes: a handle made at one value is stale at any other. */
  epoch = 0;
  opened?: Opened;
  stop?: Stop;
  exitCode?: number;
  /** Why it cannot be used any more. */
  failure?: FirstChanceError;
  worker?: Worker;
  job?: Job;
  /** Who made the latest call that changes something; its consequences are theirs. */
  cause?: Actor;
  /** While it is ending: waits no longer for the worker to let go. */
  hurry?: () => void;
  private guard?: Guard;
  private ending?: Promise<Ending>;
  private repairing?: Promise<void>;

  constructor(
    public id: string,
    readonly opening: Opening,
    readonly openedBy: Actor,
    readonly limits: Limits,
    private readonly workers: WorkerSource,
  ) {}

  get kind(): TargetKind {
    return this.opening.kind;
  }

  get paths(): PathMap {
    return this.worker!.launcher.paths;
  }

  get isLive(): boolean {
    return !['dump', 'image', 'trace'].includes(this.kind);
  }

  get isUsable(): boolean {
    return !this.failure;
  }

  /** It may be reclaimed. */
  get isIdle(): boolean {
    return (
      this.viewers.size === 0 &&
      this.queue.current === undefined &&
      !this.opening.pinned &&
      (!this.isLive || !['opening', 'running', 'stopped'].includes(this.state))
    );
  }

  setState(state: State): void {
    if (state === this.state || this.failure) return;
    this.state = state;
    this.stateSince = Date.now();
  }

  private fail(state: 'failed' | 'ended', error: FirstChanceError, why: string, actor?: Actor): void {
    if (this.failure) return;
    this.setState(state);
    this.failure = error;
    this.epoch++;
    this.journal.add({ type: 'ended', why }, actor);
  }

  private onEvent(event: WorkerEvent): void {
    if (event.type === 'guard') return void (this.guard = event.guard);
    if (this.failure) return;
    if (event.type === 'running' || event.type === 'stopped' || event.type === 'exited') {
      this.epoch++;
      this.setState(event.type);
      this.stop = event.type === 'stopped' ? event.stop : undefined;
      if (event.type === 'exited') this.exitCode = event.exit_code;
    }
    this.journal.add(event, ['running', 'stopped', 'breakpoint'].includes(event.type) ? this.cause : undefined);
  }

  /** Gets a worker and opens the target. The caller holds the queue. */
  async start(options: CallOptions): Promise<void> {
    const worker = await this.workers.take();
    if (this.failure) throw await worker.kill().then(() => this.failure!);
    this.worker = worker;
    worker.onEvent = (event) => this.worker === worker && this.onEvent(event);
    worker.onWanted = (modules) =>
      this.job?.offTheClock(
        this.opening.symbols.fetch(modules, worker.launcher, {
          signal: this.job.cancellation.signal,
          onProgress: this.job.options.onProgress,
        }),
      ) ?? this.opening.symbols.fetch(modules, worker.launcher, {});
    void worker.exited.then((details) => {
      if (this.worker !== worker || this.ending) return;
      this.fail(
        'failed',
        this.state === 'opening' && !this.job ? workerDidNotStart(details) : workerDied(this.id, details),
        'its engine worker died',
      );
      this.repairing = killAndRepair(worker, this.guard, this.workers).then(() =>
        this.opening.afterWorkerDeath?.(this.opened, this.workers),
      );
    });
    const args = {
      target: this.opening.spec(worker.launcher.paths),
      symbols: this.opening.symbols.setup(worker.launcher, this.opening.kind),
      secure: this.opening.secure,
    };
    const opened = await this.run('open', args, {
      ...options,
      timeout: this.kind === 'kernel' ? Infinity : (options.timeout ?? this.limits.call),
    });
    this.opened = opened;
    // An event may have told of a later state already.
    if (this.state !== 'opening') return;
    this.setState(opened.state);
    this.stop = opened.state === 'stopped' ? opened.stop : undefined;
    if (this.stop) this.journal.add({ type: 'stopped', stop: this.stop }, this.cause);
  }

  /** Runs one operation. The caller holds the queue, and must keep it until `job.done`. */
  async run<Op extends Operation>(op: Op, args: Args<Op>, options: CallOptions): Promise<Result<Op>> {
    if (this.failure) throw this.failure;
    const job = new Job(this.worker!, op, args, { ...options, timeout: options.timeout ?? this.limits.call }, this.limits.interrupt);
    this.job = job as Job;
    void job.done.then(() => this.job === (job as Job) && (this.job = undefined));
    try {
      return await job.answer;
    } catch (error) {
      if (error instanceof WorkerGone) throw this.failure ?? workerDied(this.id, error.message);
      throw this.failure ?? this.opening.reword(asFirstChanceError(error));
    }
  }

  /** Lets the target go, and ends the worker by force if it does not within `limit`. */
  private async release(how: Args<'close'>['how'], limit: number): Promise<Ending> {
    const { worker } = this;
    await this.repairing;
    if (!worker || this.repairing) return { outcome: 'closed', confirmed: !this.isLive };
    this.job?.cancel();
    // A file holds nothing that needs letting go, and a kernel link that never connected cannot be interrupted.
    const atOnce = (!this.isLive && !this.opening.raw) || (this.kind === 'kernel' && !this.opened);
    const ending = atOnce
      ? undefined
      : await within(
          limit,
          Promise.race([
            worker.call('close', { how }).result.catch(() => undefined),
            new Promise<undefined>((resolve) => (this.hurry = () => resolve(undefined))),
          ]),
        );
    if (ending || atOnce) await worker.kill();
    else await killAndRepair(worker, this.guard, this.workers).then(() => this.opening.afterWorkerDeath?.(this.opened, this.workers));
    return (
      ending ?? {
        outcome: atOnce ? 'closed' : this.kind === 'launch' ? 'terminated' : 'detached',
        confirmed: atOnce || this.kind !== 'kernel',
      }
    );
  }

  /** Never queues, and may be called again. */
  end(
    why: string,
    { actor, how, limit = this.limits.release }: { actor?: Actor; how?: Args<'close'>['how']; limit?: number } = {},
  ): Promise<Ending> {
    if (this.ending) return this.ending;
    this.ending = this.release(how, limit).finally(() => {
      this.opening[Symbol.dispose]();
      if (this.scratch) removeQuietly(this.scratch);
    });
    this.fail('ended', sessionEnded(this.id, why), why, actor);
    return this.ending;
  }

  /** Ends the target and opens it again, in a new worker. The caller holds the queue. */
  async restart(actor: Actor, options: CallOptions): Promise<void> {
    const old = this.worker;
    const released = this.release(undefined, this.limits.release);
    if (old) old.onEvent = undefined;
    this.worker = this.guard = this.stop = this.exitCode = undefined;
    this.epoch++;
    this.setState('opening');
    await released;
    this.journal.add({ type: 'restarted' }, actor);
    await this.start(options);
  }
}
