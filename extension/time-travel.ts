// The timeline, and the reverse commands that DAP has no buttons for.
import * as vscode from 'vscode';
import { renderMessage } from '../reports/page/page';
import { renderTimeline, type Timeline } from '../reports/page/timeline';
import { badExpression } from '../common/errors/target';
import type { SessionView } from '../sessions/view';
import { readTimeline, seek } from '../sessions/actions/time-travel';
import { command, showError, type Product } from './product';
import { onAction } from './reports';

interface VariableMenuContext {
  variable: { name: string; evaluateName?: string };
}

async function goToLastWrite(product: Product, { variable }: VariableMenuContext): Promise<void> {
  const client = product.requireClient();
  const item = vscode.debug.activeStackItem;
  const { thread, frame } = client.resolve(item instanceof vscode.DebugStackFrame ? item.frameId : undefined);
  const name = variable.evaluateName ?? variable.name;
  const { address, size = 1 } = await client.handle.call('locate', { name, thread, frame });
  if (!address) throw badExpression(name, 'it is in a register, not in memory');
  const { found } = await client.handle.call('seek_last_write', { address, size });
  if (!found) void vscode.window.showInformationMessage('Nothing wrote to it earlier in the trace.');
}

export function registerTimeTravel(product: Product): vscode.Disposable[] {
  const timelines = new WeakMap<SessionView, Promise<Timeline>>();
  let view: vscode.WebviewView | undefined;
  let shown = '';

  const refresh = async (): Promise<void> => {
    const handle = product.activeClient?.handle;
    const isTrace = handle?.session.can.reverse === true;
    await vscode.commands.executeCommand('setContext', 'firstchance.inTrace', isTrace);
    await vscode.commands.executeCommand('setContext', 'firstchance.inKernel', handle?.session.opened?.mode === 'kernel');
    if (!view || (isTrace && handle.session.state !== 'stopped')) return;
    if (isTrace && !timelines.has(handle.session)) timelines.set(handle.session, readTimeline(handle));
    const timeline = isTrace ? { ...(await timelines.get(handle.session)!), position: handle.session.stop?.position } : undefined;
    // One stop brings several updates, and a click on a page that is being replaced is lost.
    if (!view || shown === JSON.stringify([timeline])) return;
    shown = JSON.stringify([timeline]);
    view.webview.html = timeline ? renderTimeline(timeline) : renderMessage('', 'No trace is open.');
  };
  const update = (): void => void refresh().catch(showError);

  const resolveWebviewView = (resolved: vscode.WebviewView): void => {
    [view, shown] = [resolved, ''];
    resolved.onDidDispose(() => (view = undefined));
    onAction(resolved.webview, () => {
      const { handle } = product.requireClient();
      const marks = async (): Promise<Timeline['marks']> => (await timelines.get(handle.session))?.marks ?? [];
      const bookmark = async (): Promise<void> => {
        (await marks()).push({
          kind: 'bookmark',
          label: handle.session.stop?.frame?.function ?? 'Bookmark',
          position: handle.session.stop?.position ?? '0:0',
        });
        update();
      };
      return {
        bookmark,
        percent: (index) => seek(handle, String(index)),
        mark: async (index) => seek(handle, (await marks())[index]?.position ?? ''),
      };
    });
    update();
  };

  const reverse = (name: string): vscode.Disposable =>
    command(name, () =>
      vscode.debug.activeDebugSession?.customRequest(`firstchance/${name}`, { threadId: vscode.debug.activeStackItem?.threadId }),
    );
  const listening = product.registry.listen((_, event) => event?.type === 'stopped' && update());
  return [
    new vscode.Disposable(() => listening[Symbol.dispose]()),
    vscode.debug.onDidChangeActiveDebugSession(update),
    vscode.debug.onDidChangeActiveStackItem(update),
    vscode.window.registerWebviewViewProvider('firstchance.timeline', { resolveWebviewView }),
    reverse('stepBackInto'),
    reverse('stepBackOut'),
    command('goToLastWrite', (context: VariableMenuContext) => goToLastWrite(product, context)),
  ];
}
