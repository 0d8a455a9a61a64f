// To get past a breakpoint, a thread single-steps with the breakpoint lifted. Left to itself, the engine lets the other threads
// run meanwhile, so they miss it; and it reports a hit twice when another thread's event overtakes the step. So the worker
// asks for those steps itself, one thread at a time, with the others frozen. At a breakpoint that is passed often, a thread runs
// a copy of the instruction instead.
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { INT_3 } from '../target/code-patches';
import type { Target } from '../target/target';
import type { ThreadRef } from '../target/threads';
import type { AbandonedCalls } from './abandoned-calls';
import type { EngineBreakpoints } from './engine-breakpoints';
import type { ExceptionEvent, LastEvent } from './events';
import { isBreakpoint, isStep } from './exception-codes';
import type { Execution } from './execution';
import { InstructionCopies } from './instruction-copies';
import { prepareToRepeat } from './repeat-fault';

/** `syscall`, `sysenter` and `int n`, in hex. */
const SYSTEM_CALL = /^(0f05|0f34|cd)/;

/** `dismiss`: an exception that is our own doing. The target must go on at once, as if it had been handled. */
export type Interpreted = LastEvent | { type: 'dismiss' };

export class StepOverBreakpoint {
  /** Each thread that is at a breakpoint whose hit has been dealt with, and that breakpoint's address. */
  private pending = new Map<number, bigint>();
  /** The thread whose single steps the user has asked for. After a raw command it could be any. */
  steppingThread?: number | 'any';
  readonly copies: InstructionCopies;

  constructor(
    private readonly target: Target,
    private readonly engineBreakpoints: EngineBreakpoints,
    private readonly execution: Execution,
    private readonly abandoned: AbandonedCalls,
  ) {
    this.copies = new InstructionCopies(target);
  }

  private get applies(): boolean {
    return this.execution.stepsOverBreakpoints && this.engineBreakpoints.wereUsed;
  }

  private get ip(): bigint | undefined {
    return attempt(() => this.target.threads.context().ip);
  }

  /** Of the breakpoints that threads are to be taken past. */
  get addresses(): bigint[] {
    return [...this.pending.values()];
  }

  /** The current thread is about to be resumed, and should not stop at a breakpoint that it is already at. */
  schedule(): void {
    const ip = this.applies ? this.ip : undefined;
    if (ip !== undefined) this.pending.set(this.target.threads.current.id, ip);
  }

  /** The current thread goes on from a hit. If it can run a copy of its instruction, it needs no step. */
  tryCopy(mayCall: boolean): void {
    const { id } = this.target.threads.current;
    const address = this.pending.get(id);
    if (!this.execution.isLocalProcess || address === undefined || address !== this.ip) return;
    if (this.copies.send(mayCall)) this.pending.delete(id);
  }

  /** Before anyone looks at the threads: none of them is left inside a copy. */
  leaveCopies(): void {
    const { threads } = this.target;
    const { sent } = this.copies;
    if (sent.size === 0) return;
    const current = threads.current.id;
    for (const { id } of threads.all.filter((thread) => sent.has(thread.id))) {
      threads.select(id);
      const address = this.copies.bringBack();
      if (address !== undefined) this.pending.set(id, address);
    }
    sent.clear();
    attempt(() => threads.select(current));
  }

  /** A raw command runs the target, so the engine does the stepping. */
  cancel(): void {
    this.pending.clear();
  }

  /** For a call, during which the breakpoints are removed. Dispose of the result once the threads are back where they were. */
  setAside(): Disposable {
    const { pending, steppingThread } = this;
    this.pending = new Map();
    this.steppingThread = undefined;
    return { [Symbol.dispose]: () => Object.assign(this, { pending, steppingThread }) };
  }

  /** Sets the target going for the next thread's step. False when no thread needs one. */
  startNext(eventThread: number): boolean {
    const { threads } = this.target;
    // The engine lifts a breakpoint only for the thread of its last event. Another one hits it again first, and so becomes that thread.
    const eventThreadFirst = [...this.pending].sort(([a], [b]) => Number(b === eventThread) - Number(a === eventThread));
    for (const [id, address] of eventThreadFirst) {
      const thread = threads.all.find((candidate) => candidate.id === id);
      // A thread that is still inside a wait may be waiting for the others, so they must not be frozen for it.
      if (!thread || this.abandoned.has(id) || this.engineBreakpoints.idAt(thread.process.id, address) === undefined) {
        this.pending.delete(id);
        continue;
      }
      threads.select(id);
      const { ip } = this;
      if (ip === address) {
        this.step(thread, address);
        return true;
      }
      // One byte on, it has hit the breakpoint again, and that event is still to come.
      if (ip !== address + 1n) this.pending.delete(id);
    }
    return false;
  }

  private step(thread: ThreadRef, address: bigint): void {
    const { engine, threads, memory } = this.target;
    engine.control.SetCodeLevel(C.DEBUG_LEVEL_ASSEMBLY);
    // A system call may wait for another thread.
    const freezeOthers = threads.all.length > 1 && !SYSTEM_CALL.test(memory.read(address, 2).toString('hex'));
    if (freezeOthers) engine.command(`~${thread.index}t`);
    else engine.control.SetExecutionStatus(C.DEBUG_STATUS_STEP_INTO);
  }

  /** The thread had hit a breakpoint that was removed before its event came. It is moved back to run the real instruction. */
  private undoStaleHit({ record }: ExceptionEvent): boolean {
    const { threads, memory, arch } = this.target;
    if (!isBreakpoint(record) || (arch !== 'x64' && arch !== 'x86') || !this.engineBreakpoints.hasBeenAt(record.address)) return false;
    const [byte] = memory.read(record.address, 1);
    if (byte === undefined || byte === INT_3) return false;
    threads.setContext(threads.context().with({ ip: record.address }));
    return true;
  }

  /** To the engine, the hit of a patch is an exception. */
  private asHit(event: LastEvent): LastEvent {
    if (event.type !== 'exception' || !event.firstChance || !isBreakpoint(event.record)) return event;
    const { threads } = this.target;
    const { address } = event.record;
    const id = this.engineBreakpoints.patchIdAt(threads.current.process.id, address);
    if (id === undefined) return event;
    threads.setContext(threads.context().with({ ip: address }));
    return { type: 'breakpoint', id };
  }

  /**
   * The program must see a fault at the instruction's own address. So the thread is stepped there, and faults again.
   * It goes by way of the copy's trap, because a step right now would pass this fault to the program.
   */
  private asOriginalFault(event: ExceptionEvent): Interpreted {
    const { record, firstChance } = event;
    const { id, process } = this.target.threads.current;
    const place = this.copies.placeAt(process.id, record.address);
    if (!place) return event;
    if (place.hasRun || !firstChance || isStep(record) || !prepareToRepeat(this.target, record))
      return { ...event, record: { ...record, address: place.original } };
    if (!isBreakpoint(record)) {
      this.copies.giveUp(place.copy);
      return { type: 'dismiss' };
    }
    this.pending.set(id, place.original);
    return { type: 'wake' };
  }

  /** What the current thread's event means to the user. Our own steps, and a hit that is reported again, mean nothing. */
  interpret(reported: LastEvent): Interpreted {
    if (!this.applies || reported.type === 'wake' || reported.type === 'exit') return reported;
    const notRunInCopy = this.copies.bringBack();
    const event = this.asHit(reported);
    const { id, process } = this.target.threads.current;
    const alreadyHit = this.pending.get(id) ?? notRunInCopy;
    this.pending.delete(id);
    if (event.type === 'exception') return this.undoStaleHit(event) ? { type: 'wake' } : this.asOriginalFault(event);

    const { ip } = this;
    const breakpoint = ip === undefined ? undefined : this.engineBreakpoints.idAt(process.id, ip);
    if (ip !== undefined && breakpoint !== undefined) this.pending.set(id, ip);
    if (event.type === 'breakpoint' && event.id === breakpoint) return alreadyHit === ip ? { type: 'wake' } : event;
    if (event.type === 'breakpoint') return alreadyHit === ip ? event : { ...event, alsoAt: breakpoint };
    if (event.type !== 'other') return event;
    // A step that ends on a breakpoint counts as hitting it.
    if (breakpoint !== undefined) return { type: 'breakpoint', id: breakpoint };
    const isUsersStep = this.steppingThread === 'any' || this.steppingThread === id;
    return event.step && !isUsersStep ? { type: 'wake' } : event;
  }
}
