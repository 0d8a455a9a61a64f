// To get past a breakpoint, a thread single-steps with the breakpoint lifted. Left to itself, the engine lets the other threads
// run meanwhile, so they miss it; and it reports a hit twice when another thread's event overtakes the step. So the worker
// asks for those steps itself, one thread at a time, with the others frozen.
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { INT_3 } from '../target/code-patches';
import type { Target } from '../target/target';
import type { ThreadRef } from '../target/threads';
import type { AbandonedCalls } from './abandoned-calls';
import { emulateInstruction } from './emulate';
import type { EngineBreakpoints } from './engine-breakpoints';
import type { ExceptionEvent, LastEvent } from './events';
import { isBreakpoint } from './exception-codes';
import type { Execution } from './execution';

/** `syscall`, `sysenter` and `int n`, in hex. */
const SYSTEM_CALL = /^(0f05|0f34|cd)/;

export class StepOverBreakpoint {
  /** Each thread that is at a breakpoint whose hit has been dealt with, and that breakpoint's address. */
  private pending = new Map<number, bigint>();
  /** The thread whose single steps the user has asked for. After a raw command it could be any. */
  steppingThread?: number | 'any';

  constructor(
    private readonly target: Target,
    private readonly engineBreakpoints: EngineBreakpoints,
    private readonly execution: Execution,
    private readonly abandoned: AbandonedCalls,
  ) {}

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

  /** The current thread goes on from a hit. If its instruction can be carried out here, it needs no step. */
  tryToEmulate(): void {
    const { engineBreakpoints, target } = this;
    const { id, process } = target.threads.current;
    const address = this.pending.get(id);
    if (address === undefined || address !== this.ip || engineBreakpoints.patchIdAt(process.id, address) === undefined) return;
    if (emulateInstruction(target, (next) => engineBreakpoints.idAt(process.id, next) !== undefined)) this.pending.delete(id);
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

  /** What the current thread's event means to the user. Our own steps, and a hit that is reported again, mean nothing. */
  interpret(reported: LastEvent): LastEvent {
    if (!this.applies || reported.type === 'wake' || reported.type === 'exit') return reported;
    const event = this.asHit(reported);
    const { id, process } = this.target.threads.current;
    const alreadyHit = this.pending.get(id);
    this.pending.delete(id);
    if (event.type === 'exception') return this.undoStaleHit(event) ? { type: 'wake' } : event;

    const { ip } = this;
    const breakpoint = ip === undefined ? undefined : this.engineBreakpoints.idAt(process.id, ip);
    if (ip !== undefined && breakpoint !== undefined) this.pending.set(id, ip);
    if (event.type === 'breakpoint') return event.id === breakpoint && alreadyHit === ip ? { type: 'wake' } : event;
    if (event.type !== 'other') return event;
    // A step that ends on a breakpoint counts as hitting it.
    if (breakpoint !== undefined) return { type: 'breakpoint', id: breakpoint };
    const isUsersStep = this.steppingThread === 'any' || this.steppingThread === id;
    return event.step && !isUsersStep ? { type: 'wake' } : event;
  }
}
