// The editors for dumps and traces.
import * as vscode from 'vscode';
import { renderMessage } from '../reports/page/page';
import { baseName } from '../common/text';
import { configurationFor } from './debugging';
import { DumpPage } from './dump-page';
import { onAction } from './page-actions';
import { command, type Product } from './product';

const EDITOR = 'firstchance.dump';

export const openDump = (path: string): Thenable<unknown> =>
  vscode.commands.executeCommand('vscode.openWith', vscode.Uri.file(path), EDITOR);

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
      provider((path, panel) => void new DumpPage(product, path, panel).load()),
      { webviewOptions: { enableFindWidget: true, retainContextWhenHidden: true } },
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
