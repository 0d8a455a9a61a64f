import { createHash } from 'node:crypto';
import { html, Html } from './html';

/**
 * The editor's theme where there is one, else the system's. A theme gives the hues. Their lightness is bounded here, since some
 * themes, such as Solarized Light, leave no room for dimmer text above the contrast of 4.5 that WCAG asks for.
 */
const STYLE = `
:root { color-scheme: light dark; --bg: #fff; --fg: #1f2328; --accent: #0b62c4; --bad: #b42323; }
@media (prefers-color-scheme: dark) { :root { --bg: #1b1d21; --fg: #d9dde3; --accent: #6db2ff; --bad: #ff8a82; } }
body { --back: var(--vscode-editor-background, var(--bg)); --own-text: var(--vscode-editor-foreground, var(--fg));
  --own-link: var(--vscode-textLink-foreground, var(--accent)); --own-alarm: var(--vscode-errorForeground, var(--bad));
  --text: var(--own-text); --link: var(--own-link); --alarm: var(--own-alarm); --dim: color-mix(in srgb, var(--text) 74%, var(--back));
  --shade: color-mix(in srgb, var(--text) 12%, var(--back)); --line: var(--vscode-contrastBorder, color-mix(in srgb, var(--text) 18%, var(--back)));
  --panel: color-mix(in srgb, var(--text) 4%, var(--back)); --mark: color-mix(in srgb, var(--alarm) 14%, var(--back)); --mono: var(--vscode-editor-font-family, ui-monospace, Consolas, monospace);
  background: var(--back); color: var(--text); font: 13px/1.5 var(--vscode-font-family, system-ui, sans-serif); margin: 0 auto; max-width: 1100px; padding: 24px 28px 48px; }
.vscode-light, .vscode-high-contrast-light { color-scheme: light; --text: oklch(from var(--own-text) min(l, 0.34) c h); --dim: oklch(from var(--own-text) 0.47 c h);
  --link: oklch(from var(--own-link) min(l, 0.46) c h); --alarm: oklch(from var(--own-alarm) min(l, 0.46) c h); }
.vscode-dark { color-scheme: dark; --text: oklch(from var(--own-text) max(l, 0.87) c h); --dim: oklch(from var(--own-text) 0.76 c h);
  --link: oklch(from var(--own-link) max(l, 0.77) c h); --alarm: oklch(from var(--own-alarm) max(l, 0.78) c h); }
.vscode-high-contrast, .vscode-high-contrast-light { --dim: var(--text); }
h1 { font-size: 21px; font-weight: 600; line-height: 1.3; margin: 6px 0 4px; overflow-wrap: anywhere; }
h2, summary { font-size: 11px; font-weight: 600; letter-spacing: .06em; text-transform: uppercase; color: var(--dim); margin: 26px 0 8px; }
summary, [data-action] { cursor: pointer; }
.badge { border-radius: 10px; padding: 2px 10px; font-size: 12px; font-weight: 600; background: var(--shade); border: 1px solid var(--vscode-contrastBorder, transparent); }
.badge.crashed { background: var(--mark); color: var(--alarm); }
.dim, th { color: var(--dim); font-weight: 400; }
p { margin: 4px 0; } ul { margin: 0; padding-left: 18px; }
nav { display: flex; flex-wrap: wrap; align-items: center; gap: 8px; margin: 14px 0 0; }
button { font: inherit; border: 1px solid var(--line); border-radius: 3px; padding: 4px 12px; background: var(--panel); color: var(--text); }
button:first-child { background: var(--vscode-button-background); color: var(--vscode-button-foreground);
  border-color: var(--vscode-contrastBorder, var(--vscode-button-border, transparent)); }
table { border-collapse: collapse; width: 100%; } td, th { padding: 2px 10px; text-align: left; vertical-align: top; overflow-wrap: anywhere; }
th, .number, .tight { white-space: nowrap; width: 1%; } .number { text-align: right; color: var(--dim); }
.box { border: 1px solid var(--line); border-radius: 5px; background: var(--panel); padding: 6px 0; overflow-x: auto; }
code { font: 0.92em var(--mono); color: inherit; background: var(--shade); border-radius: 4px; padding: 0 0.25em; }
.code { font: 12px/1.6 var(--mono); } .text { white-space: pre; } .blamed { background: var(--mark); outline: 1px solid var(--vscode-contrastActiveBorder, transparent); outline-offset: -1px; }
a { color: var(--link); text-decoration: none; } a:hover { text-decoration: underline; }
.tag { border: 1px solid var(--line); border-radius: 3px; padding: 0 5px; margin-left: 8px; font-size: 11px; color: var(--dim); }
.notice { border-left: 3px solid var(--alarm); padding: 2px 10px; margin: 10px 0; overflow-wrap: anywhere; }
svg { display: block; width: 100%; } rect { fill: var(--link); } rect.alarm { fill: var(--alarm); }
`;

/** It tells the editor what was clicked, and shows the answer. */
export const SCRIPT = `const editor = acquireVsCodeApi();
addEventListener('click', (event) => {
  const { action, index } = event.target.closest('[data-action]')?.dataset ?? {};
  if (!action) return;
  event.preventDefault();
  // The editor has a listener of its own, which would scroll to the top for a link to "#".
  event.stopPropagation();
  editor.postMessage({ action, index: Number(index) });
}, true);
addEventListener('message', ({ data }) => document.getElementById('status')?.replaceChildren(String(data.status ?? '')));`;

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
