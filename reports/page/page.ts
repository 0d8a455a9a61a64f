import { baseName } from '../../common/text';
import type { SourceExcerpt, TriageReport } from '../schema';
import { annotationRows } from '../annotations';
import { variableRows, variablesTitle } from '../blamed-frame';
import { causeLines, codeSpans } from '../cause-text';
import { counted, factRows, frameLabel, frameNotes, framesLeftOut, registerRows, stackTitle } from '../labels';
import { waitLabel } from '../waits';
import { documentOf } from './document';
import { html, type Html } from './html';
import { mergedStacks } from './threads';

export interface PageOptions {
  source?: SourceExcerpt;
  /** In the editor: buttons and links, which name an action and an index, and never a path. */
  interactive?: boolean;
}

const section = (title: string, content: Html | false | undefined): Html | undefined =>
  content ? html`<h2>${title}</h2>${content}` : undefined;
const withCode = (text: string): Html =>
  html`${codeSpans(text).map((span) => (span.isCode ? html`<code>${span.text}</code>` : span.text))}`;
const bullets = (items: string[]): Html | false =>
  items.length > 0 && html`<ul>${items.map((item) => html`<li>${withCode(item)}</li>`)}</ul>`;
const table = (rows: Html[], classes = ''): Html => html`<div class="box"><table class="${classes}">${rows}</table></div>`;

function stackTable(report: TriageReport, interactive?: boolean): Html {
  const rows = report.frames.map((frame, index) => {
    const place = frame.file && `${baseName(frame.file)}:${frame.line}`;
    const unblamedClass = frame.file ? '' : 'dim';
    return html`<tr class="${index === report.blame?.frame ? 'blamed' : unblamedClass}"><td class="number">${frame.index ?? index}</td>
<td>${frameLabel(frame)}${frameNotes(frame).map((note) => html`<span class="tag">${note}</span>`)}</td>
<td class="tight" title="${frame.file}">${place && interactive ? html`<a href="#" data-action="frame" data-index="${index}">${place}</a>` : place}</td></tr>`;
  });
  return table(
    [
      ...rows,
      ...(framesLeftOut(report) ? [html`<tr class="dim"><td></td><td>${counted(framesLeftOut(report), 'more frame')}</td></tr>`] : []),
    ],
    'code',
  );
}

function reportBody(report: TriageReport, { source, interactive }: PageOptions): Html {
  const { crashed, category, summary, blame, modules = [], thread_groups: groups = [] } = report;
  const lines = source?.lines.map(
    ({ line, text }) =>
      html`<tr class="${line === source.line ? 'blamed' : ''}"><td class="number">${line}</td><td class="text">${text}</td></tr>`,
  );
  const facts = factRows(report)
    .filter(([label]) => !['Category', 'Reason'].includes(label))
    .map(([label, value]) => html`<tr><th>${label}</th><td>${value}</td></tr>`);
  const variables = variableRows(blame).map(
    ([name, value, type]) => html`<tr><td class="tight">${name}</td><td>${value}</td><td class="dim">${type}</td></tr>`,
  );
  const registers = registerRows(report).map((cells) => html`<tr>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`);
  const annotations = annotationRows(report).map(([key, value]) => html`<tr><th>${key}</th><td>${value}</td></tr>`);
  const moduleRows = modules.map(
    ({ name, base, version, symbols }) =>
      html`<tr><td>${name}</td><td class="tight">${version}</td><td class="tight">${base}</td><td class="tight dim">${symbols}</td></tr>`,
  );
  return html`<span class="badge ${crashed || category !== 'none' ? 'crashed' : ''}">${category}</span><h1>${withCode(summary)}</h1><p class="dim">${blame?.reason}</p>
${interactive && html`<nav><button data-action="debug">Debug this dump</button><button data-action="ask">Ask the agent</button><button data-action="copy">Copy as Markdown</button></nav>`}
${section(baseName(source?.file ?? ''), lines && table(lines, 'code'))}
${source?.warning && html`<p class="dim">${source.warning}</p>`}
${section('Cause', bullets(causeLines(report.cause)))}
${section(variablesTitle(report), variables.length > 0 && table(variables, 'code'))}
${section(stackTitle(report), report.frames.length > 0 && stackTable(report, interactive))}
${section('Waits', bullets((report.waits ?? []).map(waitLabel)))}
${section('Next steps', bullets(report.next_steps))}
${section('Warnings', bullets(report.warnings.map(({ message }) => message)))}
${section('Threads', report.thread_count > 1 && groups.length > 0 && mergedStacks(groups))}
${section('Facts', table(facts))}
${section('Registers', registers.length > 0 && table(registers, 'code'))}
${section('Annotations', annotations.length > 0 && table(annotations))}
${modules.length > 0 && html`<details><summary>${counted(modules.length, 'module')}</summary>${table(moduleRows, 'code')}</details>`}
${section('!analyze -v', report.analyze !== undefined && html`<div class="box code text">${report.analyze}</div>`)}`;
}

export function renderPage(report: TriageReport, options: PageOptions = {}): string {
  return documentOf(baseName(report.file), reportBody(report, options), options.interactive ?? false);
}

/** While a report is being made, or when it could not be. */
export function renderMessage(title: string, text: string, action?: [name: string, label: string]): string {
  return documentOf(
    title,
    html`<h1>${title}</h1><p class="dim">${text}</p>${action && html`<nav><button data-action="${action[0]}">${action[1]}</button></nav>`}`,
    true,
  );
}
