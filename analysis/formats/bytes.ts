import { layout, raw, u16, u32 } from '../../common/layout';

/** Reads at most `size` bytes; fewer, or none, where the source ends. */
export type ReadBytes = (offset: number, size: number) => Buffer;

/** Files from strangers lie about their sizes; a parser that runs off the end has found nothing. */
export function parsed<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** False when `parse` runs off the end. */
export function parses(parse: () => unknown): boolean {
  const finished = parsed(() => {
    parse();
    return true;
  });
  return finished ?? false;
}

export function cString(bytes: Buffer, offset = 0): string {
  const end = bytes.indexOf(0, offset);
  return bytes.toString('utf8', offset, end < 0 ? bytes.length : end);
}

export function wideString(bytes: Buffer, offset = 0, size = bytes.length): string {
  return bytes.toString('utf16le', offset, offset + size).split('\0')[0] ?? '';
}

export function* records(bytes: Buffer, start: number, count: number, size: number): Generator<Buffer> {
  const whole = size > 0 ? Math.min(count, Math.floor((bytes.length - start) / size)) : 0;
  for (let index = 0; index < whole; index++) yield bytes.subarray(start + index * size, start + (index + 1) * size);
}

/** The last item whose `start` is at or below `value`, in a list sorted by it. */
export function floorOf<T, N extends number | bigint>(items: T[], value: N, start: (item: T) => N): T | undefined {
  let low = 0;
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (start(items[middle]!) <= value) low = middle + 1;
    else high = middle;
  }
  return items[low - 1];
}

export const alignUp = (value: number, alignment: number): number => Math.ceil(value / alignment) * alignment;

const GUID = layout(16, { Data1: u32(0), Data2: u16(4), Data3: u16(6), Data4: raw(8, 8) });

/** A GUID's 32 digits, in the order in which it is written. */
export function guidDigits(bytes: Buffer, offset: number): string {
  const { Data1, Data2, Data3, Data4 } = GUID.decode(bytes, offset);
  const digits = (value: number, count: number): string => value.toString(16).padStart(count, '0');
  return (digits(Data1, 8) + digits(Data2, 4) + digits(Data3, 4) + Data4.toString('hex')).toUpperCase();
}
