// One step of a case's account, and the Markdown that it is written in. Text from a target passes through one of these functions.
import { shorten, stripEscapes } from '../../common/text';
import { plain } from '../../reports/labels';
import { inWords, outline, type Fields } from './outline';

export interface Step {
  /** Goes on from who did it: "triaged `crash.dmp`". */
  did: string;
  /** Who did it, where that is not the caller. */
  subject?: string;
  /** Paragraphs. */
  found?: string[];
  /** Also listed at the top of the account. */
  verdict?: { about: string; text: string };
}

/** `result` is empty when the call has failed. `undefined` leaves the record out of the account. */
export type Narrator = (given: Fields, result: Fields) => Step | undefined;

/** A choice: longer than any path. */
const LONGEST_SPAN = 400;

export const code = (value: unknown): string => `\`${shorten(plain(inWords(value)), LONGEST_SPAN).replaceAll('`', "'") || ' '}\``;

/** The fence is longer than any run of backticks in the text. */
export function fenced(text: string): string[] {
  const fence = '`'.repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), 3));
  return text.trim() ? [`${fence}\n${stripEscapes(text).trimEnd()}\n${fence}`] : [];
}

export const outlined = (result: unknown): string[] => fenced(outline(result).join('\n'));

/** For a call whose result speaks for itself. */
export const plainly =
  (did: string): Narrator =>
  (given, result) => ({ did: inWords(given) ? `${did} (${code(given)})` : did, found: outlined(result) });
