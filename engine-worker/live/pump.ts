// One turn of the target: place the traps, let it go, wait for the next event, and take that in.
import type { ExceptionRecord } from '../../analysis/formats/minidump';
import { hex } from '../../common/hex';
import { attempt, ComError } from '../com/call';
import * as C from '../com/constants.generated';
import { link } from '../io/link';
import type { Target } from '../target/target';
import { AbandonedCalls } from './abandoned-calls';
import { Departures } from './departures';
import { EventNotes, type LastEvent } from './events';
import { isTrap } from './exception-codes';
import type { Execution } from './execution';
import { GuardReporter } from './guard';
import { Landmarks } from './landmarks';
import { Traps, type Site } from './traps';
import { DispatchRepair, wakeFor } from './wine';

/** What the pump needs of whoever runs the target. */
export interface PumpOwner {
  /** The first stop is still to come, so a failed wait means that the target could not be opened. */
  isOpening(): boolean;
  modulesChanged(): void;
  /** Where the user's breakpoints are, those of raw commands too. */
  userSites(): Site[];
}

export class Pump {
  readonly guard: GuardReporter;
  readonly traps: Traps;
  readonly departures: Departures;
  readonly notes: EventNotes;
  readonly landmarks: Landmarks;
  readonly dispatch: DispatchRepair;
  readonly abandoned: AbandonedCalls;
  lastEvent: LastEvent = { type: 'notice' };
  /** The thread of the engine's last event. */
  eventThread = 0;
  /** A request was waiting when the last event came, so it may be the answer to our interrupt. */
  brokeIn = false;
  /** What the engine printed during its last wait. */
  lastOutput = '';
  /** The last event is an exception that the program has yet to see. */
  passOn = false;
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
    this.traps = new Traps(target);
    this.abandoned = new AbandonedCalls(target);
    this.departures = new Departures(target, this.traps, execution, this.abandoned);
    this.notes = new EventNotes(target);
    this.landmarks = new Landmarks(target);
    this.dispatch = new DispatchRepair(target);
  }

  /** An exception that a debugger caused, and not the program. */
  isBreakIn(record: ExceptionRecord): boolean {
    return this.execution.isBreakIn?.(record, this.brokeIn) || this.landmarks.isBreakIn(record, this.notes);
  }

  /** The thread to show after a break-in. `previous` is the one that was shown before the resume. */
  threadToShow(previous: number | undefined): number {
    return this.landmarks.threadToShow(previous, this.notes);
  }

  /** False when no target is left. */
  wait(): boolean {
    const { engine } = this.target;
    engine.quiet(!this.execution.needsOutput && !this.echo);
    link.setRunning(true, this.echo);
    try {
      this.execution.wait();
    } catch (error) {
      if (!(error instanceof ComError) || (this.owner.isOpening() && this.notes.exitCode === undefined)) throw error;
      if (attempt(() => engine.status) !== C.DEBUG_STATUS_BREAK) return false;
    } finally {
      link.setRunning(false);
      attempt(() => engine.quiet(false));
      if (this.notes.exitCode !== undefined) this.onFatalStatus?.(this.notes.exitCode);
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

  /** Takes in what the wait has changed. */
  look(): LastEvent {
    const { target, notes } = this;
    this.lastOutput = link.takeOutput();
    this.brokeIn = link.hasRequest();
    target.changed();
    target.stacks.scopeMoved = target.isRemoteClient;
    if (notes.rebooted) this.traps.place([]);
    const modulesChanged = notes.modulesChanged || notes.rebooted;
    if (modulesChanged) target.symbolsChanged();
    this.eventThread = target.threads.current.id;
    target.threads.select(this.eventThread);
    target.keepMachine();
    this.guard.forgetRegisters();
    this.guard.stopped(() =>
      attempt(() => ({ thread: this.eventThread, ip: hex(target.memory.fromEngine(target.engine.registers.GetInstructionOffset())) })),
    );
    if (modulesChanged) this.owner.modulesChanged();
    notes.modulesChanged = notes.rebooted = this.passOn = false;
    this.lastEvent = this.interpret(notes.last());
    return this.lastEvent;
  }

  /** Deals with the events that are the worker's own business. */
  private interpret(reported: LastEvent): LastEvent {
    const event = this.departures.interpret(reported);
    if (event.type === 'exception' && isTrap(event.record)) this.landmarks.noteTrap(event.record);
    if (event.type === 'exception' && !event.firstChance) this.onFatalStatus?.(event.record.code);
    if (event.type !== 'breakpoint') return event;
    this.dispatch.apply();
    return this.abandoned.catchReturn() ? { type: 'wake' } : event;
  }

  arm(sites: Site[]): void {
    const wake = this.execution.isLocalProcess ? wakeFor(this.target, this.landmarks) : undefined;
    if (wake?.pid !== this.notes.wake?.pid) link.tell({ wake });
    Object.assign(this.notes, { wake, breakInStart: this.landmarks.breakInStart });
    if (this.passOn) {
      this.target.threads.select(this.eventThread);
      this.dispatch.expect();
    }
    const all = [...sites, ...this.dispatch.sites, ...this.abandoned.sites];
    this.traps.place(all);
    this.guard.running([...this.owner.userSites(), ...all]);
  }

  /** Sets the target going, and answers the last event. */
  go(): void {
    // The engine takes the answer to an exception only from the thread that raised it.
    attempt(() => this.target.threads.select(this.eventThread));
    this.target.engine.control.SetExecutionStatus(this.passOn ? C.DEBUG_STATUS_GO_NOT_HANDLED : C.DEBUG_STATUS_GO_HANDLED);
  }

  /** Sets the target going with none of the user's breakpoints. */
  goUnwatched(): void {
    this.arm([]);
    this.departures.stepper = undefined;
    if (this.passOn || !this.departures.begin(this.eventThread)) this.go();
  }
}
