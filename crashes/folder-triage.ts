// Many dumps, grouped by bug.
import { noDumps } from '../common/errors/files';
import type { Inbox } from '../reports/inbox';
import type { WorkerSource } from '../sessions/worker/worker';
import { compared, readBaseline } from './baseline';
import { intoBuckets } from './buckets';
import { findDumps } from './find-dumps';
import { triageFiles, type FolderOptions } from './triage-files';

export interface InboxOptions extends FolderOptions {
  /** A folder, or an earlier result as JSON. */
  baseline?: string;
}

/** When it is interrupted, the result holds what was done, and says so. */
export async function triageMany(workers: WorkerSource, paths: string[], options: InboxOptions): Promise<Inbox> {
  const { signal } = options;
  const found = await findDumps(paths, options.recursive, signal);
  const baseline = options.baseline === undefined ? undefined : await readBaseline(workers, options.baseline, paths, options);
  const results = await triageFiles(workers, found.dumps, options);
  const inbox = intoBuckets(
    results.flatMap(({ dumps }) => dumps),
    [...found.failed, ...results.flatMap(({ failed }) => failed)],
  );
  const finished = results.filter(({ isFinished }) => isFinished).length;
  if (signal?.aborted) inbox.report.interrupted = { files_left: found.dumps.length - finished };
  // For a build that is compared with another, no dump at all is the best of results.
  else if (inbox.report.total === 0 && !baseline) throw noDumps(paths.join(', '));
  return baseline ? { ...inbox, report: compared(inbox.report, baseline) } : inbox;
}
