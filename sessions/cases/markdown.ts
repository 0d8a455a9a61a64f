import { escaped } from '../../reports/markdown';
import { stripEscapes } from '../../common/text';
import type { CaseRecord, readCase } from './case';

/** The fence is longer than any run of backticks in the text. */
function fenced(text: string): string {
  const fence = '`'.repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), 3));
  return `${fence}\n${stripEscapes(text).trimEnd()}\n${fence}`;
}

function section({ time, by, call, session, arguments: given, result, error }: CaseRecord): string[] {
  const { output } = (result ?? {}) as { output?: unknown };
  const asked = Object.keys(given ?? {}).length ? [fenced(JSON.stringify(given))] : [];
  const answer = error
    ? `Failed: ${error}`
    : call === 'execute' && typeof output === 'string'
      ? output
      : JSON.stringify(result ?? {}, null, 1);
  return [`## ${escaped(call)}`, escaped(`${time}, by the ${by}${session ? `, in ${session}` : ''}`), ...asked, fenced(answer)];
}

export function caseMarkdown({ name, problem, target, created, records, damaged }: ReturnType<typeof readCase>): string {
  const facts = Object.entries({ Problem: problem, Target: target, Started: created }).flatMap(([label, value]) =>
    value ? [`- ${label}: ${escaped(value)}`] : [],
  );
  const note = damaged ? [`${damaged} of its records were cut short while being written, and are left out.`] : [];
  return `${[`# Case ${escaped(name)}`, facts.join('\n'), ...note, ...records.flatMap(section)].join('\n\n')}\n`;
}
