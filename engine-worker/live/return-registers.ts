// Where a function that has just returned has left its value. Where that cannot be told, there is no answer rather than a wrong one.
import { decodeAll, type Instruction } from '../../analysis/cause/instruction';
import type { Context } from '../../analysis/stack/context';
import { isUnoptimized } from '../target/compiled-code';
import { placeOf } from '../target/places';
import { debugInfoAt } from '../target/reader';
import type { Target } from '../target/target';
import { builtInType, type CType } from '../values/ctype';
import { Datum, encode } from '../values/datum';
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
const mayBeInRegister = ({ kind, size }: CType): boolean => kind === 'struct' && [1, 2, 4, 8].includes(size);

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

/** Whether the caller takes something out of that register. */
function isReadNext({ memory }: Target, after: Context, register: string): boolean {
  for (const instruction of decodeAll(memory.read(after.ip, CODE_AFTER_CALL), after.ip, after.arch === 'x86' ? 'x86' : 'x64')) {
    if (reads(instruction, register)) return true;
    if (instruction.flow !== 'next' || instruction.writes.includes(register)) break;
  }
  return false;
}

/** `__m128` and what is made of them may come back in vector registers, whatever their size. */
const isVector = (type: CType): boolean =>
  /^__m\d+/.test(type.name) || (type.kind === 'array' ? [type.inner!] : fieldsIn(type)).some(isVector);

/** The hidden argument comes first, or after `this`. */
const wasArgument = (value: bigint, { general }: Context): boolean => value === general.get('rcx') || value === general.get('rdx');

function largeStructure(target: Target, { type, after, before }: Return): Datum | undefined {
  const address = BigInt.asUintN(8 * target.memory.pointerSize, integerResult(after));
  const isInMemory = before && target.arch === 'x64' ? wasArgument(address, before) && !/^__m\d+/.test(type.name) : !isVector(type);
  return isInMemory ? new Datum(target, type, { address }) : undefined;
}

/** A caller passes the address for the value as a hidden argument, and gets that address back in rax. */
function placeOfSmallStructure(target: Target, { callee, type, after, before }: Return): 'register' | 'memory' | undefined {
  const rax = integerResult(after);
  if (!target.memory.exact(rax, type.size)) return 'register';
  if (before && !wasArgument(rax, before)) return 'register';
  if (holdsPointer(type) && !debugInfoAt(target, callee)?.routineAt(callee)?.returnsClass()) return 'register';
  const isOnStack = rax >= after.sp && rax < (target.threads.stackEnd(after.sp) ?? 0n);
  return before || isOnStack ? 'memory' : undefined;
}

/** The numbers and pointers in a value, wherever they lie in its members and variants. `undefined` if it has anything else. */
function integersIn(type: CType, offset = 0): { offset: number; size: number }[] | undefined {
  if (type.kind === 'float' || type.kind === 'array') return undefined;
  if (type.kind !== 'struct') return type.size ? [{ offset, size: type.size }] : [];
  const parts = (type.members ?? [])
    .filter(({ address }) => address === undefined)
    .map((member) => integersIn(member.type, offset + member.offset));
  return parts.includes(undefined) ? undefined : parts.flatMap((part) => part ?? []);
}

/**
 * Rust's own convention is not fixed. It returns what comes down to one integer in rax, and what comes down to two, such as a `&str`
 * or an `Option<i32>`, in rax and rdx. Other values of up to two words come back in several ways.
 */
function rustStructure(target: Target, { type, after }: Return): Datum | undefined {
  if (target.arch !== 'x64') return undefined;
  const distinct = new Map(integersIn(type)?.map((part) => [`${part.offset} ${part.size}`, part]));
  const [first, second, third] = [...distinct.values()].sort((a, b) => a.offset - b.offset);
  if (!first || third || first.size > 8) return undefined;
  if (!second)
    return first.size === type.size && isReadNext(target, after, 'rax') ? Datum.of(target, type, integerResult(after)) : undefined;
  if (second.offset < first.size || second.size > 8 || !isReadNext(target, after, 'rdx')) return undefined;
  const bytes = Buffer.alloc(type.size);
  encode(builtInType('unsigned __int64'), integerResult(after)).copy(bytes, first.offset, 0, first.size);
  encode(builtInType('unsigned __int64'), after.general.get('rdx')!).copy(bytes, second.offset, 0, second.size);
  return new Datum(target, type, { bytes });
}

function structure(target: Target, returned: Return): Datum | undefined {
  const { callee, type, after } = returned;
  if (placeOf(target, callee).file?.endsWith('.rs') && type.size <= 16) return rustStructure(target, returned);
  if (!mayBeInRegister(type)) return largeStructure(target, returned);
  const place = target.arch === 'x64' ? placeOfSmallStructure(target, returned) : undefined;
  if (place === 'register') return Datum.of(target, type, integerResult(after));
  return place && new Datum(target, type, { address: integerResult(after) });
}

/** Of a number or a pointer that fits a register. The bits above it are leftovers, even above a `bool`. */
export function scalarResult(target: Target, type: CType, after: Context): Datum {
  if (type.kind === 'float') return new Datum(target, type, { bytes: Buffer.from(floatResult(after)) });
  return Datum.of(target, type, BigInt.asUintN(8 * type.size, integerResult(after)));
}

/** x86 and x64 only. */
export function returnedValue(target: Target, returned: Return): Datum | undefined {
  const { callee, type, after } = returned;
  // An optimiser may drop a value that no caller uses, though the function's type still has it.
  if (!isUnoptimized(target, callee) && !isReadNext(target, after, type.kind === 'float' ? 'zmm0' : 'rax')) return undefined;
  if (type.kind === 'struct') return structure(target, returned);
  // Wider numbers, and on x86 all floating-point ones, come back in other ways.
  if (type.size > 8 || type.kind === 'array' || (type.kind === 'float' && target.arch === 'x86')) return undefined;
  return scalarResult(target, type, after);
}
