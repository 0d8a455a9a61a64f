import { annotationRows } from './annotations';
import { moduleRows, variableRows, variablesTitle } from './blamed-frame';
import { causeLines, codeSpans } from './cause-text';
import type { ReportFrame, SourceExcerpt, TriageReport } from './schema';
import { counted, factRows, frameLabel, frameNotes, framesLeftOut, innerTitle, plain, sourceLabel, stackTitle, threadNoun } from './labels';
import { briefName } from './names';
import { waitLabel } from './waits';

/** Text from a dump must not become a link, an image, HTML, a mention or a table cell of its own. */
export function escaped(text: string): string {
  return plain(text)
    .replace(/[\\`*_[\]<>|~&#$]/g, '\\$&')
    .replace(/@|:(?=\/\/)|(?<=\bwww)\./gi, '$&\u200b');
}

export function table(header: string[], rows: string[][]): string[] {
  const line = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  return rows.length === 0 ? [] : [line(header), line(header.map(() => '---')), ...rows.map(line)];
}

function escapedTable(header: string[], rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(escaped));
  return table(header, cells);
}

function frameTable(frames: ReportFrame[], blamed?: number): string[] {
  const rows = frames.map((frame, i) => {
    const label = escaped(briefName(frameLabel(frame)));
    const notes = [...(i === blamed ? ['blamed'] : []), ...frameNotes(frame)].join(', ');
    return [String(frame.index ?? i), i === blamed ? `**${label}**` : label, escaped(sourceLabel(frame) ?? ''), notes];
  });
  return table(['#', 'Frame', 'Source', 'Notes'], rows);
}

function section(title: string, lines: string[]): string[] {
  return lines.length === 0 ? [] : ['', `## ${escaped(title)}`, '', ...lines];
}

/** Nothing in a code span is markup, and a span cannot hold the backtick that would end it. */
export const withCode = (text: string): string =>
  codeSpans(text)
    .map((span) => (span.isCode ? `\`${plain(span.text)}\`` : escaped(span.text)))
    .join('');

const list = (items: string[]): string[] => items.map((item) => `- ${withCode(item)}`);

/** An indented block, in which nothing is markup. Without an excerpt, it has the blamed line alone. */
function sourceBlock({ blame }: TriageReport, source?: SourceExcerpt): string[] {
  if (!source) return blame?.source ? [`    ${blame.line}  ${plain(blame.source)}`] : [];
  const width = String(source.lines.at(-1)?.line).length;
  return source.lines.map(({ line, text }) =>
    `    ${line === source.line ? '>' : ' '} ${String(line).padStart(width)}  ${plain(text.replaceAll('\t', '    '))}`.trimEnd(),
  );
}

/** The report for an issue tracker or a chat. */
export function renderMarkdown(report: TriageReport, source?: SourceExcerpt): string {
  const leftOut = framesLeftOut(report);
  const stack = frameTable(report.frames, report.blame?.frame);
  if (leftOut > 0) stack.push('', `${counted(leftOut, 'more frame')} not shown.`);
  const groups = (report.thread_count > 1 ? (report.thread_groups ?? []) : []).flatMap((group) => [
    `### ${counted(group.count, threadNoun(report))}: ${escaped([...group.threads, ...(group.names ?? [])].join(', '))}`,
    '',
    ...frameTable(group.frames),
    '',
  ]);
  const lines = [
    `# ${withCode(report.summary)}`,
    '',
    ...table(
      ['Fact', 'Value'],
      factRows(report).map(([label, value]) => [label, escaped(value)]),
    ),
    ...section('Cause', list(causeLines(report.cause))),
    ...section('Source', sourceBlock(report, source)),
    ...section(variablesTitle(report), escapedTable(['Name', 'Value', 'Type'], variableRows(report.blame))),
    ...section(stackTitle(report), stack),
    ...(report.exception?.inner ?? []).flatMap((inner) =>
      section(innerTitle(inner), inner.frames.length ? frameTable(inner.frames) : ['It was never thrown.']),
    ),
    ...section('Registers', escapedTable(['Name', 'Value'], Object.entries(report.registers ?? {}))),
    ...section('Annotations', escapedTable(['Key', 'Value'], annotationRows(report))),
    ...section('Waits', list((report.waits ?? []).map(waitLabel))),
    ...section('Threads', groups.slice(0, -1)),
    ...section('Modules', escapedTable(['Name', 'Base', 'Version', 'Symbols'], moduleRows(report.modules))),
    ...section('Warnings', list(report.warnings.map((warning) => `${warning.code}: ${warning.message}`))),
    ...section('Next steps', list(report.next_steps)),
    ...section('!analyze -v', report.analyze?.split(/\r?\n/).map((line) => `    ${plain(line)}`) ?? []),
  ];
  return `${lines.join('\n')}\n`;
}
