// The triage cache's files. docs/reference/environment.md describes the format.
import { readdirSync, readFileSync, statSync, utimesSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { writeAtomically } from '../host/files/atomic';
import { homeFolder } from '../host/home';
import { removeQuietly } from '../host/scratch';
import { digest } from './digest';

/** Its name holds the format's version. */
const FOLDER = 'triage-1';
/** Judged: room for 30,000 dumps or more. */
const SIZE_LIMIT = 256 * 2 ** 20;
/** Entries are spread over folders by the first two hex digits of their names. */
const SHARDS = 256;
/** What the smallest file takes on NTFS and ext4. */
const CLUSTER = 4096;
/** An entry's time says when it was last used. A day's precision saves a write for each read. */
const TOUCH_AFTER = 24 * 3600_000;

/** `undefined` when the cache is turned off. */
export function cacheFolder(): string | undefined {
  const named = process.env.FIRSTCHANCE_TRIAGE_CACHE;
  if (named?.trim().toLowerCase() === 'off') return undefined;
  return named ? resolve(named, FOLDER) : homeFolder(FOLDER);
}

/**
 * JSON values by key, a file for each, so that runs need no lock. Whatever cannot be read or written is simply
 * not cached: the dump is then analysed again.
 */
export class CacheStore {
  private readonly grownShards = new Set<string>();
  private readonly shardLimit: number;

  constructor(
    private readonly folder: string,
    sizeLimit = SIZE_LIMIT,
  ) {
    this.shardLimit = sizeLimit / SHARDS;
  }

  private placeOf(key: string): { shard: string; path: string } {
    const name = digest(key);
    const shard = join(this.folder, name.slice(0, 2));
    return { shard, path: join(shard, name.slice(2, 34)) };
  }

  /** The checksum covers the key too, so what passes it is what `put` was given for this key. */
  get<T>(key: string): T | undefined {
    const { path } = this.placeOf(key);
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats?.isFile() || stats.size > this.shardLimit) return undefined;
      const [checksum, json = ''] = readFileSync(path, 'utf8').split('\n');
      if (checksum !== digest(key + json)) return undefined;
      if (Date.now() - stats.mtimeMs > TOUCH_AFTER) this.touch(path);
      return JSON.parse(json) as T;
    } catch {
      return undefined;
    }
  }

  private touch(path: string): void {
    try {
      utimesSync(path, new Date(), new Date());
    } catch {
      // A cache that is read-only is still of use.
    }
  }

  put(key: string, value: unknown): void {
    const { shard, path } = this.placeOf(key);
    const json = JSON.stringify(value);
    try {
      writeAtomically(path, `${digest(key + json)}\n${json}\n`);
      this.grownShards.add(shard);
    } catch {
      // Whatever lies in the entry's way goes, so that the next run can write it.
      removeQuietly(path);
    }
  }

  private trimShard(shard: string): void {
    const files = readdirSync(shard).flatMap((name) => {
      const stats = statSync(join(shard, name), { throwIfNoEntry: false });
      return stats ? [{ name, used: stats.mtimeMs, size: Math.max(1, Math.ceil(stats.size / CLUSTER)) * CLUSTER }] : [];
    });
    let kept = 0;
    for (const { name, size } of files.sort((a, b) => b.used - a.used)) {
      kept += size;
      if (kept > this.shardLimit) removeQuietly(join(shard, name));
    }
  }

  /** Removes the entries that were used longest ago, from the folders that have outgrown their share of the limit. */
  trim(): void {
    for (const shard of this.grownShards) {
      try {
        this.trimShard(shard);
      } catch {
        // Someone has cleared the cache meanwhile.
      }
    }
    this.grownShards.clear();
  }
}
