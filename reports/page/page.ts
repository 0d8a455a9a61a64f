// The page for one dump, in the editor and as a file. What explains the crash comes first.
import { baseName } from '../../common/text';
import type { SourceExcerpt, TriageReport, Warning } from '../schema';
import { annotationRows } from '../annotations';
import { variableRows, variablesTitle } from '../blamed-frame';
import { causeLines } from '../cause-text';
import { counted, factRows, frameLabel, frameNotes, framesLeftOut, innerTitle, registerRows, stackTitle } from '../labels';
import { briefName } from '../names';
import { waitLabel } from '../waits';
import { documentOf, documentWith, SCRIPT } from './document';
import { html, type Html } from './html';
import { bullets, DUMP_STYLE, foldedName, labelledRows, section, table, withCode } from './parts';
import { threadsSection } from './threads';

export interface PageOptions {
  source?: SourceExcerpt;
  /** Why the blamed line's file was not found. */
  missingSource?: string;
  /** In the editor: buttons and links, which name an action and an index, and never a path. */
  interactive?: boolean;
}

export type Button = [action: string, label: string];

/** The facts that the top of the page has already. */
const BUG_CHECK_FACT = /^(Bug check|Parameter \d|Meaning)$/;
const HEADER_FACT = /^(Category|Reason|Message)$/;

const isAboutSource = ({ code }: Warning): boolean => code.startsWith('source-');
const isAboutArchive = ({ code }: Warning): boolean => code === 'more-dumps';

const link = (action: string, label: string, index = 0): Html =>
  html`<a href="#" data-action="${action}" data-index="${index}">${label}</a>`;

const buttons = (all: Button[]): Html[] =>
  all.map(([action, label], index) => html`<button data-action="${action}" data-index="${index}">${label}</button>`);

const REPORT_BUTTONS: Button[] = [
  ['debug', 'Debug this dump'],
  ['ask', 'Ask the agent'],
  ['copy', 'Copy as Markdown'],
  ['retry', 'Refresh'],
];

function header(report: TriageReport, interactive: boolean | undefined): Html {
  const { crashed, category, summary, blame, process, time, warnings } = report;
  const withVersion = (name?: string, version?: string): string => [name, version].filter(Boolean).join(' ');
  const module = blame?.version && blame.module !== process?.name && withVersion(blame.module, blame.version);
  const when = time && `${time.slice(0, 'YYYY-MM-DDThh:mm'.length).replace('T', ' ')} UTC`;
  const context = [withVersion(process?.name, process?.version), module, when].filter(Boolean).join(' · ');
  return html`<header><p><span class="badge ${crashed || category !== 'none' ? 'crashed' : ''}">${category}</span><span class="dim">${context}</span></p>
<h1>${withCode(summary)}</h1><p class="dim">${foldedName(blame?.reason ?? '')}</p></header>
${interactive && html`<nav>${buttons(REPORT_BUTTONS)}<span id="status" role="status"></span></nav>`}
${warnings.filter(isAboutArchive).map(({ message }) => html`<p class="notice">${message} ${interactive && link('group', 'Show them all')}</p>`)}`;
}

function sourceSection({ blame, warnings }: TriageReport, { source, missingSource, interactive }: PageOptions): Html | undefined {
  const notices = [missingSource, ...warnings.filter(isAboutSource).map(({ message }) => message), source?.warning];
  const said = [...new Set(notices.filter(Boolean))];
  if (!source && said.length === 0) return undefined;
  const lines = (source?.lines ?? []).map(
    ({ line, text }) =>
      html`<tr class="${line === source?.line ? 'blamed' : ''}"><td class="number">${line}</td><td class="text">${text}</td></tr>`,
  );
  const locate = interactive && !source && link('locate', 'Locate the file…');
  return section(
    html`<span class="name">${baseName(blame?.file ?? '')}:${blame?.line}</span>`,
    html`${said.length > 0 && html`<p class="notice">${said.join(' ')} ${locate}</p>`}${table(lines, 'code source')}`,
  );
}

function variablesSection(report: TriageReport): Html | undefined {
  const rows = variableRows(report.blame).map(
    ([name, value, type]) => html`<tr><td>${name}</td><td>${value}</td><td class="dim">${foldedName(type)}</td></tr>`,
  );
  return section(variablesTitle(report, 'the blamed frame'), table(rows, 'code variables'));
}

function stackSection(report: TriageReport, interactive: boolean | undefined): Html | undefined {
  const rows = report.frames.map((frame, index) => {
    const place = frame.file && `${baseName(frame.file)}:${frame.line}`;
    const unblamedClass = frame.file ? '' : 'dim';
    return html`<tr class="${index === report.blame?.frame ? 'blamed' : unblamedClass}"><td class="number">${frame.index ?? index}</td>
<td>${foldedName(frameLabel(frame))}${frameNotes(frame).map((note) => html`<span class="tag">${note}</span>`)}</td>
<td class="tight" title="${frame.file}">${place && interactive ? link('frame', place, index) : place}</td></tr>`;
  });
  if (rows.length === 0) return undefined;
  const leftOut = framesLeftOut(report);
  if (leftOut > 0) rows.push(html`<tr class="dim"><td></td><td>${counted(leftOut, 'more frame')}</td></tr>`);
  const isAnyFolded = report.frames.map(frameLabel).some((label) => briefName(label) !== label);
  const unfold = isAnyFolded && html`<label class="unfold dim"><input type="checkbox" id="unfold"> Template arguments</label>`;
  return section(stackTitle(report), html`${unfold}${table(rows, 'code')}`);
}

function innerSections({ exception }: TriageReport): (Html | undefined)[] {
  return (exception?.inner ?? []).map((inner) => {
    const rows = inner.frames.map(
      (frame) => html`<tr class="${frame.file ? '' : 'dim'}"><td>${foldedName(frameLabel(frame))}</td>
<td class="tight" title="${frame.file}">${frame.file && `${baseName(frame.file)}:${frame.line}`}</td></tr>`,
    );
    return section(html`<span class="name">${innerTitle(inner)}</span>`, table(rows, 'code') || html`It was never thrown.`);
  });
}

function modulesSection({ modules = [] }: TriageReport): Html | false {
  const rows = modules.map(
    ({ name, base, version, symbols }) =>
      html`<tr><td>${name}</td><td class="tight">${version}</td><td class="tight">${base}</td><td class="tight dim">${symbols}</td></tr>`,
  );
  return rows.length > 0 && html`<details><summary>${counted(rows.length, 'module')}</summary>${table(rows, 'code')}</details>`;
}

function reportBody(report: TriageReport, options: PageOptions): Html {
  const facts = factRows(report).filter(([label]) => !HEADER_FACT.test(label));
  const bugCheck = facts.filter(([label]) => BUG_CHECK_FACT.test(label));
  const others = facts.filter(([label]) => !BUG_CHECK_FACT.test(label));
  const lastWords = report.exception?.message;
  const registers = registerRows(report).map((cells) => html`<tr>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`);
  const warnings = report.warnings.filter((warning) => !isAboutSource(warning) && !isAboutArchive(warning));
  return html`${header(report, options.interactive)}
${section('Bug check', labelledRows(bugCheck))}
${section('Last words', lastWords !== undefined && html`<div class="box code words">${lastWords}</div>`)}
${sourceSection(report, options)}
${section('Cause', bullets(causeLines(report.cause)))}
${section('Waits', bullets((report.waits ?? []).map(waitLabel)))}
${section('Next steps', bullets(report.next_steps))}
${variablesSection(report)}
${stackSection(report, options.interactive)}
${innerSections(report)}
${section('Warnings', bullets(warnings.map(({ message }) => message)))}
${section('Facts', labelledRows(others.map(([label, value]) => [label, label === 'Blame' ? foldedName(value) : value])))}
${section('Registers', table(registers, 'code'))}
${section('Annotations', labelledRows(annotationRows(report)))}
${threadsSection(report)}
${modulesSection(report)}
${section('!analyze -v', report.analyze !== undefined && html`<div class="box code text">${report.analyze}</div>`)}`;
}

export function renderPage(report: TriageReport, options: PageOptions = {}): string {
  return documentWith(baseName(report.file), reportBody(report, options), {
    style: DUMP_STYLE,
    script: options.interactive ? SCRIPT : undefined,
  });
}

/** While a report is being made, or when it could not be. A button's index is its place among these. */
export function renderMessage(title: string, text: string, ...actions: Button[]): string {
  return documentOf(
    title,
    html`<h1>${title}</h1><p class="dim">${text}</p>${actions.length > 0 && html`<nav>${buttons(actions)}</nav>`}`,
    true,
  );
}
