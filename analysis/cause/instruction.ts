// x86 and x64 instructions as plain data, with all that each reads and writes. Registers have their widest names: `eax` is `rax`.
import type * as Iced from 'iced-x86';
import { iced, stepOf, withInstruction, type Step } from '../code/decode';

export type X86 = 'x86' | 'x64';

export interface MemoryOperand {
  kind: 'memory';
  base?: string;
  index?: string;
  scale: number;
  /** Signed; the whole address where there is no register. */
  displacement: bigint;
  /** 0 for a repeated string instruction. */
  size: number;
}

/** `other` is what the analysis does not follow, such as `ah` and the TEB, whose member at the offset `inTeb` it then is. */
export type Operand =
  | MemoryOperand
  | { kind: 'register'; name: string; size: number }
  | { kind: 'immediate'; value: bigint }
  | { kind: 'other'; inTeb?: bigint };

export interface Instruction extends Step {
  /** As the decoder names it: `Mov`, `Cmove`. */
  mnemonic: string;
  /** Of a conditional instruction: `e`, `ne`, `a` and so on. */
  condition?: string;
  operands: Operand[];
  setsFlags: boolean;
  /** The registers that it may change. A call's callee is not counted. */
  writes: string[];
  /** The memory that it touches, implied operands included. */
  accesses: (MemoryOperand & { isWrite: boolean })[];
  /** What a push, pop, call or return adds to the stack pointer. */
  stackChange: number;
}

export const LONGEST_INSTRUCTION = 15;

interface RegisterInfo {
  name: string;
  size: number;
  isHighByte: boolean;
}

/** Each question to the decoder crosses into WebAssembly, so the answers are kept. */
const registers = new Map<Iced.Register, RegisterInfo>();

function registerInfo(register: Iced.Register): RegisterInfo {
  if (!registers.has(register)) {
    const { Register, RegisterExt } = iced();
    const name = Register[RegisterExt.fullRegister(register)].toLowerCase();
    registers.set(register, { name, size: RegisterExt.size(register), isHighByte: /^[A-D]H$/.test(Register[register]) });
  }
  return registers.get(register)!;
}

interface AddressParts {
  segment: Iced.Register;
  base: Iced.Register;
  index: Iced.Register;
  scale: number;
  displacement: bigint;
  memorySize: Iced.MemorySize;
}

function memoryOperand({ segment, base, index, scale, displacement, memorySize }: AddressParts, arch: X86): MemoryOperand | undefined {
  const { Register, MemorySizeExt } = iced();
  if (segment === Register.FS || segment === Register.GS) return undefined;
  const nameOf = (register: Iced.Register): string | undefined =>
    register === Register.None || register === Register.RIP ? undefined : registerInfo(register).name;
  return {
    kind: 'memory',
    base: nameOf(base),
    index: nameOf(index),
    scale,
    displacement: BigInt.asIntN(arch === 'x86' ? 32 : 64, displacement),
    size: MemorySizeExt.size(memorySize),
  };
}

function operandOf(instruction: Iced.Instruction, position: number, arch: X86): Operand {
  const { OpKind } = iced();
  const kind = instruction.opKind(position);
  if (kind === OpKind.Register) {
    const { name, size, isHighByte } = registerInfo(instruction.opRegister(position));
    return isHighByte ? { kind: 'other' } : { kind: 'register', name, size };
  }
  if (kind >= OpKind.Immediate8 && kind <= OpKind.Immediate32to64)
    return { kind: 'immediate', value: BigInt.asIntN(64, instruction.immediate(position)) };
  if (kind !== OpKind.Memory) return { kind: 'other' };
  const { memorySegment, memoryBase, memoryIndex, memoryIndexScale, memoryDisplacement, memorySize } = instruction;
  const parts = { segment: memorySegment, base: memoryBase, index: memoryIndex, scale: memoryIndexScale };
  return memoryOperand({ ...parts, displacement: memoryDisplacement, memorySize }, arch) ?? { kind: 'other', inTeb: memoryDisplacement };
}

function isWrite(access: Iced.OpAccess): boolean {
  const { OpAccess } = iced();
  return access >= OpAccess.Write && access <= OpAccess.ReadCondWrite;
}

let factory: Iced.InstructionInfoFactory | undefined;

function effectsOf(instruction: Iced.Instruction, arch: X86): Pick<Instruction, 'writes' | 'accesses'> {
  factory ??= new (iced().InstructionInfoFactory)();
  const info = factory.info(instruction);
  const effects: Pick<Instruction, 'writes' | 'accesses'> = { writes: [], accesses: [] };
  for (const used of info.usedRegisters() as Iced.UsedRegister[]) {
    if (isWrite(used.access)) effects.writes.push(registerInfo(used.register).name);
    used.free();
  }
  for (const used of info.usedMemory() as Iced.UsedMemory[]) {
    const operand = memoryOperand(used, arch);
    if (operand) effects.accesses.push({ ...operand, isWrite: isWrite(used.access) });
    used.free();
  }
  info.free();
  return effects;
}

function describe(instruction: Iced.Instruction, arch: X86): Instruction {
  const { Mnemonic, ConditionCode } = iced();
  const { conditionCode } = instruction;
  return {
    ...stepOf(instruction),
    ...effectsOf(instruction, arch),
    mnemonic: Mnemonic[instruction.mnemonic],
    condition: conditionCode ? ConditionCode[conditionCode] : undefined,
    operands: Array.from({ length: instruction.opCount }, (_, position) => operandOf(instruction, position, arch)),
    setsFlags: instruction.rflagsModified !== 0,
    stackChange: instruction.stackPointerIncrement,
  };
}

/** Every instruction in `code`, up to the first that is invalid or cut off. */
export function decodeAll(code: Buffer, address: bigint, arch: X86): Instruction[] {
  const decoder = new (iced().Decoder)(arch === 'x86' ? 32 : 64, code, 0);
  const instruction = new (iced().Instruction)();
  const decoded: Instruction[] = [];
  decoder.ip = address;
  while (decoder.canDecode) {
    decoder.decodeOut(instruction);
    if (instruction.isInvalid) break;
    decoded.push(describe(instruction, arch));
  }
  instruction.free();
  decoder.free();
  return decoded;
}

export const decodeOne = (code: Buffer, address: bigint, arch: X86): Instruction | undefined =>
  withInstruction(code, address, arch, (instruction) => describe(instruction, arch));

/** `mov eax, [rcx+0x18]`. */
export function instructionText(code: Buffer, address: bigint, arch: X86): string | undefined {
  return withInstruction(code, address, arch, (instruction) => {
    const formatter = new (iced().Formatter)(iced().FormatterSyntax.Intel);
    formatter.hexPrefix = '0x';
    formatter.hexSuffix = '';
    formatter.uppercaseHex = false;
    formatter.branchLeadingZeros = false;
    formatter.spaceAfterOperandSeparator = true;
    const text = formatter.format(instruction);
    formatter.free();
    return text;
  });
}

/** The decoder is compiled and builds its tables at first use, which takes as long as a small triage. */
export function loadDecoder(): void {
  // mov eax, [rcx+0x18]
  const code = Buffer.from('8b4118', 'hex');
  decodeAll(code, 0n, 'x64');
  instructionText(code, 0n, 'x64');
}
