// Follows folders, and triages each dump once it is fully written. It polls, since a share may send no notice of a change.
import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileOnDisk } from '../host/files/input';
import type { Inbox, TriagedDump } from '../reports/inbox';
import type { BucketReport } from '../reports/schema';
import type { WorkerSource } from '../sessions/worker/worker';
import { compared, readBaseline } from './baseline';
import { intoBuckets } from './buckets';
import { stampOf } from './digest';
import { findDumps, type FoundFile } from './find-dumps';
import type { InboxOptions } from './folder-triage';
import { triageFiles, type FileResult } from './triage-files';

/** In milliseconds. */
export interface Patience {
  /** Between two looks at the folders. */
  poll: number;
  /** A file is read once it has not changed for this long. */
  settle: number;
  /** A file that reads as cut short or cannot be read may have a writer that has stalled. It is believed after this long. */
  stalled: number;
}

/** Judged: a copy over a poor link stalls for seconds, and SMB gives up on one after a minute. */
const PATIENCE: Patience = { poll: 500, settle: 1000, stalled: 60_000 };
/** A large folder is looked at less often, so that looking takes at most a tenth of the time. */
const REST_PER_LOOK = 10;

export interface Round {
  /** All that the folders hold now. */
  inbox: Inbox;
  /** What has come since the last round. */
  arrived: TriagedDump[];
  failed: BucketReport['failed'];
}

interface Followed {
  stamp: string;
  quietSince: number;
  dueAt: number;
  result?: FileResult;
}

function stampNow(path: string): { stamp: string; changed: number } | undefined {
  try {
    const stats = statSync(fileOnDisk(path));
    return { stamp: stampOf(path, stats), changed: stats.ctimeMs };
  } catch {
    // It has just been moved away, or its writer keeps it to itself.
    return undefined;
  }
}

const looksUnfinished = ({ dumps, failed }: FileResult): boolean => failed.length > 0 || dumps.some(({ truncated }) => truncated);

class Watcher {
  private followed = new Map<string, Followed>();
  private isFirstLook = true;
  /** How long the last look took. */
  lookTime = 0;

  constructor(
    private readonly workers: WorkerSource,
    private readonly paths: string[],
    private readonly options: InboxOptions,
    private readonly patience: Patience,
  ) {}

  get results(): FileResult[] {
    return [...this.followed.values()].flatMap(({ result }) => result ?? []);
  }

  get waitingCount(): number {
    return this.followed.size - this.results.length;
  }

  private async files(): Promise<FoundFile[] | undefined> {
    try {
      const { dumps, failed } = await findDumps(this.paths, this.options.recursive, this.options.signal);
      // A file that is locked while it is written is tried like any other.
      return [...dumps, ...failed.map(({ file }) => ({ path: file, expected: true }))];
    } catch (error) {
      if (this.isFirstLook) throw error;
      // A share may be away for a while, and a build may remove its folder and make it again.
      return undefined;
    }
  }

  /** Returns the files that are due to be read. */
  private async look(): Promise<FoundFile[]> {
    const now = Date.now();
    const present = new Map<string, Followed>();
    const due: FoundFile[] = [];
    const files = await this.files();
    if (!files) return [];
    for (const file of files) {
      const state = stampNow(file.path);
      if (!state) continue;
      let followed = this.followed.get(file.path);
      if (followed?.stamp !== state.stamp) {
        // What is there from the start is read at once. If it is still being written, it will look unfinished.
        const quietSince = this.isFirstLook ? Math.min(now, state.changed) : now;
        followed = { stamp: state.stamp, quietSince, dueAt: this.isFirstLook ? now : now + this.patience.settle };
      }
      present.set(file.path, followed);
      if (!followed.result && followed.dueAt <= now) due.push(file);
    }
    this.followed = present;
    this.isFirstLook = false;
    this.lookTime = Date.now() - now;
    return due;
  }

  private accept(result: FileResult): boolean {
    const followed = this.followed.get(result.path)!;
    if (!result.isFinished || stampNow(result.path)?.stamp !== followed.stamp) return false;
    const quiet = Date.now() - followed.quietSince;
    if (looksUnfinished(result) && quiet < this.patience.stalled) {
      // A lock goes with no change to the file, so it is tried again, less and less often.
      followed.dueAt = followed.quietSince + Math.min(2 * quiet + this.patience.settle, this.patience.stalled);
      return false;
    }
    followed.result = result;
    return true;
  }

  /** Returns what has arrived since the last call. */
  async next(): Promise<FileResult[]> {
    const options = this.isFirstLook ? this.options : { ...this.options, onProgress: undefined };
    const results = await triageFiles(this.workers, await this.look(), options);
    return results.filter((result) => this.accept(result));
  }
}

/** The first round holds what is there already. It goes on until it is interrupted. */
export async function* watchFolders(
  workers: WorkerSource,
  paths: string[],
  options: InboxOptions,
  patience = PATIENCE,
): AsyncGenerator<Round> {
  const { signal } = options;
  const baseline = options.baseline === undefined ? undefined : await readBaseline(workers, options.baseline, paths, options);
  const watcher = new Watcher(workers, paths, options, patience);
  for (let isFirst = true; !signal?.aborted; isFirst = false) {
    const fresh = await watcher.next();
    const arrived = fresh.flatMap(({ dumps }) => dumps);
    const failed = fresh.flatMap((result) => result.failed);
    if (isFirst || arrived.length + failed.length > 0) {
      const { results } = watcher;
      const { report, dumps } = intoBuckets(
        results.flatMap((result) => result.dumps),
        results.flatMap((result) => result.failed),
      );
      if (isFirst && signal?.aborted) report.interrupted = { files_left: watcher.waitingCount };
      yield { inbox: { report: baseline ? compared(report, baseline) : report, dumps }, arrived, failed };
    }
    await sleep(Math.max(patience.poll, REST_PER_LOOK * watcher.lookTime), undefined, { signal }).catch(() => undefined);
  }
}
