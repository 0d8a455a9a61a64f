import { baseName, shorten } from '../../common/text';
import { frameLabel } from '../../reports/labels';
import type { Blame, TriageReport } from '../../reports/schema';
import type { FactFrame } from './facts';

export type Finding = Pick<TriageReport, 'crashed' | 'category' | 'summary' | 'bucket'> & Partial<TriageReport> & { stack?: FactFrame[] };

/** The summary: what happened, and where. */
export function located(what: string, blame: Blame | undefined, frames: FactFrame[]): string {
  const frame = frames[blame?.frame ?? -1];
  if (!blame) return `${what}.`;
  const place = blame.function ?? (frame ? frameLabel(frame) : blame.module);
  const detail = blame.file ? `${baseName(blame.file)}:${blame.line}` : blame.function && blame.module;
  return `${what} in ${shorten(place ?? 'unknown code', 120)}${detail ? ` (${detail})` : ''}.`;
}
