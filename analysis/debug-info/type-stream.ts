// Random access to a PDB's type records. Those of a large program fill hundreds of megabytes, so only the wanted ones are read.
import { layout, u16, u32 } from '../../common/layout';
import { floorOf } from '../formats/bytes';
import type { ReadStream } from '../formats/msf';
import { RECORD, recordAt } from './codeview';

const TPI_HEADER = layout(56, {
  HeaderSize: u32(4),
  TypeIndexBegin: u32(8),
  TypeIndexEnd: u32(12),
  TypeRecordBytes: u32(16),
  HashStreamIndex: u16(20),
  NumHashBuckets: u32(28),
  HashValueBufferOffset: u32(32),
  HashValueBufferLength: u32(36),
  IndexOffsetBufferOffset: u32(40),
  IndexOffsetBufferLength: u32(44),
});
/** The linker notes where a record starts about every 8 KiB. */
const TI_OFF = layout(8, { ti: u32(0), off: u32(4) });
const HASH_SIZE = 4;

/** The hash that a PDB's tables use for names. */
export function hashOfName(name: Buffer): number {
  const whole = name.length & ~3;
  let hash = 0;
  for (let at = 0; at < whole; at += 4) hash ^= name.readInt32LE(at);
  if (name.length & 2) hash ^= name.readUInt16LE(whole);
  if (name.length & 1) hash ^= name.readUInt8(name.length - 1);
  hash |= 0x20202020;
  hash ^= hash >>> 11;
  return (hash ^ (hash >>> 16)) >>> 0;
}

export class TypeStream {
  private readonly header;
  private readonly marks;
  private readonly records = new Map<number, Buffer>();
  private hashes?: Buffer;

  constructor(
    private readonly read: ReadStream,
    private readonly stream: number,
  ) {
    const header = TPI_HEADER.decode(read(stream, 0, TPI_HEADER.size));
    const noted = TI_OFF.decodeAll(read(header.HashStreamIndex, header.IndexOffsetBufferOffset, header.IndexOffsetBufferLength));
    this.header = header;
    this.marks = [{ ti: header.TypeIndexBegin, off: 0 }, ...noted];
  }

  record(index: number): Buffer | undefined {
    const mark = floorOf(this.marks, index, ({ ti }) => ti);
    if (!mark || index >= this.header.TypeIndexEnd) return undefined;
    if (!this.records.has(mark.ti)) {
      const end = this.marks[this.marks.indexOf(mark) + 1]?.off ?? this.header.TypeRecordBytes;
      const bytes = this.read(this.stream, this.header.HeaderSize + mark.off, end - mark.off);
      for (let at = 0, next = mark.ti; at + RECORD.size <= bytes.length; next++) {
        const record = recordAt(bytes, at);
        this.records.set(next, record);
        at += record.length;
      }
    }
    return this.records.get(index);
  }

  /** The indexes of the records whose hash is that of `name`. Its definition is among them. */
  *withHashOf(name: Buffer): Generator<number> {
    const { HashStreamIndex, HashValueBufferOffset, HashValueBufferLength, NumHashBuckets, TypeIndexBegin } = this.header;
    if (NumHashBuckets === 0) return;
    this.hashes ??= this.read(HashStreamIndex, HashValueBufferOffset, HashValueBufferLength);
    const wanted = Buffer.alloc(HASH_SIZE);
    wanted.writeUInt32LE(hashOfName(name) % NumHashBuckets);
    for (let at = this.hashes.indexOf(wanted); at >= 0; at = this.hashes.indexOf(wanted, at + 1))
      if (at % HASH_SIZE === 0) yield TypeIndexBegin + at / HASH_SIZE;
  }
}
