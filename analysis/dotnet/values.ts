// Structures whose fields mean little to a reader, as .NET would print them.

const TICKS_PER_MILLISECOND = 10_000n;
const TICKS_PER_SECOND = 1000n * TICKS_PER_MILLISECOND;
const TICKS_PER_DAY = 86_400n * TICKS_PER_SECOND;
/** Ticks count from the start of the year 1. */
const UNIX_EPOCH_TICKS = 621_355_968_000_000_000n;
const LAST_TICK = 3_155_378_975_999_999_999n;
const KIND_UTC = 1n;
const LARGEST_SCALE = 28;

const dateOf = (ticks: bigint): string =>
  new Date(Number(ticks / TICKS_PER_SECOND - UNIX_EPOCH_TICKS / TICKS_PER_SECOND) * 1000).toISOString();

function timeOfDay(ticks: bigint): string {
  const fraction = ticks % TICKS_PER_SECOND;
  return dateOf(ticks % TICKS_PER_DAY).slice(11, 19) + (fraction ? `.${String(fraction).padStart(7, '0')}` : '');
}

/** The top two bits are its kind. */
function dateTime(bytes: Buffer): string | undefined {
  const data = bytes.readBigUInt64LE();
  const ticks = BigInt.asUintN(62, data);
  if (ticks > LAST_TICK) return undefined;
  return `${dateOf(ticks).slice(0, 10)}T${timeOfDay(ticks)}${data >> 62n === KIND_UTC ? 'Z' : ''}`;
}

function timeSpan(bytes: Buffer): string {
  const signed = bytes.readBigInt64LE();
  const ticks = signed < 0n ? -signed : signed;
  const days = ticks / TICKS_PER_DAY;
  return `${signed < 0n ? '-' : ''}${days ? `${days}.` : ''}${timeOfDay(ticks)}`;
}

/** It has the layout of Windows' DECIMAL. */
function decimal(bytes: Buffer): string | undefined {
  const scale = bytes.readUInt8(2);
  if (scale > LARGEST_SCALE) return undefined;
  const sign = bytes.readInt32LE() < 0 ? '-' : '';
  const digits = String((BigInt(bytes.readUInt32LE(4)) << 64n) | bytes.readBigUInt64LE(8)).padStart(scale + 1, '0');
  return sign + (scale ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits);
}

function guid(bytes: Buffer): string {
  const reversed = (start: number, end: number): string => Buffer.from(bytes.subarray(start, end)).reverse().toString('hex');
  return [reversed(0, 4), reversed(4, 6), reversed(6, 8), bytes.toString('hex', 8, 10), bytes.toString('hex', 10, 16)].join('-');
}

/** By type. `format` gives `undefined` for bytes that are no such value. */
export const PRINTED_STRUCTURES = new Map<string, { size: number; format: (bytes: Buffer) => string | undefined }>([
  ['System.DateTime', { size: 8, format: dateTime }],
  ['System.TimeSpan', { size: 8, format: timeSpan }],
  ['System.Decimal', { size: 16, format: decimal }],
  ['System.Guid', { size: 16, format: guid }],
]);
