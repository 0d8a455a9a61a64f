import type { TriagedDump } from './inbox';
import type { Bucket, BucketReport, GoneBucket } from './schema';
import { counted, plain } from './labels';
import { escaped, table } from './markdown';

/** Judged: enough to pick one to open. The JSON has them all. */
const FILES_SHOWN = 3;
/** The newest. Judged: as many as fit on a line. */
const VERSIONS_SHOWN = 5;

export const newCount = ({ buckets }: BucketReport): number => buckets.filter(({ status }) => status === 'new').length;

/** For a reader, who came to see what is new. */
export const newFirst = (buckets: Bucket[]): Bucket[] =>
  buckets.toSorted((a, b) => Number(b.status === 'new') - Number(a.status === 'new'));

export function bucketTitle(report: BucketReport): string {
  const { total, buckets, failed, gone } = report;
  const parts = [`${counted(total, 'dump')} in ${counted(buckets.length, 'bucket')}`];
  if (gone || newCount(report) > 0) parts.push(`${newCount(report)} new`);
  if (gone) parts.push(`${gone.length} gone`);
  if (failed.length > 0) parts.push(`${failed.length} failed`);
  return parts.join(', ');
}

/** In UTC. */
export const dayOf = (time: string): string => time.slice(0, 'YYYY-MM-DD'.length);

export function seenLabel({ first_seen: first, last_seen: last }: GoneBucket): string {
  if (!first || !last) return '';
  return dayOf(first) === dayOf(last) ? dayOf(first) : `${dayOf(first)} to ${dayOf(last)}`;
}

export function versionsLabel({ versions = {} }: GoneBucket): string {
  const all = Object.entries(versions).map(([version, count]) => `${version} (${count})`);
  const earlier = all.length > VERSIONS_SHOWN ? [`${all.length - VERSIONS_SHOWN} earlier`] : [];
  return [...earlier, ...all.slice(-VERSIONS_SHOWN)].join(', ');
}

export const statusLabel = ({ status, baseline_count: before }: Bucket): string =>
  status === 'known' ? `known, was ${before}` : (status ?? '');

/** What the reader must know to trust the numbers. */
export function caveats({ interrupted, warnings = [] }: BucketReport): string[] {
  const stop = interrupted ? [`Interrupted, with ${counted(interrupted.files_left, 'file')} still to do.`] : [];
  return [...stop, ...warnings.map(({ message }) => message)];
}

function historyLines(bucket: GoneBucket): string[] {
  const parts = [seenLabel(bucket), bucket.versions && `in ${versionsLabel(bucket)}`].filter(Boolean);
  return parts.length > 0 ? [`Seen ${parts.join(', ')}`] : [];
}

export function renderBucketsText(report: BucketReport): string {
  const { buckets, gone = [], failed } = report;
  const width = [...buckets, ...gone].reduce((widest, { count }) => Math.max(widest, String(count).length), 1);
  const entry = (bucket: GoneBucket, status: string, files: string[]): string[] => {
    const more = files.length > FILES_SHOWN ? [`... and ${files.length - FILES_SHOWN} more`] : [];
    const details = [bucket.bucket, ...historyLines(bucket), ...files.slice(0, FILES_SHOWN), ...more];
    const head = `${String(bucket.count).padStart(width)}  ${status && `[${status}] `}${bucket.summary}`;
    return ['', head, ...details.map((line) => `${' '.repeat(width)}  ${line}`)];
  };
  const lines = [
    bucketTitle(report),
    ...caveats(report),
    ...newFirst(buckets).flatMap((bucket) => entry(bucket, statusLabel(bucket), bucket.files)),
    ...gone.flatMap((bucket) => entry(bucket, 'gone', [])),
    ...(failed.length > 0 ? ['', 'Failed', ...failed.map(({ message }) => `  ${message}`)] : []),
  ];
  return `${lines.map(plain).join('\n')}\n`;
}

export function renderBucketsMarkdown(report: BucketReport): string {
  const { buckets, gone = [], failed } = report;
  const header = ['Dumps', 'Summary', 'Bucket', 'Seen', 'Versions'];
  const cells = (bucket: GoneBucket): string[] => [
    String(bucket.count),
    bucket.summary,
    bucket.bucket,
    seenLabel(bucket),
    versionsLabel(bucket),
  ];
  const hasStatus = buckets.some(({ status }) => status);
  const rows = newFirst(buckets).map((bucket) =>
    [...cells(bucket), bucket.files[0] ?? '', ...(hasStatus ? [statusLabel(bucket)] : [])].map(escaped),
  );
  const goneRows = gone.map((bucket) => cells(bucket).map(escaped));
  const lines = [
    `# ${bucketTitle(report)}`,
    '',
    ...caveats(report).flatMap((caveat) => [escaped(caveat), '']),
    ...table([...header, 'Example', ...(hasStatus ? ['Status'] : [])], rows),
    ...(gone.length > 0 ? ['', '## Gone', '', ...table(header, goneRows)] : []),
    ...(failed.length > 0 ? ['', '## Failed', '', ...failed.map(({ message }) => `- ${escaped(message)}`)] : []),
  ];
  return `${lines.join('\n')}\n`;
}

/** One line for a dump that has come into a watched folder. */
export function arrivalLine({ file, summary, version }: TriagedDump, { count, status }: Bucket): string {
  const notes = [status, version, `${counted(count, 'dump')} in its bucket`].filter(Boolean);
  return plain(`${file}: ${summary} (${notes.join(', ')})`);
}
