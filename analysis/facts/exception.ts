// An exception record, with what the target's memory and registers add to it.
import { hex } from '../../common/hex';
import { decodeStep, memoryOperands } from '../code/decode';
import { ACCESS_VIOLATION, isBreakpoint } from '../diagnosis/exceptions';
import type { ExceptionFacts } from '../diagnosis/facts';
import { UNREPORTED_ADDRESS } from '../diagnosis/memory-faults';
import type { ExceptionRecord } from '../formats/exception-record';
import { panicOf } from '../rust/panic';
import type { Context } from '../stack/context';
import { pointerSizeOf, readPointer, type TargetReader } from '../target-reader';
import { thrownBy } from './thrown';

const LONGEST_INSTRUCTION = 15;
/** An x64 address has 48 bits, and the rest must repeat the highest. */
const isCanonical = (address: bigint): boolean => BigInt.asUintN(64, BigInt.asIntN(48, address)) === address;

const INT3 = 0xcc;
/** `int 3` and `int 2d`, in their two-byte form, raise a breakpoint too. */
const INT = 0xcd;

/** The record alone, with nothing looked up. */
export function recordFacts({ code, address, parameters }: ExceptionRecord, pointerSize: number): ExceptionFacts {
  return { code, address: hex(address), parameters: parameters.map(hex), pointerSize };
}

/** The processor does not report a non-canonical address; the system says -1, and "read". */
function unreportedOperand(reader: TargetReader, record: ExceptionRecord, context: Context | undefined): ExceptionFacts['operand'] {
  if (record.code !== ACCESS_VIOLATION || record.parameters[1] !== UNREPORTED_ADDRESS || context?.arch !== 'x64') return undefined;
  const code = reader.readCode(context.ip, LONGEST_INSTRUCTION);
  if (decodeStep(code, context.ip, context.arch)?.flow === 'return') {
    const target = readPointer(reader, context.sp);
    return target === undefined ? undefined : { address: hex(target), access: 'execute', isReturn: true };
  }
  const operands = memoryOperands(code, context);
  const operand = operands.length === 1 ? operands[0] : operands.find(({ address }) => !isCanonical(address));
  return operand && { address: hex(operand.address), access: operand.access };
}

/** A debugger takes its breakpoints out before it writes a dump, so the code shows whose a breakpoint was. */
function wasPlanted(reader: TargetReader, { code, address, parameters }: ExceptionRecord, context: Context | undefined): boolean {
  // The system gives a real trap a parameter. A record that a program raised or made up is the program's own.
  if (!isBreakpoint(code) || parameters.length === 0 || (reader.arch !== 'x86' && reader.arch !== 'x64')) return false;
  // At a breakpoint of its own, the engine writes the record of the system's last break-in with the registers of the present.
  if (context && reader.moduleAt(address)?.system && reader.moduleAt(context.ip)?.system === false) return true;
  const [opcode] = reader.readCode(address, 1);
  if (opcode === undefined || opcode === INT3 || opcode === INT) return false;
  // The address of a two-byte form is that of its second byte.
  return !((opcode === 0x03 || opcode === 0x2d) && reader.readCode(address - 1n, 1)[0] === INT);
}

export function exceptionFacts(reader: TargetReader, record: ExceptionRecord, context: Context | undefined): ExceptionFacts {
  const panic = panicOf(reader, record, context);
  return {
    ...recordFacts(record, pointerSizeOf(reader)),
    thrown: panic ? undefined : thrownBy(reader, record),
    panic,
    operand: unreportedOperand(reader, record, context),
    planted: wasPlanted(reader, record, context) || undefined,
  };
}
