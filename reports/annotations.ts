import { shorten, stripEscapes } from '../common/text';
import { plain } from './labels';
import type { TriageReport } from './schema';

// Choices: any key that a program uses in earnest, and a few lines of a value.
const LONGEST_KEY = 80;
const LONGEST_VALUE = 400;

type Annotated = Pick<TriageReport, 'annotations' | 'annotations_left_out'>;

/** Chromium numbers dozens of its keys, such as `switch-12`. Each says little, so they are the first to be left out. */
const isNumbered = (key: string): boolean => /[-_]\d+$/.test(key);

/** As many as fit in `room` bytes of JSON. Of two with one key, the first is kept. */
export function fitAnnotations(all: [key: string, value: string][], room: number, leftOutBefore = 0): Annotated {
  const kept = new Map<string, string>();
  let leftOut = leftOutBefore;
  let used = 0;
  for (const [wholeKey, wholeValue] of all.toSorted(([a], [b]) => Number(isNumbered(a)) - Number(isNumbered(b)))) {
    // Front ends clean the values of a result, and take its keys to be ours.
    const key = shorten(plain(stripEscapes(wholeKey)), LONGEST_KEY);
    if (kept.has(key)) continue;
    const value = room === Infinity ? wholeValue : shorten(wholeValue, LONGEST_VALUE);
    const size = Buffer.byteLength(JSON.stringify([key, value]));
    if (used + size > room) {
      leftOut++;
      continue;
    }
    used += size;
    kept.set(key, value);
  }
  return { annotations: kept.size ? Object.fromEntries(kept) : undefined, annotations_left_out: leftOut || undefined };
}

/** For a table of two columns. */
export function annotationRows({ annotations = {}, annotations_left_out: leftOut }: Annotated): [key: string, value: string][] {
  const rows = Object.entries(annotations);
  if (leftOut) rows.push(['...', `${leftOut} more`]);
  return rows;
}
