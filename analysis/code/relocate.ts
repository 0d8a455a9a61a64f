// Makes a copy of one x64 instruction that runs at another address, and then goes on in the original code.
import type * as Iced from 'iced-x86';
import { iced, stepOf, withInstruction } from './decode';

/** An instruction of a copy, and how to give a thread that is there the same state in the original code. */
export interface PlaceInCopy {
  address: bigint;
  /** The original instruction, or the one after it. */
  original: bigint;
  hasRun: boolean;
  /** How many bytes of the stack to give back. */
  pushed: bigint;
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

const POINTER_SIZE = 8n;
const CALL_REL32 = 0xe8;
const JMP_REL32 = 0xe9;
/** The opcode of both an indirect call and an indirect jump. The `reg` field of the next byte is 2 for one, and 4 for the other. */
const INDIRECT = 0xff;
const FROM_CALL_TO_JMP = (4 - 2) << 3;
/** `nop; int 3`. The engine would skip a breakpoint instruction that a thread is resumed at. */
const TRAP = Buffer.from('90cc', 'hex');
/** `push qword [rip-16]`, which is the eight bytes before the trap. */
const PUSH_RETURN_ADDRESS = Buffer.from('ff35f0ffffff', 'hex');

/** `undefined` if something that it refers to is out of reach from there. */
function encodeAt(instruction: Iced.Instruction, address: bigint): Buffer | undefined {
  const encoder = new (iced().Encoder)(64);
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
function moved(code: Buffer, from: bigint, to: bigint): Buffer | undefined {
  return withInstruction(code, from, 'x64', (instruction) => {
    if (stepOf(instruction).flow === 'next' && !instruction.isIpRelMemoryOperand) return code.subarray(0, instruction.length);
    instruction.asNearBranch();
    return encodeAt(instruction, to);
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
  if (isCallNearIndirect) return memoryBase !== Register.RSP && op0Register !== Register.RSP;
  return isCallNear || flowControl === FlowControl.Next || ['jump', 'branch', 'return'].includes(stepOf(instruction).flow);
}

/** What a call must leave on the stack is its original return address, by which callers are found and exceptions unwound. */
function startOfCall(next: bigint): Buffer {
  const returnAddress = Buffer.alloc(Number(POINTER_SIZE));
  returnAddress.writeBigUInt64LE(next);
  return Buffer.concat([returnAddress, TRAP, PUSH_RETURN_ADDRESS]);
}

/** For the instruction at the start of `code`, which is at `from`. The copy is to be written at `to`, and always ends with a jump. */
export function relocate(code: Buffer, from: bigint, to: bigint): Relocated | undefined {
  const step = withInstruction(code, from, 'x64', (instruction) => canBeCopied(instruction) && stepOf(instruction));
  if (!step) return undefined;
  const isCall = step.flow === 'call';
  const start = isCall ? startOfCall(step.next) : TRAP;
  const bodyAddress = to + BigInt(start.length);
  const body = moved(isCall ? asJump(code) : code, from, bodyAddress);
  if (!body) return undefined;
  const end = bodyAddress + BigInt(body.length);

  const trap = isCall ? to + POINTER_SIZE : to;
  const entry = trap + BigInt(TRAP.length);
  const notRun = (address: bigint, pushed = 0n): PlaceInCopy => ({ address, original: from, hasRun: false, pushed });
  const last = isCall ? notRun(bodyAddress, POINTER_SIZE) : { address: end, original: step.next, hasRun: true, pushed: 0n };
  const places = [notRun(trap), notRun(trap + 1n), notRun(entry), last];
  return { bytes: Buffer.concat([start, body, jumpAt(end, step.next)]), entry, trap, places, isCall };
}
