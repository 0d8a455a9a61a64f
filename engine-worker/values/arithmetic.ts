// C++'s operators and conversions on values that have been read.
import { baseOffset, builtInType, derivesFrom, hasUndefinedBase, type CType } from './ctype';
import { Datum, Unavailable } from './datum';
import { mostDerived } from './dynamic-type';
import { compare } from './keys';
import type { Arena } from './model';
import { typesOf } from './types';

const COMPARISONS: Record<string, (order: number) => boolean> = {
  '==': (order) => order === 0,
  '!=': (order) => order !== 0,
  '<': (order) => order < 0,
  '<=': (order) => order <= 0,
  '>': (order) => order > 0,
  '>=': (order) => order >= 0,
};
const INTEGER: Record<string, (a: bigint, b: bigint) => bigint> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '%': (a, b) => a % b,
  '&': (a, b) => a & b,
  '|': (a, b) => a | b,
  '^': (a, b) => a ^ b,
  '<<': (a, b) => a << b,
  '>>': (a, b) => a >> b,
};
const FLOATING: Record<string, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
};

const isPointer = ({ type }: Datum): boolean => type.kind === 'pointer';

export function refuse(why: string): never {
  throw new Unavailable('error', why);
}

export function addressOf(datum: Datum): Datum {
  if (datum.storage.problem) throw datum.storage.problem;
  if (datum.address === undefined || datum.storage.bits) refuse('that value has no address; it may be in a register');
  return Datum.of(datum.target, typesOf(datum.target).pointerTo(datum.type), datum.address);
}

/** A number or a pointer: an array stands for its first element's address, and a function for its own. */
export function scalar(datum: Datum): Datum {
  const { type, storage } = datum;
  if (storage.problem) throw storage.problem;
  if (type.kind === 'array') return addressOf(datum.part(0, type.inner!));
  if (type.kind === 'function') return addressOf(datum);
  // Its null is -1, and 0 is the first member.
  if (type.kind === 'int' && type.name.includes('::*')) refuse('a pointer to a member can be shown, but not computed with');
  if (storage.text !== undefined) refuse('a string literal is not a number or a pointer');
  if (type.kind === 'struct' || type.kind === 'void') refuse(`${type.name} is not a number or a pointer`);
  return datum;
}

export const isTrue = (datum: Datum): boolean => (datum.type.kind === 'float' ? datum.number !== 0 : scalar(datum).integer !== 0n);

/** The usual arithmetic conversions. */
function commonType(...operands: Datum[]): CType {
  // An `int` holds every value of a narrower bit field.
  const types = operands.map(({ type, storage: { bits } }) => (bits && bits.length < 32 ? builtInType('int') : type));
  const floats = types.filter(({ kind }) => kind === 'float');
  if (floats.length) return builtInType(floats.some(({ size }) => size > 4) ? 'double' : 'float');
  const size = Math.max(4, ...types.map((type) => type.size));
  const name = size === 4 ? 'int' : `__int${size > 8 ? 128 : 64}`;
  const isUnsigned = types.some((type) => type.size === size && !type.signed);
  return builtInType(isUnsigned ? `unsigned ${name}` : name);
}

/** A cast between a class and its base may move the address, either way. Between unrelated types it stays. */
function asType(object: Datum, wanted: CType): Datum {
  if (object.type.kind !== 'struct' || wanted.kind !== 'struct') return object.part(0, wanted);
  const isWanted = (name: string): boolean => name === wanted.name;
  const base = object.base(isWanted);
  if (base) return base.part(0, wanted);
  if (!derivesFrom(wanted, object.type)) {
    // A program's PDB often lacks the streams, which have several bases.
    const mayBeBase = wanted.name.startsWith('std::') && hasUndefinedBase(object.type);
    return mayBeBase ? refuse(`the PDB does not hold all the bases of ${object.type.name}`) : object.part(0, wanted);
  }
  const offset = baseOffset(wanted, object.type);
  if (offset !== undefined) return object.part(-offset, wanted);
  return (
    mostDerived(object).base(isWanted) ?? refuse(`${object.type.name} is a virtual base, and is not known to be that of a ${wanted.name}`)
  );
}

export function convert(datum: Datum, type: CType): Datum {
  if (type.reference) return asType(datum, type.inner!);
  if (type.kind === 'struct' || type.kind === 'array') return asType(datum, type);
  const source = scalar(datum);
  if (source.type.kind === 'float') return Datum.of(datum.target, type, source.number);
  // A null pointer stays null.
  const mayMove = isPointer(source) && type.kind === 'pointer' && type.inner && source.integer !== 0n;
  return Datum.of(datum.target, type, mayMove ? asType(source.pointee, type.inner).address! : source.integer);
}

export function unary(operator: string, operand: Datum): Datum {
  const { target } = operand;
  if (operator === '!') return Datum.of(target, 'bool', !isTrue(operand));
  const value = convert(operand, commonType(scalar(operand)));
  if (operator === '+') return value;
  if (operator === '~') return Datum.of(target, value.type, ~value.integer);
  return Datum.of(target, value.type, value.type.kind === 'float' ? -value.number : -value.integer);
}

/** At least one operand is a pointer. */
function pointerArithmetic(operator: '+' | '-', left: Datum, right: Datum): Datum {
  const pointer = isPointer(left) ? left : right;
  const other = isPointer(left) ? right : left;
  const stride = BigInt(pointer.type.inner?.size || 1);
  if (isPointer(other)) return Datum.of(left.target, '__int64', (left.integer - right.integer) / stride);
  return Datum.of(left.target, pointer.type, INTEGER[operator]!(pointer.integer, other.integer * stride));
}

/** The operands have the same type. */
function arithmetic(operator: string, left: Datum, right: Datum): Datum {
  const { target, type } = left;
  if (type.kind === 'float') {
    const calculate = FLOATING[operator] ?? refuse(`${operator} needs integers`);
    return Datum.of(target, type, calculate(left.number, right.number));
  }
  if ((operator === '/' || operator === '%') && right.integer === 0n) refuse('it divides by zero');
  const isShift = operator === '<<' || operator === '>>';
  const operand = isShift ? right.integer & (type.size > 8 ? 127n : 63n) : right.integer;
  return Datum.of(target, type, INTEGER[operator]!(left.integer, operand));
}

const isCompound = ({ type, storage }: Datum): boolean => type.kind === 'struct' || storage.text !== undefined;
const isNotANumber = (datum: Datum): boolean => datum.type.kind === 'float' && Number.isNaN(datum.number);

/** Beside a pointer to its base, a pointer is compared as one to that base. */
function besideBase(pointer: Datum, other: Datum): Datum {
  const base = isPointer(other) ? other.type.inner : undefined;
  return isPointer(pointer) && base && pointer.type.inner && derivesFrom(pointer.type.inner, base) ? convert(pointer, other.type) : pointer;
}

/** One side of `?:`, in the type that it has in common with the other. */
export function beside(chosen: Datum, other: Datum): Datum {
  const isNumber = ({ type }: Datum): boolean => ['bool', 'char', 'int', 'float', 'enum'].includes(type.kind);
  if (chosen.type.name === other.type.name) return chosen;
  return isNumber(chosen) && isNumber(other) ? convert(chosen, commonType(chosen, other)) : besideBase(chosen, other);
}

export function binary(operator: string, left: Datum, right: Datum, arena: Arena): Datum {
  const { target } = left;
  const holds = COMPARISONS[operator];
  if (holds && (isCompound(left) || isCompound(right))) return Datum.of(target, 'bool', holds(compare(left, right, arena)));

  const a = scalar(left);
  const b = scalar(right);
  if ((operator === '+' || operator === '-') && (isPointer(a) || isPointer(b))) return pointerArithmetic(operator, a, b);

  const type = operator === '<<' || operator === '>>' ? commonType(a) : commonType(a, b);
  const x = convert(besideBase(a, b), type);
  const y = convert(besideBase(b, a), type);
  if (!holds) return arithmetic(operator, x, y);
  // NaN is unequal to everything, and neither less nor greater.
  return Datum.of(target, 'bool', isNotANumber(x) || isNotANumber(y) ? operator === '!=' : holds(compare(x, y, arena)));
}
