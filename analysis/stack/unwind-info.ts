// The shape of an x64 frame, from its UNWIND_INFO. The format is in Microsoft's "x64 exception handling".
import { layout, u8 } from '../../common/layout';
import { alignUp, parsed } from '../formats/bytes';
import { RUNTIME_FUNCTION, type GeneratedFunction } from '../formats/function-tables';
import { readExact, readStructure, type MemoryReader } from '../target-reader';

/** Its codes follow, two bytes each, in the reverse order of the prologue's instructions. */
const UNWIND_INFO = layout(4, { VersionAndFlags: u8(0), SizeOfProlog: u8(1), CountOfCodes: u8(2), FrameRegisterAndOffset: u8(3) });
const UNW_FLAG_CHAININFO = 4 << 3;
const CODE_SIZE = 2;
const RBP = 5;

const UWOP_PUSH_NONVOL = 0;
const UWOP_ALLOC_LARGE = 1;
const UWOP_ALLOC_SMALL = 2;
const UWOP_SET_FPREG = 3;
const UWOP_SAVE_NONVOL = 4;
/** By operation, how many codes it takes. A machine frame, which is an interrupt's, is not among them. */
const CODES_USED = [1, 2, 1, 1, 2, 3, 1, 3, 2, 3];
/** A choice: compilers chain a few pieces, and damage may chain them in a circle. */
const LONGEST_CHAIN = 32;

export interface FrameShape {
  /** From the stack pointer up to the return address. */
  size: number;
  /** From rbp up to the return address, where the function keeps its frame in rbp. `size` then need not hold. */
  fromFramePointer?: number;
  /** From the caller's saved rbp up to the return address. */
  fromSavedFramePointer?: number;
}

/** Offsets from the stack pointer, as the codes are undone one by one. */
interface Undone {
  size: number;
  framePointer?: number;
  savedFramePointer?: number;
}

/** False where the codes cannot be followed. Those of instructions past `executed` have not run. */
function undo(codes: Buffer, frameRegisterAndOffset: number, executed: number, undone: Undone): boolean {
  for (let at = 0; at < codes.length;) {
    const operation = codes.readUInt8(at + 1) & 0xf;
    const info = codes.readUInt8(at + 1) >> 4;
    const operand = at + CODE_SIZE;
    const hasRun = codes.readUInt8(at) <= executed;
    const used = operation === UWOP_ALLOC_LARGE && info ? 3 : CODES_USED[operation];
    if (used === undefined) return false;
    at += used * CODE_SIZE;
    if (!hasRun) continue;
    if (operation === UWOP_PUSH_NONVOL) {
      if (info === RBP) undone.savedFramePointer = undone.size;
      undone.size += 8;
    } else if (operation === UWOP_ALLOC_LARGE) {
      undone.size += info ? codes.readUInt32LE(operand) : 8 * codes.readUInt16LE(operand);
    } else if (operation === UWOP_ALLOC_SMALL) {
      undone.size += 8 * (info + 1);
    } else if (operation === UWOP_SET_FPREG) {
      if ((frameRegisterAndOffset & 0xf) !== RBP) return false;
      undone.framePointer = undone.size + 16 * (frameRegisterAndOffset >> 4);
    } else if (operation === UWOP_SAVE_NONVOL && info === RBP) {
      undone.savedFramePointer = 8 * codes.readUInt16LE(operand);
    }
  }
  return true;
}

/** At `ip`, which is not in the epilogue. `undefined` where the information is missing, or not understood. */
export function frameShape(memory: MemoryReader, { start, base, unwindInfo }: GeneratedFunction, ip: bigint): FrameShape | undefined {
  const undone: Undone = { size: 0 };
  let at = unwindInfo;
  for (let piece = 0; piece < LONGEST_CHAIN; piece++) {
    const header = readStructure(memory, at, UNWIND_INFO);
    const codesAt = at + BigInt(UNWIND_INFO.size);
    const codes = header && readExact(memory, codesAt, header.CountOfCodes * CODE_SIZE);
    const executed = piece === 0 ? Number(ip - start) : Infinity;
    if (!header || !codes || !parsed(() => undo(codes, header.FrameRegisterAndOffset, executed, undone))) return undefined;
    if (!(header.VersionAndFlags & UNW_FLAG_CHAININFO)) {
      const distanceFrom = (offset: number | undefined): number | undefined => (offset === undefined ? undefined : undone.size - offset);
      return {
        size: undone.size,
        fromFramePointer: distanceFrom(undone.framePointer),
        fromSavedFramePointer: distanceFrom(undone.savedFramePointer),
      };
    }
    const parent = readStructure(memory, codesAt + BigInt(alignUp(codes.length, 4)), RUNTIME_FUNCTION);
    if (!parent) return undefined;
    at = base + BigInt(parent.UnwindData);
  }
  return undefined;
}
