import { join } from 'node:path';
import * as vscode from 'vscode';
import type { Client } from '../adapter/client';
import { untrustedWorkspace } from '../common/errors/access';
import { asFirstChanceError } from '../common/errors/error';
import { remediesIn, wordAdvice } from '../common/errors/remedy';
import { wrongTarget } from '../common/errors/target';
import type { TaskOptions } from '../common/progress';
import { stripEscapes } from '../common/text';
import type { Actor } from '../sessions/access/actor';
import { recorded, type Call } from '../sessions/cases/case';
import { DEFAULT_LIMITS } from '../sessions/limits';
import { Registry } from '../sessions/registry';
import { WorkerPool } from '../sessions/worker/pool';
import { sourceMapOf, withVariables } from './paths';
import { EDITOR_WORDING, REMEDY_BUTTONS } from './wording';

/** For what is done through the extension's own pages, views and commands. */
export const PERSON: Actor = { kind: 'person', id: 'editor', access: 'full' };

export const setting = <T>(name: string): T | undefined => vscode.workspace.getConfiguration('firstchance').get<T>(name);

export const workspaceFolders = (): string[] => vscode.workspace.workspaceFolders?.map(({ uri }) => uri.fsPath) ?? [];

/** A notification turns `[text](command:...)` into a link, so text from a target is defused first. */
export const asPlainText = (text: string): string => stripEscapes(text).replaceAll('](', ']\u200b(');

export async function showError(thrown: unknown, show = vscode.window.showErrorMessage): Promise<void> {
  const error = asFirstChanceError(thrown);
  if (error.code === 'interrupted') return;
  const buttons = remediesIn(error.data.next).flatMap((step) => REMEDY_BUTTONS[step.remedy] ?? []);
  const chosen = await show(asPlainText(error.messageIn(EDITOR_WORDING)), ...buttons);
  if (chosen) await vscode.commands.executeCommand(chosen.command, chosen.argument);
}

/** A command whose errors are shown in one way. */
export function command<A extends unknown[]>(name: string, run: (...args: A) => unknown): vscode.Disposable {
  return vscode.commands.registerCommand(`firstchance.${name}`, (...args: A) =>
    Promise.resolve()
      .then(() => run(...args))
      .catch((error: unknown) => void showError(error)),
  );
}

export function withProgress<T>(title: string, work: (task: TaskOptions) => Promise<T>): Thenable<T> {
  return vscode.window.withProgress({ location: vscode.ProgressLocation.Notification, title, cancellable: true }, (progress, token) => {
    const controller = new AbortController();
    token.onCancellationRequested(() => controller.abort());
    return work({
      signal: controller.signal,
      onProgress: ({ message, done, total }) =>
        progress.report({ message: asPlainText(total ? `${message} (${done} of ${total})` : message) }),
    });
  });
}

/** What the parts of the extension share: one registry, for the debug UI and for agents alike. */
export class Product {
  readonly dist: string;
  readonly pool: WorkerPool;
  readonly registry: Registry;
  /** By the id of the editor's debug session. */
  readonly clients = new Map<string, Client>();
  readonly log = vscode.window.createOutputChannel('FirstChance');

  constructor(readonly context: vscode.ExtensionContext) {
    this.dist = join(context.extensionPath, 'dist');
    this.pool = new WorkerPool({
      dist: this.dist,
      engineFolder: () => setting('enginePath'),
      onCaveat: (caveat) => void showError(caveat, vscode.window.showWarningMessage),
    });
    this.registry = new Registry({
      workers: this.pool,
      symbols: () => ({
        paths: (setting<string[]>('symbolPath') ?? []).map((path) => withVariables(path)),
        base: workspaceFolders()[0],
        offline: setting('offline'),
        onDefaultServer: (notice) => this.sayOnce(wordAdvice(notice, EDITOR_WORDING)),
      }),
      limits: () => ({
        sessions: setting('maxSessions') ?? DEFAULT_LIMITS.sessions,
        historyMegabytes: setting('historyMegabytes') ?? DEFAULT_LIMITS.historyMegabytes,
        historyMilliseconds: setting('historyMilliseconds') ?? DEFAULT_LIMITS.historyMilliseconds,
      }),
      workspace: () => workspaceFolders()[0],
      sourceFolders: workspaceFolders,
      sourceMap: () => sourceMapOf(setting('sourceFileMap')),
      visualizers: async () =>
        vscode.workspace.isTrusted
          ? (await vscode.workspace.findFiles('**/*.natvis', '**/node_modules/**', 100)).map(({ fsPath }) => fsPath)
          : [],
      profile: async (name) => context.secrets.get(`profile ${name}`),
      allowSourceHost: (host) => this.allowSourceHost(host),
      checkOpen: ({ kind }) => {
        if (kind !== 'file' && !vscode.workspace.isTrusted) throw untrustedWorkspace();
      },
    });
  }

  /** How to start the `firstchance` command, with ELECTRON_RUN_AS_NODE set. */
  get cli(): string[] {
    return [process.execPath, join(this.dist, 'cli.mjs')];
  }

  get activeClient(): Client | undefined {
    const client = this.clients.get(vscode.debug.activeDebugSession?.id ?? '');
    return client?.attached && client;
  }

  requireClient(): Client {
    if (!this.activeClient) throw wrongTarget('This command', 'a FirstChance debug session', 'Start one first.');
    return this.activeClient;
  }

  /** For an action that makes no debug request. It goes into the case, if one is being recorded. */
  recorded<T>(call: Call, work: PromiseLike<T>, resultOf?: (value: T) => unknown): Promise<T> {
    return recorded(this.registry.caseLog, PERSON, call, work, resultOf);
  }

  private sayOnce(notice: string): void {
    if (this.context.globalState.get(notice)) return;
    void this.context.globalState.update(notice, true);
    void vscode.window.showInformationMessage(notice);
  }

  async allowSourceHost(host: string): Promise<boolean> {
    const key = `source host ${host}`;
    const state = this.context.globalState;
    if (setting('offline')) return false;
    if (state.get(key)) return true;
    const choice = await vscode.window.showWarningMessage(
      `The PDB says that ${host} has this source file. Download it?`,
      { modal: true },
      'Download',
      'Always from This Host',
    );
    if (choice === 'Always from This Host') await state.update(key, true);
    return choice !== undefined;
  }
}
