// What the tests in the editor's extension host share.
import assert from 'node:assert/strict';
import { copyFileSync, existsSync, mkdtempSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { until as untilWithin } from '../support/until';
import { ANSWER_LIMIT, STEP_LIMIT } from './limits';

export const { exchange, root, grep, program, crowded, browser } = JSON.parse(process.env.FIRSTCHANCE_TEST);
const { commands, debug, lm, window, workspace } = vscode;

export const tests = [];
/** What the adapters have sent during this test. */
export const messages = [];

export function it(title, test, needsBrowser = false) {
  if (browser || !needsBrowser) tests.push([title, test]);
}
export const inBrowser = (title, test) => it(title, test, true);

export const until = (condition, what) => untilWithin(condition, what, STEP_LIMIT);
export const inWorkspace = (name) => join(workspace.workspaceFolders[0].uri.fsPath, name);
export const set = (name, value) => workspace.getConfiguration().update(name, value, vscode.ConfigurationTarget.Global);

export const source = join(root, 'test', 'fixtures', 'app.cpp');
export const lineOf = (tag) =>
  readFileSync(source, 'utf8')
    .split(/\r?\n/)
    .findIndex((line) => line.endsWith(`// ${tag}`)) + 1;
export const breakAt = (tag, condition) =>
  new vscode.SourceBreakpoint(new vscode.Location(vscode.Uri.file(source), new vscode.Position(lineOf(tag) - 1, 0)), true, condition);

/** A new folder with these of the sample's files. */
export function folderWith(...names) {
  const folder = mkdtempSync(join(exchange, 'folder'));
  for (const name of names) copyFileSync(inWorkspace(name), join(folder, name));
  return folder;
}

export function publish(name, value) {
  writeFileSync(join(exchange, 'partial'), JSON.stringify(value));
  renameSync(join(exchange, 'partial'), join(exchange, name));
}

/** browser.ts says what may be asked. */
export async function ask(question) {
  if (!browser) return '';
  publish('question', question);
  await untilWithin(() => !existsSync(join(exchange, 'question')), 'the browser', ANSWER_LIMIT);
  const { text, error } = JSON.parse(readFileSync(join(exchange, 'answer'), 'utf8'));
  if (error) assert.fail(error);
  return text;
}

export const see = (selector, words) => ask({ text: `${selector}:has-text("${words}")` });
export const pick = (words) => ask({ click: `.quick-input-list .monaco-list-row:has-text("${words}")` });
export const confirm = () => ask({ click: '.quick-input-widget .monaco-button:has-text("OK")' });

/** Fills in the editor's file dialog, once it has listed its first folder: that overwrites what has been typed. */
export async function enterPath(title, path) {
  const isListed = '.quick-input-widget:has(.monaco-list-row):not(:has(.monaco-progress-container.active))';
  await ask({ click: `${isListed}:has(.quick-input-title:has-text("${title}")) .quick-input-box input`, press: 'Control+A' });
  await ask({ type: path, text: isListed });
  await confirm();
}

/** Calls a tool as agent mode does. */
export async function agent(name, input = {}) {
  const find = () => lm.tools.find((tool) => new RegExp(`^mcp_firstchance_${name}$`).test(tool.name));
  if (!find()) await commands.executeCommand('workbench.mcp.startServer', '*', { waitForLiveTools: true });
  const { content } = await lm.invokeTool((await until(find, `the tool ${name}`)).name, { input, toolInvocationToken: undefined });
  const text = content.map((part) => part.value ?? '').join('');
  return text.startsWith('{') ? JSON.parse(text) : text;
}

export async function start(configuration) {
  const whole = { type: 'firstchance', request: 'launch', name: 'inventory', ...configuration };
  assert.ok(await debug.startDebugging(workspace.workspaceFolders[0], whole));
  await until(() => debug.activeStackItem?.frameId).catch(() =>
    assert.fail(`No frame has the focus after ${JSON.stringify(messages.slice(-6))}`),
  );
}

export const arrowAt = (line) =>
  until(() => window.activeTextEditor?.selection.active.line === line - 1, `the editor to show line ${line}`);
export const inConsole = (expression) =>
  debug.activeDebugSession.customRequest('evaluate', { expression, context: 'repl', frameId: debug.activeStackItem.frameId });
export const consoleText = () => messages.flatMap(({ event, body }) => (event === 'output' ? [body.output] : [])).join('');
