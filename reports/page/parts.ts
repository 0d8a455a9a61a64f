// The pieces of which a dump's page is made.
import { codeSpans } from '../cause-text';
import { nameParts } from '../names';
import { html, type Html } from './html';

export const DUMP_STYLE = `
header p { overflow-wrap: anywhere; } header .badge { margin-right: 8px; } li { overflow-wrap: anywhere; }
h2 .name { text-transform: none; letter-spacing: 0; font: 600 12px var(--mono); }
.words { white-space: pre-wrap; overflow-wrap: anywhere; padding: 6px 10px; max-height: 14em; }
.source { tab-size: 4; } .tag { white-space: nowrap; } .variables td:first-child { white-space: nowrap; width: 1%; }
.arguments { display: none; } .folded::before { content: '…'; } .unfold { float: right; margin-top: -26px; }
body:has(#unfold:checked) .arguments { display: inline; } body:has(#unfold:checked) .folded::before { content: none; }
.tree { display: flex; flex-wrap: wrap; gap: 8px; align-items: flex-end; }
.branch { flex: 1 1 auto; min-width: 0; max-width: 100%; box-sizing: border-box; border: 1px solid var(--line); border-radius: 5px; }
.branch > .tree { padding: 6px; } .branch.current { border-color: var(--link); }
.node { background: var(--panel); padding: 3px 10px 4px; border-radius: 0 0 5px 5px; overflow-wrap: anywhere; } .node:first-child { border-radius: 5px; }
.node .ids, .node .wait { width: 0; min-width: max(100%, 170px); } .node .wait { color: var(--alarm); }
.node summary { margin: 0; font: inherit; letter-spacing: 0; text-transform: none; }
`;

export const withCode = (text: string): Html =>
  html`${codeSpans(text).map((span) => (span.isCode ? html`<code>${span.text}</code>` : span.text))}`;

/** A function's or a type's name. Long template arguments show on hovering, or with the page's check box. */
export function foldedName(name: string): Html {
  const parts = nameParts(name).map(({ text, isFolded }) =>
    isFolded ? html`<span class="folded" title="${text}"><span class="arguments">${text}</span></span>` : text,
  );
  return html`${parts}`;
}

export const section = (title: string | Html, content: Html | false | undefined): Html | undefined =>
  content ? html`<h2>${title}</h2>${content}` : undefined;

export const bullets = (items: string[]): Html | false =>
  items.length > 0 && html`<ul>${items.map((item) => html`<li>${withCode(item)}</li>`)}</ul>`;

export const table = (rows: Html[], classes = ''): Html | false =>
  rows.length > 0 && html`<div class="box"><table class="${classes}">${rows}</table></div>`;

export const labelledRows = (rows: [string, string | Html][]): Html | false =>
  table(rows.map(([label, value]) => html`<tr><th>${label}</th><td>${value}</td></tr>`));
