// The timeline, and the reverse commands that DAP has no buttons for.
import * as vscode from 'vscode';
import type { Stop } from '../protocol';
import { renderMoments } from '../reports/page/moments';
import { renderMessage } from '../reports/page/page';
import { renderTimeline, type Timeline } from '../reports/page/timeline';
import type { Handle } from '../sessions/handle';
import type { SessionView } from '../sessions/view';
import { readTimeline, seek, seekLastWrite } from '../sessions/actions/time-travel';
import { pastSigns } from './past-signs';
import { command, showError, type Product } from './product';
import { onAction } from './page-actions';

const MOVES = ['stopped', 'running', 'exited', 'restarted'];

interface VariableMenuContext {
  variable: { name: string; evaluateName?: string };
}

async function goToLastWrite(product: Product, { variable }: VariableMenuContext): Promise<void> {
  const client = product.requireClient();
  const item = vscode.debug.activeStackItem;
  const { thread, frame } = client.resolve(item instanceof vscode.DebugStackFrame ? item.frameId : undefined);
  const name = variable.evaluateName ?? variable.name;
  const call = { session: client.handle.session.id, call: 'seek_last_write', arguments: { expression: name } };
  const { found } = await product.recorded(call, seekLastWrite(client.handle, name, { thread, frame }));
  if (!found)
    void vscode.window.showInformationMessage(
      client.handle.session.can.history ? 'It had no other value at an earlier moment.' : 'Nothing wrote to it earlier in the trace.',
    );
}

export function registerTimeTravel(product: Product): vscode.Disposable[] {
  const timelines = new WeakMap<SessionView, Promise<Timeline>>();
  let view: vscode.WebviewView | undefined;
  let shown = '';
  /** The moments that the page lists. */
  let listed: Stop[] = [];
  const signs = pastSigns();
  const goTo = (handle: Handle, position: string): Promise<unknown> =>
    product.recorded({ session: handle.session.id, call: 'goto_position', arguments: { position } }, seek(handle, position));

  const show = (page: string): void => {
    // One stop brings several updates, and a click on a page that is being replaced is lost.
    if (view && page !== shown) view.webview.html = page;
    shown = page;
  };

  const momentsPage = async (handle: Handle): Promise<string> => {
    // The program may have been resumed meanwhile. The next stop then brings a new page.
    const found = await handle.call('moments', {}).catch(() => undefined);
    if (!found) return shown;
    listed = found.moments;
    if (found.off) return renderMessage('', `History is off: ${found.off}.`);
    const current = listed.findIndex(({ position }) => position === handle.session.stop?.position);
    return current < 0 ? renderMessage('', 'History keeps a moment at each stop.') : renderMoments(listed, current);
  };

  const refresh = async (): Promise<void> => {
    const handle = product.activeClient?.handle;
    const hasHistory = handle?.session.can.history === true;
    const isTrace = handle?.session.can.reverse === true && !hasHistory;
    const past = handle?.session.stop?.past ? handle.session.stop : undefined;
    signs.showPast(past);
    await vscode.commands.executeCommand('setContext', 'firstchance.canGoBack', isTrace || hasHistory);
    await vscode.commands.executeCommand('setContext', 'firstchance.inPast', past !== undefined);
    await vscode.commands.executeCommand('setContext', 'firstchance.inTrace', isTrace);
    await vscode.commands.executeCommand('setContext', 'firstchance.inKernel', handle?.session.opened?.mode === 'kernel');
    if (!view?.visible || (handle?.session.can.reverse && handle.session.state !== 'stopped')) return;
    if (hasHistory) return show(await momentsPage(handle));
    if (isTrace && !timelines.has(handle.session)) timelines.set(handle.session, readTimeline(handle));
    const timeline = isTrace ? { ...(await timelines.get(handle.session)!), position: handle.session.stop?.position } : undefined;
    show(timeline ? renderTimeline(timeline) : renderMessage('', 'No trace or program is open.'));
  };
  const update = (): void => void refresh().catch(showError);

  const resolveWebviewView = (resolved: vscode.WebviewView): void => {
    view = resolved;
    shown = '';
    resolved.onDidChangeVisibility(update);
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
        moment: (index) => goTo(handle, listed[index]?.position ?? ''),
        percent: (index) => goTo(handle, String(index)),
        mark: async (index) => goTo(handle, (await marks())[index]?.position ?? ''),
      };
    });
    update();
  };

  const reverse = (name: string): vscode.Disposable =>
    command(name, () =>
      vscode.debug.activeDebugSession?.customRequest(`firstchance/${name}`, { threadId: vscode.debug.activeStackItem?.threadId }),
    );
  const listening = product.registry.listen((_, event) => MOVES.includes(event?.type ?? '') && update());
  return [
    new vscode.Disposable(() => listening[Symbol.dispose]()),
    vscode.debug.onDidChangeActiveDebugSession(update),
    vscode.debug.onDidChangeActiveStackItem(update),
    vscode.window.registerWebviewViewProvider('firstchance.timeline', { resolveWebviewView }),
    signs,
    command('returnToPresent', () => goTo(product.requireClient().handle, '100')),
    reverse('stepBackInto'),
    reverse('stepBackOut'),
    command('goToLastWrite', (context: VariableMenuContext) => goToLastWrite(product, context)),
  ];
}
