// A dump opens as its report.
import { dirname } from 'node:path';
import * as vscode from 'vscode';
import { renderMarkdown } from '../reports/markdown';
import { renderMessage, renderPage } from '../reports/page/page';
import type { TriageReport } from '../reports/schema';
import { asFirstChanceError } from '../common/errors/error';
import { baseName } from '../common/text';
import { triageDump } from '../crashes/triager';
import { blamedSource, findSource } from '../symbols/source';
import { configurationFor } from './debugging';
import { command, showError, workspaceFolders, type Product } from './product';
import { EDITOR_WORDING } from './wording';

const EDITOR = 'firstchance.dump';

type Actions = Record<string, (index: number) => unknown>;

/** A page names an action and an index; paths and text come from the report that we hold. */
export function onAction(webview: vscode.Webview, actions: () => Actions): void {
  webview.options = { enableScripts: true, localResourceRoots: [] };
  webview.onDidReceiveMessage(({ action, index }: { action: string; index: number }) =>
    Promise.resolve()
      .then(() => Object.hasOwn(actions(), action) && actions()[action]!(index))
      .catch(showError),
  );
}

export const openDump = (path: string): Thenable<unknown> =>
  vscode.commands.executeCommand('vscode.openWith', vscode.Uri.file(path), EDITOR);

function reportActions(report: TriageReport): Actions {
  return {
    debug: () => vscode.debug.startDebugging(undefined, configurationFor(report.file)),
    copy: () => vscode.env.clipboard.writeText(renderMarkdown(report)),
    // Only the path enters the prompt: the dump's own text reaches the agent through the tools, marked as data.
    ask: () =>
      vscode.commands.executeCommand('workbench.action.chat.open', {
        mode: 'agent',
        isPartialQuery: true,
        query: `Use FirstChance to find the cause of the crash in the dump at the path ${JSON.stringify(report.file)}, and suggest a fix.`,
      }),
    frame: async (index) => {
      const frame = report.frames[index] ?? {};
      const { path } = await findSource(frame, { folders: [dirname(report.file), ...workspaceFolders()] });
      const line = (report.frames[index]?.line ?? 1) - 1;
      await vscode.window.showTextDocument(vscode.Uri.file(path), {
        selection: new vscode.Range(line, 0, line, 0),
        viewColumn: vscode.ViewColumn.Beside,
      });
    },
  };
}

function showDump({ pool, registry }: Product, path: string, panel: vscode.WebviewPanel): void {
  const { webview } = panel;
  const closed = new AbortController();
  panel.onDidDispose(() => closed.abort());
  const show = (page: string): void => void (closed.signal.aborted || (webview.html = page));
  const load = async (): Promise<void> => {
    const onProgress = ({ message }: { message: string }): void => show(renderMessage(baseName(path), `${message}…`));
    const options = {
      symbols: registry.options.symbols?.(),
      signal: closed.signal,
      onProgress,
      frames: 200,
      everything: true,
      sourceFolders: workspaceFolders(),
    };
    onProgress({ message: 'Reading the dump' });
    try {
      const report = await triageDump(pool, path, { ...options, wording: EDITOR_WORDING });
      actions = reportActions(report);
      show(renderPage(report, { source: await blamedSource(report, workspaceFolders(), EDITOR_WORDING), interactive: true }));
      pool.keepWarm();
    } catch (thrown) {
      const { message, data } = asFirstChanceError(thrown);
      show(renderMessage(baseName(path), message, data.fault === 'engine' ? ['setup', 'Set up the engine'] : ['retry', 'Try again']));
    }
  };
  let actions: Actions = { retry: load, setup: () => vscode.commands.executeCommand('firstchance.setup').then(load) };
  onAction(webview, () => actions);
  void load();
}

const chosen = async (given: vscode.Uri | undefined, options: vscode.OpenDialogOptions): Promise<string | undefined> =>
  (given ?? (await vscode.window.showOpenDialog(options))?.[0])?.fsPath;

export function registerReports(product: Product): vscode.Disposable[] {
  const onChosen = (name: string, options: vscode.OpenDialogOptions, use: (path: string) => unknown): vscode.Disposable =>
    command(name, async (uri?: vscode.Uri) => {
      const path = await chosen(uri, options);
      return path && use(path);
    });
  const provider = (resolve: (path: string, panel: vscode.WebviewPanel) => void): vscode.CustomReadonlyEditorProvider => ({
    openCustomDocument: (uri) => ({ uri, dispose: () => undefined }),
    resolveCustomEditor: ({ uri }, panel) => resolve(uri.fsPath, panel),
  });
  const debug = (path: string): Thenable<boolean> => vscode.debug.startDebugging(undefined, configurationFor(path));
  return [
    vscode.window.registerCustomEditorProvider(
      EDITOR,
      provider((path, panel) => showDump(product, path, panel)),
    ),
    vscode.window.registerCustomEditorProvider(
      'firstchance.trace',
      provider((path, { webview }) => {
        onAction(webview, () => ({ debug: () => debug(path) }));
        webview.html = renderMessage(baseName(path), 'A time travel trace.', ['debug', 'Replay it again']);
        void debug(path);
      }),
    ),
    onChosen('triageDump', { title: 'Crash dump' }, openDump),
    onChosen('debugDump', { title: 'Crash dump' }, debug),
  ];
}
