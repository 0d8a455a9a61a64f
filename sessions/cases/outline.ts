// Any recorded value as lines that a person can read. Frames and variables take one line each, as in a debugger.
import { shorten } from '../../common/text';
import { frameLabel, frameNotes, plain, sourceLabel } from '../../reports/labels';
import type { ReportFrame } from '../../reports/schema';

/** As it was read from a case, which any release may have written. */
export type Fields = Record<string, unknown>;

/** They serve the protocol, and tell a reader nothing. */
const PLUMBING = ['schema', 'session_id', 'cursor', 'untrusted', 'variablesReference', 'memoryReference', 'presentationHint'];
// Choices that keep one step to a screen.
const MOST_LINES = 40;
const LONGEST_LINE = 200;

const isFields = (value: unknown): value is Fields => typeof value === 'object' && value !== null && !Array.isArray(value);
export const fieldsOf = (value: unknown): Fields => (isFields(value) ? value : {});
export const listOf = (value: unknown): Fields[] => (Array.isArray(value) ? value.map(fieldsOf) : []);

const isEmpty = (value: unknown): boolean =>
  value === undefined || value === '' || value === false || (Array.isArray(value) && value.length === 0);
const entriesOf = (fields: Fields): [string, unknown][] =>
  Object.entries(fields).flatMap(([key, value]) => (PLUMBING.includes(key) || isEmpty(value) ? [] : [[key.replaceAll('_', ' '), value]]));

export function frameLine(fields: Fields): string {
  const frame = fields as unknown as ReportFrame;
  const notes = frameNotes(frame).join(', ');
  return [frameLabel(frame), sourceLabel(frame), notes && `(${notes})`].filter(Boolean).join('  ');
}

const isVariable = (fields: Fields): boolean =>
  'name' in fields && ['value', 'display', 'children', 'unavailable'].some((key) => key in fields);

/** On one line. */
export function inWords(value: unknown): string {
  if (Array.isArray(value)) return value.map(inWords).join('; ');
  if (!isFields(value)) return typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
  if ('address' in value && ('trust' in value || 'function' in value)) return frameLine(value);
  if ('bytes' in value && 'text' in value) return `${inWords(value.address)}  ${inWords(value.text)}`;
  if (!isVariable(value))
    return entriesOf(value)
      .map(([key, member]) => (member === true ? key : `${key} ${inWords(member)}`))
      .join(', ');
  const members = listOf(value.children).map(inWords).join(', ');
  return `${inWords(value.name)} = ${[inWords(value.display ?? value.value ?? value.unavailable), members && `{ ${members} }`].filter(Boolean).join(' ')}`;
}

export function outline(value: unknown): string[] {
  const lines = entriesOf(fieldsOf(value)).flatMap(([key, member]) => {
    const parts = Array.isArray(member) ? member.map(inWords) : inWords(member).trimEnd().split(/\r?\n/);
    return parts.length > 1 ? [`${key}:`, ...parts.map((part) => `  ${part}`)] : [`${key}: ${parts[0]}`];
  });
  const more = lines.length > MOST_LINES ? [`... and ${lines.length - MOST_LINES} more lines`] : [];
  return [...lines.slice(0, MOST_LINES).map((line) => shorten(plain(line), LONGEST_LINE)), ...more];
}
