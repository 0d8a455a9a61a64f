// The Sessions and Modules views.
import * as vscode from 'vscode';
import { baseName } from '../common/text';
import { OPERATOR } from '../sessions/access/actor';
import type { Module } from '../protocol';
import type { SessionView } from '../sessions/view';
import { setSymbolPath } from '../sessions/actions/tasks';
import { TYPE } from './debugging';
import { command, withProgress, type Product } from './product';

function sessionItem(session: SessionView): vscode.TreeItem {
  const { id, kind, state, label, can, openedBy, inEditor } = session;
  return {
    label: label.includes('=') ? label : baseName(label),
    description: `${id} · ${kind} · ${state} · ${openedBy.kind}`,
    tooltip: label,
    iconPath: new vscode.ThemeIcon(openedBy.kind === 'person' ? 'account' : 'hubot'),
    command:
      inEditor || !can.inspect ? undefined : { command: 'firstchance.joinSession', title: 'Show in the Debugger', arguments: [session] },
  };
}

const SYMBOL_ICONS: Partial<Record<Module['symbols'], string>> = { pdb: 'pass', mismatched: 'warning' };

function moduleItem({ name, base, version, symbols, reason, pdb_path: pdb, image_path: image }: Module): vscode.TreeItem {
  return {
    label: name,
    description: reason ?? (symbols === 'pdb' ? 'Symbols loaded' : 'Not needed yet'),
    tooltip: [image, `${base} ${version ?? ''}`, pdb, reason].filter(Boolean).join('\n'),
    iconPath: new vscode.ThemeIcon(SYMBOL_ICONS[symbols] ?? 'circle-outline'),
  };
}

export function registerViews(product: Product): vscode.Disposable[] {
  const { registry } = product;
  const changed = new vscode.EventEmitter<undefined>();
  const listening = registry.listen(
    (_, event) =>
      (!event || ['stopped', 'running', 'exited', 'ended', 'retired', 'changed'].includes(event.type)) && changed.fire(undefined),
  );
  let modules: Module[] = [];
  const listModules = async (): Promise<Module[]> => {
    const handle = product.activeClient?.handle;
    if (handle?.session.state === 'stopped') modules = (await handle.call('modules', {}).catch(() => ({ modules }))).modules;
    return handle ? modules : [];
  };
  const reload = async (options: { path?: string; module?: string }): Promise<void> => {
    const { handle, channel } = product.requireClient();
    await withProgress('Loading symbols', (task) => setSymbolPath(handle, options, task));
    channel.event('invalidated', { areas: ['all'] });
  };
  return [
    new vscode.Disposable(() => listening[Symbol.dispose]()),
    vscode.debug.onDidChangeActiveDebugSession(() => changed.fire(undefined)),
    vscode.window.registerTreeDataProvider<SessionView>('firstchance.sessions', {
      onDidChangeTreeData: changed.event,
      getChildren: (parent) => (parent ? [] : [...registry.sessions]),
      getTreeItem: sessionItem,
    }),
    vscode.window.registerTreeDataProvider<Module>('firstchance.modules', {
      onDidChangeTreeData: changed.event,
      getChildren: (parent) => (parent ? [] : listModules()),
      getTreeItem: moduleItem,
    }),
    command('joinSession', ({ id }: Pick<SessionView, 'id'>) =>
      vscode.debug.startDebugging(undefined, { type: TYPE, request: 'attach', name: `Session ${id}`, sessionId: id }),
    ),
    command('endSession', ({ id }: Pick<SessionView, 'id'>) => registry.end(registry.resolve(OPERATOR, id).session, 'the person ended it')),
    command('reloadSymbols', (module?: Module) => reload({ module: module?.name })),
    command('addSymbolFolder', async () => {
      const [folder] =
        (await vscode.window.showOpenDialog({ title: 'Folder of PDBs', canSelectFiles: false, canSelectFolders: true })) ?? [];
      if (folder) await reload({ path: folder.fsPath });
    }),
  ];
}
