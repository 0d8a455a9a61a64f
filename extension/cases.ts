// Recording a case: its commands, its item in the status bar, and the stops that no request's result holds.
import * as vscode from 'vscode';
import { messageOf } from '../common/errors/error';
import { baseName } from '../common/text';
import { CaseLog, caseFolder, caseNames, readCase } from '../sessions/cases/case';
import { caseMarkdown } from '../sessions/cases/markdown';
import type { SessionEvent } from '../sessions/journal';
import type { SessionView } from '../sessions/view';
import { asPlainText, command, PERSON, showError, type Product } from './product';

/** The key under which a window keeps the folder of the case that it records, across a reload. */
const RECORDING = 'case being recorded';

function problemWithName(name: string): string | undefined {
  try {
    caseFolder(name);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

async function show(folder: string): Promise<void> {
  const content = caseMarkdown(readCase(folder));
  await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ language: 'markdown', content }));
}

export function registerCases({ registry, context }: Product): vscode.Disposable[] {
  const item = vscode.window.createStatusBarItem('firstchance.case', vscode.StatusBarAlignment.Left);
  item.name = 'FirstChance Case';
  item.command = 'firstchance.showCase';

  function recordIn(folder: string | undefined): Thenable<void> {
    const warn = (message: string): void => void vscode.window.showWarningMessage(asPlainText(`The case is missing a step. ${message}`));
    registry.caseLog = folder === undefined ? undefined : new CaseLog(folder, warn);
    item.text = `$(record) Recording case ${baseName(folder ?? '')}`;
    item.tooltip = `FirstChance is recording in ${folder}. Click to read the case or to stop.`;
    if (folder) item.show();
    else item.hide();
    return context.workspaceState.update(RECORDING, folder);
  }

  async function start(given?: string): Promise<void> {
    const prompt = 'The name of a new case, or of one to add to';
    const name = given ?? (await vscode.window.showInputBox({ prompt, ignoreFocusOut: true, validateInput: problemWithName }));
    if (name) await recordIn(caseFolder(name));
  }

  async function stop(): Promise<void> {
    const folder = registry.caseLog?.folder;
    await recordIn(undefined);
    if (folder) await show(folder);
    else void vscode.window.showInformationMessage('No case is being recorded.');
  }

  async function choose(): Promise<void> {
    const current = registry.caseLog?.folder;
    const others = caseNames().filter((name) => caseFolder(name) !== current);
    const choices = others.map((name) => ({ label: name, run: () => show(caseFolder(name)) }));
    if (current)
      choices.unshift({ label: `Read ${baseName(current)} so far`, run: () => show(current) }, { label: 'Stop recording', run: stop });
    if (choices.length === 0) choices.push({ label: 'Record a case', run: start });
    await (await vscode.window.showQuickPick(choices, { title: 'Cases' }))?.run();
  }

  /** An agent's stop is in its tool's result. The editor's requests are answered before the target stops. */
  function onEvent({ id, inEditor, kind }: SessionView, event?: SessionEvent): void {
    if (!inEditor || kind === 'dump' || event?.by === 'agent') return;
    if (event?.type === 'stopped') registry.caseLog?.record(PERSON, { session: id, call: 'stopped', result: event.stop });
    if (event?.type === 'exited') registry.caseLog?.record(PERSON, { session: id, call: 'exited', result: { exit_code: event.exit_code } });
  }

  try {
    void recordIn(context.workspaceState.get(RECORDING));
  } catch (error) {
    void recordIn(undefined);
    void showError(error);
  }
  const listening = registry.listen(onEvent);
  return [
    item,
    new vscode.Disposable(() => listening[Symbol.dispose]()),
    command('recordCase', start),
    command('stopRecordingCase', stop),
    command('showCase', (name?: string) => (name ? show(caseFolder(name)) : choose())),
  ];
}
