// A portable PDB: from a method's token and an IL offset to a file and a line.
// The container is ECMA-335's metadata (partition II, section 24); the tables are those of "Portable PDB v1.0".
import { chars, layout, u32, u64, u8 } from '../../common/layout';
import { alignUp, cString, guidDigits, parsed } from '../formats/bytes';

/** The version text follows, then two bytes of flags and the count of streams. */
const METADATA_ROOT = layout(16, { Signature: chars(0, 4), Length: u32(12) });
/** The name follows. */
const STREAM_HEADER = layout(8, { Offset: u32(0), Size: u32(4) });
/** The row count of each table that is present follows. */
const TABLES_HEADER = layout(24, { HeapSizes: u8(6), Valid: u64(8) });
const WIDE_GUID_INDEXES = 2;
const WIDE_BLOB_INDEXES = 4;
/** The first two tables of a PDB. MethodDebugInformation has one row for each method of the assembly. */
const DOCUMENT = 0x30;
const METHOD_DEBUG_INFORMATION = 0x31;
const TABLE_COUNT = 64;
const GUID_SIZE = 16;
const TOKEN_ROW = 0xffffff;

/** In a symbol store, this stands where a Windows PDB's key has its age. */
export const PORTABLE_AGE = 'FFFFFFFF';
/** The largest that we know of, those of the C# compiler, have under 20 MB. */
export const LARGEST_PORTABLE_PDB = 256 << 20;
// Compilers write six streams, and Windows has no longer path.
const MOST_STREAMS = 16;
const LONGEST_PATH = 32_767;

const HASH_ALGORITHMS: Record<string, 'sha1' | 'sha256' | undefined> = {
  FF1816ECAA5E4D1087F76F4963833460: 'sha1',
  '8829D00F11B84213878B770E8597AC16': 'sha256',
};

export interface SourceLine {
  file: string;
  line: number;
  /** Counted from the method's first statement, so that edits elsewhere in the file leave it the same. */
  lineInMethod: number;
  checksum?: { algorithm: 'sha1' | 'sha256'; value: string };
}

/** Reads ECMA-335's compressed integers, one after another. */
class Integers {
  constructor(
    private readonly bytes: Buffer,
    public at = 0,
  ) {}

  get isDone(): boolean {
    return this.at >= this.bytes.length;
  }

  /** The top bits of the first byte give the size. */
  private next(): { value: number; bits: number } {
    const first = this.bytes.readUInt8(this.at);
    let form = { size: 4, bits: 29 };
    if (first < 0x80) form = { size: 1, bits: 7 };
    else if (first < 0xc0) form = { size: 2, bits: 14 };
    const value = this.bytes.readUIntBE(this.at, form.size) % 2 ** form.bits;
    this.at += form.size;
    return { value, bits: form.bits };
  }

  unsigned(): number {
    return this.next().value;
  }

  /** The sign is in the lowest bit. */
  signed(): number {
    const { value, bits } = this.next();
    return (value >> 1) - (value & 1) * 2 ** (bits - 1);
  }
}

function streamsOf(bytes: Buffer): Map<string, Buffer> {
  const streams = new Map<string, Buffer>();
  const { Signature, Length } = METADATA_ROOT.decode(bytes);
  if (Signature !== 'BSJB') return streams;
  const count = Math.min(MOST_STREAMS, bytes.readUInt16LE(METADATA_ROOT.size + Length + 2));
  let at = METADATA_ROOT.size + Length + 4;
  for (let index = 0; index < count; index++) {
    const { Offset, Size } = STREAM_HEADER.decode(bytes, at);
    const name = cString(bytes.subarray(at + STREAM_HEADER.size, at + STREAM_HEADER.size + 32));
    if (Offset + Size > bytes.length) throw new RangeError(`The stream ${name} is cut short.`);
    streams.set(name, bytes.subarray(Offset, Offset + Size));
    at += STREAM_HEADER.size + alignUp(name.length + 1, 4);
  }
  return streams;
}

class Table {
  private readonly rowSize: number;

  constructor(
    private readonly bytes: Buffer,
    private readonly rowCount: number,
    private readonly columnSizes: number[],
  ) {
    this.rowSize = columnSizes.reduce((sum, size) => sum + size);
  }

  get size(): number {
    return this.rowCount * this.rowSize;
  }

  /** Rows count from 1. */
  row(number: number): number[] {
    if (number < 1 || number > this.rowCount) throw new RangeError(`There is no row ${number}.`);
    let end = (number - 1) * this.rowSize;
    return this.columnSizes.map((size) => {
      end += size;
      return this.bytes.readUIntLE(end - size, size);
    });
  }
}

export class PortablePdb {
  /** As a symbol store's folder is named. */
  readonly key: string;
  private readonly documents: Table;
  private readonly methods: Table;

  private constructor(private readonly streams: Map<string, Buffer>) {
    this.key = guidDigits(this.stream('#Pdb'), 0) + PORTABLE_AGE;
    const tables = this.stream('#~');
    const { HeapSizes, Valid } = TABLES_HEADER.decode(tables);
    const present = Array.from({ length: TABLE_COUNT }, (_, table) => table).filter((table) => (Valid >> BigInt(table)) & 1n);
    if (present.some((table) => table < DOCUMENT)) throw new RangeError("It has an assembly's tables.");
    const rowsIn = (table: number): number =>
      present.includes(table) ? tables.readUInt32LE(TABLES_HEADER.size + 4 * present.indexOf(table)) : 0;
    const blob = HeapSizes & WIDE_BLOB_INDEXES ? 4 : 2;
    const guid = HeapSizes & WIDE_GUID_INDEXES ? 4 : 2;
    const document = rowsIn(DOCUMENT) > 0xffff ? 4 : 2;
    const rows = tables.subarray(TABLES_HEADER.size + 4 * present.length);
    this.documents = new Table(rows, rowsIn(DOCUMENT), [blob, guid, blob, guid]);
    this.methods = new Table(rows.subarray(this.documents.size), rowsIn(METHOD_DEBUG_INFORMATION), [document, blob]);
  }

  /** `undefined` for what is not a whole portable PDB. */
  static parse(bytes: Buffer): PortablePdb | undefined {
    return parsed(() => new PortablePdb(streamsOf(bytes)));
  }

  private stream(name: string): Buffer {
    return this.streams.get(name) ?? Buffer.alloc(0);
  }

  private blob(index: number): Buffer {
    const heap = this.stream('#Blob');
    const header = new Integers(heap, index);
    const size = header.unsigned();
    return heap.subarray(header.at, header.at + size);
  }

  /** A name is a separator, then the blob of each part. */
  private documentName(index: number): string {
    const blob = this.blob(index);
    const separator = blob[0] ? String.fromCharCode(blob[0]) : '';
    const parts: string[] = [];
    let length = 0;
    for (const indexes = new Integers(blob, 1); !indexes.isDone;) {
      const part = this.blob(indexes.unsigned());
      length += part.length + 1;
      if (length > LONGEST_PATH) throw new RangeError('The name is longer than any path.');
      parts.push(part.toString());
    }
    return parts.join(separator);
  }

  private document(row: number): Pick<SourceLine, 'file' | 'checksum'> {
    const [name, algorithmIndex, hash] = this.documents.row(row) as [number, number, number];
    const algorithm = algorithmIndex ? HASH_ALGORITHMS[guidDigits(this.stream('#GUID'), (algorithmIndex - 1) * GUID_SIZE)] : undefined;
    return { file: this.documentName(name), checksum: algorithm && { algorithm, value: this.blob(hash).toString('hex', 0, 32) } };
  }

  /** In the order of their IL offsets. Hidden ones, which mark the compiler's own code, are left out. */
  private *sequencePoints(token: number): Generator<{ offset: number; document: number; line: number }> {
    const [onlyDocument, blob] = this.methods.row(token & TOKEN_ROW) as [number, number];
    const integers = new Integers(this.blob(blob));
    const _localSignature = integers.unsigned();
    let document = onlyDocument || integers.unsigned();
    let offset: number | undefined;
    let line: number | undefined;
    while (!integers.isDone) {
      const step = integers.unsigned();
      if (step === 0 && offset !== undefined) {
        document = integers.unsigned();
        continue;
      }
      offset = (offset ?? 0) + step;
      const lineCount = integers.unsigned();
      const columnCount = lineCount === 0 ? integers.unsigned() : integers.signed();
      if (lineCount === 0 && columnCount === 0) continue;
      // The first is absolute, and later ones are differences. The column follows, in the same form.
      line = line === undefined ? integers.unsigned() : line + integers.signed();
      integers.unsigned();
      yield { offset, document, line };
    }
  }

  /** The statement that holds an IL offset. The compiler's code before a method's first statement counts as that one. */
  lineAt(token: number, ilOffset: number): SourceLine | undefined {
    return parsed(() => {
      let first;
      let found;
      for (const point of this.sequencePoints(token)) {
        if (found && point.offset > ilOffset) break;
        first ??= point;
        found = point;
      }
      if (!first || !found || found.line <= 0) return undefined;
      return { ...this.document(found.document), line: found.line, lineInMethod: found.line - first.line };
    });
  }
}
