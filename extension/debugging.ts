import { extname } from 'node:path';
import * as vscode from 'vscode';
import { DebugAdapter } from '../adapter/debug-adapter';
import { baseName } from '../common/text';
import { reloadVisualizers, withoutSession } from '../sessions/actions/tasks';
import { command, showError, workspaceFolders, type Product } from './product';
import { DEBUG_SESSION_WORDING } from './wording';

export const TYPE = 'firstchance';

/** The launch attribute that takes a file, by its extension. Dumps and their archives have many. */
const ATTRIBUTES: Record<string, string> = { '.exe': 'program', '.run': 'tracePath' };

export function configurationFor(path: string): vscode.DebugConfiguration {
  const attribute = ATTRIBUTES[extname(path).toLowerCase()] ?? 'dumpPath';
  return { type: TYPE, request: 'launch', name: baseName(path), [attribute]: path };
}

/** Other people's programs, and the ones that CMake, Cargo and vcpkg build for themselves. */
const NOT_OFFERED = '**/{node_modules,.git,.venv,CMakeFiles,vcpkg_installed,target/*/build,target/*/*/build}/**';
/** Of each kind. Judged: more than a large build tree holds, and still quick to list. */
const MOST_OFFERED = 5000;
/** A new launch.json is edited by hand, so it starts short. */
const MOST_IN_LAUNCH_JSON = 20;

async function newestFirst(pattern: string): Promise<string[]> {
  const found = await vscode.workspace.findFiles(pattern, NOT_OFFERED, MOST_OFFERED);
  const writtenAt = (uri: vscode.Uri): Thenable<number> =>
    vscode.workspace.fs.stat(uri).then(
      ({ mtime }) => mtime,
      () => 0,
    );
  const dated = await Promise.all(found.map(async (uri) => ({ path: uri.fsPath, time: await writtenAt(uri) })));
  return dated.sort((a, b) => b.time - a.time).map(({ path }) => path);
}

/** The workspace's programs, then its dumps and traces, and attaching. Each kind is searched by itself, so none crowds out another. */
async function suggestions(mostFiles = Infinity): Promise<vscode.DebugConfiguration[]> {
  const kinds = await Promise.all(['**/*.{exe,EXE}', '**/*.{dmp,DMP,mdmp,run}'].map(newestFirst));
  const files = kinds.flatMap((paths) => paths.slice(0, mostFiles));
  const counts = new Map<string, number>();
  for (const path of files) counts.set(baseName(path), (counts.get(baseName(path)) ?? 0) + 1);
  // Debug\app.exe and Release\app.exe need names that differ.
  const nameOf = (path: string): string => (counts.get(baseName(path)) === 1 ? baseName(path) : vscode.workspace.asRelativePath(path));
  return [
    ...files.map((path) => ({ ...configurationFor(path), name: nameOf(path) })),
    { type: TYPE, request: 'attach', name: 'Attach to a process', processId: '${command:pickProcess}' },
  ];
}

/** An attach configuration serves any process, so its own name does not say which. */
function nameAfterProcess({ clients }: Product, session: vscode.DebugSession): void {
  const client = clients.get(session.id);
  const target = client?.attached?.session;
  const program = target?.opened?.process?.name;
  if (!program || client?.joined || !target.can.live || target.can.restart || session.name.includes(program)) return;
  session.name = `${program} (${session.name})`;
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
    matchOnDescription: true,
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
      createDebugAdapterDescriptor(session) {
        const { id, workspaceFolder } = session;
        const untilTaken = (): PromiseLike<unknown> => session.customRequest('firstchance/ping');
        const adapter: DebugAdapter = new DebugAdapter(registry, product.cli, DEBUG_SESSION_WORDING, untilTaken, () => {
          // After a restart the next adapter has the same id, and may be there before this one has finished.
          if (clients.get(id) === adapter.client) clients.delete(id);
        });
        adapter.client.workspace = workspaceFolder?.uri.fsPath ?? workspaceFolders()[0];
        clients.set(id, adapter.client);
        pool.keepWarm();
        return new vscode.DebugAdapterInlineImplementation(adapter);
      },
    }),
    vscode.debug.registerDebugConfigurationProvider(TYPE, {
      provideDebugConfigurations: () => suggestions(MOST_IN_LAUNCH_JSON),
      resolveDebugConfiguration: (_, given) => (given.request ? given : resolveEmpty()),
    }),
    vscode.debug.registerDebugConfigurationProvider(
      TYPE,
      { provideDebugConfigurations: () => suggestions() },
      vscode.DebugConfigurationProviderTriggerKind.Dynamic,
    ),
    vscode.debug.onDidStartDebugSession((session) => nameAfterProcess(product, session)),
    command('pickProcess', async () => {
      const { processes } = await withoutSession(registry, (run) => run('list_processes', {}));
      const items = processes.map(({ id, name, description }) => ({ label: name, description: String(id), detail: description })).reverse();
      return (await vscode.window.showQuickPick(items, { title: 'Attach to a process', matchOnDescription: true }))?.description;
    }),
    ...watchVisualizers(product),
  ];
}
