// From each dump's facts to the result for them all.
import type { Inbox, TriagedDump } from '../reports/inbox';
import type { Bucket, BucketReport } from '../reports/schema';

/** Goes up when a release changes how keys are made. A baseline with other keys is matched by their readable part. */
export const KEY_VERSION = 2;

const byVersion = new Intl.Collator('en', { numeric: true }).compare;

/** Its summary is that of its newest dump, whose lines are nearest to today's source; among equals, of the first by name. */
function bucketOf(dumps: TriagedDump[]): Bucket {
  const newest = dumps.reduce((best, dump) => ((dump.time ?? '') > (best.time ?? '') ? dump : best));
  const times = dumps.flatMap(({ time }) => time ?? []).sort();
  const versions = new Map<string, number>();
  for (const { version } of dumps) if (version !== undefined) versions.set(version, (versions.get(version) ?? 0) + 1);
  return {
    bucket: newest.bucket,
    count: dumps.length,
    category: newest.category,
    summary: newest.summary,
    first_seen: times[0],
    last_seen: times.at(-1),
    versions: versions.size > 0 ? Object.fromEntries([...versions].sort(([a], [b]) => byVersion(a, b))) : undefined,
    files: dumps.map(({ file }) => file),
  };
}

/** The largest bucket first. The order in which the dumps were triaged leaves no trace. */
export function intoBuckets(triaged: TriagedDump[], failures: BucketReport['failed']): Inbox {
  const dumps = triaged.toSorted((a, b) => (a.file < b.file ? -1 : 1));
  const members = new Map<string, TriagedDump[]>();
  for (const dump of dumps) {
    if (!members.has(dump.bucket)) members.set(dump.bucket, []);
    members.get(dump.bucket)!.push(dump);
  }
  const buckets = [...members.values()].map(bucketOf).sort((a, b) => b.count - a.count || a.bucket.localeCompare(b.bucket));
  const failed = failures.toSorted((a, b) => a.file.localeCompare(b.file));
  return { report: { schema: 1, key_version: KEY_VERSION, total: dumps.length + failed.length, buckets, failed }, dumps };
}
