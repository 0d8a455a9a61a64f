import { z } from 'zod';
import { noDumps } from '../../common/errors/files';
import { interrupted } from '../../common/errors/session';
import { shorten } from '../../common/text';
import { systemDumpPlaces } from '../../crashes/find-dumps';
import { triageMany } from '../../crashes/folder-triage';
import { newCount, newFirst } from '../../reports/buckets';
import type { BucketReport } from '../../reports/schema';
import { checkPaths } from '../../sessions/access/policy';
import { largestThatFits, resumed } from '../paging';
import * as s from '../schemas';
import { toolsOf } from '../tool';

/** Judged: enough to pick one to open, while many buckets still fit in a result. */
const FILES_SHOWN = 5;
/** Judged: the paths of so few fit in a result. */
const FEW_DUMPS = 20;
const LONGEST_FAILURE = 500;

/** Buckets, then those that are gone, then failures, are paged as one list. */
function pageOfReport(report: BucketReport, start: number, count: number, allFiles: boolean): BucketReport {
  const { buckets, gone, failed } = report;
  const part = <T>(list: T[], before: number): T[] => list.slice(Math.max(0, start - before), Math.max(0, start + count - before));
  return {
    ...report,
    buckets: part(newFirst(buckets), 0).map((bucket) => (allFiles ? bucket : { ...bucket, files: bucket.files.slice(0, FILES_SHOWN) })),
    gone: gone && part(gone, buckets.length),
    failed: part(failed, buckets.length + (gone?.length ?? 0)).map(({ file, message }) => ({
      file,
      message: shorten(message, LONGEST_FAILURE),
    })),
  };
}

export const triageFolder = toolsOf('crash')({
  name: 'triage_folder',
  description:
    "Group a folder's dumps into buckets, one per bug. Default: the system's dump folders. `baseline`: a folder or JSON result to compare with.",
  effect: 'open',
  input: { path: s.text.optional(), recursive: s.flag, baseline: s.text.optional(), ...s.paging },
  output: {
    total: z.number(),
    buckets: s.items({ bucket: z.string(), count: z.number(), summary: z.string(), files: z.array(z.string()) }),
    gone: s.items().optional(),
    failed: s.items(),
    cursor: s.page.cursor,
  },
  run: async (given, context) => {
    const { registry, actor, task, cursors } = context;
    const { args, start, held } = resumed(context, given);
    checkPaths(actor, args.path, args.baseline);
    const paths = args.path ? [args.path] : systemDumpPlaces();
    if (paths.length === 0) throw noDumps("the system's crash dump folders");
    const options = { ...task, symbols: registry.options.symbols?.(), recursive: args.recursive ?? true, baseline: args.baseline };
    const report = (held as BucketReport | undefined) ?? (await triageMany(registry.options.workers, paths, options)).report;
    if (report.interrupted) throw interrupted();

    const make = (count: number): BucketReport => pageOfReport(report, start, count, Boolean(args.limit) || report.total <= FEW_DUMPS);
    const left = report.buckets.length + (report.gone?.length ?? 0) + report.failed.length - start;
    const count = args.limit ?? largestThatFits(left, make);
    return {
      ...make(count),
      bucket_count: report.buckets.length,
      new_count: report.gone && newCount(report),
      gone_count: report.gone?.length,
      failed_count: report.failed.length,
      cursor: count < left ? cursors.add({ tool: context.tool, args, start: start + count, held: report }) : undefined,
    };
  },
});
