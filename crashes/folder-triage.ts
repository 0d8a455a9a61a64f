// Many dumps, grouped by bug.
import { availableParallelism } from 'node:os';
import { asFirstChanceError, type FirstChanceError } from '../common/errors/error';
import { noDumps } from '../common/errors/files';
import { interrupted } from '../common/errors/session';
import type { BucketReport, TriageReport } from '../reports/schema';
import type { WorkerSource } from '../sessions/worker/worker';
import { findDumps } from './find-dumps';
import { Triager, type TriageOptions } from './triager';

/** Starting a worker costs about as much as this many dumps. */
const DUMPS_WORTH_A_WORKER = 8;
/** Each holds an engine of its own, with its own copy of the symbols, so memory sets this bound before the cores do. */
const MOST_WORKERS = 8;

type Triaged = Pick<TriageReport, 'bucket' | 'category' | 'summary' | 'file'>;

/** The largest first. A bucket's summary is that of its first file by name, whichever worker was quicker. */
function intoBuckets(reports: Triaged[]): BucketReport['buckets'] {
  const buckets = new Map<string, BucketReport['buckets'][number]>();
  for (const { bucket, category, summary, file } of reports.sort((a, b) => (a.file < b.file ? -1 : 1))) {
    const entry = buckets.get(bucket) ?? { bucket, count: 0, category, summary, files: [] };
    entry.count++;
    entry.files.push(file);
    buckets.set(bucket, entry);
  }
  return [...buckets.values()].sort((a, b) => b.count - a.count || a.bucket.localeCompare(b.bucket));
}

export async function triageMany(
  workers: WorkerSource,
  paths: string[],
  options: TriageOptions & { recursive: boolean },
): Promise<BucketReport> {
  const { signal, onProgress } = options;
  const { dumps, failed } = await findDumps(paths, options.recursive, signal);
  const reports: Triaged[] = [];
  // Shared, so that each dump goes to the first worker that is free.
  const remaining = dumps.values();
  let done = 0;
  /** It would fail for every other dump too. */
  let fatal: FirstChanceError | undefined;

  async function work(): Promise<void> {
    const triager = new Triager(workers, { ...options, frames: 1, onProgress: undefined });
    for (const { path, expected } of remaining) {
      if (fatal) break;
      try {
        const { bucket, category, summary, file } = await triager.triage(path);
        reports.push({ bucket, category, summary, file });
      } catch (thrown) {
        const error = asFirstChanceError(thrown);
        if (signal?.aborted) fatal = interrupted();
        else if (error.data.fault === 'engine') fatal = error;
        else if (expected || error.code !== 'not-a-dump') failed.push({ file: path, message: error.message });
      }
      done++;
      onProgress?.({ message: 'Triaging dumps', done, total: dumps.length });
    }
    await triager.close();
  }

  const workerCount = Math.min(MOST_WORKERS, availableParallelism(), Math.ceil(dumps.length / DUMPS_WORTH_A_WORKER));
  await Promise.all(Array.from({ length: workerCount }, work));
  if (fatal) throw fatal;
  const total = reports.length + failed.length;
  if (total === 0) throw noDumps(paths.join(', '));
  return { schema: 1, total, buckets: intoBuckets(reports), failed: failed.sort((a, b) => a.file.localeCompare(b.file)) };
}
