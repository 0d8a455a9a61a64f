// Which critical section a thread waits for. It needs no symbols: the waiter's registers and innermost frames
// point at the lock, and a lock that is held and contended has a shape that little else has.
import { hex } from '../../common/hex';
import { array, i32, layout, pointerOf } from '../../common/layout';
import type { LockWait } from '../../reports/schema';
import { pointerSizeOf, readStructure, type PhysicalFrame, type TargetReader } from '../target-reader';

function declare(pointerSize: number) {
  const pointer = pointerOf(pointerSize);
  return layout(8 + 4 * pointerSize, {
    DebugInfo: pointer(0),
    LockCount: i32(pointerSize),
    RecursionCount: i32(pointerSize + 4),
    OwningThread: pointer(pointerSize + 8),
    LockSemaphore: pointer(2 * pointerSize + 8),
  });
}
/** By pointer size. */
export const RTL_CRITICAL_SECTION = { 4: declare(4), 8: declare(8) };

/** The system never maps the first 64 KiB. */
const LOWEST_ADDRESS = 0x10000n;
/** Thread ids come from a handle table, which has 2^24 entries and numbers them in fours. */
const THREAD_ID_LIMIT = 1n << 24n;
// Choices that real locks stay far below, and most other data exceeds.
const MOST_WAITERS = 0x4000;
const MOST_RECURSION = 0x1000;
/** A choice: room for the system's frames from EnterCriticalSection down to the wait. */
const DEEPEST_SEARCH = 0x800;
/** The caller's own argument, or the register that it saved, lies just above its stack pointer. */
const CALLER_SLOTS = 8;

/** Held, with at least one thread waiting. */
function isContended(lockCount: number, recursionCount: number): boolean {
  // Before Vista, and under Wine, it counts entries and waiters, from -1.
  if (lockCount >= 0) return lockCount >= recursionCount && lockCount < MOST_WAITERS;
  // Since then bit 0 is clear while it is held, and each waiter subtracts 4.
  return (lockCount & 1) === 0 && lockCount < -2 && lockCount > -4 * MOST_WAITERS;
}

/** Of the contended critical section at `address`, if that is what lies there. */
function ownerOf(reader: TargetReader, address: bigint): number | undefined {
  const pointerSize = pointerSizeOf(reader);
  if (address % BigInt(pointerSize) !== 0n || address <= LOWEST_ADDRESS) return undefined;
  const lock = readStructure(reader, address, RTL_CRITICAL_SECTION[pointerSize]);
  if (!lock) return undefined;
  const { DebugInfo, LockCount, RecursionCount, OwningThread } = lock;
  const hasDebugInfo = DebugInfo === 0n || DebugInfo > LOWEST_ADDRESS;
  const isHeld = RecursionCount > 0 && RecursionCount < MOST_RECURSION;
  const hasOwner = OwningThread > 0n && OwningThread < THREAD_ID_LIMIT && OwningThread % 4n === 0n;
  return hasDebugInfo && isHeld && hasOwner && isContended(LockCount, RecursionCount) ? Number(OwningThread) : undefined;
}

/** What the waiting thread has in its registers, and on its stack down to the program's own frame. */
function valuesInUse(reader: TargetReader, top: PhysicalFrame, caller: PhysicalFrame | undefined): Set<bigint> {
  const pointerSize = pointerSizeOf(reader);
  const { sp, general } = top.context;
  const systemPart = caller ? Math.max(0, Number(caller.context.sp - sp)) : DEEPEST_SEARCH;
  const stack = reader.read(sp, Math.min(DEEPEST_SEARCH, systemPart + CALLER_SLOTS * pointerSize));
  const slots = array(0, Math.floor(stack.length / pointerSize), pointerOf(pointerSize));
  return new Set([...general.values(), ...slots.read(stack)]);
}

export function waitOf(reader: TargetReader, thread: number, frames: PhysicalFrame[]): LockWait | undefined {
  const moduleName = ({ context }: PhysicalFrame): string => reader.moduleAt(context.ip)?.name.toLowerCase() ?? '';
  const [top] = frames;
  if (!top || moduleName(top) !== 'ntdll.dll') return undefined;
  const caller = frames.find(({ context }) => !reader.moduleAt(context.ip)?.system);
  // A thread that sleeps or waits for a handle got there through kernelbase, and may only carry a lock's address along.
  const second = frames[1];
  if (second && second !== caller && second.trust !== 'scan' && ['kernelbase.dll', 'kernel32.dll'].includes(moduleName(second)))
    return undefined;

  const { LockCount, LockSemaphore } = RTL_CRITICAL_SECTION[pointerSizeOf(reader)];
  for (const value of valuesInUse(reader, top, caller)) {
    // The wait itself is on the lock's count, or on its semaphore.
    for (const address of [value, value - BigInt(LockCount.offset), value - BigInt(LockSemaphore.offset)]) {
      const owner = ownerOf(reader, address);
      if (owner === undefined || owner === thread) continue;
      // With no live owner to vouch for it, only a global is believed to be a lock.
      const orphaned = !reader.threadIds().includes(owner);
      if (orphaned && !reader.moduleAt(address)) continue;
      const place = reader.placeOf(address);
      const name = place.displacement === 0n ? place.function : undefined;
      return { thread, kind: 'critical-section', lock: hex(address), name, owner, ...(orphaned && { orphaned }) };
    }
  }
  return undefined;
}
