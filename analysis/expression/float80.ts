import { layout, u16, u64 } from '../../common/layout';

/** The x87's extended precision. Unlike a double's, its significand includes the bit before the point. */
const FLOAT80 = layout(10, { significand: u64(0), signAndExponent: u16(8) });
const SIGN = 0x8000;
const EXPONENT_MASK = 0x7fff;
const EXPONENT_BIAS = 16383;

function magnitude(significand: bigint, exponent: number): number {
  if (exponent === EXPONENT_MASK) return BigInt.asUintN(63, significand) ? NaN : Infinity;
  return (Number(significand) / 2 ** 63) * 2 ** (exponent - EXPONENT_BIAS);
}

/** The nearest double. */
export function float80(bytes: Buffer): number {
  const { significand, signAndExponent } = FLOAT80.decode(Buffer.concat([bytes], FLOAT80.size));
  const value = magnitude(significand, signAndExponent & EXPONENT_MASK);
  return signAndExponent & SIGN ? -value : value;
}
