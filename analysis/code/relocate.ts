// Makes a copy of one x86 or x64 instruction that runs at another address, and then goes on in the original code.
import type * as Iced from 'iced-x86';
import { CONTEXTS } from '../stack/context';
import { iced, stepOf, withInstruction } from './decode';

/** An instruction of a copy, and how to give a thread that is there the same state in the original code. */
export interface PlaceInCopy {
  address: bigint;
  /** The original instruction, or the one after it. */
  original: bigint;
  hasRun: boolean;
  /** How many bytes of the stack to give back. */
  pushed: number;
}

export interface Relocated {
  bytes: Buffer;
  /** Where a thread enters. */
  entry: bigint;
  /** Where a thread is sent in order to come back to the debugger at once, with nothing changed. */
  trap: bigint;
  places: PlaceInCopy[];
  /** It makes a call by a push and a jump, which a shadow stack would not record. */
  isCall: boolean;
}

export type Arch = 'x86' | 'x64';

const PUSH_IMM32 = 0x68;
const CALL_REL32 = 0xe8;
const JMP_REL32 = 0xe9;
/** The opcode of both an indirect call and an indirect jump. The `reg` field of the next byte is 2 for one, and 4 for the other. */
const INDIRECT = 0xff;
const FROM_CALL_TO_JMP = (4 - 2) << 3;
/**
 * `nop; int 3; nop`. The engine would skip a breakpoint instruction that a thread is resumed at. The last is not among the places:
 * a thread there must not be moved, since its event is on the way, at which the engine takes one off its address.
 */
const TRAP = Buffer.from('90cc90', 'hex');
/** `push qword [rip-17]`, which is the eight bytes before the trap. */
const PUSH_DATA = Buffer.from('ff35efffffff', 'hex');
const NOTHING = Buffer.alloc(0);

/** `undefined` if something that it refers to is out of reach from there. */
function encodeAt(instruction: Iced.Instruction, address: bigint, arch: Arch): Buffer | undefined {
  const encoder = new (iced().Encoder)(8 * CONTEXTS[arch].pointerSize);
  try {
    encoder.encode(instruction, address);
    return Buffer.from(encoder.takeBuffer());
  } catch {
    return undefined;
  } finally {
    encoder.free();
  }
}

/** The bytes for `to` of the instruction at the start of `code`, which is at `from`. */
function moved(code: Buffer, from: bigint, to: bigint, arch: Arch): Buffer | undefined {
  return withInstruction(code, from, arch, (instruction) => {
    if (stepOf(instruction).flow === 'next' && !instruction.isIpRelMemoryOperand) return code.subarray(0, instruction.length);
    instruction.asNearBranch();
    return encodeAt(instruction, to, arch);
  });
}

/** A copy lies in the module that it jumps back to, so the distance always fits. */
function jumpAt(address: bigint, destination: bigint): Buffer {
  const jump = Buffer.from([JMP_REL32, 0, 0, 0, 0]);
  jump.writeInt32LE(Number(destination - address) - jump.length, 1);
  return jump;
}

/** The jump that goes where a near call does. No prefix has the value of either opcode. */
function asJump(call: Buffer): Buffer {
  const jump = Buffer.from(call);
  const opcode = call.findIndex((byte) => byte === CALL_REL32 || byte === INDIRECT);
  if (call[opcode] === CALL_REL32) jump[opcode] = JMP_REL32;
  else jump[opcode + 1] = call[opcode + 1]! + FROM_CALL_TO_JMP;
  return jump;
}

/** A system call or an interrupt leaves its own address with the kernel. The operand of a call must not move with the push. */
function canBeCopied(instruction: Iced.Instruction): boolean {
  const { FlowControl, Register } = iced();
  const { flowControl, isCallNear, isCallNearIndirect, memoryBase, op0Register } = instruction;
  if (isCallNearIndirect) return ![Register.RSP, Register.ESP].some((sp) => sp === memoryBase || sp === op0Register);
  return isCallNear || flowControl === FlowControl.Next || ['jump', 'branch', 'return'].includes(stepOf(instruction).flow);
}

/**
 * What a call must leave on the stack is its original return address, by which callers are found and exceptions unwound.
 * x64 cannot push so large a constant, and reads it from `data`.
 */
function pushOf(returnAddress: bigint, arch: Arch): { data: Buffer; push: Buffer } {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(returnAddress);
  if (arch === 'x64') return { data: bytes, push: PUSH_DATA };
  return { data: NOTHING, push: Buffer.from([PUSH_IMM32, ...bytes.subarray(0, 4)]) };
}

/** For the instruction at the start of `code`, which is at `from`. The copy is to be written at `to`, and always ends with a jump. */
export function relocate(code: Buffer, from: bigint, to: bigint, arch: Arch): Relocated | undefined {
  const step = withInstruction(code, from, arch, (instruction) => canBeCopied(instruction) && stepOf(instruction));
  if (!step) return undefined;
  const isCall = step.flow === 'call';
  const { data, push } = isCall ? pushOf(step.next, arch) : { data: NOTHING, push: NOTHING };
  const trap = to + BigInt(data.length);
  const entry = trap + BigInt(TRAP.length);
  const start = entry + BigInt(push.length);
  const body = moved(isCall ? asJump(code) : code, from, start, arch);
  if (!body) return undefined;
  const end = start + BigInt(body.length);

  const notRun = (address: bigint, pushed = 0): PlaceInCopy => ({ address, original: from, hasRun: false, pushed });
  const last = isCall ? notRun(start, CONTEXTS[arch].pointerSize) : { address: end, original: step.next, hasRun: true, pushed: 0 };
  const places = [notRun(trap), notRun(trap + 1n), notRun(entry), last];
  return { bytes: Buffer.concat([data, TRAP, push, body, jumpAt(end, step.next)]), entry, trap, places, isCall };
}
