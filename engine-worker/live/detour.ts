// Sends one thread of a stopped process through a function, and then brings the process back to the same stop.
//
// Windows lets a process run only once its last debug event has been answered, and the engine takes its next resume as the
// answer to whatever came last. So putting the registers back is not enough: the fault that ends a call would be passed to the
// program, and an exception that the program had stopped at would be lost. A detour therefore ends with an event like the one it began at.
import { BREAKPOINT, STACK_OVERFLOW } from '../../analysis/diagnosis/exceptions';
import { EXCEPTION_RECORD } from '../../analysis/formats/exception-record';
import type { Context } from '../../analysis/stack/context';
import { stackIsFull } from '../../common/errors/target';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { link } from '../io/link';
import type { Target } from '../target/target';
import { CallFrame, RETURN_ADDRESS } from './calling-convention';
import type { ExceptionEvent } from './events';
import { isStep, isBreakpoint } from './exception-codes';
import { isSignal } from './exceptions';
import type { Pump } from './pump';

/** Ample for an accessor, and short enough that a person who has mistyped waits for it. */
export const CALL_LIMIT_MS = 3000;
/** How often a call that has not returned is looked at. One that computes is mostly done by the first look. */
const CHECK_INTERVAL_MS = 250;
/** For the few instructions that lead back to the stop. It is reached only if the machine has all but stalled. */
const RETURN_LIMIT_MS = 10_000;

/** The stack that raising an exception takes: a CONTEXT, an EXCEPTION_RECORD and a call frame, rounded up. */
const RAISE_ROOM = 0x800n;

export type Outcome =
  | { type: 'returned'; context: Context }
  | { type: 'raised'; code: number }
  | { type: 'timeout'; waiting: boolean }
  /** Another thread has met an exception that nobody handles, and the process is now stopped at that. */
  | { type: 'crashed'; event: ExceptionEvent }
  | { type: 'thread-exited' }
  | { type: 'exited' };

const EXITED = { type: 'exited' } as const;

type Leg = Exclude<Outcome, { type: 'returned' | 'raised' }> | { type: 'exception'; event: ExceptionEvent };

/** Why the process cannot leave its present stop and come back, if it cannot. */
export function obstacleToDetour({ arch }: Target, { lastEvent, wellKnown }: Pump): string | undefined {
  if (arch !== 'x64' && arch !== 'x86') return `calls are not supported on ${arch}`;
  // The system raises these events from inside a system call, whose result a call would overwrite.
  if (lastEvent.type === 'notice' || lastEvent.type === 'exit' || (lastEvent.type === 'other' && !lastEvent.step))
    return 'the program has stopped inside the system, as it does when a module loads';
  if (lastEvent.type === 'exception' && lastEvent.record.code === STACK_OVERFLOW) return 'the stack has overflowed';
  if (!wellKnown.ntdll('DbgBreakPoint') || !wellKnown.ntdll('NtRaiseException'))
    return "ntdll's functions, which lead back to this stop, were not found";
  return undefined;
}

export class Detour {
  /** The thread whose event the process is stopped at. */
  private readonly eventThread: number;
  /** That event, if it is an exception that the program has yet to see. */
  private readonly pending?: ExceptionEvent;
  private readonly saved = new Map<number, Context>();
  private readonly suspended = new Set<number>();

  constructor(
    private readonly target: Target,
    private readonly pump: Pump,
    private readonly thread: number,
  ) {
    this.eventThread = pump.eventThread;
    if (pump.passException && pump.lastEvent.type === 'exception') this.pending = pump.lastEvent;
    for (const id of [this.eventThread, thread]) this.saved.set(id, this.contextOf(id));
  }

  /** `enter` gives the registers with which the function starts. */
  call(enter: (frame: CallFrame) => Context): Outcome {
    return this.awayFromStop(() => this.callAndComeBack(enter));
  }

  /** Calls nothing, and comes back to the stop with no exception pending. False if the process has gone. */
  comeBackAtOnce(): boolean {
    return this.awayFromStop(() => this.comeBack(false));
  }

  private awayFromStop<T>(work: () => T): T {
    const { target, pump, eventThread } = this;
    if (!target.memory.exact(this.saved.get(eventThread)!.sp - RAISE_ROOM, Number(RAISE_ROOM))) throw stackIsFull();
    using _stepOver = pump.stepOver.setAside();
    using _guarded = pump.guard.protectRegisters(this.saved, this.pending && eventThread);
    pump.events.passive = false;
    try {
      return work();
    } catch (error) {
      // Also if the engine has refused to run the process at all.
      for (const id of this.saved.keys()) attempt(() => this.restore(id));
      throw error;
    } finally {
      if (target.engine.status === C.DEBUG_STATUS_BREAK) this.suspendOnly(() => false);
    }
  }

  private callAndComeBack(enter: (frame: CallFrame) => Context): Outcome {
    const { target, pump, thread, eventThread } = this;
    const mustDismiss = pump.lastEvent.type === 'exception' || thread !== eventThread;
    if (mustDismiss && this.dismissLastEvent().type === 'exited') return EXITED;
    let start: Context;
    try {
      start = enter(new CallFrame(target.memory, this.saved.get(thread)!));
    } catch (error) {
      if (mustDismiss) this.comeBack(true);
      throw error;
    }

    const outcome = this.outcomeOf(this.runThread(thread, start, CALL_LIMIT_MS));
    if (outcome.type === 'exited') return outcome;
    if (outcome.type === 'thread-exited') return thread === eventThread || this.comeBack(false) ? outcome : EXITED;
    const isWaiting = (outcome.type === 'timeout' || outcome.type === 'crashed') && this.isWaiting(thread);
    this.restore(thread);
    if (isWaiting) pump.abandoned.add(() => this.goOnWith(thread));
    if (pump.abandoned.has(eventThread)) return outcome;
    if (outcome.type !== 'crashed') return this.comeBack(outcome.type === 'returned') ? outcome : EXITED;
    // The other thread's crash is the stop now. An exception that ours had stopped at is raised when the process next runs.
    this.setContext(eventThread, this.goOnWith(eventThread));
    return outcome;
  }

  private outcomeOf(leg: Leg): Outcome {
    if (leg.type !== 'exception') return leg;
    const { code, address } = leg.event.record;
    return address === RETURN_ADDRESS ? { type: 'returned', context: this.contextOf(this.thread) } : { type: 'raised', code };
  }

  private contextOf(thread: number): Context {
    this.target.threads.select(thread);
    return this.target.threads.context();
  }

  private setContext(thread: number, context: Context): void {
    this.target.threads.select(thread);
    this.target.threads.setContext(context);
  }

  private restore(thread: number): void {
    this.setContext(thread, this.saved.get(thread)!);
  }

  private isWaiting(thread: number): boolean {
    return this.pump.wellKnown.isInSystemCall(this.contextOf(thread).ip);
  }

  /** The registers with which a thread carries on where it had stopped. */
  private goOnWith(thread: number): Context {
    const saved = this.saved.get(thread)!;
    return this.pending && thread === this.eventThread ? this.raising(this.pending, saved) : saved;
  }

  /** A call of NtRaiseException, which raises the exception with those registers, and at the same chance. */
  private raising({ record, flags, firstChance }: Omit<ExceptionEvent, 'type'>, context: Context): Context {
    const { memory } = this.target;
    const layout = EXCEPTION_RECORD[memory.pointerSize];
    const bytes = layout.encode({
      ExceptionCode: record.code,
      ExceptionFlags: flags,
      ExceptionAddress: record.address,
      NumberParameters: record.parameters.length,
    });
    record.parameters.forEach((value, index) => layout.ExceptionInformation.write(bytes, value, index * memory.pointerSize));
    const frame = new CallFrame(memory, context);
    // In this order, the record lies below the frame that Wine builds for the program's handlers while it is still reading the record.
    const contextAddress = frame.push(context.bytes);
    const recordAddress = frame.push(bytes);
    const args = [recordAddress, contextAddress, BigInt(firstChance)].map((value) => frame.integer(value));
    return frame.enter(this.pump.wellKnown.ntdll('NtRaiseException')!, args);
  }

  /** Answers the last event, and stops again at once. Until then Wine keeps an exception's context below the stack pointer, where we write. */
  private dismissLastEvent(): Leg {
    return this.runThread(this.eventThread, this.saved.get(this.eventThread)!.with({ ip: RETURN_ADDRESS }), RETURN_LIMIT_MS);
  }

  /** A breakpoint exception: an event that no kind of resume passes to the program. */
  private raisingDebugBreak(): Context {
    const address = this.pump.wellKnown.ntdll('DbgBreakPoint')!;
    const context = this.saved.get(this.eventThread)!.with({ ip: address });
    return this.raising({ record: { code: BREAKPOINT, address, parameters: [0n] }, flags: 0, firstChance: true }, context);
  }

  /** `isAtFault`: the last event is the fault at RETURN_ADDRESS. False if the process has gone. */
  private comeBack(isAtFault: boolean): boolean {
    const { pump, eventThread, pending } = this;
    if (!isAtFault && this.dismissLastEvent().type === 'exited') return false;
    const leg = this.runThread(eventThread, pending ? this.goOnWith(eventThread) : this.raisingDebugBreak(), RETURN_LIMIT_MS);
    if (leg.type === 'exited') return false;
    this.restore(eventThread);
    pump.passException = pending !== undefined && leg.type === 'exception';
    return true;
  }

  /**
   * Suspends these threads of the process, and resumes those that were suspended before. The engine's own way, `~f`,
   * will not do: it refuses to go on from the event of a frozen thread.
   */
  private suspendOnly(isWanted: (thread: number) => boolean): void {
    const { threads, engine } = this.target;
    const { process } = threads.current;
    const commands: string[] = [];
    for (const { id, index } of threads.all.filter((thread) => thread.process.id === process.id)) {
      if (isWanted(id) === this.suspended.has(id)) continue;
      commands.push(isWanted(id) ? `~${index}n` : `~${index}m`);
      if (!this.suspended.delete(id)) this.suspended.add(id);
    }
    if (commands.length) engine.command(commands.join(';'));
  }

  /**
   * Until the thread's next exception. The others are suspended, so that they stay where the user sees them and miss no breakpoint.
   * But if it is found waiting, perhaps for a lock that one of them holds, all run except the one that had stopped.
   */
  private runThread(thread: number, context: Context, limit: number): Leg {
    const { target, pump } = this;
    const deadline = Date.now() + limit;
    const isCall = limit === CALL_LIMIT_MS;
    let isAlone = true;
    this.setContext(thread, context);
    this.suspendOnly((id) => id !== thread);
    pump.passException = false;
    for (let nextCheck = Date.now() + CHECK_INTERVAL_MS; ;) {
      pump.placeBreakpoints();
      pump.go();
      if (!pump.waitAtMost(CHECK_INTERVAL_MS)) return EXITED;
      const event = pump.takeLastEvent();
      if (event.type === 'exception' && !isStep(event.record)) {
        if (pump.eventThread === thread && !(isCall && isSignal(event.record))) return { type: 'exception', event };
        if (!event.firstChance) return { type: 'crashed', event };
        pump.passException = !isBreakpoint(event.record);
      }
      // An exception of another thread's is passed on first.
      if (pump.passException || event.type === 'exit') continue;
      if (!target.threads.all.some(({ id }) => id === thread)) return { type: 'thread-exited' };
      if (Date.now() >= deadline || (isCall && link.isCancelled())) return { type: 'timeout', waiting: this.isWaiting(thread) };
      if (!isAlone || Date.now() < nextCheck) continue;
      nextCheck = Date.now() + CHECK_INTERVAL_MS;
      if (!this.isWaiting(thread)) continue;
      isAlone = false;
      this.suspendOnly((id) => id !== thread && id === this.eventThread);
    }
  }
}

/** Only `go` can tell the engine that an exception is handled: a step would pass it to the program. False if the process has gone. */
export function discardException(target: Target, pump: Pump): boolean {
  pump.passException = false;
  return obstacleToDetour(target, pump) !== undefined || new Detour(target, pump, pump.eventThread).comeBackAtOnce();
}
