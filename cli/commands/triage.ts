import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { renderMarkdown } from '../../reports/markdown';
import { renderText } from '../../reports/text';
import { fileError } from '../../common/errors/files';
import { badArgument } from '../../common/errors/session';
import { triageDump, type SourcedReport } from '../../crashes/triager';
import { fileOnDisk } from '../../host/files/input';
import { OPERATOR } from '../../sessions/access/actor';
import { caseFolder, CaseLog, recorded } from '../../sessions/cases/case';
import { createPool } from '../pool';
import { parseSourceMap } from '../source-map';
import { notice, noticeOnce, print, printJson, stopSignal, writeResult } from '../terminal';
import { TERMINAL_WORDING } from '../wording';
import type { FolderFlags } from './triage-folder';

export interface TriageFlags extends FolderFlags {
  symbols?: string[];
  sourceMap?: string[];
  frames?: number;
  threads?: boolean;
  analyze?: boolean;
  recursive: boolean;
  cache: boolean;
  baseline?: string;
  case?: string;
}

/** One dump has no use for that code. */
const loadFolderCommand = (): Promise<typeof import('./triage-folder')> => import('./triage-folder');

function isFolder(path: string): boolean {
  try {
    return statSync(fileOnDisk(path)).isDirectory();
  } catch (error) {
    throw fileError(path, error);
  }
}

async function showReport({ report, sources }: SourcedReport, flags: TriageFlags): Promise<void> {
  if (flags.json) return printJson(report);
  if (!flags.html) return print(flags.markdown ? renderMarkdown(report, sources.excerpt) : renderText(report));
  const { renderPage } = await import('../../reports/page/page');
  writeResult(flags.html, renderPage(report, { source: sources.excerpt, missingSource: sources.missing }));
}

export async function triage(paths: string[], flags: TriageFlags): Promise<number> {
  const { baseline, recursive, cache } = flags;
  if (flags.failOnNew && baseline === undefined) throw badArgument('--fail-on-new has nothing to compare with.', 'Add --baseline.');
  const sourceMap = parseSourceMap(flags.sourceMap);
  const log = flags.case === undefined ? undefined : new CaseLog(caseFolder(flags.case), notice);
  const pool = createPool();
  const common = { symbols: { paths: flags.symbols ?? [], onDefaultServer: noticeOnce() }, signal: stopSignal() };
  const forMany = { ...common, baseline, recursive, cache, log };
  if (paths.length > 1 || baseline !== undefined || flags.watch || isFolder(paths[0]!))
    return (await loadFolderCommand()).triageFolder(pool, paths, forMany, flags);

  const say = noticeOnce();
  const triaging = triageDump(pool, paths[0]!, {
    ...common,
    frames: flags.frames ?? (flags.html ? 200 : 64),
    analyze: flags.analyze,
    everything: flags.threads || flags.html !== undefined,
    sourceFolders: [process.cwd()],
    sourceMap,
    wording: TERMINAL_WORDING,
    onProgress: ({ message }) => say(message),
  });
  const sourced = await recorded(
    log,
    OPERATOR,
    { call: 'triage', arguments: { path: resolve(paths[0]!) } },
    triaging,
    (done) => done.report,
  );
  const { report } = sourced;
  if (!report.warnings.some(({ code }) => code === 'more-dumps')) {
    await showReport(sourced, flags);
    return 0;
  }

  // An archive of several dumps gets the report on its largest, and the buckets of them all.
  const { groupDumps, showBuckets, statusOf } = await loadFolderCommand();
  const inbox = await groupDumps(pool, paths, forMany);
  if (flags.json) await printJson({ ...report, ...inbox.report });
  else await showBuckets(inbox, flags);
  if (!flags.json && !flags.html) {
    await print('\nThe largest dump:\n\n');
    await showReport(sourced, flags);
  }
  return statusOf(inbox.report, flags);
}
