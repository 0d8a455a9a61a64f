import type { BucketReport } from './schema';
import { counted, plain } from './labels';
import { escaped, table } from './markdown';

/** Judged: enough to pick one to open. The JSON has them all. */
const FILES_SHOWN = 3;

export const bucketTitle = ({ total, buckets, failed }: BucketReport): string =>
  `${counted(total, 'dump')} in ${counted(buckets.length, 'bucket')}${failed.length ? `, ${failed.length} failed` : ''}`;

export function renderBucketsText(report: BucketReport): string {
  const width = String(report.buckets[0]?.count ?? 0).length;
  const buckets = report.buckets.flatMap(({ count, summary, bucket, files }) => {
    const details = [bucket, ...files.slice(0, FILES_SHOWN), ...(count > FILES_SHOWN ? [`... and ${count - FILES_SHOWN} more`] : [])];
    return ['', `${String(count).padStart(width)}  ${summary}`, ...details.map((line) => `${' '.repeat(width)}  ${line}`)];
  });
  const failed = report.failed.length ? ['', 'Failed', ...report.failed.map(({ message }) => `  ${message}`)] : [];
  return `${[bucketTitle(report), ...buckets, ...failed].map(plain).join('\n')}\n`;
}

export function renderBucketsMarkdown(report: BucketReport): string {
  const rows = report.buckets.map(({ count, summary, bucket, files }) => [String(count), summary, bucket, files[0] ?? ''].map(escaped));
  const failed = report.failed.length ? ['', '## Failed', '', ...report.failed.map(({ message }) => `- ${escaped(message)}`)] : [];
  return `${[`# ${bucketTitle(report)}`, '', ...table(['Dumps', 'Summary', 'Bucket', 'Example'], rows), ...failed].join('\n')}\n`;
}
