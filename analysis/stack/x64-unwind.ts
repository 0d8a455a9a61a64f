// Unwinds one x64 frame by its UNWIND_INFO, for generated code whose tables the engine does not know.
import { layout, u32, u8 } from '../../common/layout';
import { readExact, readPointer, readStructure, type MemoryReader } from '../target-reader';
import { Context, CONTEXTS } from './context';

/** Its addresses are offsets from a base. */
export const RUNTIME_FUNCTION = layout(12, { BeginAddress: u32(0), EndAddress: u32(4), UnwindData: u32(8) });
/** The codes follow, in slots of two bytes, from the prolog's last instruction to its first. */
const UNWIND_INFO = layout(4, { CountOfCodes: u8(2), FrameRegisterAndOffset: u8(3) });
const UWOP_PUSH_NONVOL = 0;
const UWOP_ALLOC_LARGE = 1;
const UWOP_ALLOC_SMALL = 2;
const UWOP_SET_FPREG = 3;
const UWOP_SAVE_XMM128 = 8;
const SLOT_SIZE = 2;
/** In the order of their numbers. */
const REGISTERS = Object.values(CONTEXTS.x64.registers);

/** `offset` is that of the instruction in its function, and must not be in an epilog. Gives up on codes that .NET's compiler does not write. */
export function unwindX64(memory: MemoryReader, callee: Context, unwindInfo: bigint, offset: number): Context | undefined {
  const info = readStructure(memory, unwindInfo, UNWIND_INFO);
  const codes = info && readExact(memory, unwindInfo + BigInt(UNWIND_INFO.size), (info.CountOfCodes + 2) * SLOT_SIZE);
  if (!codes) return undefined;
  const registers = Buffer.from(callee.bytes);
  let { sp } = callee;
  for (let at = 0; at < info.CountOfCodes * SLOT_SIZE; at += SLOT_SIZE) {
    const hasRun = offset >= codes[at]!;
    const operation = codes[at + 1]! & 0xf;
    const operand = codes[at + 1]! >> 4;
    let size = 0;
    switch (operation) {
      case UWOP_PUSH_NONVOL:
        if (hasRun) REGISTERS[operand]!.write(registers, readPointer(memory, sp) ?? 0n);
        size = 8;
        break;
      case UWOP_ALLOC_SMALL:
        size = operand * 8 + 8;
        break;
      case UWOP_ALLOC_LARGE:
        size = operand ? codes.readUInt32LE(at + SLOT_SIZE) : codes.readUInt16LE(at + SLOT_SIZE) * 8;
        at += (operand ? 2 : 1) * SLOT_SIZE;
        break;
      case UWOP_SET_FPREG:
        if (hasRun) sp = REGISTERS[info.FrameRegisterAndOffset & 0xf]!.read(registers) - BigInt(info.FrameRegisterAndOffset & 0xf0);
        break;
      case UWOP_SAVE_XMM128:
        at += SLOT_SIZE;
        break;
      default:
        return undefined;
    }
    if (hasRun) sp += BigInt(size);
  }
  const ip = readPointer(memory, sp);
  return ip ? new Context('x64', registers).with({ ip, sp: sp + 8n }) : undefined;
}
