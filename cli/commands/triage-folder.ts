// `triage` on many dumps: once, or for as long as it watches.
import { resolve } from 'node:path';
import { triageMany, type InboxOptions } from '../../crashes/folder-triage';
import { watchFolders, type Round } from '../../crashes/watch';
import { arrivalLine, newCount, renderBucketsMarkdown, renderBucketsText } from '../../reports/buckets';
import type { Inbox } from '../../reports/inbox';
import { plain } from '../../reports/labels';
import { escaped } from '../../reports/markdown';
import type { BucketReport } from '../../reports/schema';
import { OPERATOR } from '../../sessions/access/actor';
import { recorded, type Call, type CaseLog } from '../../sessions/cases/case';
import type { WorkerPool } from '../../sessions/worker/pool';
import { EXIT, hasReader, notice, print, printJson, progressBar, writeResult } from '../terminal';

export interface FolderFlags {
  json?: boolean;
  markdown?: boolean;
  html?: string;
  watch?: boolean;
  failOnNew?: boolean;
}

export type RunOptions = InboxOptions & { log?: CaseLog };

const callOf = (paths: string[], { baseline }: RunOptions): Call => ({
  call: 'triage_folder',
  arguments: { path: paths.map((path) => resolve(path)).join('; '), baseline },
});

async function writePage(path: string, inbox: Inbox): Promise<void> {
  const { renderFolderPage } = await import('../../reports/page/folder');
  writeResult(path, renderFolderPage(inbox));
}

export async function showBuckets(inbox: Inbox, flags: FolderFlags): Promise<void> {
  const { report } = inbox;
  if (flags.html) await writePage(flags.html, inbox);
  else if (flags.json && flags.watch) await print(`${JSON.stringify(report)}\n`);
  else if (flags.json) await printJson(report);
  else await print((flags.markdown ? renderBucketsMarkdown : renderBucketsText)(report));
}

/** A line for each, so that a script can read them as they come. */
async function showArrivals({ inbox, arrived, failed }: Round, { json, markdown, html }: FolderFlags): Promise<void> {
  const buckets = new Map(inbox.report.buckets.map((bucket) => [bucket.bucket, bucket]));
  const asText = (line: string): string => (markdown ? `- ${escaped(line)}` : plain(line));
  const lines = arrived.map((dump) => {
    const bucket = buckets.get(dump.bucket)!;
    return json ? JSON.stringify({ schema: 1, ...dump, count: bucket.count, status: bucket.status }) : asText(arrivalLine(dump, bucket));
  });
  for (const failure of failed) lines.push(json ? JSON.stringify({ schema: 1, ...failure }) : asText(failure.message));
  if (html) await writePage(html, inbox);
  await print(`${lines.join('\n')}\n`);
}

async function watch(pool: WorkerPool, paths: string[], options: RunOptions, flags: FolderFlags): Promise<number> {
  using bar = await progressBar();
  let isFirst = true;
  for await (const round of watchFolders(pool, paths, { ...options, onProgress: bar.update })) {
    bar[Symbol.dispose]();
    if (isFirst) options.log?.record(OPERATOR, { ...callOf(paths, options), result: round.inbox.report });
    else for (const dump of round.arrived) options.log?.record(OPERATOR, { call: 'triage', result: dump });
    await (isFirst ? showBuckets(round.inbox, flags) : showArrivals(round, flags));
    if (options.signal?.aborted) break;
    if (flags.failOnNew && newCount(round.inbox.report) > 0) return EXIT.newBucket;
    if (!hasReader()) return 0;
    if (isFirst) notice('Watching for dumps. Ctrl-C ends it.');
    isFirst = false;
  }
  return EXIT.interrupted;
}

export async function groupDumps(pool: WorkerPool, paths: string[], options: RunOptions): Promise<Inbox> {
  using bar = await progressBar();
  const triage = triageMany(pool, paths, { ...options, onProgress: bar.update });
  return await recorded(options.log, OPERATOR, callOf(paths, options), triage, ({ report }) => report);
}

export function statusOf(report: BucketReport, { failOnNew }: FolderFlags): number {
  if (report.interrupted) return EXIT.interrupted;
  if (failOnNew && newCount(report) > 0) return EXIT.newBucket;
  return report.buckets.length === 0 && report.failed.length > 0 ? EXIT.input : 0;
}

export async function triageFolder(pool: WorkerPool, paths: string[], options: RunOptions, flags: FolderFlags): Promise<number> {
  if (flags.watch) return watch(pool, paths, options, flags);
  const inbox = await groupDumps(pool, paths, options);
  await showBuckets(inbox, flags);
  if (inbox.report.interrupted) notice('firstchance: Interrupted. The result holds the dumps that were done.');
  return statusOf(inbox.report, flags);
}
