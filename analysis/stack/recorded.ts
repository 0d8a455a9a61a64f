// A stack that the program's own crash reporter recorded. It had every image's unwind data, which we may lack.
import type { UnrealContext, UnrealFrame } from '../formats/unreal';
import { pointerSizeOf, type PhysicalFrame, type TargetReader } from '../target-reader';
import { pointerIn, type Context } from './context';

/** A choice: the default size of a whole stack. */
const DEEPEST_SEARCH = 1 << 20;

export interface RecordedStack {
  /** Return addresses, innermost first. */
  callers: bigint[];
  /** How many frames between the exception and the first caller may have been left out. */
  gap: number;
  /** The first frame that does more than report the failure. */
  culprit?: bigint;
}

function addressOf(reader: TargetReader, { module, base, offset }: UnrealFrame): bigint | undefined {
  const loaded = reader.moduleNamed(module) ?? reader.moduleAt(BigInt(base));
  const isSameLoad = loaded && BigInt.asUintN(32, loaded.base) === BigInt.asUintN(32, BigInt(base));
  return isSameLoad && BigInt(offset) < BigInt(loaded.size) ? loaded.base + BigInt(offset) : undefined;
}

/** Unreal's stack, from the exception at `ip` down. It ends at a frame in no module of the dump. */
export function unrealStack(reader: TargetReader, { stack, reportingFrames }: UnrealContext, ip: bigint): RecordedStack | undefined {
  const addresses = stack.map((frame) => addressOf(reader, frame));
  const exception = addresses.indexOf(ip);
  const below = addresses.slice(exception + 1);
  const end = below.indexOf(undefined);
  const callers = (end < 0 ? below : below.slice(0, end)) as bigint[];
  if (callers.length === 0) return undefined;
  if (exception < 0) return { callers, gap: reportingFrames, culprit: callers[0] };
  return { callers, gap: 0, culprit: callers[reportingFrames - 1] };
}

/** Each of `callers` gets the stack pointer of the next slot that holds it. */
function framesBelow(reader: TargetReader, callee: Context, callers: bigint[]): PhysicalFrame[] {
  const size = pointerSizeOf(reader);
  const stack = reader.read(callee.sp, DEEPEST_SEARCH);
  let used = 0;
  return callers.map((ip) => {
    let slot = used;
    while (slot + size <= stack.length && pointerIn(stack, slot, size) !== ip) slot += size;
    if (slot + size <= stack.length) used = slot + size;
    return { context: callee.with({ ip, sp: callee.sp + BigInt(used) }), trust: 'unwind' };
  });
}

/** Follows `walk` for as long as it is exact, since its frames have their registers. The recorded ones replace the rest. */
export function* correctedWalk(
  reader: TargetReader,
  walk: Iterable<PhysicalFrame>,
  { callers, gap }: RecordedStack,
): Generator<PhysicalFrame, void> {
  let last: PhysicalFrame | undefined;
  let matched = 0;
  let gapLeft = gap - 1;
  for (const frame of walk) {
    const isExact = frame.trust === 'context' || frame.trust === 'unwind';
    const isRecorded = frame.context.ip === callers[matched];
    const fillsGap = matched === 0 && gapLeft > 0 && !isRecorded;
    if (last && !isExact && !fillsGap) break;
    if (isRecorded) matched++;
    else if (last) gapLeft--;
    last = frame;
    yield frame;
  }
  // An exact walk that has passed its first caller by is of another stack than the record.
  if (last && (matched > 0 || gapLeft >= 0 || gap === 0)) yield* framesBelow(reader, last.context, callers.slice(matched));
}
