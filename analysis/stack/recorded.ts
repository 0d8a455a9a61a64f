// A stack that the program's own crash reporter recorded. It had every image's unwind data, which we may lack.
import type { UnrealContext, UnrealFrame } from '../formats/unreal';
import { pointerSizeOf, type PhysicalFrame, type Place, type TargetReader } from '../target-reader';
import type { Context } from './context';

/** A choice: the default size of a whole stack. */
export const DEEPEST_SEARCH = 1 << 20;
/** Unreal records no more. */
const MOST_UNREAL_FRAMES = 100;

export interface RecordedStack {
  /** Return addresses, innermost first. */
  callers: bigint[];
  /** The stack goes on below the last of them. */
  isCut: boolean;
  /** How many frames, from the exception's own down, were left out above the first caller. */
  gap: number;
  /** The first frame that does more than report the failure. */
  culprit?: bigint;
  /** The names that it gives, by address. */
  places?: Map<bigint, Place>;
}

function addressOf(reader: TargetReader, { module, base, offset }: UnrealFrame): bigint | undefined {
  const loaded = reader.moduleNamed(module) ?? reader.moduleAt(BigInt(base));
  const isSameLoad = loaded && BigInt.asUintN(32, loaded.base) === BigInt.asUintN(32, BigInt(base));
  return isSameLoad && BigInt(offset) < BigInt(loaded.size) ? loaded.base + BigInt(offset) : undefined;
}

/** Where each of `addresses` lies in `stack`, each above the one before; `undefined` for one that is not there. */
export function slotsOf(stack: Buffer, size: number, addresses: bigint[]): (number | undefined)[] {
  let from = 0;
  return addresses.map((address) => {
    const wanted = Buffer.alloc(8);
    wanted.writeBigUInt64LE(address);
    let slot = stack.indexOf(wanted.subarray(0, size), from);
    while (slot > 0 && slot % size !== 0) slot = stack.indexOf(wanted.subarray(0, size), slot + 1);
    if (slot < 0) return undefined;
    from = slot + size;
    return slot;
  });
}

const knownFrom = (addresses: (bigint | undefined)[], start: number): bigint[] => {
  const end = addresses.indexOf(undefined, start);
  return addresses.slice(start, end < 0 ? undefined : end).filter((address) => address !== undefined);
};

/** Unreal's stack, from the exception down to the first frame that is in no module of the dump. */
export function unrealStack(reader: TargetReader, context: UnrealContext, { ip, sp }: Context): RecordedStack | undefined {
  const { stack, reportingFrames, type } = context;
  const addresses = stack.map((frame) => addressOf(reader, frame));
  const exception = addresses.indexOf(ip);
  let start = exception + 1;
  // After a call to a bad address the record lacks the exception, and may start in the handler, whose frames lie below `sp`.
  if (exception < 0 && type === 'Crash') {
    const memory = reader.read(sp, DEEPEST_SEARCH);
    const liesAbove = (callers: bigint[]): boolean =>
      callers.length > 0 && !slotsOf(memory, pointerSizeOf(reader), callers).includes(undefined);
    start = addresses.findIndex((_, index) => liesAbove(knownFrom(addresses, index)));
  }
  const callers = start < 0 ? [] : knownFrom(addresses, start);
  if (callers.length === 0) return undefined;
  const isCut = start + callers.length < addresses.length || addresses.length >= MOST_UNREAL_FRAMES;
  if (exception < 0) return { callers, isCut, gap: reportingFrames, culprit: callers[0] };
  return { callers, isCut, gap: 0, culprit: callers[reportingFrames - 1] };
}

/** Each of `callers` gets the stack pointer that the slot which holds it implies. */
function framesBelow(reader: TargetReader, callee: Context, callers: bigint[]): PhysicalFrame[] {
  const size = pointerSizeOf(reader);
  let { sp } = callee;
  return slotsOf(reader.read(callee.sp, DEEPEST_SEARCH), size, callers).map((slot, index) => {
    if (slot !== undefined) sp = callee.sp + BigInt(slot + size);
    return { context: callee.with({ ip: callers[index], sp }), trust: 'unwind', isRecorded: true };
  });
}

type WalkFrom = (start: PhysicalFrame) => Generator<PhysicalFrame, void>;

/** Follows our own walk for as long as it is exact, since its frames have their registers. The recorded ones replace the rest. */
function* corrected(
  reader: TargetReader,
  walkFrom: WalkFrom,
  start: PhysicalFrame,
  { callers, gap, isCut }: RecordedStack,
): Generator<PhysicalFrame, void> {
  let last = start;
  let depth = 0;
  let matched = 0;
  for (const frame of walkFrom(start)) {
    const isExact = frame.trust === 'context' || frame.trust === 'unwind';
    const fillsGap = matched === 0 && depth < gap && !callers.includes(frame.context.ip);
    if (!isExact && !fillsGap) break;
    // The frames that a reporter leaves out are its own.
    if (!isExact && reader.moduleAt(frame.context.ip)?.system) continue;
    if (depth > 0) matched = Math.max(matched, callers.indexOf(frame.context.ip, matched) + 1);
    last = frame;
    depth++;
    yield frame;
  }
  const rest = framesBelow(reader, last.context, callers.slice(matched));
  yield* rest;
  if (!isCut) return;
  const deeper = walkFrom(rest.at(-1) ?? last);
  // Its first frame has been given already.
  deeper.next();
  yield* deeper;
}

/** Our own walk, with the frames and the names that were recorded. */
export function* correctedWalk(
  reader: TargetReader,
  walkFrom: WalkFrom,
  start: PhysicalFrame,
  recorded: RecordedStack,
): Generator<PhysicalFrame, void> {
  for (const frame of corrected(reader, walkFrom, start, recorded)) {
    frame.logged = recorded.places?.get(frame.context.ip);
    yield frame;
  }
}
