// Which buckets are new, known or gone, against another folder or an earlier result.
import { statSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import { z } from 'zod';
import { badBaseline, fileError, newerFormat } from '../common/errors/files';
import { interrupted } from '../common/errors/session';
import { messageOf } from '../common/errors/error';
import { sniff } from '../host/files/sniff';
import { readText } from '../host/files/text';
import { counted } from '../reports/labels';
import type { BucketReport, GoneBucket, Warning } from '../reports/schema';
import type { WorkerSource } from '../sessions/worker/worker';
import { intoBuckets, KEY_VERSION } from './buckets';
import { findDumps } from './find-dumps';
import { triageFiles, type FolderOptions } from './triage-files';

export interface Baseline {
  buckets: GoneBucket[];
  /** Its keys were made by a release that hashed other things. */
  hasOtherKeys: boolean;
  failedCount: number;
}

async function fromJson(path: string): Promise<Baseline> {
  const text = await readText(path);
  const bucket = z.object({
    bucket: z.string(),
    count: z.number().default(1),
    category: z.string(),
    summary: z.string(),
    first_seen: z.string().optional(),
    last_seen: z.string().optional(),
    versions: z.record(z.string(), z.number()).optional(),
  });
  const result = z.looseObject({ buckets: z.array(bucket), failed: z.array(z.unknown()).default([]), key_version: z.number().default(1) });
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw badBaseline(path, `it is not JSON (${messageOf(error)})`);
  }
  const schema = z.object({ schema: z.number() }).safeParse(json).data?.schema;
  if (schema !== undefined && schema > 1) throw newerFormat(path, schema);
  const many = result.safeParse(json).data;
  if (many?.interrupted) throw badBaseline(path, 'the triage that wrote it was interrupted');
  if (many && many.buckets.length < Number(many.bucket_count)) throw badBaseline(path, 'it is only one page of a result');
  if (many)
    return { buckets: many.buckets as GoneBucket[], hasOtherKeys: many.key_version !== KEY_VERSION, failedCount: many.failed.length };
  const one = bucket.safeParse(json).data;
  if (!one) throw badBaseline(path, 'it is not a result of triage');
  return { buckets: [one as GoneBucket], hasOtherKeys: false, failedCount: 0 };
}

async function fromDumps(workers: WorkerSource, path: string, current: string[], options: FolderOptions): Promise<Baseline> {
  const found = await findDumps([path], options.recursive, options.signal);
  // With dumps/today against dumps, today's must not vouch for themselves.
  const inside = current
    .map((other) => join(resolve(other), sep))
    .filter((other) => other !== join(path, sep) && other.startsWith(join(path, sep)));
  const files = found.dumps.filter((file) => !inside.some((other) => join(file.path, sep).startsWith(other)));
  const results = await triageFiles(workers, files, options);
  if (options.signal?.aborted) throw interrupted();
  const { buckets, failed } = intoBuckets(
    results.flatMap((result) => result.dumps),
    [...found.failed, ...results.flatMap((result) => result.failed)],
  ).report;
  return { buckets: buckets.map(({ files: _files, ...bucket }) => bucket), hasOtherKeys: false, failedCount: failed.length };
}

/** `current` are the paths that will be compared with it. */
export async function readBaseline(workers: WorkerSource, given: string, current: string[], options: FolderOptions): Promise<Baseline> {
  const path = resolve(given);
  let holdsDumps: boolean;
  try {
    holdsDumps = statSync(path).isDirectory() || !('problem' in sniff(path));
  } catch (error) {
    throw fileError(path, error);
  }
  return holdsDumps ? fromDumps(workers, path, current, options) : fromJson(path);
}

function warningsAbout({ hasOtherKeys, failedCount }: Baseline): Warning[] {
  const warnings: Warning[] = [];
  if (hasOtherKeys) {
    const message =
      'The baseline has the bucket keys of another release, so buckets were matched by category and function alone. Make it again for an exact comparison.';
    warnings.push({ code: 'baseline-keys', message });
  }
  if (failedCount > 0) {
    const message = `${counted(failedCount, 'dump')} of the baseline could not be read, so a bucket marked new may have been there.`;
    warnings.push({ code: 'baseline-failed', message });
  }
  return warnings;
}

/** A frame with no name is known by its offset. */
const OFFSET_IN_KEY = /\+0x[\da-f]+:/;
const NO_SYMBOLS: Warning = {
  code: 'baseline-symbols',
  message: 'Some dumps had no symbols, so a bucket marked new may be one that is marked gone. Triage both sides with their PDBs.',
};

export function compared(report: BucketReport, baseline: Baseline): BucketReport {
  const keyOf = ({ bucket }: { bucket: string }): string => (baseline.hasOtherKeys ? bucket.replace(/:[\da-f]+$/, '') : bucket);
  const counts = new Map<string, number>();
  for (const bucket of baseline.buckets) counts.set(keyOf(bucket), (counts.get(keyOf(bucket)) ?? 0) + bucket.count);
  const occurring = new Set(report.buckets.map(keyOf));
  const added = report.buckets.filter((bucket) => !counts.has(keyOf(bucket)));
  const gone = baseline.buckets.filter((bucket) => !occurring.has(keyOf(bucket)));
  const restsOnOffset = added.length > 0 && gone.length > 0 && [...added, ...gone].some(({ bucket }) => OFFSET_IN_KEY.test(bucket));
  const warnings = [...warningsAbout(baseline), ...(restsOnOffset ? [NO_SYMBOLS] : [])];
  return {
    ...report,
    buckets: report.buckets.map(({ files, ...bucket }) => {
      const before = counts.get(keyOf(bucket));
      return { ...bucket, status: before === undefined ? 'new' : 'known', baseline_count: before, files };
    }),
    // The files that were left may hold any of them.
    gone: report.interrupted ? undefined : gone,
    warnings: warnings.length > 0 ? warnings : undefined,
  };
}
