// Durations and dates, as a person reads them.

/** Seconds for each tick, as in `std::ratio`. */
export interface Period {
  numerator: bigint;
  denominator: bigint;
}

/** The suffixes that C++ prints. */
const UNITS: Record<string, string> = {
  '1/1000000000': 'ns',
  '1/1000000': 'us',
  '1/1000': 'ms',
  '1/1': 's',
  '60/1': 'min',
  '3600/1': 'h',
  '86400/1': 'd',
};
const NANOSECONDS = 1_000_000_000n;
/** Seconds from 1970 to the starts of the years 0 and 10000. A time outside them is more likely garbage than a date. */
const FIRST_SECOND = -62_167_219_200n;
const END_SECOND = 253_402_300_800n;
const SECONDS_FROM_1601_TO_1970 = 11_644_473_600n;
const FILETIME_TICKS_PER_SECOND = 10_000_000n;

export function durationText(count: string, { numerator, denominator }: Period): string {
  const ratio = `${numerator}/${denominator}`;
  return count + (UNITS[ratio] ?? `[${denominator === 1n ? numerator : ratio}]s`);
}

/** ISO 8601, in UTC, of a time that is counted from 1970. */
export function dateText(ticks: bigint, { numerator, denominator }: Period): string | undefined {
  const nanoseconds = (ticks * numerator * NANOSECONDS) / denominator;
  const fraction = ((nanoseconds % NANOSECONDS) + NANOSECONDS) % NANOSECONDS;
  const seconds = (nanoseconds - fraction) / NANOSECONDS;
  if (seconds < FIRST_SECOND || seconds >= END_SECOND) return undefined;
  const digits = `.${String(fraction).padStart(9, '0')}`.replace(/(\.?000)+$/, '');
  return new Date(Number(seconds) * 1000).toISOString().replace('.000', digits);
}

export function fileTimeText(ticks: bigint): string | undefined {
  return dateText(ticks - SECONDS_FROM_1601_TO_1970 * FILETIME_TICKS_PER_SECOND, { numerator: 1n, denominator: FILETIME_TICKS_PER_SECOND });
}
