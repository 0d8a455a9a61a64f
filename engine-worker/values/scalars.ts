// Numbers, enums and text, as JSON values and as a person reads them.
import { isUtf8 } from 'node:buffer';
import type { Format } from '../../analysis/expression/parse';
import { hex } from '../../common/hex';
import type { Value } from '../../protocol';
import { placeOf } from '../target/places';
import type { Target } from '../target/target';
import type { TextRange } from './containers/view';
import { Unavailable, type Datum } from './datum';

export interface Shown {
  value: Value['value'];
  display: string;
  truncated?: boolean;
}

export const exact = (integer: bigint): number | string => (Number.isSafeInteger(Number(integer)) ? Number(integer) : String(integer));

function decode(bytes: Buffer, charSize: number, cut: boolean): string {
  if (charSize === 2) return bytes.toString('utf16le');
  if (charSize === 4)
    return Array.from({ length: bytes.length >> 2 }, (_, index) =>
      String.fromCodePoint(Math.min(bytes.readUInt32LE(index * 4), 0x10ffff)),
    ).join('');
  // A cut may fall inside a character.
  const whole = (cut ? [0, 1, 2, 3] : [0]).map((count) => bytes.subarray(0, bytes.length - count)).find((candidate) => isUtf8(candidate));
  return whole ? whole.toString() : bytes.toString('latin1');
}

/** `terminated`: even a range of known length ends at a zero, as a character array does. */
export function readText(
  { memory }: Target,
  { address, length, charSize }: TextRange,
  limit: number,
  terminated = length === undefined,
): { text: string; truncated: boolean } {
  const wanted = Math.min(length ?? Infinity, limit);
  const bytes = memory.read(address, wanted * charSize);
  if (bytes.length === 0 && wanted > 0) throw new Unavailable('memory-missing', `the text at ${hex(address)} cannot be read`);
  let count = terminated ? 0 : Math.floor(bytes.length / charSize);
  while (terminated && (count + 1) * charSize <= bytes.length && bytes.readUIntLE(count * charSize, charSize) !== 0) count++;
  const truncated = (count + 1) * charSize > bytes.length && count !== length;
  return { text: decode(bytes.subarray(0, count * charSize), charSize, truncated), truncated };
}

export function showText({ text, truncated }: { text: string; truncated: boolean }, charSize = 1): Shown {
  return {
    value: text,
    display: `${{ 2: 'L', 4: 'U' }[charSize] ?? ''}${JSON.stringify(text)}${truncated ? '…' : ''}`,
    truncated: truncated || undefined,
  };
}

function enumName({ type }: Datum, value: bigint): string | undefined {
  const entries = [...(type.enumerators ?? [])];
  const same = entries.find(([, candidate]) => candidate === value)?.[0];
  const flags = entries.filter(([, bit]) => bit > 0n && (bit & (bit - 1n)) === 0n);
  // Consecutive numbers are no flags, though some of them are powers of two.
  if (same || value <= 0n || entries.filter(([, candidate]) => candidate > 0n).length > flags.length * 1.3) return same;
  const set = flags.filter(([, bit]) => value & bit);
  return set.reduce((sum, [, bit]) => sum | bit, 0n) === value ? set.map(([name]) => name).join(' | ') : undefined;
}

function shortest(value: number, size: number): number {
  for (let digits = 1; size === 4 && digits <= 9; digits++)
    if (Math.fround(Number(value.toPrecision(digits))) === value) return Number(value.toPrecision(digits));
  return value;
}

export function showScalar(datum: Datum, { radix, character }: Format): Shown {
  const { kind, size, inner } = datum.type;
  if (kind === 'float') {
    const number = shortest(datum.number, size);
    return { value: Number.isFinite(number) ? number : String(number), display: String(number) };
  }
  const integer = kind === 'function' ? (datum.address ?? 0n) : datum.integer;
  if (kind === 'bool') return { value: integer !== 0n, display: String(integer !== 0n) };
  if (kind === 'pointer' || kind === 'function') {
    const { function: name, displacement } = kind === 'function' || inner?.kind === 'function' ? placeOf(datum.target, integer) : {};
    return { value: hex(integer), display: integer ? `${hex(integer)}${name && !displacement ? ` {${name}}` : ''}` : 'nullptr' };
  }
  const inRadix =
    radix && radix !== 10
      ? { 2: '0b', 8: '0', 16: '0x' }[radix] + BigInt.asUintN(datum.storage.bits?.length ?? size * 8, integer).toString(radix)
      : undefined;
  const digits = inRadix ?? String(integer);
  const name = kind === 'enum' ? enumName(datum, integer) : undefined;
  if (name) return { value: radix ? (inRadix ?? exact(integer)) : name, display: `${name} (${digits})` };
  if (kind !== 'char' && !character) return { value: inRadix ?? exact(integer), display: digits };
  const char = String.fromCodePoint(Number(BigInt.asUintN(Math.min(20, size * 8), integer)));
  return { value: inRadix ?? (radix ? exact(integer) : char), display: `${digits} '${JSON.stringify(char).slice(1, -1)}'` };
}
