// Counts the managed heap's objects by type.
import { walkHeap } from '../../analysis/dotnet/heap';
import { matchesWildcard, shorten } from '../../common/text';
import type { ManagedHeap, ManagedTypeTotal } from '../../protocol';
import type { Clr } from '../target/clr/clr';
import { typeOf } from '../target/clr/types';
import { objectSummary } from './describe';
import { heapSource } from './source';

interface Tally {
  count: number;
  bytes: number;
  /** Its largest objects, largest first. */
  samples: { address: number; size: number }[];
}

// Choices that keep a default result within 8 KiB.
const DEFAULT_TYPES = 30;
const MOST_SAMPLES = 10;
const LONGEST_NAME = 180;
const LONGEST_TEXT = 80;

const bySize = (a: { size: number }, b: { size: number }): number => b.size - a.size;

function countObjects(clr: Clr): { types: (Tally & ManagedTypeTotal)[]; skippedBytes: number } {
  const tallies = new Map<number, Tally>();
  const skippedBytes = walkHeap(heapSource(clr, 'Counting managed objects'), (address, methodTable, size) => {
    let tally = tallies.get(methodTable);
    if (!tally) {
      tally = { count: 0, bytes: 0, samples: [] };
      tallies.set(methodTable, tally);
    }
    tally.count++;
    tally.bytes += size;
    if (size > (tally.samples[MOST_SAMPLES - 1]?.size ?? 0))
      tally.samples = [...tally.samples, { address, size }].sort(bySize).slice(0, MOST_SAMPLES);
  });
  const types = [...tallies].map(([methodTable, tally]) => ({ ...tally, name: typeOf(clr, BigInt(methodTable))!.name }));
  return { types: types.sort((a, b) => b.bytes - a.bytes), skippedBytes };
}

/** A nested type may be typed with a dot, as in C#. */
const comparable = (name: string): string => name.trim().toLowerCase().replaceAll('+', '.');

/** `filter` is part of a name, or a whole one with wildcards. Types of just that name come first, and the objects listed are theirs. */
export function census(clr: Clr, filter: string | undefined, limit = DEFAULT_TYPES): ManagedHeap & { skippedBytes: number } {
  const { types: all, skippedBytes } = clr.cached('census', () => countObjects(clr));
  const wanted = comparable(filter ?? '');
  const matching = all.filter(({ name }) => comparable(name).includes(wanted) || matchesWildcard(wanted, comparable(name)));
  const exact = matching.filter(({ name }) => `.${comparable(name)}`.endsWith(`.${wanted}`));
  const listed = [...new Set([...exact, ...matching])].slice(0, limit);
  const samples = wanted ? (exact.length ? exact : matching).flatMap((type) => type.samples).sort(bySize) : undefined;
  const sum = (key: 'count' | 'bytes'): number => matching.reduce((total, type) => total + type[key], 0);
  return {
    types: listed.map(({ name, count, bytes }) => ({ name: shorten(name, LONGEST_NAME), count, bytes })),
    total: { types: matching.length, count: sum('count'), bytes: sum('bytes') },
    objects: samples?.slice(0, MOST_SAMPLES).map(({ address }) => objectSummary(clr, BigInt(address), LONGEST_TEXT)),
    skippedBytes,
  };
}
