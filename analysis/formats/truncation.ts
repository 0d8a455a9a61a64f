// The engine opens a cut full dump, but refuses a small one whose list of memory ranges reaches past the end of the file.
import type { Decoded } from '../../common/layout';
import { parsed, type ReadBytes } from './bytes';
import {
  isMinidump,
  LIST_COUNT,
  MemoryListStream,
  MINIDUMP_MEMORY_DESCRIPTOR,
  MINIDUMP_THREAD,
  readDirectory,
  ThreadListStream,
} from './minidump-layouts';

type Range = Decoded<typeof MINIDUMP_MEMORY_DESCRIPTOR>;

/** Four million ranges. A larger size is damage. */
const LARGEST_LIST = 64 << 20;

function clipped({ StartOfMemoryRange, Memory: { Rva, DataSize } }: Range, fileSize: number): Range {
  return { StartOfMemoryRange, Memory: { Rva, DataSize: Math.max(0, Math.min(DataSize, fileSize - Rva)) } };
}

function clipThreadStacks(original: Buffer, fileSize: number): Buffer {
  const list = Buffer.from(original);
  const threads = MINIDUMP_THREAD.decodeAll(list, LIST_COUNT.read(list), LIST_COUNT.size);
  for (const [index, { Stack }] of threads.entries())
    MINIDUMP_THREAD.Stack.write(list, clipped(Stack, fileSize), LIST_COUNT.size + index * MINIDUMP_THREAD.size);
  return list;
}

/** Ranges of which nothing is left are dropped. */
function clipMemoryRanges(original: Buffer, fileSize: number): Buffer {
  const ranges = MINIDUMP_MEMORY_DESCRIPTOR.decodeAll(original, LIST_COUNT.read(original), LIST_COUNT.size);
  if (ranges.every(({ Memory }) => Memory.DataSize === 0 || Memory.Rva + Memory.DataSize <= fileSize)) return original;
  const kept = ranges.map((range) => clipped(range, fileSize)).filter(({ Memory }) => Memory.DataSize > 0);
  const list = Buffer.concat(
    [Buffer.alloc(LIST_COUNT.size), ...kept.map((range) => MINIDUMP_MEMORY_DESCRIPTOR.encode(range))],
    original.length,
  );
  LIST_COUNT.write(list, kept.length);
  return list;
}

const CLIPPERS = new Map([
  [ThreadListStream, clipThreadStacks],
  [MemoryListStream, clipMemoryRanges],
]);

/** What to write over a minidump so that it claims only the memory that it has. Empty when it does already. */
export function truncationPatches(read: ReadBytes, fileSize: number): { offset: number; bytes: Buffer }[] {
  const directory = isMinidump(read) ? readDirectory(read) : undefined;
  return (directory?.streams ?? []).flatMap(({ StreamType, Location }) => {
    const clip = CLIPPERS.get(StreamType);
    if (!clip || Location.DataSize > LARGEST_LIST) return [];
    const original = read(Location.Rva, Location.DataSize);
    const bytes = parsed(() => clip(original, fileSize));
    return bytes && !bytes.equals(original) ? [{ offset: Location.Rva, bytes }] : [];
  });
}
