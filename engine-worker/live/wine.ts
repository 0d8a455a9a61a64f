// What the worker does differently with a running target under Wine.
import { layout, u8 } from '../../common/layout';
import { attempt } from '../com/call';
import type { Wake } from '../io/shared';
import type { Target } from '../target/target';
import { underWine } from '../wine';
import type { WellKnownAddresses } from './well-known-addresses';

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

/** The part of Wine 8's KiUserExceptionDispatcher that makes a frame for the unwinder, at this offset in it. */
const DISPATCHER_PART = {
  offset: 0x26n,
  faulty: Buffer.from('488b9424f8000000488951f8488969f0488979e8488971e0488d69e04889e2488d8c24f0040000', 'hex'),
  mended: Buffer.from(
    [
      '545a', // push rsp; pop rdx: the exception's CONTEXT
      'ffb2f80000008f41f8', // push [rdx+Rip]; pop [rcx-8]
      'ffb2a00000008f41f0', // push [rdx+Rbp]; pop [rcx-10h], where Wine stores the register
      '488979e8488971e0488d69e0', // rdi, rsi and the new rbp, as before
      '488d8af0040000', // lea rcx, [rdx+4f0h]: the EXCEPTION_RECORD
    ].join(''),
    'hex',
  ),
};

/**
 * With a debugger attached, Wine 8 enters the exception dispatcher with rbp cleared, and a function that has a frame pointer
 * can then no longer be unwound: a C++ throw crashes. So before an exception is passed to the current process, its dispatcher is
 * made to take rbp from the exception's CONTEXT. Without a debugger that is the same value, so the change can stay.
 */
export function mendDispatcher(target: Target, wellKnown: WellKnownAddresses): void {
  const { arch, isKernel, isLive, memory, threads } = target;
  if (arch !== 'x64' || isKernel || !isLive || !underWine()) return;
  target.whileLoaded('dispatcher is mended', () => {
    const { offset, faulty, mended } = DISPATCHER_PART;
    const start = (wellKnown.exported('ntdll', 'KiUserExceptionDispatcher') ?? 0n) + offset;
    if (!memory.read(start, faulty.length).equals(faulty)) return;
    memory.write(start, mended);
    // A thread that is in the middle of that part starts it again, which is harmless.
    const { id: current, process } = threads.current;
    for (const { id } of threads.all.filter((thread) => thread.process.id === process.id)) {
      threads.select(id);
      const context = attempt(() => threads.context());
      if (context && context.ip > start && context.ip < start + BigInt(faulty.length)) threads.setContext(context.with({ ip: start }));
    }
    threads.select(current);
  });
}
