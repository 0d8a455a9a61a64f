// Runs the target on its course. Every event ends the engine's wait, and is judged: stop, or go on as before.
import type { ExceptionRecord } from '../../analysis/formats/minidump';
import { needsTrace, notLive, wrongTarget } from '../../common/errors/target';
import { hex } from '../../common/hex';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { link } from '../io/link';
import { reportExit, type Launched } from '../open/launch';
import type { Resume, Stop, StopSettings } from '../../protocol';
import { addressOf } from '../target/operands';
import type { Target } from '../target/target';
import { describeInTrace, reverseStatus } from '../trace/navigate';
import { Breakpoints } from './breakpoints';
import { type LastEvent } from './events';
import { UNHANDLED_ONLY } from './exceptions';
import { isTrap, judge, type Course, type Reason } from './judge';
import { Pump } from './pump';
import { Stepper } from './stepper';

const GOING = [C.DEBUG_STATUS_GO, C.DEBUG_STATUS_GO_HANDLED, C.DEBUG_STATUS_GO_NOT_HANDLED];

export class Runner {
  readonly pump: Pump;
  readonly breakpoints: Breakpoints;
  readonly settings: Required<StopSettings> = { exceptions: UNHANDLED_ONLY, justMyCode: true, modules: [] };
  launched?: Launched;
  stop?: Stop;
  /** The exception that it has stopped at. */
  exception?: ExceptionRecord;
  exited = false;
  private course?: Course;
  private hidden = 0;

  constructor(private readonly target: Target) {
    this.pump = new Pump(target);
    this.breakpoints = new Breakpoints(target, this.pump.traps);
  }

  /** The engine is another debugger's. */
  get isGuest(): boolean {
    const { spec } = this.target;
    return spec.kind === 'remote' && !(spec.pid ?? spec.name ?? spec.commandLine);
  }

  get canRun(): boolean {
    const { spec } = this.target;
    return !(spec.kind === 'attach' && spec.noninvasive) && !(spec.kind === 'kernel' && spec.connection === 'local');
  }

  get wantsToRun(): boolean {
    return this.course !== undefined;
  }

  get exitCode(): number | undefined {
    return this.pump.notes.exitCode;
  }

  /** At the start of an inlined call, the thread is shown at the call. */
  hiddenFrames(thread: number): number {
    return thread === this.stop?.thread ? this.hidden : 0;
  }

  exit(): void {
    this.exited = true;
    this.course = this.stop = undefined;
    this.target.resumed();
    reportExit(this.pump.notes.exitCode);
  }

  /** Waits for the initial break. */
  start(): void {
    for (let going = this.pump.wait(); going; going = this.pump.wait()) {
      const event = this.pump.look();
      if (event.type === 'exception' && !isTrap(event.record) && event.firstChance && this.canRun && this.target.spec.kind !== 'trace')
        this.target.engine.control.SetExecutionStatus(C.DEBUG_STATUS_GO_NOT_HANDLED);
      else
        return this.halt(
          ['launch', 'trace'].includes(this.target.spec.kind)
            ? { reason: 'entry' }
            : { reason: 'pause', thread: this.pump.landmarks.threadToShow(undefined) },
          false,
        );
    }
    this.exit();
  }

  /** Joins another debugger's session, in whatever state it is. */
  join(): void {
    if (this.target.engine.status !== C.DEBUG_STATUS_BREAK) this.target.engine.control.SetInterrupt(C.DEBUG_INTERRUPT_ACTIVE);
    if (!this.pump.wait()) return this.exit();
    this.pump.look();
    this.halt({ reason: 'pause' }, false);
  }

  halt({ hidden = 0, thread = this.pump.eventThread, ...reason }: Reason, announce = true): void {
    const { target } = this;
    this.course = undefined;
    this.pump.notes.newThreads.clear();
    this.hidden = hidden;
    this.stop = { ...reason, thread };
    target.threads.focus = thread;
    target.resumed();
    target.threads.select(thread);
    this.pump.traps.place(this.breakpoints.sites);
    // Symbols are not downloaded for this: a stop is reported at once.
    const [top] = target.stacks.walked(1);
    const stop: Stop = {
      ...this.stop,
      frame: top && target.stacks.describe(top),
      ...(target.spec.kind === 'trace' && describeInTrace(target, this.stop)),
    };
    this.stop = stop;
    if (announce) link.emit({ type: 'stopped', stop });
  }

  private setOut(course: Omit<Course, 'thread' | 'process'>): void {
    const { id, process } = this.target.threads.current;
    this.course = { thread: id, process: this.target.isKernel ? 0 : process.id, ...course };
    this.exception = undefined;
    if (!course.raw) this.pump.departures.excuse();
    link.emit({ type: 'running' });
    this.advance();
    if (this.course) this.stop = undefined;
  }

  /** Takes the plan's next move; stops if it has none. */
  private advance(): void {
    const { course } = this;
    const next = course?.plan?.next();
    if (next?.done) this.halt({ reason: 'step', hidden: next.value, thread: course!.thread });
    else if (next)
      Object.assign(course!, { move: next.value, from: next.value === 'single' ? this.target.threads.context().ip : undefined });
  }

  resume({ how, instruction, address, reverse }: Resume): void {
    const { target } = this;
    if (reverse && target.spec.kind !== 'trace') throw needsTrace('Running backwards');
    if (!this.canRun)
      throw wrongTarget(
        'Running',
        'an invasive attach to a process, or a connection to another kernel',
        'End this session and attach that way.',
      );
    const goal = address === undefined ? undefined : addressOf(target, address);
    if (goal !== undefined && !target.memory.exact(goal, 1)) throw notLive(`Running to ${hex(goal)}, where there is no memory,`);
    if (reverse) return this.setOut({ status: reverseStatus(target, how, instruction), address: goal });
    const stepper = new Stepper(target, this.settings.justMyCode);
    const hidden = this.hiddenFrames(target.threads.current.id);
    const plan =
      how === 'go'
        ? undefined
        : how === 'out'
          ? stepper.out(hidden)
          : instruction
            ? stepper.instruction(how === 'over')
            : stepper.line(how === 'into', hidden, goal);
    this.setOut({ plan, address: how === 'go' ? goal : undefined });
  }

  /** The request itself has broken in. */
  pause(): void {
    if (this.course) this.halt({ reason: 'pause', thread: this.pump.landmarks.threadToShow(this.course.thread) });
  }

  /** The thread has been moved, so an exception that it had stopped at is over. */
  jumped(): void {
    this.pump.passOn = false;
    this.exception = undefined;
    this.halt({ reason: 'goto', thread: this.target.threads.current.id });
  }

  private go({ move, thread, process, address, status, raw }: Course): void {
    const { engine, threads } = this.target;
    const single = move === 'single' && threads.all.some(({ id }) => id === thread);
    const goals = [...(typeof move === 'object' ? move.to : []), ...(address === undefined ? [] : [address])];
    this.pump.notes.wantsModules = this.breakpoints.dependOnModules || this.settings.modules.length > 0;
    this.pump.notes.passive = Boolean(raw && !GOING.includes(status ?? 0));
    this.pump.arm([
      ...this.breakpoints.sites,
      ...goals.map((goal) => ({ process, address: goal })),
      ...(this.launched ? this.pump.landmarks.sites(this.breakpoints.sites) : []),
    ]);
    const { departures, passOn, eventThread, notes } = this.pump;
    const alreadyGoing = status !== undefined && engine.status !== C.DEBUG_STATUS_BREAK;
    departures.stepper = notes.passive || (single ? thread : undefined);
    if (alreadyGoing || notes.passive) departures.forget();
    if (alreadyGoing || (!passOn && departures.begin(eventThread))) return this.target.resumed();
    // The engine passes over a breakpoint under the current thread.
    attempt(() => threads.select(single ? thread : eventThread));
    this.target.resumed();
    if (single && !passOn) engine.control.SetCodeLevel(C.DEBUG_LEVEL_ASSEMBLY);
    const forwards = passOn
      ? C.DEBUG_STATUS_GO_NOT_HANDLED
      : single
        ? C.DEBUG_STATUS_STEP_INTO
        : this.target.spec.kind === 'trace'
          ? C.DEBUG_STATUS_GO
          : C.DEBUG_STATUS_GO_HANDLED;
    engine.control.SetExecutionStatus(status !== undefined && !raw ? status : forwards);
  }

  private moveIsDone(event: LastEvent, { move, thread, from }: Course): boolean {
    const { threads } = this.target;
    if (
      !move ||
      !threads.all.some(({ id }) => id === thread) ||
      (move !== 'single' && (this.pump.eventThread !== thread || event.type !== 'breakpoint'))
    )
      return false;
    threads.select(thread);
    const { ip } = threads.context();
    return move === 'single'
      ? !this.pump.passOn && (ip !== from || event.type === 'other')
      : move.to.includes(ip) && (move.accept?.() ?? true);
  }

  /** Until the next event. The course stays set if the target is to go on. */
  run(): void {
    const course = this.course!;
    try {
      this.go(course);
      if (!this.pump.wait()) return this.exit();
      const event = this.pump.look();
      const reason = judge(this.target, event, course);
      if (reason) this.halt(reason);
      else if (this.moveIsDone(event, course)) this.advance();
    } catch (error) {
      if (attempt(() => this.target.engine.status) !== C.DEBUG_STATUS_BREAK) return this.exit();
      this.halt({ reason: 'pause', description: this.target.engine.explain(error, 'run the target').message });
    }
  }

  /** A raw command may set the target going, or run it and wait by itself, as `g; k` does. */
  beginRawCommand(by: string): { finish(): { running: boolean; moved: boolean } } {
    const { target } = this;
    this.pump.notes.passive = true;
    this.pump.traps.place(this.breakpoints.sites);
    this.pump.guard.running(this.breakpoints.allSites);
    const before = this.pump.notes.waits;
    return {
      finish: () => {
        const { status } = target.engine;
        const [running, moved] = [
          status !== C.DEBUG_STATUS_BREAK && status !== C.DEBUG_STATUS_NO_DEBUGGEE,
          this.pump.notes.waits !== before,
        ];
        this.pump.notes.passive = false;
        this.pump.departures.stepper = true;
        if (moved) this.pump.departures.forget();
        if (status === C.DEBUG_STATUS_NO_DEBUGGEE) return { running, moved: this.pump.notes.exitCode !== undefined && (this.exit(), true) };
        this.breakpoints.reconcile(by.split(' ')[0]!);
        this.pump.echo = target.isLive && this.pump.traps.survey().foreign.length > 0;
        if (running && !this.course) this.setOut({ status, raw: true });
        else if (moved) this.halt(judge(target, this.pump.look(), { thread: 0, process: 0, raw: true }) ?? { reason: 'pause' });
        else this.pump.guard.stopped(() => this.stop?.frame && { thread: this.stop.thread, ip: this.stop.frame.address });
        return { running, moved };
      },
    };
  }
}
