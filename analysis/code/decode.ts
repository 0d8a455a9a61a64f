// Decodes one instruction: where control goes from it, and what memory it touches.
import type * as Iced from 'iced-x86';
import type { Architecture } from '../../reports/schema';
import type { Context } from '../stack/context';

let loaded: typeof Iced | undefined;

/** Loaded at first use: most dumps need no instruction decoded. */
export function iced(): typeof Iced {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  loaded ??= require('iced-x86') as typeof Iced;
  return loaded;
}

export type Flow = 'next' | 'call' | 'jump' | 'branch' | 'return' | 'trap';

export interface Step {
  address: bigint;
  next: bigint;
  flow: Flow;
  /** Absent for an indirect call or jump. */
  target?: bigint;
  /** For an indirect one through a fixed address: where the pointer is. */
  slot?: bigint;
  /** A repeated string instruction, which single-steps once for each element. */
  repeats?: boolean;
}

/** Calls `use` with the instruction at the start of `code`. It lives in the decoder's memory, so it must not be kept. */
export function withInstruction<T>(
  code: Buffer,
  address: bigint,
  arch: Architecture,
  use: (instruction: Iced.Instruction) => T,
): T | undefined {
  const decoder = new (iced().Decoder)(arch === 'x86' ? 32 : 64, code, 0);
  decoder.ip = address;
  const instruction = decoder.decode();
  try {
    return instruction.isInvalid ? undefined : use(instruction);
  } finally {
    instruction.free();
    decoder.free();
  }
}

export function stepOf(instruction: Iced.Instruction): Step {
  const { FlowControl: F, OpKind, Register } = iced();
  const flows: Partial<Record<Iced.FlowControl, Flow>> = {
    [F.Call]: 'call',
    [F.IndirectCall]: 'call',
    [F.UnconditionalBranch]: 'jump',
    [F.IndirectBranch]: 'jump',
    [F.ConditionalBranch]: 'branch',
    [F.Return]: 'return',
    [F.Interrupt]: 'trap',
    [F.Exception]: 'trap',
  };
  const operand = instruction.opCount ? instruction.opKind(0) : undefined;
  // `syscall` counts as a call, to nowhere that can be followed.
  const flow = instruction.flowControl === F.Call && operand === undefined ? 'next' : (flows[instruction.flowControl] ?? 'next');
  const step: Step = {
    address: instruction.ip,
    next: instruction.nextIP,
    flow,
    repeats: instruction.isStringInstruction && (instruction.hasRepPrefix || instruction.hasRepnePrefix),
  };
  if (operand === OpKind.NearBranch64 || operand === OpKind.NearBranch32) step.target = instruction.nearBranchTarget;
  const isFixedAddress =
    instruction.isIpRelMemoryOperand || (instruction.memoryBase === Register.None && instruction.memoryIndex === Register.None);
  if (flow !== 'next' && operand === OpKind.Memory && isFixedAddress) step.slot = instruction.memoryDisplacement;
  return step;
}

const ARM64_INSTRUCTION_SIZE = 4;

/**
 * From the A64 encodings in Arm's architecture reference manual. An instruction matches where `word & mask` is `bits`.
 * `offset` is the field that holds the signed distance to the target, in instructions.
 */
const ARM64_FLOWS: { mask: number; bits: number; flow: Flow; offset?: { lowBit: number; width: number } }[] = [
  { mask: 0xfc000000, bits: 0x14000000, flow: 'jump', offset: { lowBit: 0, width: 26 } }, // B
  { mask: 0xfc000000, bits: 0x94000000, flow: 'call', offset: { lowBit: 0, width: 26 } }, // BL
  { mask: 0xff000000, bits: 0x54000000, flow: 'branch', offset: { lowBit: 5, width: 19 } }, // B.cond
  { mask: 0x7e000000, bits: 0x34000000, flow: 'branch', offset: { lowBit: 5, width: 19 } }, // CBZ, CBNZ
  { mask: 0x7e000000, bits: 0x36000000, flow: 'branch', offset: { lowBit: 5, width: 14 } }, // TBZ, TBNZ
  { mask: 0xfe600000, bits: 0xd6000000, flow: 'jump' }, // BR, with or without authentication
  { mask: 0xfe600000, bits: 0xd6200000, flow: 'call' }, // BLR
  { mask: 0xfe600000, bits: 0xd6400000, flow: 'return' }, // RET
  { mask: 0xffe00000, bits: 0xd4200000, flow: 'trap' }, // BRK
];

function arm64Step(word: number, address: bigint): Step {
  const size = BigInt(ARM64_INSTRUCTION_SIZE);
  const { flow = 'next', offset } = ARM64_FLOWS.find(({ mask, bits }) => (word & mask) >>> 0 === bits) ?? {};
  const step: Step = { address, next: address + size, flow };
  if (offset) step.target = address + size * BigInt.asIntN(offset.width, BigInt(word >>> offset.lowBit));
  return step;
}

/** Where control goes from the instruction at the start of `code`. */
export function decodeStep(code: Buffer, address: bigint, arch: Architecture): Step | undefined {
  if (arch === 'arm' || code.length === 0) return undefined;
  if (arch === 'arm64') return code.length < ARM64_INSTRUCTION_SIZE ? undefined : arm64Step(code.readUInt32LE(), address);
  return withInstruction(code, address, arch, stepOf);
}

/** The addresses that an x86 or x64 instruction touches, given the registers. */
export function memoryOperands(code: Buffer, context: Context): { address: bigint; access: 'read' | 'write' | 'execute' }[] {
  const { InstructionInfoFactory, OpAccess, OpKind, Register, RegisterExt } = iced();
  const registers = context.general;
  const valueOf = (register: Iced.Register): bigint => registers.get(Register[RegisterExt.fullRegister(register)].toLowerCase()) ?? 0n;
  const operands = withInstruction(code, context.ip, context.arch, (instruction) => {
    const { flow } = stepOf(instruction);
    if ((flow === 'call' || flow === 'jump') && instruction.op0Kind === OpKind.Register)
      return [{ address: valueOf(instruction.op0Register), access: 'execute' as const }];
    const factory = new InstructionInfoFactory();
    const info = factory.info(instruction);
    const used = (info.usedMemory() as Iced.UsedMemory[]).map((memory) => {
      const address = BigInt.asUintN(64, valueOf(memory.base) + valueOf(memory.index) * BigInt(memory.scale) + memory.displacement);
      const access = memory.access === OpAccess.Read || memory.access === OpAccess.CondRead ? ('read' as const) : ('write' as const);
      memory.free();
      return { address, access };
    });
    info.free();
    factory.free();
    return used;
  });
  return operands ?? [];
}
