import { baseName, shorten } from '../../common/text';
import { frameLabel } from '../../reports/labels';
import { briefName } from '../../reports/names';
import type { Blame } from '../../reports/schema';
import type { FactFrame } from './facts';

/** A template's name can run to pages. A choice: about one line of a terminal. */
const LONGEST_PLACE = 120;

/** The summary: what happened, and where. */
export function summarize(what: string, blame: Blame | undefined, frames: FactFrame[]): string {
  if (!blame) return `${what}.`;
  const frame = frames[blame.frame ?? -1];
  const place = blame.function ?? (frame ? frameLabel(frame) : blame.module);
  const detail = blame.file ? `${baseName(blame.file)}:${blame.line}` : blame.function && blame.module;
  return `${what} in ${shorten(briefName(place ?? 'unknown code'), LONGEST_PLACE)}${detail ? ` (${detail})` : ''}.`;
}
