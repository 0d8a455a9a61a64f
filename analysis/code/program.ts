// x86 and x64 code as plain data, for analyses that follow it without running it.
import type * as Iced from 'iced-x86';
import { Directory, type Section } from '../formats/pe';
import type { TargetReader } from '../target-reader';
import { iced, stepOf, withInstruction, type Step } from './decode';

export type Operand =
  /** `name` is that of the whole 64-bit register. `size` is 0 for ah, bh, ch and dh, which are not at its low end. */
  | { kind: 'register'; name: string; size: number }
  | { kind: 'immediate'; value: bigint; size: number }
  | { kind: 'memory'; base?: string; index?: string; scale: number; displacement: bigint; size: number }
  | { kind: 'other'; size: number };

export interface Operation extends Step {
  /** As the decoder names it: `Mov`, `Cmp`, `Ja`. */
  mnemonic: string;
  /** Of a conditional instruction: `e`, `ne`, `a`, `be`, `g` and so on. */
  condition?: string;
  operands: Operand[];
  setsFlags: boolean;
}

/** What an analysis asks about a target's code. */
export interface Program {
  arch: 'x86' | 'x64';
  read(address: bigint, size: number): Buffer;
  isExecutable(address: bigint): boolean;
  /** Its contents cannot change at run time. */
  isConstant(address: bigint): boolean;
  /** A slot of an import table. */
  isImport(address: bigint): boolean;
  /** The start of the function that holds the address, where symbols or unwind data say. */
  functionStart(address: bigint): bigint | undefined;
  name(address: bigint): string | undefined;
  checkCancelled(): void;
}

const LONGEST_INSTRUCTION = 15;

export function programOf(reader: TargetReader, arch: Program['arch']): Program {
  const holds = (range: { rva: number; size: number }, address: bigint): boolean => {
    const rva = Number(address - reader.moduleAt(address)!.base);
    return rva >= range.rva && rva < range.rva + range.size;
  };
  const sectionAt = (address: bigint): Section | undefined => reader.imageAt(address)?.sections.find((section) => holds(section, address));
  const isImport = (address: bigint): boolean => {
    const table = reader.imageAt(address)?.directory(Directory.importAddresses);
    return table !== undefined && holds(table, address);
  };
  return {
    arch,
    read: (address, size) => reader.read(address, size),
    isExecutable: (address) => sectionAt(address)?.executable ?? false,
    // The loader writes the import table, though it lies in a read-only section.
    isConstant: (address) => sectionAt(address)?.writable === false && !isImport(address),
    isImport,
    functionStart: (address) => reader.functionStart(address),
    name: (address) => reader.symbolAt(address),
    checkCancelled: () => reader.checkCancelled(),
  };
}

export const pointerSizeOf = ({ arch }: Program): 4 | 8 => (arch === 'x86' ? 4 : 8);

/** Of at most 8 bytes. */
export function readUnsigned(program: Program, address: bigint, size: number): bigint | undefined {
  const bytes = program.read(address, size);
  return bytes.length === size ? Buffer.concat([bytes], 8).readBigUInt64LE() : undefined;
}

const OTHER: Operand = { kind: 'other', size: 0 };

function generalName(register: Iced.Register): string | undefined {
  const { Register, RegisterExt } = iced();
  return RegisterExt.isGPR(register) ? Register[RegisterExt.fullRegister(register)].toLowerCase() : undefined;
}

function registerOperand(register: Iced.Register): Operand {
  const { Register, RegisterExt } = iced();
  const name = generalName(register);
  const isHighByte = /^[A-D]H$/.test(Register[register]);
  return name ? { kind: 'register', name, size: isHighByte ? 0 : RegisterExt.size(register) } : OTHER;
}

function operandOf(instruction: Iced.Instruction, index: number): Operand {
  const { OpKind, Register, MemorySizeExt } = iced();
  const kind = instruction.opKind(index);
  if (kind === OpKind.Register) return registerOperand(instruction.opRegister(index));
  const isImmediate = kind >= OpKind.Immediate8 && kind <= OpKind.Immediate32to64;
  if (isImmediate) return { kind: 'immediate', value: instruction.immediate(index), size: 8 };
  // fs and gs address the thread's or the processor's own block.
  if (kind !== OpKind.Memory || [Register.FS, Register.GS].includes(instruction.segmentPrefix)) return OTHER;
  return {
    kind: 'memory',
    base: generalName(instruction.memoryBase),
    index: generalName(instruction.memoryIndex),
    scale: instruction.memoryIndexScale,
    displacement: instruction.memoryDisplacement,
    size: MemorySizeExt.size(instruction.memorySize),
  };
}

/** Returns a function from an address to its instruction, which decodes each once. */
export function decoderFor(program: Program): (address: bigint) => Operation | undefined {
  const known = new Map<bigint, Operation | undefined>();
  const decode = (instruction: Iced.Instruction): Operation => ({
    ...stepOf(instruction),
    mnemonic: iced().Mnemonic[instruction.mnemonic],
    condition: instruction.conditionCode ? iced().ConditionCode[instruction.conditionCode] : undefined,
    operands: Array.from({ length: instruction.opCount }, (_, index) => operandOf(instruction, index)),
    setsFlags: instruction.rflagsModified !== 0,
  });
  return (address) => {
    if (!known.has(address)) known.set(address, withInstruction(program.read(address, LONGEST_INSTRUCTION), address, program.arch, decode));
    return known.get(address);
  };
}
