// What the worker does differently with a running target under Wine.
import { CONTEXT_X64 } from '../../analysis/formats/context';
import { layout, u8 } from '../../common/layout';
import { attempt } from '../com/call';
import type { Wake } from '../io/shared';
import type { Target } from '../target/target';
import { underWine } from '../wine';
import type { WellKnownAddresses } from './well-known-addresses';
import type { Site } from './engine-breakpoints';

const PEB = layout(4, { BeingDebugged: u8(2) });

/**
 * A thread that is made for a break-in inherits its signal mask from one of the target's. If that one is at a breakpoint or
 * a step, the new thread's own breakpoint instruction kills the process. So a thread that only exits is made instead: its start is the event.
 */
export function wakeFor(target: Target, wellKnown: WellKnownAddresses): Wake | undefined {
  const start = underWine() && wellKnown.exported('ntdll', 'RtlExitUserThread');
  return start ? { pid: target.threads.current.process.id, start } : undefined;
}

/** Wine swallows an exception that is on its way to a debugger that detaches. It sends none while the PEB says that there is no debugger. */
export function reportExceptions({ engine, memory }: Target, on: boolean): void {
  if (!underWine()) return;
  const peb = memory.fromEngine(engine.system.GetCurrentProcessPeb());
  memory.write(peb + BigInt(PEB.BeingDebugged.offset), Buffer.from([Number(on)]));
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

  /** Whether the next resume must have its breakpoint. */
  isNeeded(passException: boolean): boolean {
    return this.threads.size > 0 || (passException && this.applies);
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
    threads.setContext(context.with({ fp: memory.pointer(context.sp + BigInt(CONTEXT_X64.Rbp.offset)) }));
  }
}
