// A process's handle table: pages of entries, under up to two levels of pages of pointers.
import { hex } from '../../common/hex';
import { pageOf } from '../../common/page';
import type { Args, Result } from '../../protocol';
import { link } from '../io/link';
import type { Target } from '../target/target';
import type { Datum } from '../values/datum';
import { bodyOffset, objectName, objectType } from './objects';
import { findProcess } from './processes';
import { Walk } from './walk';

interface OpenHandle {
  handle: bigint;
  object: bigint;
  access: bigint;
}

const PAGE_SIZE = 4096n;
/** A handle's value is its entry's index times this. */
const HANDLE_VALUE_INC = 4n;
/** Objects and tables are aligned, so the low bits of their addresses hold other things. */
const LOW_BITS = 7n;
/** In TableCode: how many levels of pointers lie above the entries. */
const LEVEL_CODE_MASK = 3n;
/** Bounds the walk of a corrupt table. It is a quarter of Windows' own limit, and far more than any sound process has. */
const MOST_HANDLES = 1n << 22n;

/** 0 for a free entry. */
function objectHeaderIn(entry: Datum, pointerSize: number): bigint {
  const packed = entry.member('ObjectPointerBits')?.integer;
  // Older systems keep a plain pointer.
  if (packed === undefined) return (entry.member('Object')?.integer ?? 0n) & ~LOW_BITS;
  // The bits that are always zero are left out, and in 64 bits also those that only repeat bit 47.
  return pointerSize === 8 ? BigInt.asUintN(64, BigInt.asIntN(48, packed << 4n)) : packed << 3n;
}

function readTable(walk: Walk, table: Datum, found: OpenHandle[]): void {
  const { pointerSize } = walk.target.memory;
  const entrySize = BigInt(walk.type('_HANDLE_TABLE_ENTRY').size);
  const entriesPerPage = PAGE_SIZE / entrySize;
  const pointersPerPage = PAGE_SIZE / BigInt(pointerSize);
  const allocated = walk.number(table, 'NextHandleNeedingPool') / HANDLE_VALUE_INC;
  const end = allocated < MOST_HANDLES ? allocated : MOST_HANDLES;

  /** `first` is the index, in the whole table, of the page's first entry. That one is reserved in every page. */
  function readEntries(page: bigint, first: bigint): void {
    for (let index = 1n; index < entriesPerPage && first + index < end; index++) {
      const entry = walk.at('_HANDLE_TABLE_ENTRY', page + index * entrySize);
      const header = objectHeaderIn(entry, pointerSize);
      if (!header) continue;
      const access = walk.number(entry, 'GrantedAccessBits', 'GrantedAccess');
      found.push({ handle: (first + index) * HANDLE_VALUE_INC, object: header + bodyOffset(walk), access });
    }
  }

  function readPage(page: bigint, level: bigint, first: bigint): void {
    link.checkCancelled();
    if (level === 0n) return readEntries(page, first);
    const entriesPerPointer = entriesPerPage * pointersPerPage ** (level - 1n);
    for (let index = 0n; index < pointersPerPage && first + index * entriesPerPointer < end; index++) {
      const slot = page + index * BigInt(pointerSize);
      walk.part('A page of the handle table', () => readPage(walk.pointer(slot), level - 1n, first + index * entriesPerPointer));
    }
  }

  const code = walk.number(table, 'TableCode');
  readPage(code & ~LOW_BITS, code & LEVEL_CODE_MASK, 0n);
}

function describe(walk: Walk, { handle, object, access }: OpenHandle): Result<'kernel_handles'>['handles'][number] {
  const type = walk.part("An object's type", () => objectType(walk, object));
  // A file's name is the file system's business, and not in the object directory.
  const name = walk.part("An object's name", () =>
    type === 'File' ? walk.text(walk.field(walk.at('_FILE_OBJECT', object), 'FileName')) : objectName(walk, object),
  );
  return { handle: hex(handle), object: hex(object), type, name: name || undefined, access: hex(access) };
}

export function kernelHandles(target: Target, args: Args<'kernel_handles'>): Result<'kernel_handles'> {
  const walk = new Walk(target);
  const process = findProcess(walk, args.pid);
  const found: OpenHandle[] = [];
  walk.part('The handle table', () => {
    // A process that has exited has none.
    const table = walk.number(process, 'ObjectTable');
    if (table) readTable(walk, walk.at('_HANDLE_TABLE', table), found);
  });
  const handles = pageOf(found, args).map((handle) => describe(walk, handle));
  return { handles, total: found.length, ...walk.remarks };
}
