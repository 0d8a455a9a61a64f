// The kernel's list of processes.
import { cString } from '../../analysis/formats/bytes';
import { needsKernelSymbols, noSuchObject } from '../../common/errors/target';
import { hex } from '../../common/hex';
import { pageOf } from '../../common/page';
import type { Page, Result } from '../../protocol';
import { attempt } from '../com/call';
import type { Target } from '../target/target';
import type { Datum } from '../values/datum';
import { Walk } from './walk';

function processList(walk: Walk): Datum[] {
  const head = walk.global('PsActiveProcessHead');
  if (head === undefined) throw needsKernelSymbols('PsActiveProcessHead');
  const linksOffset = walk.field(walk.at('_EPROCESS', 0n), 'ActiveProcessLinks').address!;
  const flink = (entry: bigint): bigint => walk.pointer(entry);
  const entries = walk.chain('the process list', () => flink(head), flink, head);
  const { isKernel, engine, memory } = walk.target;
  if (entries.length > 0 || !isKernel) return entries.map((entry) => walk.at('_EPROCESS', entry - linksOffset));
  // A small dump has no list, but does hold the process that was running.
  const current = attempt(() => engine.system.GetCurrentProcessDataOffset());
  return current ? [walk.at('_EPROCESS', memory.fromEngine(current))] : [];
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
