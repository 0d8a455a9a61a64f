// Which critical section a thread waits for. It needs no symbols: the waiter's registers and innermost frames
// point at the lock, and a lock that is held and contended has a shape that little else has.
import type { LockWait } from '../../reports/schema';
import { pointerIn } from '../../analysis/stack/context';
import { hex } from '../../common/hex';
import { placeOf } from '../target/places';
import type { Frame } from '../target/stacks';
import type { Target } from '../target/target';

const DEEPEST = 0x800;

function ownerOf({ memory }: Target, address: bigint): number | undefined {
  const size = memory.pointerSize;
  const lock = address % BigInt(size) === 0n && address > 0x10000n ? memory.exact(address, 4 * size + 8) : undefined;
  if (!lock) return undefined;
  const [debugInfo, count, recursion, owner] = [
    pointerIn(lock, 0, size),
    lock.readInt32LE(size),
    lock.readInt32LE(size + 4),
    pointerIn(lock, size + 8, size),
  ];
  // Since Vista the count is negative, with bit 0 clear while held; before, and under Wine, it counts entries and waiters.
  const contended = count < 0 ? (count & 1) === 0 && count < -2 && count > -0x10000 : count >= recursion && count < 0x4000;
  const plausible =
    (debugInfo === 0n || debugInfo > 0x10000n) &&
    recursion > 0 &&
    recursion < 0x1000 &&
    owner > 0n &&
    owner < 1n << 24n &&
    owner % 4n === 0n;
  return contended && plausible ? Number(owner) : undefined;
}

export function waitOf(target: Target, thread: number, frames: Frame[]): LockWait | undefined {
  const { memory, modules } = target;
  const top = frames[0]?.physical.context;
  if (!top || !/^ntdll\./i.test(modules.at(top.ip)?.name ?? '')) return undefined;
  const caller = frames.find(({ site }) => !modules.at(site)?.system);
  const inSystem = frames.slice(0, caller ? frames.indexOf(caller) : undefined);
  // A thread that sleeps or waits for a handle got there through kernelbase, and may only carry a lock's address along.
  if (
    inSystem.slice(0, 2).some(({ site, physical }) => physical.trust !== 'scan' && /^kernel(base|32)\./i.test(modules.at(site)?.name ?? ''))
  )
    return undefined;
  const size = memory.pointerSize;
  const stack = memory.read(
    top.sp,
    Math.min(DEEPEST, Math.max(0, Number((caller?.physical.context.sp ?? top.sp + 0x800n) - top.sp)) + 8 * size),
  );
  const values = [
    ...top.general.values(),
    ...Array.from({ length: Math.floor(stack.length / size) }, (_, index) => pointerIn(stack, index * size, size)),
  ];
  for (const value of new Set(values)) {
    // The wait itself is on the lock's count, or on its semaphore.
    for (const address of [value, value - BigInt(size), value - BigInt(2 * size + 8)]) {
      const owner = ownerOf(target, address);
      if (owner === undefined || owner === thread) continue;
      const orphaned = !target.threads.all.some(({ id }) => id === owner);
      if (orphaned && !modules.at(address)) continue;
      const { function: name, displacement } = placeOf(target, address);
      return {
        thread,
        kind: 'critical-section',
        lock: hex(address),
        name: displacement === 0n ? name : undefined,
        owner,
        ...(orphaned && { orphaned }),
      };
    }
  }
  return undefined;
}
