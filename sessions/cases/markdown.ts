import { escaped } from '../../reports/markdown';
import { stripEscapes } from '../../common/text';
import type { CaseRecord, readCase } from './case';

/** The fence is longer than any run of backticks in the text. */
function fenced(text: string): string {
  const fence = '`'.repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), 3));
  return `${fence}\n${stripEscapes(text).trimEnd()}\n${fence}`;
}

function answerOf({ call, result, error }: CaseRecord): string {
  if (error) return `Failed: ${error}`;
  const { output } = (result ?? {}) as { output?: unknown };
  if (call === 'execute' && typeof output === 'string') return output;
  return JSON.stringify(result ?? {}, null, 1);
}

function section(record: CaseRecord): string[] {
  const { time, by, call, session, arguments: given } = record;
  const asked = Object.keys(given ?? {}).length > 0 ? [fenced(JSON.stringify(given))] : [];
  const where = session ? `, in ${session}` : '';
  return [`## ${escaped(call)}`, escaped(`${time}, by the ${by}${where}`), ...asked, fenced(answerOf(record))];
}

export function caseMarkdown({ name, problem, target, created, records, damaged }: ReturnType<typeof readCase>): string {
  const facts = Object.entries({ Problem: problem, Target: target, Started: created }).flatMap(([label, value]) =>
    value ? [`- ${label}: ${escaped(value)}`] : [],
  );
  const note = damaged ? [`${damaged} of its records were cut short while being written, and are left out.`] : [];
  return `${[`# Case ${escaped(name)}`, facts.join('\n'), ...note, ...records.flatMap(section)].join('\n\n')}\n`;
}
