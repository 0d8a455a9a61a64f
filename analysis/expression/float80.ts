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

const DOUBLE = { fractionBits: 52n, exponentMask: 0x7ff, exponentBias: 1023, smallestNormal: 2 ** -1022 };
const LEADING_BIT = 1n << 63n;

export function toFloat80(value: number): Buffer {
  const sign = value < 0 || Object.is(value, -0) ? SIGN : 0;
  if (value === 0) return FLOAT80.encode({ signAndExponent: sign });
  // Scaled up, a denormal double has its leading bit where the others do.
  const scale = Math.abs(value) < DOUBLE.smallestNormal ? 64 : 0;
  const bits = new BigUint64Array(Float64Array.of(value * 2 ** scale).buffer)[0]!;
  const biased = Number(bits >> DOUBLE.fractionBits) & DOUBLE.exponentMask;
  const exponent = Number.isFinite(value) ? biased - DOUBLE.exponentBias - scale + EXPONENT_BIAS : EXPONENT_MASK;
  const significand = LEADING_BIT | BigInt.asUintN(63, bits << (63n - DOUBLE.fractionBits));
  return FLOAT80.encode({ significand, signAndExponent: sign | exponent });
}

/** The nearest double. */
export function float80(bytes: Buffer): number {
  const { significand, signAndExponent } = FLOAT80.decode(Buffer.concat([bytes], FLOAT80.size));
  const value = magnitude(significand, signAndExponent & EXPONENT_MASK);
  return signAndExponent & SIGN ? -value : value;
}
