// Carries out a request to run or step. Every event ends the engine's wait; the target then stops, or goes on as before.
import { cannotGoBack, wrongTarget } from '../../common/errors/target';
import { DEFAULT_STOPS, type Breakpoint, type Resume, type Stop, type StopSettings } from '../../protocol';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import type { Recorder } from '../history/recorder';
import { link } from '../io/link';
import type { Target } from '../target/target';
import { releaseFiles } from '../values/release-files';
import { packReturned, setReturned, summarizeReturned, type ReturnedValue } from '../values/returned';
import { Breakpoints } from './breakpoints';
import { discardException } from './detour';
import type { LastEvent } from './events';
import { isBreakpoint } from './exception-codes';
import type { Execution } from './execution';
import { reportExit } from './exit';
import { levelOf } from './inline-frames';
import { currentKernelThread, followKernelThread } from './kernel-thread';
import { destinationsOf } from './destinations';
import { Pump } from './pump';
import type { RunRequest } from './run-request';
import { ownFrameIndex } from './own-frame';
import { planStep } from './plan-step';
import { codesToMute, passOnAtOnce, stopReason, type StopReason } from './stop-reason';

/** The statuses that run freely. The others are steps. */
const GOING = [C.DEBUG_STATUS_GO, C.DEBUG_STATUS_GO_HANDLED, C.DEBUG_STATUS_GO_NOT_HANDLED];

/** What a raw command has done to the target. */
export interface RawOutcome {
  /** It has left the target going, as `g` does. */
  running: boolean;
  /** It has run the target and waited by itself, as `g; k` does. */
  moved: boolean;
}

export class Runner {
  readonly pump: Pump;
  readonly breakpoints: Breakpoints;
  readonly settings: Required<StopSettings> = { exceptions: DEFAULT_STOPS, justMyCode: true, modules: [] };
  /** For a program that we started on this computer. */
  launched?: { readonly pid: number; end(terminate: boolean): boolean };
  history?: Recorder;
  stop?: Stop;
  exited = false;
  private request?: RunRequest;

  constructor(
    readonly target: Target,
    readonly execution: Execution,
  ) {
    this.pump = new Pump(target, execution, {
      isOpening: () => !this.stop && !this.request,
      modulesChanged: () => this.breakpoints.bindAll(),
      userSites: () => this.breakpoints.allSites,
    });
    this.breakpoints = new Breakpoints(target, this.pump.engineBreakpoints);
  }

  get wantsToRun(): boolean {
    return this.request !== undefined;
  }

  get exitCode(): number | undefined {
    return this.pump.events.exitCode;
  }

  exit(): void {
    this.exited = true;
    this.request = undefined;
    this.stop = undefined;
    this.target.resumed();
    releaseFiles(this.target);
    reportExit(this.exitCode);
  }

  /** Waits for the initial break. Exceptions that come before it are the program's to handle. */
  start(): void {
    const { pump, execution } = this;
    while (pump.wait()) {
      const event = pump.takeLastEvent();
      if (event.type === 'exception' && !isBreakpoint(event.record) && event.firstChance && execution.canRun) {
        this.target.engine.control.SetExecutionStatus(C.DEBUG_STATUS_GO_NOT_HANDLED);
        continue;
      }
      return this.halt(execution.startsAtEntry ? { reason: 'entry' } : { reason: 'pause', thread: pump.threadToShow(undefined) }, false);
    }
    this.exit();
  }

  /** Joins another debugger's session, in whatever state it is. */
  join(): void {
    if (this.target.engine.status !== C.DEBUG_STATUS_BREAK) this.target.engine.control.SetInterrupt(C.DEBUG_INTERRUPT_ACTIVE);
    if (!this.pump.wait()) return this.exit();
    this.pump.takeLastEvent();
    this.halt({ reason: 'pause' }, false);
  }

  /** Drops the request, and makes this the stop that everyone sees. */
  halt(
    { hidden = 0, thread = this.pump.eventThread, record, ...reason }: StopReason,
    announce = true,
    returned: ReturnedValue[] = [],
  ): void {
    const { target, pump } = this;
    pump.stepOver.leaveCopies();
    pump.floods.forget();
    this.request = undefined;
    this.stop = { ...reason, thread, returned: summarizeReturned(returned) };
    target.stoppedAt = { thread, hiddenFrames: hidden, exception: record };
    target.threads.focus = thread;
    target.resumed();
    setReturned(target, returned);
    target.threads.select(thread);
    // Another client of the engine would see a step's breakpoints. Patches are seen by nobody, and the next step needs most of them again.
    if (!pump.engineBreakpoints.usesPatches) pump.engineBreakpoints.place({ standing: this.breakpoints.sites });
    // Symbols are not downloaded for this: a stop is reported at once.
    // A panic is raised a dozen frames into Rust's runtime, and is shown where the program panicked.
    const index = reason.exception?.type === 'panic' ? ownFrameIndex(target) : 0;
    target.stoppedAt.frame = index;
    const shown = target.stacks.walked(index + 1)[index];
    const frame = shown && { ...target.stacks.describe(shown), ...(index > 0 && { index }) };
    this.stop = { ...this.stop, frame, ...this.execution.describeStop?.(this.stop, pump.lastOutput) };
    if (!announce) return;
    this.stop = this.history?.note({ stop: this.stop, hiddenFrames: hidden, returned: returned.map(packReturned) }, record) ?? this.stop;
    link.emit({ type: 'stopped', stop: this.stop });
  }

  /** Keeps a moment at a breakpoint that the target goes on from. */
  snapshot(breakpoints: Breakpoint[]): void {
    const { target, history } = this;
    if (!history || history.off) return;
    this.pump.stepOver.leaveCopies();
    const thread = this.pump.eventThread;
    const hiddenFrames = levelOf(target, breakpoints[0]!);
    const top = target.stacks.walked(hiddenFrames + 1)[hiddenFrames];
    const reason = breakpoints[0]!.watch ? 'data-breakpoint' : 'breakpoint';
    const stop: Stop = { reason, breakpoints: breakpoints.map(({ id }) => id), thread, frame: top && target.stacks.describe(top) };
    history.note({ stop, hiddenFrames });
    history.finish();
    target.threads.select(thread);
  }

  resume(resume: Resume): void {
    const { target, execution } = this;
    if (resume.reverse && !execution.reverse) throw cannotGoBack('Running backwards');
    if (!execution.canRun)
      throw wrongTarget(
        'Running',
        'an invasive attach to a process, or a connection to another kernel',
        'End this session and attach that way.',
      );
    const addresses = destinationsOf(target, resume);
    if (resume.reverse) this.begin({ status: execution.reverse!(resume), addresses });
    else if (resume.how === 'go') this.begin({ addresses });
    else this.begin(planStep(this, resume, addresses[0]));
  }

  /** Takes on a request for the current thread. `run` then carries it out. */
  private begin(request: Omit<RunRequest, 'thread' | 'process'>): void {
    const { target } = this;
    const { id, process } = target.threads.current;
    const kernelThread = request.plan && currentKernelThread(target);
    // A kernel's breakpoints belong to no process.
    this.request = { thread: id, process: target.isKernel ? 0 : process.id, kernelThread, ...request };
    if (!request.raw) this.pump.stepOver.schedule();
    this.breakpoints.refreshWatchedValues();
    link.emit({ type: 'running' });
    this.nextMove(this.request);
    // A step into an inlined call is over already.
    if (!this.request) return;
    this.stop = undefined;
    target.stoppedAt = undefined;
  }

  /** Takes the plan's next move; stops if it has none. */
  private nextMove(request: RunRequest): void {
    const next = request.plan?.next();
    if (!next) return;
    if (next.done) {
      const { returned, description } = request.findings?.() ?? {};
      return this.halt({ reason: 'step', hidden: next.value, thread: request.thread, description }, true, returned);
    }
    request.move = next.value;
    request.from = next.value === 'single' ? this.target.threads.context().ip : undefined;
  }

  /** Every operation interrupts a running target before it is served, so all that is left to do is not to go on. */
  pause(): void {
    if (this.request) this.halt({ reason: 'pause', thread: this.pump.threadToShow(this.request.thread) });
  }

  /** The thread has been moved, so an exception that it had stopped at is over. */
  jumped(): void {
    const { target, pump } = this;
    const thread = target.threads.current.id;
    if (pump.passException && this.execution.canCall && !discardException(target, pump)) return this.exit();
    pump.passException = false;
    this.halt({ reason: 'goto', thread });
  }

  private placeBreakpoints({ move, process, raw, addresses = [] }: RunRequest): void {
    const goals = typeof move === 'object' ? [...move.to, ...addresses] : addresses;
    const standing = this.breakpoints.sites;
    const passing = [...goals.map((goal) => ({ process, address: goal })), ...(this.launched ? this.pump.wellKnown.sites(standing) : [])];
    this.pump.placeBreakpoints({ standing, passing }, raw);
  }

  /** Tells the engine how to go on. The target moves only in the wait that follows. */
  private go(request: RunRequest): void {
    const { move, thread, status, raw } = request;
    const { engine, threads } = this.target;
    const { stepOver, passException, eventThread, events, floods } = this.pump;
    // The thread may have exited, or in a kernel be off its processor.
    const single = move === 'single' && threads.all.some(({ id }) => id === thread);
    events.wantsModules = this.breakpoints.dependOnModules || this.settings.modules.length > 0;
    // A raw step, such as `p` or `gu`, is the engine's own, and lasts only while we do not interfere.
    events.passive = Boolean(raw && !GOING.includes(status ?? 0));
    this.placeBreakpoints(request);
    // A command has set the status itself.
    const alreadyGoing = status !== undefined && engine.status !== C.DEBUG_STATUS_BREAK;
    stepOver.steppingThread = single ? thread : undefined;
    if (events.passive) stepOver.steppingThread = 'any';
    if (alreadyGoing || events.passive) stepOver.cancel();
    // A thread that stands on a breakpoint is taken past it first, in a turn of its own.
    const steppingOver = !alreadyGoing && !passException && stepOver.startNext(eventThread);
    // Not while a thread is to be stepped: an exception ends that step.
    const runsFreely = !raw && !single && stepOver.addresses.length === 0;
    events.passOn = runsFreely ? (record, pid, raiser) => passOnAtOnce(this, record, pid, raiser) : undefined;
    if (runsFreely) floods.toMute = codesToMute(this);
    // Another module or process may change what can be muted.
    events.wantsModules ||= floods.toMute.length > 0;
    if (alreadyGoing || steppingOver) return this.target.resumed();
    // The engine passes over a breakpoint under the current thread.
    attempt(() => threads.select(single ? thread : eventThread));
    this.target.resumed();
    const reverseStatus = raw ? undefined : status;
    engine.control.SetExecutionStatus(reverseStatus ?? this.forwardStatus(single));
  }

  private forwardStatus(single: boolean): number {
    if (this.pump.passException) return C.DEBUG_STATUS_GO_NOT_HANDLED;
    if (!single) return this.execution.goStatus;
    this.target.engine.control.SetCodeLevel(C.DEBUG_LEVEL_ASSEMBLY);
    return C.DEBUG_STATUS_STEP_INTO;
  }

  private moveIsDone(event: LastEvent, { move, thread, from }: RunRequest): boolean {
    const { threads } = this.target;
    if (!move || !threads.all.some(({ id }) => id === thread)) return false;
    if (move !== 'single' && (this.pump.eventThread !== thread || event.type !== 'breakpoint')) return false;
    threads.select(thread);
    const { ip } = threads.context();
    // A jump to itself leaves the address as it was, and then only the engine's event tells.
    if (move === 'single') return !this.pump.passException && (ip !== from || event.type === 'other');
    return move.to.includes(ip) && (move.accept?.() ?? true);
  }

  /** Until the next event. The request stays if the target is to go on. */
  run(): void {
    const request = this.request!;
    try {
      this.go(request);
      if (!this.pump.wait()) return this.exit();
      const event = this.pump.takeLastEvent();
      const reason = stopReason(this, event, request);
      if (reason) return this.halt(reason);
      const mayEndMove = followKernelThread(this.target, request, event, this.pump.eventThread);
      if (mayEndMove && this.moveIsDone(event, request)) return this.nextMove(request);
      const goesOnFreely = event.type === 'breakpoint' && request.move !== 'single' && !request.raw;
      // The copy of a call has two instructions, and a watch could be set off between them.
      if (goesOnFreely) this.pump.stepOver.tryCopy(this.breakpoints.areAllPlain);
    } catch (error) {
      if (attempt(() => this.target.engine.status) !== C.DEBUG_STATUS_BREAK) return this.exit();
      this.halt({ reason: 'pause', description: this.target.engine.explain(error, 'run the target').message });
    }
  }

  /** Call `finish` once the command has returned. */
  beginRawCommand(command: string, by: string): { finish(): RawOutcome } {
    const { pump } = this;
    pump.events.passive = true;
    pump.engineBreakpoints.place({ standing: this.breakpoints.sites });
    pump.guard.running(this.breakpoints.allSites);
    const waitsBefore = pump.events.waits;
    const restoreOthers = this.breakpoints.protectFrom(by);
    const noteFilters = attempt(() => pump.engineFilters.follow(command));
    pump.events.changedFilters = [];
    return {
      finish: () => {
        attempt(() => noteFilters?.(pump.events.changedFilters!));
        pump.events.changedFilters = undefined;
        return this.finishRawCommand(by, pump.events.waits !== waitsBefore, restoreOthers);
      },
    };
  }

  private finishRawCommand(by: string, moved: boolean, restoreOthers: (moved: boolean) => void): RawOutcome {
    const { target, pump } = this;
    const { status } = target.engine;
    pump.events.passive = false;
    pump.stepOver.steppingThread = 'any';
    if (moved) pump.stepOver.cancel();
    if (status === C.DEBUG_STATUS_NO_DEBUGGEE) {
      const exited = this.exitCode !== undefined;
      if (exited) this.exit();
      return { running: false, moved: exited };
    }
    const running = status !== C.DEBUG_STATUS_BREAK;
    restoreOthers(moved);
    this.breakpoints.reconcile(by);
    pump.echo = target.isLive && pump.engineBreakpoints.survey().foreign.length > 0;
    if (running && !this.request) this.begin({ status, raw: true });
    else if (moved) this.halt(stopReason(this, pump.takeLastEvent(), { thread: 0, process: 0, raw: true }) ?? { reason: 'pause' });
    else pump.guard.stopped(() => this.stop?.frame && { thread: this.stop.thread, ip: this.stop.frame.address });
    return { running, moved };
  }
}
