// Remembers, across runs, what a server lacks and which servers are down. Each note is an empty file, whose age is the note's.
import { createHash } from 'node:crypto';
import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { homeFolder } from '../host/home';
import { removeQuietly } from '../host/scratch';

/** Its name holds the format's version. */
const FOLDER = 'symbol-misses-1';
/** Judged: symbols that are published in the morning are found in the afternoon. */
export const MISS_LIFETIME = 6 * 3600_000;
/** Judged: one triage waits for a dead server once, and the next try after a repair reaches it. */
export const OUTAGE_LIFETIME = 60_000;

const notePath = (subject: string): string => homeFolder(FOLDER, createHash('sha256').update(subject).digest('hex').slice(0, 32));

export function isNoted(subject: string, lifetime: number): boolean {
  const notedAt = statSync(notePath(subject), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return Date.now() - notedAt < lifetime;
}

export function note(subject: string): void {
  mkdirSync(dirname(notePath(subject)), { recursive: true });
  writeFileSync(notePath(subject), '');
}

export function forgetMisses(): void {
  removeQuietly(homeFolder(FOLDER));
}
