import { createHash } from 'node:crypto';
import { shorten } from '../../common/text';
import type { FactFrame } from './facts';
import { isOwn } from './ownership';

/** A choice: with fewer, two misuses of one helper share a bucket; with more, one bug splits by the ways that lead to it. */
const CALLERS = 2;
/** For the eye only; the hash covers the whole of each part. */
const LONGEST_PART = 100;

/** The same at any load address. */
export function frameKey({ module, function: name, offset }: Partial<FactFrame>): string {
  if (!module) return 'unknown';
  if (name) return `${module.toLowerCase()}!${name}`;
  return offset ? `${module.toLowerCase()}+${offset}` : module.toLowerCase();
}

/** Readable parts, then a hash of whatever else tells two bugs apart. */
export function bucketKey(shown: (string | undefined)[], hidden: (string | number | undefined)[] = []): string {
  const hash = createHash('sha256')
    .update(JSON.stringify([shown, hidden]))
    .digest('hex')
    .slice(0, 8);
  return [...shown.flatMap((part) => (part ? [shorten(part, LONGEST_PART)] : [])), hash].join(':');
}

/** The blamed line and its nearest distinct callers. Recursion adds no distinct caller, and scanned frames may be leftovers. */
export function crashBucket(kind: string, frames: FactFrame[], blamed: number | undefined, extra?: string): string {
  const frame = frames[blamed ?? -1];
  if (!frame) return bucketKey([kind], [extra]);
  const below = frames.slice(blamed! + 1);
  const firstScanned = below.findIndex(({ trust }) => trust === 'scan');
  const certain = firstScanned < 0 ? below : below.slice(0, firstScanned);
  const callers = new Set(certain.filter(isOwn).map(frameKey));
  callers.delete(frameKey(frame));
  // With no names, a recursive call cannot be told from a caller.
  return bucketKey([kind, frameKey(frame)], [frame.line, extra, ...(frame.function ? [...callers].slice(0, CALLERS) : [])]);
}

/** The stack may run out at any point of a cycle, so its members count as a set. */
export function cycleBucket(kind: string, cycle: FactFrame[]): string {
  const own = cycle.filter(isOwn);
  const members = [...new Set((own.length ? own : cycle).map(frameKey))].sort();
  return bucketKey([kind, members[0]], members);
}
