import { randomBytes } from 'node:crypto';
import { workerDidNotStart } from '../common/errors/engine';
import { FirstChanceError, asFirstChanceError } from '../common/errors/error';
import { sessionEnded, stillOpening, workerDied } from '../common/errors/session';
import { within } from '../common/time';
import type { PathMap } from '../host/launcher';
import { removeQuietly } from '../host/scratch';
import type {
  Args,
  Breakpoint,
  ExceptionStops,
  Guard,
  ModuleIdentity,
  Opened,
  Operation,
  Owner,
  Result,
  Stop,
  SymbolAnswer,
  SymbolSetup,
  TargetKind,
  VisualizerProblem,
  WorkerEvent,
} from '../protocol';
import type { Warning } from '../reports/schema';
import type { SourcePlaces } from '../symbols/source';
import type { Abilities } from './abilities';
import { ownerOf, type Actor } from './access/actor';
import { History } from './history/history';
import { Journal } from './journal';
import type { Limits } from './limits';
import { linkAdvice } from './open/kernel-link';
import type { Opening } from './open/opening';
import type { RegistryOptions } from './options';
import { Queue } from './queue';
import { Stops } from './stops';
import type { SessionView, State } from './view';
import { Job, type CallOptions } from './worker/job';
import { killAndRepair } from './worker/repair';
import { WorkerGone, type Worker, type WorkerSource } from './worker/worker';

export type Ending = Result<'close'>;

export interface EndOptions {
  actor?: Actor;
  how?: Args<'close'>['how'];
  /** For the worker to let the target go, before it is ended by force. */
  limit?: number;
  /** For its later callers, when there is more to tell them than why it ended. */
  error?: FirstChanceError;
}

/** A call may wait this many times its own limit for its turn: long enough for two slow calls ahead of it. */
const QUEUE_PATIENCE = 3;

/** The events that a call brings about. The others are the target's own doing. */
const CAUSED_BY_CALLS: WorkerEvent['type'][] = ['running', 'stopped', 'breakpoint'];

/** One target and its worker. Front ends see it as a `SessionView`, and change it through a `Handle`. */
export class Session implements SessionView {
  readonly journal = new Journal();
  readonly queue = new Queue();
  readonly stops: Stops;
  /** People who have it open in the editor, each with a way to wait until their editor has shown the events so far. */
  readonly viewers = new Map<Actor, () => Promise<unknown>>();
  /** For each actor, the last event whose output it has been given. */
  readonly seen = new Map<string, number>();
  readonly sourceMaps = new Map<Owner, [from: string, to: string][]>();
  /** Changes to the symbol path since the session was opened, which a restart makes again. */
  readonly symbolPathChanges: { path: string; append: boolean }[] = [];
  /** Whether the engine holds natvis files of the user's, and what is wrong with those that it could not be given. */
  visualizers: { loaded: boolean; problems: VisualizerProblem[] } = { loaded: false, problems: [] };
  isInputClosed = false;
  /** A folder that goes with the session. */
  scratch?: string;
  state: State = 'opening';
  stateSince = Date.now();
  epoch = 0;
  runId = '';
  opened?: Opened;
  stop?: Stop;
  exitCode?: number;
  failure?: FirstChanceError;
  worker?: Worker;
  history?: History;
  job?: Job;
  /** Who made the latest call that changes something; its consequences are theirs. */
  cause?: Actor;
  /** While it is ending: waits no longer for the worker to let go. */
  hurry?: () => void;
  private guard?: Guard;
  private ending?: Promise<Ending>;
  /** How the target fared when its worker died. */
  private forced?: Promise<Ending>;
  /** The target has raised an event. */
  private hasAnswered = false;

  constructor(
    public id: string,
    public opening: Opening,
    readonly openedBy: Actor,
    readonly limits: Limits,
    readonly options: RegistryOptions,
  ) {
    this.stops = new Stops(ownerOf(openedBy));
    this.cause = openedBy;
  }

  get workers(): WorkerSource {
    return this.options.workers;
  }

  get kind(): TargetKind {
    return this.opening.kind;
  }

  get label(): string {
    return this.opening.labelOnceOpen?.(this.opened) ?? this.opening.label;
  }

  get can(): Abilities {
    return this.opening.can;
  }

  get inEditor(): boolean {
    return this.viewers.size > 0;
  }

  get warnings(): Warning[] {
    const natvis = this.visualizers.problems.map(({ file, line, message }) => ({
      code: 'natvis',
      message: line ? `${file}:${line}: ${message}` : `${file}: ${message}`,
    }));
    return [...this.opening.warnings, ...(this.opened?.warnings ?? []), ...natvis];
  }

  get sources(): Required<SourcePlaces> {
    return {
      map: [...this.sourceMaps.values(), this.options.sourceMap?.() ?? []].flat(),
      folders: [...(this.options.sourceFolders?.() ?? []), ...this.opening.folders],
    };
  }

  get breakpoints(): Breakpoint[] {
    return [...this.stops.breakpoints.values()];
  }

  get exceptionStops(): ExceptionStops[] {
    return this.can.stop ? this.stops.exceptionsByOwner : [];
  }

  get paths(): PathMap {
    return this.worker!.launcher.paths;
  }

  get isUsable(): boolean {
    return !this.failure;
  }

  get isConnecting(): boolean {
    return this.can.connectLate && this.state === 'opening';
  }

  /** It may be reclaimed. */
  get isIdle(): boolean {
    const holdsLiveTarget = this.can.live && ['opening', 'running', 'stopped'].includes(this.state);
    return !holdsLiveTarget && !this.inEditor && this.queue.current === undefined && !this.opening.request.pinned;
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

  onEvent(event: WorkerEvent): void {
    this.hasAnswered = true;
    if (event.type === 'guard') {
      this.guard = event.guard;
      return;
    }
    if (this.failure) return;
    if (event.type === 'breakpoint') this.stops.note(event);
    // The engine's time to attach grows with the square of the number of threads, and it reports each as it gets to it.
    if (event.type === 'thread' && event.change === 'started' && this.state === 'opening') this.job?.noteProgress();
    if (event.type === 'running' || event.type === 'stopped' || event.type === 'exited') {
      this.epoch++;
      this.setState(event.type);
      this.stop = event.type === 'stopped' ? event.stop : undefined;
      if (event.type === 'exited') this.exitCode = event.exit_code;
    }
    this.journal.add(event, CAUSED_BY_CALLS.includes(event.type) ? this.cause : undefined);
  }

  /** Removes a breakpoint of an earlier run that the new worker is not given. */
  loseBreakpoint(breakpoint: Breakpoint, why: string): void {
    this.onEvent({ type: 'breakpoint', change: 'removed', breakpoint: { ...breakpoint, bound: false, addresses: [], lost: why } });
  }

  private fetchSymbols(worker: Worker, modules: ModuleIdentity[]): Promise<SymbolAnswer> {
    const { job } = this;
    const task = { signal: job?.cancellation.signal, onProgress: job?.options.onProgress };
    const fetching = this.opening.symbols.fetch(modules, worker.launcher, task);
    return job ? job.offTheClock(fetching) : fetching;
  }

  serveSymbols(worker: Worker, kind: TargetKind): SymbolSetup {
    worker.onWanted = (modules) => this.fetchSymbols(worker, modules);
    return this.opening.symbols.setup(worker.launcher, kind);
  }

  /** The caller holds the queue. */
  async keepHistory(): Promise<void> {
    const { historyMegabytes: megabytes, historyMilliseconds: milliseconds } = this.limits;
    const { position } = await this.run('keep_history', { megabytes, milliseconds }, {});
    this.history = new History(this);
    this.stop &&= { ...this.stop, position };
  }

  private onWorkerExit(worker: Worker, details: string): void {
    if (this.worker !== worker || this.ending) return;
    const neverAsked = this.state === 'opening' && !this.job;
    this.fail('failed', neverAsked ? workerDidNotStart(details) : workerDied(this.id, details), 'its engine worker died');
    void this.history?.viewer.end();
    this.forced = this.releaseByForce(worker);
  }

  /** Gets a worker and opens the target. The caller holds the queue. */
  async start(options: CallOptions): Promise<void> {
    const worker = await this.workers.take();
    if (this.failure) {
      await worker.kill();
      throw this.failure;
    }
    this.worker = worker;
    this.runId = randomBytes(4).toString('hex');
    worker.onEvent = (event) => this.onEvent(event);
    worker.untilShown = () => Promise.allSettled([...this.viewers.values()].map((untilShown) => untilShown()));
    void worker.exited.then((details) => this.onWorkerExit(worker, details));
    const { spec, secure } = this.opening;
    const args = { target: spec(worker.launcher.paths), symbols: this.serveSymbols(worker, this.kind), secure };
    const opened = await this.run('open', args, this.can.connectLate ? { timeout: Infinity } : options);
    this.opened = opened;
    // An event may have told of a later state already.
    if (this.state !== 'opening') return;
    this.setState(opened.state);
    this.stop = opened.state === 'stopped' ? opened.stop : undefined;
    if (this.stop) this.journal.add({ type: 'stopped', stop: this.stop }, this.cause);
  }

  /** Runs `work` in this session's queue. The turn lasts until the worker is really free, even if `work` gives up first. */
  async inTurn<T>(name: string, options: CallOptions, work: () => Promise<T>): Promise<T> {
    if (this.failure) throw this.failure;
    if (this.isConnecting) throw stillOpening(this.id, linkAdvice(this).advice);
    const leave = await this.queue.enter(name, QUEUE_PATIENCE * (options.timeout ?? this.limits.call), options.signal);
    try {
      return await work();
    } finally {
      if (this.job) void this.job.done.then(leave);
      else leave();
    }
  }

  /** Runs one operation. The caller holds the queue, and must keep it until `job.done`. */
  run<Op extends Operation>(op: Op, args: Args<Op>, options: CallOptions): Promise<Result<Op>> {
    return this.history ? this.history.run(op, args, options) : this.runOn(this.worker!, op, args, options);
  }

  async runOn<Op extends Operation>(worker: Worker, op: Op, args: Args<Op>, options: CallOptions): Promise<Result<Op>> {
    if (this.failure) throw this.failure;
    const job = new Job(worker, op, args, { ...options, timeout: options.timeout ?? this.limits.call }, this.limits.interrupt);
    this.job = job as Job;
    void job.done.then(() => {
      if (this.job === (job as Job)) this.job = undefined;
    });
    try {
      return await job.answer;
    } catch (error) {
      if (error instanceof WorkerGone) throw this.failure ?? workerDied(this.id, error.message);
      throw this.failure ?? this.opening.reword(asFirstChanceError(error));
    }
  }

  /** Ends a worker that has died or does not answer. Nothing is confirmed but what a repair has seen to. */
  private async releaseByForce(worker: Worker): Promise<Ending> {
    const repaired = await killAndRepair(worker, this.guard, this.workers);
    await this.opening.afterWorkerDeath?.(this.opened, this.workers);
    const { withoutWorker: outcome, live } = this.can;
    if (this.exitCode !== undefined) return { outcome: 'closed', confirmed: true };
    return { outcome, confirmed: outcome === 'closed' ? !live : repaired };
  }

  /** Lets the target go, and ends the worker by force if it does not within `limit`. */
  private async release(how: Args<'close'>['how'], limit: number): Promise<Ending> {
    const { worker, history } = this;
    this.history = undefined;
    // The viewer may hold a PDB open.
    if (history) await history.viewer.end();
    if (this.forced) return this.forced;
    // The target has not been touched.
    if (!worker) return { outcome: 'closed', confirmed: true };
    this.job?.cancel();
    // A file holds nothing that needs letting go.
    if (!this.can.live && !this.opening.raw) {
      if (!this.job && this.workers.giveBack) await this.workers.giveBack(worker);
      else await worker.kill();
      return { outcome: 'closed', confirmed: true };
    }
    // A link that is still coming up cannot be interrupted. A guest that has answered by then may have been halted.
    if (this.can.connectLate && !this.opened) {
      await worker.kill();
      return { outcome: 'closed', confirmed: !this.hasAnswered };
    }
    const closed = worker.call('close', { how }).result.catch(() => undefined);
    const hurried = new Promise<undefined>((resolve) => {
      this.hurry = () => resolve(undefined);
    });
    const ending = await within(limit, Promise.race([closed, hurried]));
    if (!ending) return this.releaseByForce(worker);
    await worker.kill();
    return ending;
  }

  /** Never queues, and may be called again. */
  end(why: string, { actor, how, limit = this.limits.release, error }: EndOptions = {}): Promise<Ending> {
    if (this.ending) return this.ending;
    this.ending = this.release(how, limit).finally(() => {
      this.opening[Symbol.dispose]();
      if (this.scratch) removeQuietly(this.scratch);
    });
    this.fail('ended', error ?? sessionEnded(this.id, why), why, actor);
    return this.ending;
  }

  /** Ends the target and its worker, so that `start` can open `opening` in their place. The caller holds the queue. */
  async replaceTarget(opening: Opening, actor: Actor): Promise<void> {
    const { worker: oldWorker, opening: oldOpening } = this;
    if (oldWorker) oldWorker.onEvent = undefined;
    const released = this.release(undefined, this.limits.release);
    this.worker = undefined;
    this.stop = undefined;
    this.exitCode = undefined;
    this.isInputClosed = false;
    this.visualizers = { loaded: false, problems: [] };
    this.cause = actor;
    this.epoch++;
    this.setState('opening');
    await released;
    this.guard = undefined;
    if (this.failure) {
      opening[Symbol.dispose]();
      throw this.failure;
    }
    oldOpening[Symbol.dispose]();
    this.opening = opening;
    for (const { path, append } of this.symbolPathChanges) opening.symbols.change([path], append);
    this.journal.add({ type: 'restarted' }, actor);
  }
}

/** The whole session behind what a front end holds. ESLint keeps this file from the front ends. */
export const sessionOf = (view: SessionView): Session => view as Session;
