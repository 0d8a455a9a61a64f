// Where a function that has just returned has left its value. Where that cannot be told, there is no answer rather than a wrong one.
import { decodeAll, type Instruction } from '../../analysis/cause/instruction';
import type { Context } from '../../analysis/stack/context';
import { isUnoptimized } from '../target/compiled-code';
import { placeOf } from '../target/places';
import { debugInfoAt } from '../target/reader';
import type { Target } from '../target/target';
import type { CType } from '../values/ctype';
import { Datum } from '../values/datum';
import { floatResult, integerResult } from './calling-convention';

export interface Return {
  /** The function's start. */
  callee: bigint;
  type: CType;
  /** The registers at the return address. */
  after: Context;
  /** Those at the call, if the thread was seen there. */
  before?: Context;
}

/** In bytes. A caller takes a value out of its register within a few instructions. */
const CODE_AFTER_CALL = 96;

/** Only a structure of one of these sizes can come back in a register. Whether it does depends on its class and on the compiler. */
export const mayBeInRegister = ({ kind, size }: CType): boolean => kind === 'struct' && [1, 2, 4, 8].includes(size);

const fieldsIn = (type: CType): CType[] => (type.members ?? []).filter(({ address }) => address === undefined).map((member) => member.type);

const holdsPointer = (type: CType): boolean => type.kind === 'pointer' || fieldsIn(type).some(holdsPointer);

function reads({ operands, accesses, mnemonic, writes }: Instruction, register: string): boolean {
  const overwritesFirst = /^(V?mov|Lea|Pop|Set)/i.test(mnemonic);
  const named = operands.slice(overwritesFirst ? 1 : 0).filter((operand) => operand.kind === 'register' && operand.name === register);
  // `xor eax, eax` only clears it.
  if (named.length === 2 && /xor/i.test(mnemonic)) return false;
  const extendsSign = /^(Cdq|Cqo|Cwd|Cbw)/.test(mnemonic) && register === 'rax' && writes.length > 0;
  return named.length > 0 || extendsSign || accesses.some(({ base, index }) => base === register || index === register);
}

/** An optimiser may drop a value that no caller uses, though the function's type still has it. */
function isUsedByCaller({ memory }: Target, { type, after }: Return): boolean {
  const register = type.kind === 'float' ? 'zmm0' : 'rax';
  for (const instruction of decodeAll(memory.read(after.ip, CODE_AFTER_CALL), after.ip, after.arch === 'x86' ? 'x86' : 'x64')) {
    if (reads(instruction, register)) return true;
    if (instruction.flow !== 'next' || instruction.writes.includes(register)) break;
  }
  return false;
}

/** A caller passes the address for the value as a hidden argument, and gets that address back in rax. */
function placeOfSmallStructure(target: Target, { callee, type, after, before }: Return): 'register' | 'memory' | undefined {
  const rax = integerResult(after);
  if (!target.memory.exact(rax, type.size)) return 'register';
  // The hidden argument comes first, or after `this`.
  if (before && rax !== before.general.get('rcx') && rax !== before.general.get('rdx')) return 'register';
  if (holdsPointer(type) && !debugInfoAt(target, callee)?.routineAt(callee)?.returnsClass()) return 'register';
  const isOnStack = rax >= after.sp && rax < (target.threads.stackEnd(after.sp) ?? 0n);
  return before || isOnStack ? 'memory' : undefined;
}

/** Rust's own convention is not fixed. It returns a pair of words, such as a `&str`, in rax and rdx, and small values in several ways. */
function rustStructure(target: Target, { type, after }: Return): Datum | undefined {
  if (target.arch !== 'x64') return undefined;
  if (type.size > 16) return new Datum(target, type, { address: integerResult(after) });
  const fields = fieldsIn(type);
  const isPair = fields.length === 2 && fields.every(({ kind, size }) => size === 8 && (kind === 'pointer' || kind === 'int'));
  if (!isPair) return undefined;
  const words = BigUint64Array.of(integerResult(after), after.general.get('rdx')!);
  return new Datum(target, type, { bytes: Buffer.from(words.buffer) });
}

function structure(target: Target, returned: Return): Datum | undefined {
  const { callee, type, after } = returned;
  if (placeOf(target, callee).file?.endsWith('.rs')) return rustStructure(target, returned);
  const inMemory = new Datum(target, type, { address: BigInt.asUintN(8 * target.memory.pointerSize, integerResult(after)) });
  if (!mayBeInRegister(type)) return inMemory;
  const place = target.arch === 'x64' ? placeOfSmallStructure(target, returned) : undefined;
  if (place === 'register') return Datum.of(target, type, integerResult(after));
  return place && inMemory;
}

/** x86 and x64 only. */
export function returnedValue(target: Target, returned: Return): Datum | undefined {
  const { callee, type, after } = returned;
  if (!isUnoptimized(target, callee) && !isUsedByCaller(target, returned)) return undefined;
  if (type.kind === 'struct') return structure(target, returned);
  // Wider numbers, and on x86 all floating-point ones, come back in other ways.
  if (type.size > 8 || type.kind === 'array' || (type.kind === 'float' && target.arch === 'x86')) return undefined;
  if (type.kind === 'float') return new Datum(target, type, { bytes: Buffer.from(floatResult(after)) });
  return Datum.of(target, type, integerResult(after));
}
