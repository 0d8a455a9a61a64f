// What a bad pointer's bits suggest: text that overran a buffer, an allocator's fill pattern, or a hardware error.
import { fillNear, NULL_RANGE } from '../diagnosis/memory-faults';
import { pointerSizeOf, type TargetReader } from '../target-reader';

/** x64 addresses have 48 bits; the rest must repeat the top one. */
const ADDRESS_BITS = 48;
/** Lower bits are flipped by ordinary bugs too, and a neighbour of any address is often mapped. */
const LOWEST_TELLING_BIT = 40;

export const isNearNull = (value: bigint): boolean => value >= 0n && value < NULL_RANGE;

const isCanonical = (address: bigint): boolean => BigInt.asUintN(64, BigInt.asIntN(ADDRESS_BITS, address)) === address;

/** The characters that a pointer's bytes spell, in ASCII or UTF-16. */
export function textIn(value: bigint, pointerSize: number): string | undefined {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt.asUintN(64, value));
  const narrow = bytes.toString('latin1', 0, pointerSize);
  // One in fifty 32-bit values is four printable characters, so those must be letters, digits or spaces.
  if (pointerSize === 4) return /^[a-z\d ]+$/i.test(narrow) ? narrow : undefined;
  return [narrow, bytes.toString('utf16le')].find((text) => /^[\x20-\x7e]+$/.test(text));
}

/** The one bit that, flipped back, gives a good address. */
function flippedBit(reader: TargetReader, value: bigint): number | undefined {
  const isGood = (address: bigint): boolean => reader.moduleAt(address) !== undefined || reader.read(address, 1).length > 0;
  const bits = Array.from({ length: 64 - LOWEST_TELLING_BIT }, (_, position) => LOWEST_TELLING_BIT + position);
  const [bit, other] = bits.filter((candidate) => {
    const restored = value ^ (1n << BigInt(candidate));
    // A small dump lacks the heap. But one stray bit above an aligned address is no coincidence.
    const isPlausible = !isCanonical(value) && !isNearNull(restored) && restored >> 32n !== 0n && restored % 8n === 0n;
    return isCanonical(restored) && (isPlausible || isGood(restored));
  });
  return other === undefined ? bit : undefined;
}

function isReadOnly(reader: TargetReader, address: bigint): boolean {
  const module = reader.moduleAt(address);
  const rva = module && Number(address - module.base);
  const section = rva ? reader.imageAt(address)?.sections.find((each) => rva >= each.rva && rva < each.rva + each.size) : undefined;
  return section !== undefined && !section.writable;
}

/** A phrase such as `the text "aaaaaaaa"`, or nothing for an ordinary number. */
export function looksOf(reader: TargetReader, value: bigint, isWrite: boolean): string | undefined {
  if (isNearNull(value)) return undefined;
  const module = reader.moduleAt(value);
  if (module?.unloaded) return `an address in ${module.name}, which was unloaded`;
  if (module) return isWrite && isReadOnly(reader, value) ? `an address in the read-only part of ${module.name}` : undefined;
  const pointerSize = pointerSizeOf(reader);
  const fill = fillNear(value, pointerSize);
  if (fill) return `the fill pattern of ${fill.meaning}`;
  const text = textIn(value, pointerSize);
  if (text) return `the text ${JSON.stringify(text)}`;
  const bit = pointerSize === 8 ? flippedBit(reader, value) : undefined;
  return bit === undefined ? undefined : `a good pointer with bit ${bit} flipped`;
}
