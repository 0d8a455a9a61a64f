// What the worker does differently with a running target under Wine.
import { attempt } from '../com/call';
import type { Wake } from '../io/shared';
import type { Target } from '../target/target';
import { underWine } from '../wine';
import type { Landmarks } from './landmarks';
import type { Site } from './traps';

/**
 * A thread that is made for a break-in inherits its signal mask from one of the target's. If that one is at a breakpoint or
 * a step, the new thread's own trap kills the process. So a thread that only exits is made instead: its start is the event.
 */
export function wakeFor(target: Target, landmarks: Landmarks): Wake | undefined {
  const start = underWine() && landmarks.exported('ntdll', 'RtlExitUserThread');
  return start ? { pid: target.threads.current.process.id, start } : undefined;
}

/** Wine swallows an exception that is on its way to a debugger that detaches. It sends none while the PEB says that there is no debugger. */
export function reportExceptions({ engine, memory }: Target, on: boolean): void {
  const BEING_DEBUGGED = 2n;
  if (underWine()) memory.write(memory.fromEngine(engine.system.GetCurrentProcessPeb()) + BEING_DEBUGGED, Buffer.from([Number(on)]));
}

/**
 * With a debugger attached, Wine 8 enters the exception dispatcher with rbp cleared, and a function that has a frame pointer
 * can then no longer be unwound: a C++ throw crashes. So a thread that is passed an exception is stopped there, and rbp is put back.
 */
export class DispatchRepair {
  private readonly threads = new Map<number, Site>();

  constructor(private readonly target: Target) {}

  private get applies(): boolean {
    const { arch, isKernel, isLive } = this.target;
    return arch === 'x64' && !isKernel && isLive && underWine();
  }

  /** Whether the next resume must have its trap. */
  isNeeded(passingOn: boolean): boolean {
    return this.threads.size > 0 || (passingOn && this.applies);
  }

  /** The current thread is about to be passed an exception. */
  expect(): void {
    const { engine, threads } = this.target;
    if (!this.applies) return;
    const address = this.target.whileLoaded('dispatcher', () =>
      attempt(() => engine.symbols.GetOffsetByNameWide('ntdll!KiUserExceptionDispatcher')),
    );
    if (address) this.threads.set(threads.current.id, { process: threads.current.process.id, address });
  }

  get sites(): Site[] {
    return [...this.threads.values()];
  }

  /** At every breakpoint. */
  apply(): void {
    const { threads, memory } = this.target;
    const expected = this.threads.get(threads.current.id);
    const context = expected && threads.context();
    if (!context || context.ip !== expected.address) return;
    this.threads.delete(threads.current.id);
    // The exception's own CONTEXT lies at the stack pointer.
    threads.setContext(context.with({ fp: memory.pointer(context.sp + 0xa0n) }));
  }
}
