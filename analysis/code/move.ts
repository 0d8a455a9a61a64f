// The x64 instructions that only copy a value, with which most lines of unoptimised code begin. They touch no flags.
import type * as Iced from 'iced-x86';
import { CONTEXTS, Context } from '../stack/context';
import { iced, withInstruction } from './decode';

/** A general register by its 64-bit name, and how many of its low bytes are meant. */
interface RegisterOperand {
  register: string;
  size: number;
}

interface MemoryOperand {
  base?: string;
  index?: string;
  scale: number;
  /** From the start of the address space, where the instruction's own address is the base. */
  displacement: bigint;
  size: number;
}

type Place = RegisterOperand | MemoryOperand;

export interface Move {
  next: bigint;
  to: Place;
  from: Place | { constant: bigint } | { addressOf: MemoryOperand };
  extendsSign: boolean;
}

/** Either may refuse an access, and must then have changed nothing. */
export interface MoveMemory {
  read(address: bigint, size: number): Buffer | undefined;
  write(address: bigint, bytes: Buffer): boolean;
}

const REGISTERS = CONTEXTS.x64.registers;

function registerOperand(register: Iced.Register): RegisterOperand | undefined {
  const { Register, RegisterExt } = iced();
  const isHighByte = register >= Register.AH && register <= Register.BH;
  if (!RegisterExt.isGPR(register) || isHighByte) return undefined;
  return { register: Register[RegisterExt.fullRegister(register)].toLowerCase(), size: RegisterExt.size(register) };
}

function memoryOperand(instruction: Iced.Instruction): MemoryOperand | undefined {
  const { MemorySizeExt, Register, RegisterExt } = iced();
  const { memoryBase, memoryIndex, memoryIndexScale, memoryDisplacement, memorySize, hasSegmentPrefix } = instruction;
  const [base, index] = [memoryBase, memoryIndex].map((register) =>
    RegisterExt.isGPR64(register) ? registerOperand(register) : undefined,
  );
  const isUnderstood = (base ?? memoryBase === Register.RIP) && (index ?? memoryIndex === Register.None);
  if (hasSegmentPrefix || !isUnderstood) return undefined;
  const size = MemorySizeExt.size(memorySize);
  return { base: base?.register, index: index?.register, scale: memoryIndexScale, displacement: memoryDisplacement, size };
}

function placeOf(instruction: Iced.Instruction, operand: number): Place | undefined {
  const { OpKind } = iced();
  const kind = instruction.opKind(operand);
  if (kind === OpKind.Register) return registerOperand(instruction.opRegister(operand));
  return kind === OpKind.Memory ? memoryOperand(instruction) : undefined;
}

function sourceOf(instruction: Iced.Instruction): Move['from'] | undefined {
  const { Mnemonic, OpKind } = iced();
  if (instruction.op1Kind !== OpKind.Register && instruction.op1Kind !== OpKind.Memory) return { constant: instruction.immediate(1) };
  if (instruction.mnemonic !== Mnemonic.Lea) return placeOf(instruction, 1);
  const addressOf = memoryOperand(instruction);
  return addressOf && { addressOf };
}

/** `undefined` unless `code` starts with `mov`, `movzx`, `movsx`, `movsxd` or `lea`, on general registers and plain memory. */
export function decodeMove(code: Buffer, address: bigint): Move | undefined {
  const { Mnemonic } = iced();
  return withInstruction(code, address, 'x64', (instruction) => {
    const extendsSign = [Mnemonic.Movsx, Mnemonic.Movsxd].includes(instruction.mnemonic);
    if (!extendsSign && ![Mnemonic.Mov, Mnemonic.Movzx, Mnemonic.Lea].includes(instruction.mnemonic)) return undefined;
    const to = placeOf(instruction, 0);
    const from = sourceOf(instruction);
    return to && from && { next: instruction.nextIP, to, from, extendsSign };
  });
}

function addressOf({ base, index, scale, displacement }: MemoryOperand, { bytes }: Context): bigint {
  const valueOf = (register?: string): bigint => (register === undefined ? 0n : REGISTERS[register]!.read(bytes));
  return BigInt.asUintN(64, valueOf(base) + valueOf(index) * BigInt(scale) + displacement);
}

function valueOf({ from, extendsSign }: Move, context: Context, memory: MoveMemory): bigint | undefined {
  if ('constant' in from) return from.constant;
  if ('addressOf' in from) return addressOf(from.addressOf, context);
  const bytes =
    'register' in from ? context.bytes.subarray(REGISTERS[from.register]!.offset) : memory.read(addressOf(from, context), from.size);
  if (!bytes) return undefined;
  const value = Buffer.concat([bytes], 8).readBigUInt64LE();
  return extendsSign ? BigInt.asIntN(8 * from.size, value) : BigInt.asUintN(8 * from.size, value);
}

/** Does what the processor would, and returns the registers afterwards; or `undefined`, if `memory` has refused. */
export function carryOut(move: Move, context: Context, memory: MoveMemory): Context | undefined {
  const { to, next } = move;
  const value = valueOf(move, context, memory);
  if (value === undefined) return undefined;
  const bytes = Buffer.allocUnsafe(8);
  bytes.writeBigUInt64LE(BigInt.asUintN(8 * to.size, value));
  const after = context.with({ ip: next });
  if (!('register' in to)) return memory.write(addressOf(to, context), bytes.subarray(0, to.size)) ? after : undefined;
  // Writing 32 bits of a register clears the rest of it. Writing fewer does not.
  bytes.copy(after.bytes, REGISTERS[to.register]!.offset, 0, to.size < 4 ? to.size : 8);
  return new Context('x64', after.bytes);
}
