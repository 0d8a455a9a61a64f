// Walks the managed heap of a 64-bit process, object by object.
// Addresses are numbers here, unlike elsewhere: user-mode ones fit, and a bigint for each of millions of objects would be slow.

/** What a method table says of its objects' size. */
export interface Shape {
  baseSize: number;
  /** Of each element of an array or a string. */
  componentSize: number;
  containsPointers: boolean;
  /** It marks a gap. */
  isFree: boolean;
}

export interface HeapSource {
  /** The parts that hold objects, in the order of their addresses. */
  segments: { start: number; end: number }[];
  /** From where each thread will allocate next, to the end of the room that it has for that. No objects lie there yet. */
  allocationContexts: Map<number, number>;
  /** As many bytes as can be read from `address` on. */
  read(address: number, size: number): Buffer;
  shapeOf(methodTable: number): Shape | undefined;
  /** Called every few thousand objects. It may throw to end the walk. */
  onProgress(doneBytes: number, totalBytes: number): void;
}

export const WORD_SIZE = 8;
const SMALLEST_OBJECT = 3 * WORD_SIZE;
const WINDOW_SIZE = 256 << 10;
const OBJECTS_PER_REPORT = 16_384;
/** For damaged dumps: a type has one for each run of references in it. */
const MOST_SERIES = 65_536;

/** Reads memory in order with few calls to the target. What cannot be read is 0. */
export class MemoryWindow {
  private start = 0;
  private bytes: Buffer = Buffer.alloc(0);

  constructor(private readonly source: Pick<HeapSource, 'read'>) {}

  uint32(address: number): number {
    if (address < this.start || address + 4 > this.start + this.bytes.length) {
      this.start = address;
      this.bytes = this.source.read(address, WINDOW_SIZE);
      if (this.bytes.length < 4) return 0;
    }
    return this.bytes.readUInt32LE(address - this.start);
  }

  word(address: number): number {
    return this.uint32(address) + this.uint32(address + 4) * 2 ** 32;
  }
}

export type Visitor = (address: number, methodTable: number, size: number, memory: MemoryWindow) => void;

/** Returns how many bytes had to be passed over: an object that makes no sense hides the rest of its segment. */
export function walkHeap(source: HeapSource, visit: Visitor): number {
  const memory = new MemoryWindow(source);
  const shapes = new Map<number, Shape | undefined>();
  const total = source.segments.reduce((sum, { start, end }) => sum + end - start, 0);
  let done = 0;
  let skipped = 0;
  let count = 0;
  for (const { start, end } of source.segments) {
    let address = start;
    while (address < end) {
      if (count++ % OBJECTS_PER_REPORT === 0) source.onProgress(done + address - start, total);
      const limit = source.allocationContexts.get(address);
      if (limit !== undefined) {
        address = limit + SMALLEST_OBJECT;
        continue;
      }
      const first = memory.word(address);
      // The collector marks an object in the low bits.
      const methodTable = first - (first % WORD_SIZE);
      if (!shapes.has(methodTable)) shapes.set(methodTable, source.shapeOf(methodTable));
      const shape = shapes.get(methodTable);
      if (!shape) break;
      const size = shape.baseSize + (shape.componentSize && shape.componentSize * memory.uint32(address + WORD_SIZE));
      if (address + size > end + WORD_SIZE) break;
      if (!shape.isFree) visit(address, methodTable, size, memory);
      address += Math.max(SMALLEST_OBJECT, Math.ceil(size / WORD_SIZE) * WORD_SIZE);
    }
    skipped += Math.max(0, end - address);
    done += end - start;
  }
  return skipped;
}

/** Calls `visit` with the offset of each reference in an object of some size. */
export type ReferenceMap = (size: number, visit: (offset: number) => void) => void;

/** From the GCDesc, which lies before the method table and grows downwards: a count, then that many series. */
export function referenceMapOf(source: Pick<HeapSource, 'read' | 'shapeOf'>, methodTable: number): ReferenceMap | undefined {
  const header = source.shapeOf(methodTable)?.containsPointers ? source.read(methodTable - WORD_SIZE, WORD_SIZE) : undefined;
  const count = header?.length === WORD_SIZE ? Number(header.readBigInt64LE()) : 0;
  if (count === 0 || Math.abs(count) > MOST_SERIES) return undefined;
  const length = WORD_SIZE * (count > 0 ? 2 * count : 1 - count);
  const series = source.read(methodTable - WORD_SIZE - length, length);
  if (series.length < length) return undefined;
  const wordAt = (index: number): number => Number(series.readBigInt64LE(index * WORD_SIZE));

  if (count > 0) {
    // A run's length is stored less the object's size, so that one entry serves an array of any length.
    const runs = Array.from({ length: count }, (_, index) => ({ extra: wordAt(2 * index), start: wordAt(2 * index + 1) }));
    return (size, visit) => {
      for (const { start, extra } of runs) {
        const end = Math.min(size, start + size + extra);
        for (let offset = Math.max(0, start); offset < end; offset += WORD_SIZE) visit(offset);
      }
    };
  }

  // An array of structures repeats a pattern: so many references, then so many other bytes.
  const start = Math.max(0, wordAt(-count));
  const pattern = Array.from({ length: -count }, (_, index) => ({
    references: series.readUInt32LE(index * WORD_SIZE),
    skip: series.readUInt32LE(index * WORD_SIZE + 4),
  })).reverse();
  if (pattern.some(({ references }) => references === 0)) return undefined;
  return (size, visit) => {
    for (let offset = start; offset < size - WORD_SIZE;) {
      for (const { references, skip } of pattern) {
        for (const end = Math.min(size, offset + references * WORD_SIZE); offset < end; offset += WORD_SIZE) visit(offset);
        offset += skip;
      }
    }
  };
}
