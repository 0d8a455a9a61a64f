// The operators and casts whose results differ from C++'s, since Rust widens no operand.
import { builtInType, type CType } from '../ctype';
import { Datum } from '../datum';

/** Keeps a count that Rust would refuse from making a number of any size. */
const LONGEST_SHIFT = 128n;

/** `isUntyped`: the left side is a literal with no suffix, whose type the context would give. It then loses no bit. */
export function shifted(operator: string, left: Datum, right: Datum, isUntyped: boolean): Datum {
  const count = right.integer < 0n || right.integer > LONGEST_SHIFT ? LONGEST_SHIFT : right.integer;
  const value = operator === '<<' ? left.integer << count : left.integer >> count;
  const result = Datum.of(left.target, left.type, value);
  if (!isUntyped || result.integer === value) return result;
  return Datum.of(left.target, builtInType(value < 0n ? 'i128' : 'u128'), value);
}

/** A float that does not fit gives the nearest integer that does. */
export function saturated(float: Datum, type: CType): Datum {
  const bits = BigInt(8 * type.size);
  const most = (1n << (type.signed ? bits - 1n : bits)) - 1n;
  const least = type.signed ? -most - 1n : 0n;
  if (float.number >= most) return Datum.of(float.target, type, most);
  return Datum.of(float.target, type, float.number <= least ? least : float.integer);
}
