import { statSync, writeFileSync } from 'node:fs';
import { renderBucketsMarkdown, renderBucketsText } from '../../reports/buckets';
import { renderMarkdown } from '../../reports/markdown';
import { renderText } from '../../reports/text';
import type { BucketReport, TriageReport } from '../../reports/schema';
import { fileError } from '../../common/errors/files';
import { triageMany } from '../../crashes/folder-triage';
import { triageDump, type TriageOptions } from '../../crashes/triager';
import type { WorkerPool } from '../../sessions/worker/pool';
import { createPool } from '../pool';
import { notice, noticeOnce, print, printJson, progressBar, stopSignal } from '../terminal';
import { TERMINAL_WORDING } from '../wording';

export interface TriageFlags {
  symbols?: string[];
  json?: boolean;
  markdown?: boolean;
  html?: string;
  frames?: number;
  threads?: boolean;
  analyze?: boolean;
  recursive: boolean;
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch (error) {
    throw fileError(path, error);
  }
}

function one(pool: WorkerPool, path: string, options: TriageOptions): Promise<TriageReport> {
  const say = noticeOnce();
  return triageDump(pool, path, { ...options, wording: TERMINAL_WORDING, onProgress: ({ message }) => say(message) });
}

async function many(pool: WorkerPool, paths: string[], options: TriageOptions, recursive: boolean): Promise<BucketReport> {
  using bar = await progressBar();
  return await triageMany(pool, paths, { ...options, recursive, onProgress: bar.update });
}

async function writePage(path: string, report: TriageReport | BucketReport): Promise<void> {
  const [{ renderPage }, { blamedSource }] = await Promise.all([import('../../reports/page/page'), import('../../symbols/source')]);
  const page = renderPage(report, { source: 'buckets' in report ? undefined : await blamedSource(report, [], TERMINAL_WORDING) });
  try {
    writeFileSync(path, page);
  } catch (error) {
    throw fileError(path, error, 'write');
  }
  notice(`Wrote ${path}`);
}

export async function triage(paths: string[], flags: TriageFlags): Promise<number> {
  const pool = createPool();
  const symbols = { paths: flags.symbols ?? [], onDefaultServer: noticeOnce() };
  const options: TriageOptions = {
    symbols,
    signal: stopSignal(),
    frames: flags.frames ?? (flags.html ? 200 : 64),
    analyze: flags.analyze,
    everything: flags.threads || flags.html !== undefined,
  };
  const report =
    paths.length === 1 && !isFolder(paths[0]!)
      ? await one(pool, paths[0]!, options)
      : await many(pool, paths, { ...options, everything: false }, flags.recursive);
  if (flags.html) await writePage(flags.html, report);
  else if (flags.json) await printJson(report);
  else if ('buckets' in report) await print((flags.markdown ? renderBucketsMarkdown : renderBucketsText)(report));
  else await print((flags.markdown ? renderMarkdown : renderText)(report));
  return 'buckets' in report && report.buckets.length === 0 ? 1 : 0;
}
