// Numbers, enums and text, as JSON values and as a person reads them.
import { isUtf8 } from 'node:buffer';
import { errorName, windowMessageName } from '../../analysis/codes/names';
import type { Format } from '../../analysis/expression/parse';
import { hex } from '../../common/hex';
import type { Value } from '../../protocol';
import { placeOf } from '../target/places';
import type { Target } from '../target/target';
import { Unavailable, type Datum } from './datum';

export interface Shown {
  value: Value['value'];
  display: string;
  truncated?: boolean;
  /** `display` tells what `value` does not, such as a unit. So an agent gets it too. */
  saysMore?: boolean;
}

export interface TextRange {
  address: bigint;
  /** In characters; up to the terminator when absent. */
  length?: number;
  charSize: number;
}

interface Text {
  text: string;
  truncated: boolean;
}

const LAST_CODE_POINT = 0x10ffff;
/** By the size of a character. */
const STRING_PREFIXES: Record<number, string> = { 2: 'L', 4: 'U' };
const RADIX_PREFIXES = { 2: '0b', 8: '0', 16: '0x' };
/** Nine digits tell any two floats apart. */
const FLOAT_DIGITS = 9;
/** An enum of flags may also name a few combinations, such as `ReadWrite` or `All`: up to three for ten flags. */
const MOST_VALUES_PER_FLAG = 1.3;

/** A JSON number where that loses nothing, and else decimal digits. */
export const exact = (integer: bigint): number | string => (Number.isSafeInteger(Number(integer)) ? Number(integer) : String(integer));

/** A `char` string is any bytes. Those that are not UTF-8 are shown one character for each byte, so that none is lost. */
function decodeNarrow(bytes: Buffer, truncated: boolean): string {
  // The limit may have cut up to three bytes into a character.
  const candidates = (truncated ? [0, 1, 2, 3] : [0]).map((cut) => bytes.subarray(0, bytes.length - cut));
  return candidates.find((candidate) => isUtf8(candidate))?.toString() ?? bytes.toString('latin1');
}

function decode(bytes: Buffer, charSize: number, truncated: boolean): string {
  if (charSize === 2) return bytes.toString('utf16le');
  if (charSize !== 4) return decodeNarrow(bytes, truncated);
  const codePoints = Array.from({ length: bytes.length / 4 }, (_, index) => Math.min(bytes.readUInt32LE(index * 4), LAST_CODE_POINT));
  return codePoints.map((codePoint) => String.fromCodePoint(codePoint)).join('');
}

/** `terminated`: even a range of known length ends at a zero, as a character array does. */
export function readText(
  { memory }: Target,
  { address, length, charSize }: TextRange,
  limit: number,
  terminated = length === undefined,
): Text {
  const wanted = Math.min(length ?? Infinity, limit);
  const bytes = memory.read(address, wanted * charSize);
  if (bytes.length === 0 && wanted > 0) throw new Unavailable('memory-missing', `the text at ${hex(address)} cannot be read`);
  const available = Math.floor(bytes.length / charSize);
  let count = terminated ? 0 : available;
  while (count < available && bytes.readUIntLE(count * charSize, charSize) !== 0) count++;
  const truncated = count === available && count !== length;
  return { text: decode(bytes.subarray(0, count * charSize), charSize, truncated), truncated };
}

export function showText({ text, truncated }: Text, charSize = 1, { bare }: Format = {}): Shown {
  const literal = bare ? text : (STRING_PREFIXES[charSize] ?? '') + JSON.stringify(text);
  return { value: text, display: truncated ? `${literal}…` : literal, truncated: truncated || undefined };
}

const isPowerOfTwo = (value: bigint): boolean => value > 0n && (value & (value - 1n)) === 0n;

/** An enumerator's name, or those of the flags that make up the value. */
function enumName({ type }: Datum, value: bigint): string | undefined {
  const enumerators = [...(type.enumerators ?? [])].map(([name, number]) => ({ name, number }));
  const same = enumerators.find(({ number }) => number === value);
  if (same) return same.name;
  const flags = enumerators.filter(({ number }) => isPowerOfTwo(number));
  // Consecutive numbers are no flags, though some of them are powers of two.
  const positive = enumerators.filter(({ number }) => number > 0n);
  if (value <= 0n || positive.length > flags.length * MOST_VALUES_PER_FLAG) return undefined;
  const set = flags.filter(({ number }) => value & number);
  const covered = set.reduce((bits, { number }) => bits | number, 0n);
  return covered === value ? set.map(({ name }) => name).join(' | ') : undefined;
}

/** The shortest decimal that gives this float: 0.1, not 0.10000000149011612. */
function shortestFloat(value: number): number {
  for (let digits = 1; digits <= FLOAT_DIGITS; digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) return rounded;
  }
  return value;
}

function showFloat(datum: Datum): Shown {
  const number = datum.type.size === 4 ? shortestFloat(datum.number) : datum.number;
  return { value: Number.isFinite(number) ? number : String(number), display: String(number) };
}

function showAddress({ target, type }: Datum, address: bigint): Shown {
  const value = hex(address);
  if (address === 0n) return { value, display: 'nullptr' };
  const isCode = type.kind === 'function' || type.inner?.kind === 'function';
  const { function: name, displacement } = isCode ? placeOf(target, address) : {};
  return name && !displacement ? { value, display: `${value} {${name}}`, saysMore: true } : { value, display: value };
}

/** An error code or a window message, by its name. */
function showCode({ integer, type }: Datum, kind: NonNullable<Format['code']>): Shown {
  // A register holds a code in its lower half.
  const code = Number(BigInt.asUintN(32, integer));
  const name = kind === 'message' ? windowMessageName(code) : errorName(code, type.signed || type.size > 4 ? 'hresult' : 'win32');
  return name ? { value: name, display: `${name} (${hex(code)})`, saysMore: true } : { value: hex(code), display: hex(code) };
}

function showInteger(datum: Datum, { radix, character, code, bare }: Format): Shown {
  const { type, storage, integer } = datum;
  if (code) return showCode(datum, code);
  if (type.name === 'HRESULT' && !radix) return { ...showCode(datum, 'error'), value: exact(integer), saysMore: true };
  const unsigned = BigInt.asUintN(storage.bits?.length ?? type.size * 8, integer);
  const inRadix = radix && radix !== 10 ? (bare ? '' : RADIX_PREFIXES[radix]) + unsigned.toString(radix) : undefined;
  const digits = inRadix ?? String(integer);
  const number = inRadix ?? exact(integer);

  // Whoever names a radix wants the number, not what it stands for.
  const name = type.kind === 'enum' ? enumName(datum, integer) : undefined;
  if (name) return { value: radix ? number : name, display: `${name} (${digits})` };
  if (type.kind !== 'char' && !character) return { value: number, display: digits };
  const char = String.fromCodePoint(Math.min(Number(unsigned), LAST_CODE_POINT));
  return { value: radix ? number : char, display: `${digits} '${JSON.stringify(char).slice(1, -1)}'` };
}

export function showScalar(datum: Datum, format: Format): Shown {
  switch (datum.type.kind) {
    case 'float':
      return showFloat(datum);
    case 'bool':
      return { value: datum.integer !== 0n, display: String(datum.integer !== 0n) };
    case 'pointer':
      return showAddress(datum, datum.integer);
    case 'function':
      return showAddress(datum, datum.address ?? 0n);
    default:
      return showInteger(datum, format);
  }
}
