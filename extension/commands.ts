import { homedir } from 'node:os';
import { join, parse } from 'node:path';
import * as vscode from 'vscode';
import { messageOf } from '../common/errors/error';
import { diagnoseHost, renderDiagnosis, type Diagnosis } from '../host/doctor';
import { LICENSE_NOTICE, setup } from '../host/setup/setup';
import { hasWinDbg, WINGET_ARGUMENTS } from '../host/windows/locate';
import { parseKernelConnection } from '../sessions/open/connections';
import { engineVersion } from '../sessions/worker/version';
import { PROFILE_NAME } from '../host/profiles';
import { replaceDump } from '../sessions/actions/tasks';
import { command, setting, withProgress, workspaceFolders, type Product } from './product';
import { openDump } from './reports';
import { EDITOR_WORDING } from './wording';

const ask = (prompt: string, check: (text: string) => unknown, password = false): Thenable<string | undefined> =>
  vscode.window.showInputBox({
    prompt,
    password,
    ignoreFocusOut: true,
    validateInput: (text) =>
      Promise.resolve()
        .then(() => (check(text) === false ? 'Use letters, digits, _ and -.' : undefined))
        .catch(messageOf),
  });

async function doctor({ dist, log }: Product): Promise<Diagnosis> {
  const diagnosis = await withProgress('Checking the engine', () =>
    diagnoseHost({ engineFolder: setting('enginePath'), engineVersion: (launcher) => engineVersion(launcher, dist) }, EDITOR_WORDING),
  );
  log.replace(renderDiagnosis(diagnosis));
  log.show(true);
  return diagnosis;
}

async function acceptLicense(): Promise<boolean> {
  const choice = await vscode.window.showInformationMessage(
    "Accept Microsoft's licence?",
    { modal: true, detail: LICENSE_NOTICE },
    'Accept',
  );
  return choice !== undefined;
}

async function offerWinDbg(): Promise<void> {
  const offer = "WinDbg's engine adds !analyze and time travel. Install it with winget, then run set-up again.";
  if (!(await vscode.window.showInformationMessage(offer, 'Install WinDbg'))) return;
  const terminal = vscode.window.createTerminal('winget');
  terminal.show();
  terminal.sendText(`winget ${WINGET_ARGUMENTS.join(' ')}`);
}

async function setUpEngine(product: Product): Promise<void> {
  try {
    await withProgress('FirstChance', (task) => setup({ ...task, acceptLicense }));
    await product.pool.reset();
    await doctor(product);
  } finally {
    // After a failure too: WinDbg's engine needs neither the .NET SDK nor a download of ours.
    if (process.platform === 'win32' && !hasWinDbg()) void offerWinDbg();
  }
}

async function switchProcess(product: Product): Promise<void> {
  const { handle, channel } = product.requireClient();
  const { processes } = await handle.call('processes', {});
  const picked = await vscode.window.showQuickPick(
    processes.map(({ id, name }) => ({ label: name ?? '?', description: String(id) })),
    { title: 'Process context', matchOnDescription: true },
  );
  if (!picked) return;
  const chosen = { process: picked.description };
  await product.recorded({ session: handle.session.id, call: 'switch_process', arguments: chosen }, handle.call('switch_process', chosen));
  channel.event('invalidated', { areas: ['all'] });
}

async function saveDump(product: Product): Promise<void> {
  const { handle } = product.requireClient();
  const kind = await vscode.window.showQuickPick(['Small', 'Full memory'], { title: 'Kind of dump' });
  const defaultUri = vscode.Uri.file(
    join(workspaceFolders()[0] ?? homedir(), `${parse(handle.session.opened?.process?.name ?? 'target').name}.dmp`),
  );
  // The dialog asks before it gives the name of a file that exists.
  const file = kind && (await vscode.window.showSaveDialog({ title: 'Save a Dump', defaultUri, filters: { Dump: ['dmp'] } }));
  if (!file) return;
  const writing = withProgress('Writing the dump', (task) => replaceDump(handle, file.fsPath, kind !== 'Small', task));
  await product.recorded({ session: handle.session.id, call: 'write_dump', arguments: { path: file.fsPath } }, writing);
  void vscode.window.showInformationMessage('The dump is saved.', 'Open Its Report').then((open) => open && openDump(file.fsPath));
}

export function registerCommands(product: Product): vscode.Disposable[] {
  const { context } = product;
  return [
    command('setup', () => setUpEngine(product)),
    command('doctor', () => doctor(product)),
    command('switchProcess', () => switchProcess(product)),
    command('toggleHex', () => vscode.debug.activeDebugSession?.customRequest('firstchance/toggleHex')),
    command('writeDump', () => saveDump(product)),
    command('saveKernelProfile', async () => {
      const name = await ask('A name for the profile', (text) => PROFILE_NAME.test(text));
      const connection = name && (await ask('The connection, such as net:port=50000,key=W.X.Y.Z', parseKernelConnection, true));
      if (connection) await context.secrets.store(`profile ${name}`, connection);
    }),
  ];
}
