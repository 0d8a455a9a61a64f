// The little that a folder's result needs of each dump.
import type { ErrorData } from '../common/errors/error';
import type { DumpFacts } from '../reports/inbox';
import type { TriageReport } from '../reports/schema';

export type Outcome = { facts: DumpFacts } | { error: ErrorData };

/** A copy on Windows has its full size from the start, so the part that is still to come reads as damage. */
const LOOKS_CUT_SHORT = ['truncated', 'damaged-stream', 'damaged-context'];

/** In a bug check, the process is whichever was running; the build that matters is the driver's. */
function versionOf({ kind, process, blame, annotations }: TriageReport): string | undefined {
  return kind === 'kernel' ? blame?.version : (process?.version ?? annotations?.ver);
}

export function factsOf(report: TriageReport): DumpFacts {
  const { bucket, category, summary, time, blame, warnings } = report;
  const truncated = warnings.some(({ code }) => LOOKS_CUT_SHORT.includes(code)) || undefined;
  return { bucket, category, summary, time, version: versionOf(report), module: blame?.module, truncated };
}
