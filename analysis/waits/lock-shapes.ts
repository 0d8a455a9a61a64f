// Which critical section, std::mutex or SRW lock a thread waits for. It needs no symbols: the waiter's registers and innermost frames
// point at the lock, and a lock that is held and contended has a shape that little else has.
import { hex, type Hex } from '../../common/hex';
import { array, i32, layout, pointerOf } from '../../common/layout';
import type { WaitKind } from '../../reports/waits';
import { pointerSizeOf, readPointer, readStructure, type PhysicalFrame, type TargetReader } from '../target-reader';
import { _Mtx_internal_imp_t, microsoftMutexOwner } from './lock-records';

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
/** The low bits of Windows' SRW lock. With these two set, the rest is the address of a waiter's record, which is on its stack. */
const SRW_LOCKED_AND_WAITED_FOR = 3n;
const SRW_LOCKED_ONLY = 1n;
const SRW_FLAGS = 0xfn;
/** A choice: room for the frame of the function that waits for an SRW lock. */
const SRW_FRAME_SIZE = 0x100n;

export interface ShapedWait {
  kind: WaitKind;
  lock: Hex;
  owner?: number;
}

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

function criticalSectionAmong(reader: TargetReader, thread: number, values: Set<bigint>): ShapedWait | undefined {
  const { LockCount, LockSemaphore } = RTL_CRITICAL_SECTION[pointerSizeOf(reader)];
  for (const value of values) {
    // The wait itself is on the lock's count, or on its semaphore.
    for (const address of [value, value - BigInt(LockCount.offset), value - BigInt(LockSemaphore.offset)]) {
      const owner = ownerOf(reader, address);
      if (owner === undefined || owner === thread) continue;
      // With no live owner to vouch for it, only a global is believed to be a lock.
      if (reader.threadIds().includes(owner) || reader.moduleAt(address)) return { kind: 'critical-section', lock: hex(address), owner };
    }
  }
  return undefined;
}

/** A register may hold any mutex that the caller is working with. Only the one that is waited for is there by its SRW lock. */
function microsoftMutexAmong(reader: TargetReader, thread: number, values: Set<bigint>): ShapedWait | undefined {
  const { _M_srw_lock } = _Mtx_internal_imp_t[pointerSizeOf(reader)];
  const [only, other] = [...values].flatMap((value): ShapedWait[] => {
    const address = value - BigInt(_M_srw_lock.offset);
    const owner = address > LOWEST_ADDRESS ? microsoftMutexOwner(reader, address) : undefined;
    const isAnother = owner !== undefined && owner !== thread && reader.threadIds().includes(owner);
    return isAnother && readPointer(reader, value) !== SRW_LOCKED_ONLY ? [{ kind: 'std-mutex', lock: hex(address), owner }] : [];
  });
  return other ? undefined : only;
}

/** Only the latest waiter is found in this way, since the lock points at no other. */
function srwLockAmong(reader: TargetReader, sp: bigint, values: Set<bigint>): ShapedWait | undefined {
  const lock = [...values].find((value) => {
    const state = value > LOWEST_ADDRESS ? (readPointer(reader, value) ?? 0n) : 0n;
    const waiter = state & ~SRW_FLAGS;
    const isOwnFrame = value >= sp && value < sp + BigInt(DEEPEST_SEARCH);
    return !isOwnFrame && (state & SRW_LOCKED_AND_WAITED_FOR) === SRW_LOCKED_AND_WAITED_FOR && waiter >= sp && waiter < sp + SRW_FRAME_SIZE;
  });
  return lock === undefined ? undefined : { kind: 'srw-lock', lock: hex(lock) };
}

export function waitByShape(reader: TargetReader, thread: number, frames: PhysicalFrame[]): ShapedWait | undefined {
  const moduleName = ({ context }: PhysicalFrame): string => reader.moduleAt(context.ip)?.name.toLowerCase() ?? '';
  const [top] = frames;
  if (!top || moduleName(top) !== 'ntdll.dll') return undefined;
  const caller = frames.find(({ context }) => !reader.moduleAt(context.ip)?.system);
  // A thread that sleeps or waits for a handle got there through kernelbase, and may only carry a lock's address along.
  const isKernelBase = (frame: PhysicalFrame | undefined): boolean =>
    frame !== undefined && frame.trust !== 'scan' && ['kernelbase.dll', 'kernel32.dll'].includes(moduleName(frame));
  if (isKernelBase(frames[1])) return undefined;

  const values = valuesInUse(reader, top, caller);
  const section = criticalSectionAmong(reader, thread, values);
  // So did one that sleeps on a condition variable, with the address of its mutex at hand.
  if (section || isKernelBase(frames.find((frame) => moduleName(frame) !== 'ntdll.dll'))) return section;
  return microsoftMutexAmong(reader, thread, values) ?? srwLockAmong(reader, top.context.sp, values);
}
