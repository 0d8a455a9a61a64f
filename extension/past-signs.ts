// Shows that the debugger is at an earlier moment, which otherwise looks just like a stop.
import * as vscode from 'vscode';
import { baseName } from '../common/text';
import type { Stop } from '../protocol';

export function pastSigns(): vscode.Disposable & { showPast(stop: Stop | undefined): void } {
  const item = vscode.window.createStatusBarItem('firstchance.past', vscode.StatusBarAlignment.Left, 100);
  item.name = 'FirstChance: In the Past';
  item.tooltip = 'The program waits at the present. Click to return there.';
  item.command = 'firstchance.returnToPresent';
  item.backgroundColor = new vscode.ThemeColor('statusBarItem.warningBackground');
  const mark = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    border: '1px dashed',
    borderColor: new vscode.ThemeColor('editorWarning.foreground'),
    after: { contentText: 'in the past', margin: '0 0 0 2em', color: new vscode.ThemeColor('editorWarning.foreground') },
  });
  let shown: Stop | undefined;

  function markLine(): void {
    const { file = '', line } = shown?.frame ?? {};
    for (const editor of vscode.window.visibleTextEditors) {
      const isThere = line !== undefined && baseName(editor.document.fileName).toLowerCase() === baseName(file).toLowerCase();
      editor.setDecorations(mark, isThere ? [new vscode.Range(line - 1, 0, line - 1, 0)] : []);
    }
  }

  function showPast(stop: Stop | undefined): void {
    if (stop === shown) return;
    shown = stop;
    item.text = `$(history) In the past, at ${stop?.position}`;
    if (stop) item.show();
    else item.hide();
    markLine();
  }

  const all = vscode.Disposable.from(item, mark, vscode.window.onDidChangeVisibleTextEditors(markLine));
  return { showPast, dispose: () => void all.dispose() };
}
