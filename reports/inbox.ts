// Many dumps: what is known of each, and their buckets.
import type { BucketReport, Category } from './schema';

export interface DumpFacts {
  bucket: string;
  category: Category;
  summary: string;
  time?: string;
  version?: string;
  /** The blamed one. */
  module?: string;
  truncated?: true;
}

export interface TriagedDump extends DumpFacts {
  file: string;
}

/** The public result, and each dump by itself, by which the page filters. */
export interface Inbox {
  report: BucketReport;
  dumps: TriagedDump[];
}
