import { annotationRows } from './annotations';
import { moduleRows, variableRows, variablesTitle } from './blamed-frame';
import { causeLines } from './cause-text';
import type { ReportFrame, ThreadGroup, TriageReport } from './schema';
import {
  counted,
  factRows,
  frameLabel,
  frameNotes,
  framesLeftOut,
  innerTitle,
  plain,
  registerRows,
  sourceLabel,
  stackTitle,
  threadNoun,
} from './labels';
import { waitLabel } from './waits';

function frameLines(frames: ReportFrame[], blamed?: number): string[] {
  const width = String(frames.at(-1)?.index ?? frames.length - 1).length;
  return frames.map((frame, i) => {
    const notes = frameNotes(frame).join(', ');
    const parts = [String(frame.index ?? i).padStart(width), frameLabel(frame), sourceLabel(frame), notes && `[${notes}]`];
    return `${i === blamed ? '>' : ' '} ${parts.filter(Boolean).join('  ')}`;
  });
}

function groupLines(group: ThreadGroup, noun: string): string[] {
  const ids = group.threads.join(', ') + (group.count > group.threads.length ? ', ...' : '');
  const names = group.names?.length ? ` (${group.names.join(', ')})` : '';
  return [`  ${counted(group.count, noun)}: ${ids}${names}`, ...frameLines(group.frames).map((line) => `  ${line}`)];
}

/** One long cell, such as a structure's line, does not push every other row's next cell away. */
const WIDEST_COLUMN = 32;

function columns(rows: string[][]): string[] {
  const widthOf = (column: number): number => Math.min(WIDEST_COLUMN, Math.max(...rows.map((row) => row[column]!.length)));
  const widths = rows[0]?.map((_, column) => widthOf(column)) ?? [];
  return rows.map((row) => `  ${row.map((cell, column) => cell.padEnd(widths[column]!)).join('  ')}`.trimEnd());
}

function section(title: string, lines: string[]): string[] {
  return lines.length === 0 ? [] : ['', title, ...lines];
}

/** The report for a terminal. Nothing from the dump can act as an escape sequence or start a line of its own. */
export function renderText(report: TriageReport): string {
  const rows = factRows(report);
  const width = Math.max(...rows.map(([label]) => label.length));
  const leftOut = framesLeftOut(report);
  const stack = frameLines(report.frames, report.blame?.frame);
  if (leftOut > 0) stack.push(`  ... ${counted(leftOut, 'more frame')}`);
  const lines = [
    report.summary,
    '',
    ...rows.map(([label, value]) => `${label.padEnd(width)}  ${value}`),
    ...section(
      'Cause',
      causeLines(report.cause).map((line) => `  ${line}`),
    ),
    ...section('Source', report.blame?.source ? [`  ${report.blame.line}  ${report.blame.source}`] : []),
    ...section(variablesTitle(report), columns(variableRows(report.blame))),
    ...section(stackTitle(report), stack),
    ...(report.exception?.inner ?? []).flatMap((inner) => ['', innerTitle(inner), ...frameLines(inner.frames)]),
    ...section('Registers', columns(registerRows(report))),
    ...section('Annotations', columns(annotationRows(report))),
    ...section(
      'Waits',
      (report.waits ?? []).map((wait) => `  ${waitLabel(wait)}`),
    ),
    ...section(
      'Threads',
      report.thread_count > 1 ? (report.thread_groups ?? []).flatMap((group) => groupLines(group, threadNoun(report))) : [],
    ),
    ...section('Modules', columns(moduleRows(report.modules))),
    ...section(
      'Warnings',
      report.warnings.map((warning) => `  ${warning.code}: ${warning.message}`),
    ),
    ...section(
      'Next steps',
      report.next_steps.map((step) => `  - ${step}`),
    ),
    ...section('!analyze -v', report.analyze?.split(/\r?\n/) ?? []),
  ];
  return `${lines.map(plain).join('\n')}\n`;
}
