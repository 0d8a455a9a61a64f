// Processes and their handle tables.
import { cString } from '../../analysis/formats/bytes';
import { needsKernelSymbols, noSuchObject } from '../../common/errors/target';
import { hex } from '../../common/hex';
import { attempt } from '../com/call';
import { link } from '../io/link';
import { pageOf } from '../../common/page';
import type { Args, Page, Result } from '../../protocol';
import type { Target } from '../target/target';
import type { Datum } from '../values/datum';
import { bodyOffset, objectName, objectType } from './objects';
import { Walk } from './walk';

const PAGE = 4096n;
const MOST_HANDLES = 1n << 22n;

function processList(walk: Walk): Datum[] {
  const head = walk.global('PsActiveProcessHead');
  if (head === undefined) throw needsKernelSymbols('PsActiveProcessHead');
  const links = walk.field(walk.at('_EPROCESS', 0n), 'ActiveProcessLinks').address!;
  const listed = walk
    .chain(
      'the process list',
      () => walk.pointer(head),
      (entry) => walk.pointer(entry),
      head,
    )
    .map((entry) => entry - links);
  // A small dump has no list, but does hold the process that was running.
  const current =
    listed.length || !walk.target.isKernel ? undefined : attempt(() => walk.target.engine.system.GetCurrentProcessDataOffset());
  return (current ? [walk.target.memory.fromEngine(current)] : listed).map((address) => walk.at('_EPROCESS', address));
}

export function findProcess(walk: Walk, pid: number): Datum {
  const found = processList(walk).find((process) => walk.part('A process', () => walk.number(process, 'UniqueProcessId')) === BigInt(pid));
  if (!found) throw noSuchObject(`for process ${pid}`, walk.remarks.partial ? 'Part of the process list is not in the dump.' : undefined);
  return found;
}

export function kernelProcesses(target: Target, page: Page): Result<'processes'> {
  const walk = new Walk(target);
  const processes = processList(walk).flatMap(
    (process) =>
      walk.part('A process', () => ({
        id: Number(walk.number(process, 'UniqueProcessId')),
        name: cString(walk.field(process, 'ImageFileName').bytes()),
        address: hex(process.address!),
      })) ?? [],
  );
  return { processes: pageOf(processes, page), total: processes.length, ...walk.remarks };
}

export function kernelHandles(target: Target, args: Args<'kernel_handles'>): Result<'kernel_handles'> {
  const walk = new Walk(target);
  const process = findProcess(walk, args.pid);
  const [word, entrySize] = [BigInt(target.memory.pointerSize), BigInt(walk.type('_HANDLE_TABLE_ENTRY').size)];
  const found: { handle: bigint; object: bigint; access: bigint }[] = [];
  // The low bits of the table's address say how many levels of pages lie above the entries.
  const visit = (page: bigint, level: bigint, first: bigint, end: bigint): void => {
    const span = level ? (PAGE / entrySize) * (PAGE / word) ** (level - 1n) : 1n;
    link.checkCancelled();
    for (let index = 0n; index < PAGE / (level ? word : entrySize) && first + index * span < end; index++) {
      if (level)
        walk.part('A page of the handle table', () => visit(walk.pointer(page + index * word), level - 1n, first + index * span, end));
      const entry = level ? undefined : walk.at('_HANDLE_TABLE_ENTRY', page + index * entrySize);
      const packed = entry?.member('ObjectPointerBits')?.integer;
      const header =
        packed === undefined
          ? (entry?.member('Object')?.integer ?? 0n) & ~7n
          : word === 8n
            ? BigInt.asUintN(64, BigInt.asIntN(48, packed << 4n))
            : packed << 3n;
      if (entry && header && index)
        found.push({
          handle: (first + index) * 4n,
          object: header + bodyOffset(walk),
          access: walk.number(entry, 'GrantedAccessBits', 'GrantedAccess'),
        });
    }
  };
  walk.part('The handle table', () => {
    const address = walk.number(process, 'ObjectTable');
    const table = walk.at('_HANDLE_TABLE', address);
    const [code, end] = address ? [walk.number(table, 'TableCode'), walk.number(table, 'NextHandleNeedingPool') / 4n] : [0n, 0n];
    visit(code & ~7n, code & 3n, 0n, end < MOST_HANDLES ? end : MOST_HANDLES);
  });
  const handles = pageOf(found, args).map(({ handle, object, access }) => {
    const type = walk.part("An object's type", () => objectType(walk, object));
    const name = walk.part("An object's name", () =>
      type === 'File' ? walk.text(walk.field(walk.at('_FILE_OBJECT', object), 'FileName')) : objectName(walk, object),
    );
    return { handle: hex(handle), object: hex(object), type, name: name || undefined, access: hex(access) };
  });
  return { handles, total: found.length, ...walk.remarks };
}
