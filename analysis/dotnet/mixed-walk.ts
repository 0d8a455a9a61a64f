// One stack from two walkers. The runtime knows its own frames and skips native ones; ours finds those between.
import type { Context } from '../stack/context';
import type { PhysicalFrame } from '../target-reader';

export interface ManagedFrame {
  context: Context;
  /** The runtime's MethodDesc. */
  method: bigint;
  /** It is at an instruction that was interrupted, not at a return address. */
  isInterrupted: boolean;
  /** Its caller, if that is native code and known exactly. */
  nativeCaller?: Context;
  /** It has called native code: a method, or a helper of the runtime's such as the one that throws. */
  callee?: { method?: bigint; isHelper: boolean };
}

export interface Walkers {
  /** The managed frames from `start` down. */
  managed(start: Context): ManagedFrame[];
  /** The first frame is `start` itself. No caller is searched for at or above `end`. */
  native(start: PhysicalFrame, end?: bigint): Iterable<PhysicalFrame>;
  isManaged(address: bigint): boolean;
}

export type MixedFrame = PhysicalFrame & { method?: bigint };

function* nativeAbove(walkers: Walkers, start: PhysicalFrame, next: ManagedFrame | undefined): Generator<PhysicalFrame> {
  const end = next?.context.sp;
  for (const frame of walkers.native(start, end)) {
    if (end !== undefined && frame.context.sp >= end) return;
    yield frame;
  }
}

/** Yields the native frames at the top of the stack, and returns the managed ones below them. */
function* topOf(walkers: Walkers, start: Context): Generator<PhysicalFrame, ManagedFrame[]> {
  const listed = walkers.managed(start);
  for (const frame of nativeAbove(walkers, { context: start, trust: 'context' }, listed[0])) {
    const isManaged = walkers.isManaged(frame.context.ip);
    const isExact = frame.trust === 'unwind' || frame.trust === 'context';
    // Some helpers are called with no record of the transition, so the runtime cannot see their caller from the top.
    const [caller, ...rest] = isManaged && isExact ? walkers.managed(frame.context) : [];
    if (caller) return [{ ...caller, isInterrupted: frame.trust === 'context' }, ...rest];
    if (isExact || !isManaged) yield frame;
  }
  return listed;
}

export function* mixedWalk(walkers: Walkers, start: Context): Generator<MixedFrame, void> {
  const managed = yield* topOf(walkers, start);
  for (const [index, { context, method, isInterrupted, nativeCaller }] of managed.entries()) {
    const frame: PhysicalFrame = { context, trust: isInterrupted ? 'context' : 'unwind' };
    yield { ...frame, method };
    const next = managed[index + 1];
    if (next && !nativeCaller) continue;
    // The outermost managed frame has a native caller too, which our own walker may find.
    for (const caller of nativeAbove(walkers, nativeCaller ? { context: nativeCaller, trust: 'unwind' } : frame, next)) {
      // The runtime has listed the live managed frames, so any other is left over from an earlier call.
      if (!walkers.isManaged(caller.context.ip)) yield caller;
    }
  }
}
