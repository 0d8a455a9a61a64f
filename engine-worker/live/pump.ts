// One turn of the target: place the breakpoints, let it go, wait for the next event, and read that.
import type { ExceptionRecord } from '../../analysis/formats/exception-record';
import { hex } from '../../common/hex';
import type { Guard } from '../../protocol';
import { attempt, ComError } from '../com/call';
import * as C from '../com/constants.generated';
import { link } from '../io/link';
import type { Target } from '../target/target';
import { AbandonedCalls } from './abandoned-calls';
import { StepOverBreakpoint, type Interpreted } from './step-over-breakpoint';
import { EventCallbacks, type LastEvent } from './events';
import { isBreakpoint } from './exception-codes';
import type { Execution } from './execution';
import { EngineFilters } from './engine-filters';
import { Floods } from './floods';
import { GuardReporter } from './guard';
import { WellKnownAddresses } from './well-known-addresses';
import { EngineBreakpoints, type Placement, type Site } from './engine-breakpoints';
import { mendDispatcher, wakeFor } from './wine';

/** What the pump needs of whoever runs the target. */
export interface PumpOwner {
  /** The first stop is still to come, so a failed wait means that the target could not be opened. */
  isOpening(): boolean;
  modulesChanged(): void;
  /** Where the user's breakpoints are, those of raw commands too. */
  userSites(): Site[];
}

const NO_BREAKPOINTS = { standing: [] };
/** The thread is two instructions from its next event, unless the program has suspended it. */
const DISMISS_LIMIT_MS = 1000;

export class Pump {
  readonly guard: GuardReporter;
  readonly engineBreakpoints: EngineBreakpoints;
  readonly stepOver: StepOverBreakpoint;
  readonly events: EventCallbacks;
  readonly engineFilters: EngineFilters;
  readonly floods: Floods;
  readonly wellKnown: WellKnownAddresses;
  readonly abandoned: AbandonedCalls;
  lastEvent: LastEvent = { type: 'notice' };
  /** The thread of the engine's last event. */
  eventThread = 0;
  /** A request was waiting when the last event came, so it may be the answer to our interrupt. */
  brokeIn = false;
  /** What the engine printed during its last wait. */
  lastOutput = '';
  /** The last event is an exception that the program has yet to see. */
  passException = false;
  /** The processes that have been passed an exception, and so are ready for more. */
  readonly takesExceptions = new Set<number>();
  /** Raw breakpoints may have commands, whose output is for the user. */
  echo = false;
  /** Is told the code of an unhandled exception, and the program's exit code, before anyone else. */
  onFatalStatus?: (code: number) => void;

  constructor(
    private readonly target: Target,
    private readonly execution: Execution,
    private readonly owner: PumpOwner,
  ) {
    this.guard = new GuardReporter(target);
    this.engineBreakpoints = new EngineBreakpoints(target, execution.isLocalProcess);
    this.abandoned = new AbandonedCalls(target);
    this.stepOver = new StepOverBreakpoint(target, this.engineBreakpoints, execution, this.abandoned);
    this.events = new EventCallbacks(target);
    this.engineFilters = new EngineFilters(target.engine);
    this.floods = new Floods(this.engineFilters, this.events);
    this.wellKnown = new WellKnownAddresses(target);
  }

  /** An exception that a debugger caused, and not the program. */
  isBreakIn(record: ExceptionRecord): boolean {
    return this.execution.isBreakIn?.(record, this.brokeIn) || this.wellKnown.isBreakIn(record, this.events);
  }

  /** The thread to show after a break-in. `previous` is the one that was shown before the resume. */
  threadToShow(previous: number | undefined): number {
    return this.wellKnown.threadToShow(previous, this.events);
  }

  /** False when no target is left. */
  wait(): boolean {
    const { engine } = this.target;
    using _muted = this.floods.mute();
    engine.quiet(!this.execution.needsOutput && !this.echo);
    link.setRunning(true, this.echo);
    try {
      this.execution.wait();
    } catch (error) {
      if (!(error instanceof ComError) || (this.owner.isOpening() && this.events.exitCode === undefined)) throw error;
      if (attempt(() => engine.status) !== C.DEBUG_STATUS_BREAK) return false;
    } finally {
      link.setRunning(false);
      this.events.passOn = undefined;
      attempt(() => engine.quiet(false));
      if (this.events.exitCode !== undefined) this.onFatalStatus?.(this.events.exitCode);
    }
    return engine.status !== C.DEBUG_STATUS_NO_DEBUGGEE;
  }

  /** The same, but breaks in if no event has come after that long. */
  waitAtMost(milliseconds: number): boolean {
    link.tell({ watchdog: milliseconds });
    try {
      return this.wait();
    } finally {
      link.tell({ watchdog: 0 });
    }
  }

  /** After a wait: drops what was cached, selects the event's thread, and says what has happened. */
  takeLastEvent(): LastEvent {
    const { target, events } = this;
    this.lastOutput = link.takeOutput();
    this.brokeIn = link.hasRequest();
    target.changed();
    target.stacks.scopeMoved = target.isRemoteClient;
    if (events.rebooted) this.engineBreakpoints.place({ standing: [] });
    const modulesChanged = events.modulesChanged || events.rebooted;
    if (modulesChanged) target.symbolsChanged();
    this.eventThread = target.threads.current.id;
    target.threads.select(this.eventThread);
    target.keepMachine();
    this.guard.forgetRegisters();
    this.guard.stopped(() => this.eventPosition());
    if (modulesChanged) this.owner.modulesChanged();
    events.modulesChanged = false;
    events.rebooted = false;
    this.passException = false;
    const event = this.interpret(events.last());
    this.lastEvent = event.type === 'dismiss' ? this.dismiss() : event;
    return this.lastEvent;
  }

  /** Answers the last exception as handled, and takes the event that follows. */
  private dismiss(): LastEvent {
    this.go();
    return this.waitAtMost(DISMISS_LIMIT_MS) ? this.takeLastEvent() : { type: 'exit' };
  }

  private eventPosition(): Guard['at'] {
    const { engine, memory } = this.target;
    return attempt(() => ({ thread: this.eventThread, ip: hex(memory.fromEngine(engine.registers.GetInstructionOffset())) }));
  }

  /** Deals with the events that are the worker's own business. */
  private interpret(reported: LastEvent): Interpreted {
    const event = this.stepOver.interpret(reported);
    if (event.type === 'exception' && isBreakpoint(event.record)) this.wellKnown.noteBreakpoint(event.record);
    if (event.type === 'exception' && !event.firstChance) this.onFatalStatus?.(event.record.code);
    if (event.type !== 'breakpoint') return event;
    return this.abandoned.catchReturn() ? { type: 'wake' } : event;
  }

  /** The engine takes a breakpoint instruction under a thread that it resumes for the program's own, and skips that byte. */
  private addressesUnderThreads(): bigint[] {
    const { threads, engine } = this.target;
    const current = threads.current.id;
    const standing = threads.all.some(({ id }) => id === this.eventThread) ? new Set([this.eventThread, current]) : [current];
    const addresses = [...standing].flatMap((thread) => {
      threads.select(thread);
      return attempt(() => engine.registers.GetInstructionOffset()) ?? [];
    });
    return [...addresses, ...this.stepOver.addresses];
  }

  /** Before every resume. The worker's own breakpoints are added to these. A raw command needs them `allInEngine`. */
  placeBreakpoints({ standing, passing = [] }: Omit<Placement, 'leftToEngine'> = NO_BREAKPOINTS, allInEngine = false): void {
    const wake = this.execution.isLocalProcess ? wakeFor(this.target, this.wellKnown) : undefined;
    if (wake?.pid !== this.events.wake?.pid) link.tell({ wake });
    this.events.wake = wake;
    this.events.breakInStart = this.wellKnown.breakInStart;
    if (this.passException) {
      this.target.threads.select(this.eventThread);
      mendDispatcher(this.target, this.wellKnown);
      this.takesExceptions.add(this.target.threads.current.process.id);
    }
    const allPassing = [...passing, ...this.abandoned.sites];
    // First, so that the supervisor knows of every patch that a worker which dies here has written.
    this.guard.running(this.owner.userSites(), allPassing);
    const usesPatches = this.engineBreakpoints.usesPatches && !allInEngine;
    this.engineBreakpoints.place({ standing, passing: allPassing, leftToEngine: usesPatches ? this.addressesUnderThreads() : undefined });
  }

  /** Sets the target going, and answers the last event. */
  go(): void {
    // The engine takes the answer to an exception only from the thread that raised it.
    attempt(() => this.target.threads.select(this.eventThread));
    this.target.engine.control.SetExecutionStatus(this.passException ? C.DEBUG_STATUS_GO_NOT_HANDLED : C.DEBUG_STATUS_GO_HANDLED);
  }

  /** Sets the target going with none of the user's breakpoints. */
  goWithoutBreakpoints(): void {
    this.placeBreakpoints();
    this.stepOver.steppingThread = undefined;
    if (this.passException || !this.stepOver.startNext(this.eventThread)) this.go();
  }
}
