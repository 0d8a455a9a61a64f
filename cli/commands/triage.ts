// `triage`: chooses between one dump and many. It imports little, so that a dump's worker starts before the rest has loaded.
import { statSync } from 'node:fs';
import { fileError } from '../../common/errors/files';
import { badArgument } from '../../common/errors/session';
import { fileOnDisk } from '../../host/files/input';
import { sniff } from '../../host/files/sniff';
import { createPool } from '../pool';
import { parseSourceMap } from '../source-map';
import { notice, noticeOnce, stopSignal } from '../terminal';
import type { DumpFlags } from './triage-dump';
import type { RunOptions } from './triage-folder';

export interface TriageFlags extends DumpFlags {
  symbols?: string[];
  sourceMap?: string[];
  recursive: boolean;
  cache: boolean;
  baseline?: string;
  case?: string;
}

function isFolder(path: string): boolean {
  try {
    return statSync(fileOnDisk(path)).isDirectory();
  } catch (error) {
    throw fileError(path, error);
  }
}

async function openCase(name: string | undefined): Promise<RunOptions['log']> {
  if (name === undefined) return undefined;
  const { caseFolder, CaseLog } = await import('../../sessions/cases/case');
  return new CaseLog(caseFolder(name), notice);
}

export async function triage(paths: string[], flags: TriageFlags): Promise<number> {
  const { baseline, recursive, cache } = flags;
  if (flags.failOnNew && baseline === undefined) throw badArgument('--fail-on-new has nothing to compare with.', 'Add --baseline.');
  const sourceMap = parseSourceMap(flags.sourceMap);
  const log = await openCase(flags.case);
  const pool = createPool();
  const symbols = { paths: flags.symbols ?? [], onDefaultServer: noticeOnce() };
  const options: RunOptions = { symbols, signal: stopSignal(), baseline, recursive, cache, log };
  const path = paths[0]!;
  if (paths.length > 1 || baseline !== undefined || flags.watch || isFolder(path))
    return (await import('./triage-folder')).triageFolder(pool, paths, options, flags);

  // Any other file is refused or unpacked first, and its refusal should not wait for a worker.
  if ('format' in sniff(fileOnDisk(path))) pool.startAhead();
  try {
    return await (await import('./triage-dump')).triageOne(pool, path, { ...options, sourceMap }, flags);
  } finally {
    await pool.close();
  }
}
