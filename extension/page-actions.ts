import type * as vscode from 'vscode';
import { showError } from './product';

export type Actions = Record<string, (index: number) => unknown>;

/** A page names an action and an index; paths and text come from the report that we hold. */
export function onAction(webview: vscode.Webview, actions: () => Actions): void {
  webview.options = { enableScripts: true, localResourceRoots: [] };
  webview.onDidReceiveMessage(({ action, index }: { action: string; index: number }) =>
    Promise.resolve()
      .then(() => Object.hasOwn(actions(), action) && actions()[action]!(index))
      .catch(showError),
  );
}
