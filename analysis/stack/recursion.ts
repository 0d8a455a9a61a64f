// Counts the turns of a deep recursion from the stack's bytes. Unwinding each of its frames would take a thousand times as long.
import { pointerSizeOf, type TargetReader } from '../target-reader';
import { pointerIn, type Context } from './context';
import { LONGEST_CYCLE } from './fold';

/** A choice: the frames must have gone round this often, each time with the same sizes. */
const TURNS_SEEN = 3;
/** Choices: the stack is read in pieces of about this size, and a larger turn is left to the unwinder. */
const BYTES_PER_READ = 256 << 10;
const LARGEST_TURN = 4 << 20;
/** These are left to the unwinder, which restores from them the registers that the recursion's caller had. */
const TURNS_LEFT = 2;

export interface Leap {
  /** In one turn. */
  frames: number;
  /** How many turns were passed over. */
  turns: number;
  /** The last frame again, that many turns further out. */
  context: Context;
}

/** How many frames the cycle at the end of `walked` has. */
function cycleLength(walked: Context[]): number | undefined {
  for (let length = 1; length <= LONGEST_CYCLE && length * TURNS_SEEN < walked.length; length++) {
    const recent = walked.slice(-length * TURNS_SEEN - 1);
    const stride = recent[length]!.sp - recent[0]!.sp;
    const repeats = recent.slice(length).every(({ ip, sp }, index) => ip === recent[index]!.ip && sp - recent[index]!.sp === stride);
    if (repeats && stride > 0n && stride <= LARGEST_TURN) return length;
  }
  return undefined;
}

/** Where, from a turn's start, each of its return addresses lies. `turn` has both ends: a frame, and the same one a turn further out. */
function returnSlots(reader: TargetReader, turn: Context[], bytes: Buffer): number[] | undefined {
  const size = pointerSizeOf(reader);
  const offsetOf = ({ sp }: Context): number => Number(sp - turn[0]!.sp);
  const slots: number[] = [];
  for (const [index, caller] of turn.slice(1).entries()) {
    // A return address is at the top of its callee's frame, or near it. Lower down there may be leftovers.
    const lowest = offsetOf(turn[index]!);
    let slot = offsetOf(caller) - size;
    while (slot >= lowest && pointerIn(bytes, slot, size) !== caller.ip) slot -= size;
    if (slot < lowest) return undefined;
    slots.push(slot);
  }
  return slots;
}

/** How many turns from `start` on have the return addresses that `model` has in these slots. */
function countTurns(reader: TargetReader, start: bigint, model: Buffer, slots: number[], most: number): number {
  // Compared in 32-bit halves, which spares making a bigint of each.
  const words = pointerSizeOf(reader) === 8 ? slots.flatMap((slot) => [slot, slot + 4]) : slots;
  const expected = words.map((offset) => model.readInt32LE(offset));
  const stride = model.length;
  let turns = 0;
  for (;;) {
    const bytes = reader.read(start + BigInt(turns * stride), Math.ceil(BYTES_PER_READ / stride) * stride);
    if (bytes.length < stride) return turns;
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let at = 0; at + stride <= bytes.length; at += stride) {
      if (turns >= most) return turns;
      for (let word = 0; word < words.length; word++) if (view.getInt32(at + words[word]!, true) !== expected[word]) return turns;
      turns++;
    }
  }
}

/**
 * Where a walk that has got into a recursion may go on, near the end of it. Each frame passed over has had its return address checked.
 * `undefined` when the last frames are no cycle, or little of it is left.
 */
export function leapOverRecursion(reader: TargetReader, walked: Context[], mostFrames: number): Leap | undefined {
  const frames = cycleLength(walked);
  if (!frames) return undefined;
  const turn = walked.slice(-frames - 1);
  const first = turn[0]!;
  const last = turn.at(-1)!;
  const stride = last.sp - first.sp;
  const model = reader.read(first.sp, Number(stride));
  const slots = model.length === Number(stride) ? returnSlots(reader, turn, model) : undefined;
  const turns = slots ? countTurns(reader, last.sp, model, slots, Math.floor(mostFrames / frames)) - TURNS_LEFT : 0;
  if (turns <= 0) return undefined;
  const distance = BigInt(turns) * stride;
  const fp = last.fp - first.fp === stride ? last.fp + distance : undefined;
  return { frames, turns, context: last.with({ sp: last.sp + distance, fp }) };
}
