import { extname } from 'node:path';
import * as vscode from 'vscode';
import { DebugAdapter } from '../adapter/debug-adapter';
import { baseName } from '../common/text';
import { reloadVisualizers, withoutSession } from '../sessions/actions/tasks';
import { command, showError, type Product } from './product';
import { DEBUG_SESSION_WORDING } from './wording';

export const TYPE = 'firstchance';

/** The launch attribute that takes a file, by its extension. Dumps and their archives have many. */
const ATTRIBUTES: Record<string, string> = { '.exe': 'program', '.run': 'tracePath' };

export function configurationFor(path: string): vscode.DebugConfiguration {
  const attribute = ATTRIBUTES[extname(path).toLowerCase()] ?? 'dumpPath';
  return { type: TYPE, request: 'launch', name: baseName(path), [attribute]: path };
}

/** The programs, dumps and traces in the workspace, and attaching. */
async function suggestions(): Promise<vscode.DebugConfiguration[]> {
  const files = await vscode.workspace.findFiles('**/*.{exe,dmp,mdmp,run}', '**/{node_modules,CMakeFiles}/**', 50);
  return [
    ...files.map(({ fsPath }) => configurationFor(fsPath)),
    { type: TYPE, request: 'attach', name: 'Attach to a process', processId: '${command:pickProcess}' },
  ];
}

/** F5 with no launch.json. */
async function resolveEmpty(): Promise<vscode.DebugConfiguration | undefined> {
  const items = (await suggestions()).map((configuration) => ({
    label: configuration.name,
    description: String(configuration.program ?? configuration.dumpPath ?? configuration.tracePath ?? ''),
    configuration,
  }));
  const picked = await vscode.window.showQuickPick([...items, { label: 'Choose a program or dump…', configuration: undefined }], {
    title: 'What should FirstChance debug?',
  });
  if (!picked || picked.configuration) return picked?.configuration;
  const [file] = (await vscode.window.showOpenDialog({ title: 'Program, dump or trace' })) ?? [];
  return file && configurationFor(file.fsPath);
}

/** A saved natvis file takes effect at once, and its mistakes appear in Problems. */
function watchVisualizers({ clients }: Product): vscode.Disposable[] {
  const problems = vscode.languages.createDiagnosticCollection('natvis');
  const reload = async ({ uri }: vscode.TextDocument): Promise<void> => {
    if (!/\.natvis$/i.test(uri.fsPath) || !vscode.workspace.isTrusted) return;
    problems.clear();
    for (const { attached: handle } of clients.values()) {
      if (!handle?.session.can.inspect || !['stopped', 'running'].includes(handle.session.state)) continue;
      const found = await reloadVisualizers(handle);
      for (const { file, line = 1, message } of found)
        problems.set(vscode.Uri.file(file), [new vscode.Diagnostic(new vscode.Range(line - 1, 0, line - 1, 1000), message)]);
    }
  };
  return [problems, vscode.workspace.onDidSaveTextDocument((document) => reload(document).catch(showError))];
}

export function registerDebugging(product: Product): vscode.Disposable[] {
  const { registry, clients, pool } = product;
  return [
    // Inline, so that the debug UI and agents share one registry.
    vscode.debug.registerDebugAdapterDescriptorFactory(TYPE, {
      createDebugAdapterDescriptor({ id }) {
        const adapter: DebugAdapter = new DebugAdapter(registry, product.cli, DEBUG_SESSION_WORDING, () => {
          // After a restart the next adapter has the same id, and may be there before this one has finished.
          if (clients.get(id) === adapter.client) clients.delete(id);
        });
        clients.set(id, adapter.client);
        pool.keepWarm();
        return new vscode.DebugAdapterInlineImplementation(adapter);
      },
    }),
    vscode.debug.registerDebugConfigurationProvider(TYPE, {
      provideDebugConfigurations: suggestions,
      resolveDebugConfiguration: (_, given) => (given.request ? given : resolveEmpty()),
    }),
    vscode.debug.registerDebugConfigurationProvider(
      TYPE,
      { provideDebugConfigurations: suggestions },
      vscode.DebugConfigurationProviderTriggerKind.Dynamic,
    ),
    command('pickProcess', async () => {
      const { processes } = await withoutSession(registry, (run) => run('list_processes', {}));
      const items = processes.map(({ id, name, description }) => ({ label: name, description: String(id), detail: description })).reverse();
      return (await vscode.window.showQuickPick(items, { title: 'Attach to a process', matchOnDescription: true }))?.description;
    }),
    ...watchVisualizers(product),
  ];
}
