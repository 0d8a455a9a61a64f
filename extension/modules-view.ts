// The Modules view.
import * as vscode from 'vscode';
import type { Module } from '../protocol';
import { setSymbolPath } from '../sessions/actions/tasks';
import { command, withProgress, type Product } from './product';

const SYMBOL_ICONS: Partial<Record<Module['symbols'], string>> = { pdb: 'pass', mismatched: 'warning' };

function moduleItem({ name, base, version, symbols, reason, pdb_path: pdb, image_path: image }: Module): vscode.TreeItem {
  return {
    label: name,
    description: reason ?? (symbols === 'pdb' || symbols === 'sym' ? 'Symbols loaded' : 'Not needed yet'),
    tooltip: [image, `${base} ${version ?? ''}`, pdb, reason].filter(Boolean).join('\n'),
    iconPath: new vscode.ThemeIcon(SYMBOL_ICONS[symbols] ?? 'circle-outline'),
  };
}

export function registerModulesView(product: Product): vscode.Disposable[] {
  const { registry } = product;
  const changed = new vscode.EventEmitter<undefined>();
  const listening = registry.listen((_, event) => {
    if (!event || ['stopped', 'exited', 'ended', 'retired', 'changed'].includes(event.type)) changed.fire(undefined);
  });
  let modules: Module[] = [];
  const listModules = async (): Promise<Module[]> => {
    const handle = product.activeClient?.handle;
    if (handle?.session.state === 'stopped') modules = (await handle.call('modules', {}).catch(() => ({ modules }))).modules;
    return handle ? modules : [];
  };
  const reload = async (options: { path?: string; module?: string }): Promise<void> => {
    const { handle, channel } = product.requireClient();
    const loading = withProgress('Loading symbols', (task) => setSymbolPath(handle, options, task));
    await product.recorded({ session: handle.session.id, call: 'set_symbol_path', arguments: options }, loading);
    channel.event('invalidated', { areas: ['all'] });
  };
  return [
    new vscode.Disposable(() => listening[Symbol.dispose]()),
    vscode.debug.onDidChangeActiveDebugSession(() => changed.fire(undefined)),
    vscode.window.registerTreeDataProvider<Module>('firstchance.modules', {
      onDidChangeTreeData: changed.event,
      getChildren: (parent) => (parent ? [] : listModules()),
      getTreeItem: moduleItem,
    }),
    command('reloadSymbols', (module?: Module) => reload({ module: module?.name })),
    command('addSymbolFolder', async () => {
      const [folder] =
        (await vscode.window.showOpenDialog({ title: 'Folder of PDBs', canSelectFiles: false, canSelectFolders: true })) ?? [];
      if (folder) await reload({ path: folder.fsPath });
    }),
  ];
}
