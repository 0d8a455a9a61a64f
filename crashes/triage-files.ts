// Triages many files, on several workers.
import { availableParallelism } from 'node:os';
import { asFirstChanceError, FirstChanceError } from '../common/errors/error';
import type { TriagedDump } from '../reports/inbox';
import type { BucketReport } from '../reports/schema';
import type { WorkerSource } from '../sessions/worker/worker';
import { TriageCache } from './cache';
import { FileTriager } from './file-triage';
import type { FoundFile } from './find-dumps';
import type { TriageOptions } from './triager';

/** Starting a worker costs about as much as this many dumps. */
const DUMPS_WORTH_A_WORKER = 8;
/** Each holds an engine of its own, with its own copy of the symbols, so memory sets this bound before the cores do. */
const MOST_WORKERS = 8;

export interface FolderOptions extends TriageOptions {
  recursive: boolean;
  /** `false` neither reads the cache nor writes it. */
  cache?: boolean;
}

/** What came of one file. An archive may give several of each. */
export interface FileResult {
  path: string;
  dumps: TriagedDump[];
  failed: BucketReport['failed'];
  /** False for the one that an interrupt met. */
  isFinished: boolean;
}

/** An interrupt is no error: the result then holds what was done. */
export async function triageFiles(workers: WorkerSource, files: FoundFile[], options: FolderOptions): Promise<FileResult[]> {
  const { signal, onProgress, symbols = { paths: [] } } = options;
  if (files.length === 0 || signal?.aborted) return [];
  const cache = options.cache === false ? undefined : await TriageCache.open(workers, symbols, { signal });
  const results: FileResult[] = [];
  // Shared, so that each file goes to the first worker that is free.
  const remaining = files.values();
  let done = 0;
  let fatal: FirstChanceError | undefined;

  async function triageFile(triager: FileTriager, found: FoundFile): Promise<void> {
    const result: FileResult = { path: found.path, dumps: [], failed: [], isFinished: false };
    results.push(result);
    for await (const { file, outcome } of triager.triage(found)) {
      if ('facts' in outcome) result.dumps.push({ file, ...outcome.facts });
      else if (found.expected || file !== found.path || outcome.error.code !== 'not-a-dump')
        result.failed.push({ file, message: new FirstChanceError(outcome.error).message });
    }
    result.isFinished = true;
    done++;
    onProgress?.({ message: 'Triaging dumps', done, total: files.length });
  }

  async function work(): Promise<void> {
    const triager = new FileTriager(workers, options, cache);
    try {
      for (const found of remaining) if (!fatal) await triageFile(triager, found);
    } catch (thrown) {
      fatal ??= asFirstChanceError(thrown);
    }
    await triager.close();
  }

  // More than the cores, since each spends nearly half of its time waiting for files and for us.
  const workerCount = Math.min(MOST_WORKERS, availableParallelism() + 2, Math.ceil(files.length / DUMPS_WORTH_A_WORKER));
  await Promise.all(Array.from({ length: workerCount }, work));
  cache?.trim();
  if (fatal && !signal?.aborted) throw fatal;
  return results;
}
