import { createHash } from 'node:crypto';
import { html, Html } from './html';

/** The editor's theme where there is one, else the system's. */
const STYLE = `
:root { color-scheme: light dark; --bg: #fff; --fg: #1f2328; --accent: #0b62c4; --bad: #c62b2b; }
@media (prefers-color-scheme: dark) { :root { --bg: #1b1d21; --fg: #d9dde3; --accent: #5aa7ff; --bad: #ff7a72; } }
body { --back: var(--vscode-editor-background, var(--bg)); --text: var(--vscode-editor-foreground, var(--fg)); --link: var(--vscode-textLink-foreground, var(--accent));
  --alarm: var(--vscode-errorForeground, var(--bad)); --dim: color-mix(in srgb, var(--text) 64%, var(--back)); --line: color-mix(in srgb, var(--text) 14%, var(--back));
  --panel: color-mix(in srgb, var(--text) 4%, var(--back)); --mark: color-mix(in srgb, var(--alarm) 14%, var(--back)); --mono: var(--vscode-editor-font-family, ui-monospace, Consolas, monospace);
  background: var(--back); color: var(--text); font: 13px/1.5 var(--vscode-font-family, system-ui, sans-serif); margin: 0 auto; max-width: 1100px; padding: 24px 28px 48px; }
h1 { font-size: 21px; font-weight: 600; line-height: 1.3; margin: 6px 0 4px; overflow-wrap: anywhere; }
h2, summary { font-size: 11px; font-weight: 600; letter-spacing: .06em; text-transform: uppercase; color: var(--dim); margin: 26px 0 8px; }
summary, [data-action] { cursor: pointer; }
.badge { border-radius: 10px; padding: 2px 10px; font-size: 12px; font-weight: 600; background: var(--line); }
.badge.crashed { background: var(--mark); color: var(--alarm); }
.dim, th { color: var(--dim); font-weight: 400; }
p { margin: 4px 0; } ul { margin: 0; padding-left: 18px; }
nav { display: flex; flex-wrap: wrap; gap: 8px; margin: 14px 0 0; }
button { font: inherit; border: 1px solid var(--line); border-radius: 3px; padding: 4px 12px; background: var(--panel); color: var(--text); }
button:first-child { background: var(--vscode-button-background); color: var(--vscode-button-foreground); border-color: transparent; }
table { border-collapse: collapse; width: 100%; } td, th { padding: 2px 10px; text-align: left; vertical-align: top; overflow-wrap: anywhere; }
th, .number, .tight { white-space: nowrap; width: 1%; } .number { text-align: right; color: var(--dim); }
.box { border: 1px solid var(--line); border-radius: 5px; background: var(--panel); padding: 6px 0; overflow-x: auto; }
code { font: 0.92em var(--mono); color: inherit; background: var(--line); border-radius: 4px; padding: 0 0.25em; }
.code { font: 12px/1.6 var(--mono); } .text { white-space: pre; } .blamed { background: var(--mark); }
a { color: var(--link); text-decoration: none; } a:hover { text-decoration: underline; }
.tag { border: 1px solid var(--line); border-radius: 3px; padding: 0 5px; margin-left: 8px; font-size: 11px; color: var(--dim); }
.tree { display: flex; gap: 8px; align-items: flex-end; overflow-x: auto; } .branch { display: flex; flex-direction: column; gap: 8px; flex: 1; }
.node { border: 1px solid var(--line); border-radius: 5px; background: var(--panel); min-width: 190px; padding-bottom: 4px; } .node.current { border-color: var(--link); }
.node div { padding: 0 10px; white-space: nowrap; } .node .head { padding: 3px 10px; margin-bottom: 3px; border-bottom: 1px solid var(--line); font-weight: 600; }
svg { display: block; width: 100%; } rect { fill: var(--link); } rect.alarm { fill: var(--alarm); }
`;

/** Its only job is to tell the editor what was clicked. */
const SCRIPT = `const editor = acquireVsCodeApi();
addEventListener('click', (event) => {
  const { action, index } = event.target.closest('[data-action]')?.dataset ?? {};
  if (action) { event.preventDefault(); editor.postMessage({ action, index: Number(index) }); }
});`;

const allowed = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** One self-contained page. Nothing may load, and nothing may run but `script`. `style` adds to the common one. */
export function documentWith(title: string, body: Html, { style = '', script }: { style?: string; script?: string }): string {
  const policy = `default-src 'none'; base-uri 'none'; form-action 'none'; style-src ${allowed(STYLE + style)}${script ? `; script-src ${allowed(script)}` : ''}`;
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="${new Html(policy)}"><meta name="viewport" content="width=device-width">
<title>${title}</title><style>${new Html(STYLE + style)}</style></head><body>${body}${script && new Html(`<script>${script}</script>`)}</body></html>
`.markup;
}

export const documentOf = (title: string, body: Html, interactive: boolean): string =>
  documentWith(title, body, { script: interactive ? SCRIPT : undefined });
