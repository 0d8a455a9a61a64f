// A case as an account of the investigation: its verdicts, then what was done and found, in order.
import { baseName } from '../../common/text';
import { dayOf } from '../../reports/buckets';
import { counted } from '../../reports/labels';
import { escaped, withCode } from '../../reports/markdown';
import type { Case, CaseRecord } from './case';
import { EDITOR_STEPS } from './editor-steps';
import { fieldsOf, inWords } from './outline';
import { code, plainly, type Narrator, type Step } from './step';
import { TOOL_STEPS } from './tool-steps';

const SUBJECTS: Record<CaseRecord['by'], string> = { person: 'The user', agent: 'The agent', operator: 'The operator' };

type Told = Step & { record: CaseRecord };

function narratorOf({ by, call }: CaseRecord): Narrator | undefined {
  const tables = by === 'person' ? [EDITOR_STEPS, TOOL_STEPS] : [TOOL_STEPS];
  return tables.find((table) => Object.hasOwn(table, call))?.[call];
}

function stepOf(record: CaseRecord): Step | undefined {
  const given = fieldsOf(record.arguments);
  const result = fieldsOf(record.result);
  const byName = plainly(`used ${code(record.call)}`);
  try {
    return (narratorOf(record) ?? byName)(given, result);
  } catch {
    // Another release may have recorded another shape.
    return byName(given, result);
  }
}

function told(record: CaseRecord): Told[] {
  const step = stepOf(record);
  if (!step) return [];
  return [record.error ? { record, did: step.did, found: [`It failed: ${withCode(inWords(record.error))}`] } : { record, ...step }];
}

/** What each session had open. */
function targetsOf(records: CaseRecord[]): Map<string | undefined, string> {
  const targets = new Map<string | undefined, string>();
  for (const { session, arguments: given, result } of records) {
    const { dumpPath, tracePath, program } = fieldsOf(given);
    const target = fieldsOf(result).target ?? fieldsOf(result).file ?? dumpPath ?? tracePath ?? program;
    if (session && target && !targets.has(session)) targets.set(session, inWords(target));
  }
  return targets;
}

function verdicts(steps: Told[], targets: Map<string | undefined, string>): string[] {
  const lines = steps.flatMap(({ verdict, record }) =>
    verdict ? [`- ${code(verdict.about || (targets.get(record.session) ?? 'the target'))}: ${verdict.text}`] : [],
  );
  return lines.length > 0 ? ['## Verdicts', [...new Set(lines)].join('\n')] : [];
}

/** A step names its target when the one before it was about another. The editor repeats itself, and such a step is told once. */
function account(steps: Told[], targets: Map<string | undefined, string>): string[] {
  const paragraphs: string[] = [];
  let last: { day?: string; session?: string; text?: string } = {};
  for (const { record, subject = SUBJECTS[record.by] ?? 'Someone', did, found = [] } of steps) {
    const { time, session = last.session } = record;
    const text = [session, subject, did, ...found].join('\n');
    if (text === last.text && record.by === 'person' && found.length > 0) continue;
    if (dayOf(time) !== last.day) paragraphs.push(`## ${escaped(dayOf(time))} (UTC)`);
    const target = session === last.session ? '' : baseName(targets.get(session) ?? '');
    const where = target && !did.includes(target) ? `, in ${code(target)}` : '';
    paragraphs.push(`**${escaped(/T([\d:]*)/.exec(time)?.[1] ?? time)}** ${subject} ${did}${where}.`, ...found);
    last = { day: dayOf(time), session, text };
  }
  return paragraphs;
}

export function caseMarkdown({ name, problem, target, created, records, damaged }: Case): string {
  const facts = Object.entries({ Problem: problem, Target: target, Started: created }).flatMap(([label, value]) =>
    value ? [`- ${label}: ${escaped(inWords(value))}`] : [],
  );
  const steps = records.flatMap(told);
  const targets = targetsOf(records);
  const unasked = records.length - steps.length;
  const notes = [
    records.length === 0 && 'Nothing has been recorded yet.',
    damaged > 0 && `${damaged} of its records were cut short while being written, and are left out.`,
    unasked > 0 && `The case also holds ${counted(unasked, 'request')} by which the editor filled its views.`,
  ].filter((note) => note !== false);
  const parts = [`# Case ${escaped(inWords(name))}`, facts.join('\n'), ...verdicts(steps, targets), ...account(steps, targets), ...notes];
  return `${parts.join('\n\n')}\n`;
}
