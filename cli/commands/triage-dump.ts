// `triage` on one dump.
import { resolve } from 'node:path';
import { triageDump, type SourcedReport, type TriageOptions } from '../../crashes/triager';
import { loadCodecs } from '../../host/files/text';
import { renderMarkdown } from '../../reports/markdown';
import { renderText } from '../../reports/text';
import { OPERATOR } from '../../sessions/access/actor';
import { recorded } from '../../sessions/cases/case';
import type { WorkerPool } from '../../sessions/worker/pool';
import { noticeOnce, print, printJson, writeResult } from '../terminal';
import { TERMINAL_WORDING } from '../wording';
import type { FolderFlags, RunOptions } from './triage-folder';

export interface DumpFlags extends FolderFlags {
  frames?: number;
  threads?: boolean;
  analyze?: boolean;
}

type DumpOptions = RunOptions & Pick<TriageOptions, 'sourceMap'>;

async function showReport({ report, sources }: SourcedReport, flags: DumpFlags): Promise<void> {
  if (flags.json) return printJson(report);
  if (!flags.html) return print(flags.markdown ? renderMarkdown(report, sources.excerpt) : renderText(report));
  const { renderPage } = await import('../../reports/page/page');
  writeResult(flags.html, renderPage(report, { source: sources.excerpt, missingSource: sources.missing }));
}

function reportOn(pool: WorkerPool, path: string, options: DumpOptions, flags: DumpFlags): Promise<SourcedReport> {
  const { symbols, signal, sourceMap, log } = options;
  const say = noticeOnce();
  const triaging = triageDump(pool, path, {
    symbols,
    signal,
    frames: flags.frames ?? (flags.html ? 200 : 64),
    analyze: flags.analyze,
    everything: flags.threads || flags.html !== undefined,
    sourceFolders: [process.cwd()],
    sourceMap,
    wording: TERMINAL_WORDING,
    onProgress: ({ message }) => say(message),
  });
  return recorded(log, OPERATOR, { call: 'triage', arguments: { path: resolve(path) } }, triaging, (done) => done.report);
}

export async function triageOne(pool: WorkerPool, path: string, options: DumpOptions, flags: DumpFlags): Promise<number> {
  // The blamed line will need the codecs, and this process has nothing else to do while the worker starts.
  const [sourced] = await Promise.all([reportOn(pool, path, options, flags), loadCodecs()]);
  const { report } = sourced;
  if (!report.warnings.some(({ code }) => code === 'more-dumps')) {
    await showReport(sourced, flags);
    return 0;
  }

  // An archive of several dumps gets the report on its largest, and the buckets of them all.
  const { groupDumps, showBuckets, statusOf } = await import('./triage-folder');
  const inbox = await groupDumps(pool, [path], options);
  if (flags.json) await printJson({ ...report, ...inbox.report });
  else await showBuckets(inbox, flags);
  if (!flags.json && !flags.html) {
    await print('\nThe largest dump:\n\n');
    await showReport(sourced, flags);
  }
  return statusOf(inbox.report, flags);
}
