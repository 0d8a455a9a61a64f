// Takes threads off the traps that they have hit, one at a time, with the others frozen. Left to itself, the engine lets
// the others run past the lifted trap, and reports a hit twice when another thread's event overtakes the step.
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import type { Target } from '../target/target';
import type { AbandonedCalls } from './abandoned-calls';
import type { LastEvent } from './events';
import { isTrap } from './exception-codes';
import type { Execution } from './execution';
import type { Traps } from './traps';

const SYSTEM_CALL = /^(0f05|0f34|cd)/;

export class Departures {
  /** Threads that are at a trap whose hit has been dealt with. */
  private owed = new Map<number, bigint>();
  /** Whose steps are someone else's business: one thread's, or with `true` everyone's. */
  stepper?: number | true;

  constructor(
    private readonly target: Target,
    private readonly traps: Traps,
    private readonly execution: Execution,
    private readonly abandoned: AbandonedCalls,
  ) {}

  private get applies(): boolean {
    return this.execution.stepsOverBreakpoints && this.traps.wereUsed;
  }

  private get ip(): bigint | undefined {
    return attempt(() => this.target.threads.context().ip);
  }

  /** The current thread is about to be resumed, and should not stop where it is. */
  excuse(): void {
    const ip = this.applies ? this.ip : undefined;
    if (ip !== undefined) this.owed.set(this.target.threads.current.id, ip);
  }

  /** The target is run by other means. */
  forget(): void {
    this.owed.clear();
  }

  /** For as long as the target runs with its breakpoints removed. Dispose of the result once its threads are back where they were. */
  keep(): Disposable {
    const { owed, stepper } = this;
    this.owed = new Map();
    this.stepper = undefined;
    return { [Symbol.dispose]: () => Object.assign(this, { owed, stepper }) };
  }

  /** Starts the next step off a trap; false when none is needed. */
  begin(eventThread: number): boolean {
    const { engine, threads, memory } = this.target;
    // The engine lifts a trap only for the thread of its last event. Another one hits it again first, and so becomes that thread.
    for (const [id, address] of [...this.owed].sort(([a], [b]) => Number(b === eventThread) - Number(a === eventThread))) {
      const thread = this.abandoned.has(id) ? undefined : threads.all.find((candidate) => candidate.id === id);
      const ip = thread && this.traps.idAt(thread.process.id, address) !== undefined ? (threads.select(id), this.ip) : undefined;
      if (thread && ip === address) {
        engine.control.SetCodeLevel(C.DEBUG_LEVEL_ASSEMBLY);
        // A system call may wait for another thread.
        if (threads.all.length === 1 || SYSTEM_CALL.test(memory.read(address, 2).toString('hex')))
          engine.control.SetExecutionStatus(C.DEBUG_STATUS_STEP_INTO);
        else engine.command(`~${thread.index}t`);
        return true;
      }
      // One byte on, it has hit the trap again, and that event is still to come.
      if (ip !== address + 1n) this.owed.delete(id);
    }
    return false;
  }

  /** What the current thread's event amounts to. */
  interpret(event: LastEvent): LastEvent {
    if (!this.applies || event.type === 'wake' || event.type === 'exit') return event;
    const { threads, memory } = this.target;
    const { id, process } = threads.current;
    const before = this.owed.get(id);
    this.owed.delete(id);
    if (event.type === 'exception') {
      // It had hit a trap that has been removed since.
      const [byte] = isTrap(event.record) && this.target.arch.startsWith('x') ? memory.read(event.record.address, 1) : [];
      if (byte === undefined || !this.traps.hasBeenAt(event.record.address) || byte === 0xcc) return event;
      threads.setContext(threads.context().with({ ip: event.record.address }));
      return { type: 'wake' };
    }
    const { ip } = this;
    const trap = ip === undefined ? undefined : this.traps.idAt(process.id, ip);
    if (trap !== undefined) this.owed.set(id, ip!);
    if (event.type === 'breakpoint') return event.id === trap && before === ip ? { type: 'wake' } : event;
    if (event.type !== 'other') return event;
    if (trap !== undefined) return { type: 'breakpoint', id: trap };
    return event.step && this.stepper !== true && this.stepper !== id ? { type: 'wake' } : event;
  }
}
