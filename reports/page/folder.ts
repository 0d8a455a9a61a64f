// The page for a folder of dumps, in the editor and as a file.
import { bucketTitle, caveats, dayOf, newFirst, seenLabel, statusLabel, versionsLabel } from '../buckets';
import type { Inbox, TriagedDump } from '../inbox';
import { counted } from '../labels';
import type { Bucket, GoneBucket } from '../schema';
import { documentWith } from './document';
import { FOLDER_SCRIPT, FOLDER_STYLE } from './folder-assets';
import { chart } from './folder-chart';
import { html, type Html } from './html';
import { withCode } from './parts';

/** What the editor's page is about. The page keeps it, so that it can be made again after the window is reloaded. */
export interface FolderSubject {
  folder: string;
  baseline?: string;
}

/** A dump with its index in the inbox, which is all that a link tells the editor. */
type Listed = TriagedDump & { index: number };

const UNKNOWN = '(unknown)';
const inOrder = new Intl.Collator('en', { numeric: true }).compare;

/** Windows ignores the case of a module's name, and so do dumps. */
const moduleOf = ({ module }: TriagedDump): string => module?.toLowerCase() ?? UNKNOWN;
const versionOf = ({ version }: TriagedDump): string => version ?? UNKNOWN;

function filter(label: string, values: string[]): Html {
  const options = [...new Set(values)].sort(inOrder).map((value) => html`<option value="${value}">${value}</option>`);
  return html`<label>${label}<select name="${label.toLowerCase()}"><option value="">All</option>${options}</select></label>`;
}

function filters({ report, dumps }: Inbox): Html {
  const statuses = report.buckets.flatMap(({ status }) => status ?? []);
  const categories = report.buckets.map(({ category }) => category);
  return html`<div class="filters">${filter('Version', dumps.map(versionOf))}${filter('Category', categories)}${filter('Module', dumps.map(moduleOf))}
${statuses.length > 0 && filter('Status', statuses)}<span id="shown" role="status"></span><button id="clear" hidden>Show all</button></div>`;
}

function dumpRow(dump: Listed, subject: FolderSubject | undefined): Html {
  const { file, time, version, index } = dump;
  const name = subject && file.startsWith(subject.folder) ? file.slice(subject.folder.length).replace(/^[\\/]/, '') || file : file;
  const when = time?.slice(0, 'YYYY-MM-DDThh:mm'.length).replace('T', ' ');
  return html`<li data-day="${time && dayOf(time)}" data-version="${versionOf(dump)}" data-module="${moduleOf(dump)}">${[when, version].map(
    (fact) => fact && html`<span class="dim">${fact}</span>`,
  )}${subject ? html`<a href="#" data-action="dump" data-index="${index}">${name}</a>` : name}</li>`;
}

function heading(bucket: GoneBucket, status: string): Html {
  const history = [seenLabel(bucket), versionsLabel(bucket)].filter(Boolean).join(' · ');
  return html`<p><b>${withCode(bucket.summary)}</b>${status && html`<span class="tag ${status === 'new' && 'new'}">${status}</span>`}<span class="tag">${bucket.category}</span></p>
<p class="dim">${history}</p>`;
}

function bucketRow(bucket: Bucket, dumps: Listed[], subject: FolderSubject | undefined): Html {
  const newestFirst = dumps.toSorted((a, b) => (b.time ?? '').localeCompare(a.time ?? ''));
  return html`<section class="bucket" data-key="${bucket.bucket}" data-category="${bucket.category}" data-status="${bucket.status}">
<div class="count">${bucket.count}</div><div>${heading(bucket, statusLabel(bucket))}
<details><summary>${counted(bucket.count, 'dump')} · ${bucket.bucket}</summary><ul class="code">${newestFirst.map((dump) => dumpRow(dump, subject))}</ul></details></div>
${bucket.first_seen && html`<svg class="trend" viewBox="0 0 120 28" role="img" aria-label="Its dumps by day"><path></path></svg>`}</section>`;
}

const goneRow = (bucket: GoneBucket): Html =>
  html`<section class="bucket"><div class="count dim">${bucket.count}</div><div>${heading(bucket, 'gone')}</div></section>`;

function buttons({ baseline }: FolderSubject): Html {
  return html`<nav><button data-action="refresh">Refresh</button><button data-action="compare">Compare with…</button>
${baseline && html`<button data-action="uncompare">Stop comparing</button>`}
<button data-action="copy">Copy as Markdown</button><button data-action="export">Export as HTML…</button></nav>`;
}

/** `subject` is given in the editor, whose page also has buttons and links. */
export function renderFolderPage(inbox: Inbox, subject?: FolderSubject): string {
  const { report, dumps } = inbox;
  const { buckets, gone = [], failed } = report;
  const members = new Map<string, Listed[]>(buckets.map(({ bucket }) => [bucket, []]));
  for (const [index, dump] of dumps.entries()) members.get(dump.bucket)?.push({ ...dump, index });
  const body = html`<main data-subject="${subject && encodeURIComponent(JSON.stringify(subject))}"><h1>${bucketTitle(report)}</h1>
${subject && html`<p class="dim">${subject.folder}${subject.baseline && `, compared with ${subject.baseline}`}</p>${buttons(subject)}`}
${caveats(report).map((caveat) => html`<p class="notice">${caveat}</p>`)}
${filters(inbox)}${chart(dumps)}
${buckets.length > 0 && html`<h2>Buckets</h2>`}<div id="buckets">${newFirst(buckets).map((bucket) => bucketRow(bucket, members.get(bucket.bucket)!, subject))}</div>
${gone.length > 0 && html`<h2>Gone since the baseline</h2>${gone.map(goneRow)}`}
${failed.length > 0 && html`<h2>Failed</h2><ul>${failed.map(({ message }) => html`<li>${message}</li>`)}</ul>`}</main>`;
  return documentWith(bucketTitle(report), body, { style: FOLDER_STYLE, script: FOLDER_SCRIPT });
}

/** From what the page has kept. */
export function subjectIn(state: unknown): FolderSubject | undefined {
  const { subject } = (state ?? {}) as { subject?: string };
  return subject ? (JSON.parse(decodeURIComponent(subject)) as FolderSubject) : undefined;
}
