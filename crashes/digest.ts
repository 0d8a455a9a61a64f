// Tells files apart by what they hold.
import { createHash } from 'node:crypto';
import type { Stats } from 'node:fs';
import { readFile } from 'node:fs/promises';

/** Judged: hashing more than this takes longer than triage, which reads only a little of a dump. */
const LARGEST_HASHED = 16 * 2 ** 20;

export const digest = (content: string | Uint8Array): string => createHash('sha256').update(content).digest('hex');

/** Changes with every write. A program can set `mtime` back, but not `ctime`. */
export const stampOf = (path: string, { size, mtimeMs, ctimeMs, ino }: Stats): string => [path, size, mtimeMs, ctimeMs, ino].join(' ');

/** The same for every copy of a file. A large file is known by its stamp instead, so a copy of it counts as another. */
export async function digestOfFile(path: string, stats: Stats): Promise<string> {
  return digest(stats.size > LARGEST_HASHED ? stampOf(path, stats) : await readFile(path));
}
