import { badArgument } from '../../common/errors/session';
import { managedUnreadable, wrongTarget } from '../../common/errors/target';
import { hex } from '../../common/hex';
import type { Args, ManagedHeap, ManagedOperations } from '../../protocol';
import { census } from '../heap/census';
import { describeObject } from '../heap/describe';
import { heapGraph, objectContaining, rootsOf } from '../heap/roots';
import { isCollecting } from '../heap/source';
import { runtimeOf, type Clr } from '../target/clr/clr';
import { addressOf } from '../target/operands';
import type { Target } from '../target/target';
import { onTarget, type Handlers } from './handler';

const NO_ROOT = 'No root holds it, so it is garbage that has not been collected yet, or it waits for its finalizer.';

function heapWarnings(clr: Clr, skippedBytes: number): string[] {
  if (isCollecting(clr)) return ['A garbage collection is under way, so objects may be missed or counted twice.'];
  return skippedBytes ? [`${skippedBytes} bytes of the heap are damaged or not in the dump, and were passed over.`] : [];
}

function oneObject(clr: Clr, address: bigint, limit: number | undefined): ManagedHeap {
  const warnings = heapWarnings(clr, heapGraph(clr).skippedBytes);
  const object = objectContaining(clr, address);
  if (object === undefined)
    throw badArgument(
      [`No managed object is at ${hex(address)}.`, ...warnings].join(' '),
      'Give `type` to list objects. They move when the program runs.',
    );
  const roots = rootsOf(clr, object);
  if (roots.length === 0 && warnings.length === 0) warnings.push(NO_ROOT);
  return { object: describeObject(clr, object, limit), roots, warnings: warnings.length ? warnings : undefined };
}

function managedHeap(target: Target, { type, address, limit }: Args<'managed_heap'>): ManagedHeap {
  const clr = runtimeOf(target);
  if (!clr)
    throw wrongTarget(
      'The managed heap',
      'a .NET process, and this target has no .NET runtime loaded',
      'Open a dump of one, or stop one after it has started.',
    );
  if (clr.problem) throw managedUnreadable(clr.problem.code, clr.problem.message);
  if (address !== undefined) return oneObject(clr, addressOf(target, address, undefined), limit);
  const { skippedBytes, ...counted } = census(clr, type, limit);
  const warnings = heapWarnings(clr, skippedBytes);
  return { ...counted, warnings: warnings.length ? warnings : undefined };
}

export const managedHandlers: Handlers<ManagedOperations> = { managed_heap: onTarget(managedHeap) };
