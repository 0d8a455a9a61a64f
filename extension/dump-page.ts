// A dump opens as its report, which follows the file and the settings.
import { unwatchFile, watchFile, type Stats } from 'node:fs';
import * as vscode from 'vscode';
import { asFirstChanceError } from '../common/errors/error';
import { remediesIn } from '../common/errors/remedy';
import { baseName } from '../common/text';
import { triageDump, type SourcedReport } from '../crashes/triager';
import { fileOnDisk } from '../host/files/input';
import { renderMarkdown } from '../reports/markdown';
import { renderMessage, renderPage, type Button } from '../reports/page/page';
import { doubtAbout, findSource, mappingBetween } from '../symbols/source';
import { configurationFor } from './debugging';
import { focusSession, startFocused } from './focus';
import { onAction, type Actions } from './page-actions';
import { launchSourceMaps, sourceMapOf } from './paths';
import { asPlainText, setting, workspaceFolders, type Product } from './product';
import { EDITOR_WORDING, REMEDY_BUTTONS } from './wording';

const FRAMES = 200;
/** The file is polled, which also works on a share and outside the workspace. */
const POLL_INTERVAL = 1000;
/** Longer than that, so that a file which is still growing is not read. */
const QUIET_TIME = 1500;
const CONFIRMATION_TIME = 3000;
/** A report rests on these. */
const SETTINGS = ['symbolPath', 'sourceFileMap', 'enginePath', 'offline'].map((name) => `firstchance.${name}`);

const sourceMap = (): [string, string][] => [...sourceMapOf(setting('sourceFileMap')), ...launchSourceMaps()];

const firstWins = (map: [string, string][]): object =>
  Object.fromEntries(map.filter(([from], index) => map.findIndex(([other]) => other === from) === index));

export class DumpPage {
  private loading = new AbortController();
  private actions: Actions = {};
  /** The one that the Debug button has started. */
  private session?: Promise<vscode.DebugSession | undefined>;
  private isClosed = false;

  constructor(
    private readonly product: Product,
    private readonly path: string,
    private readonly panel: vscode.WebviewPanel,
  ) {
    onAction(panel.webview, () => ({ ...this.actions, retry: () => this.load() }));
    const watchers = vscode.Disposable.from(this.followFile(), this.followSettings());
    panel.onDidDispose(() => {
      this.isClosed = true;
      this.loading.abort();
      watchers.dispose();
    });
  }

  private followFile(): vscode.Disposable {
    const file = fileOnDisk(this.path);
    let timer: NodeJS.Timeout | undefined;
    const onChange = (now: Stats, before: Stats): void => {
      if (now.mtimeMs === before.mtimeMs && now.size === before.size && now.ino === before.ino) return;
      this.loading.abort();
      this.session = undefined;
      this.say('The file has changed…');
      clearTimeout(timer);
      timer = setTimeout(() => void this.load(), QUIET_TIME);
    };
    watchFile(file, { interval: POLL_INTERVAL, persistent: false }, onChange);
    return new vscode.Disposable(() => {
      clearTimeout(timer);
      unwatchFile(file, onChange);
    });
  }

  private followSettings(): vscode.Disposable {
    let map = String(sourceMap());
    return vscode.workspace.onDidChangeConfiguration((event) => {
      const before = map;
      map = String(sourceMap());
      if (map !== before || SETTINGS.some((name) => event.affectsConfiguration(name))) void this.load();
    });
  }

  private say(text: string, ...buttons: Button[]): void {
    this.panel.webview.html = renderMessage(baseName(this.path), text, ...buttons);
  }

  /** Makes the report, in place of any that is being made. */
  async load(): Promise<void> {
    if (this.isClosed) return;
    this.loading.abort();
    this.loading = new AbortController();
    const { signal } = this.loading;
    const { pool, registry } = this.product;
    this.say('Reading the dump…');
    try {
      const triage = triageDump(pool, this.path, {
        symbols: registry.options.symbols?.(),
        signal,
        onProgress: ({ message }) => signal.aborted || this.say(`${message}…`),
        frames: FRAMES,
        everything: true,
        sourceFolders: workspaceFolders(),
        sourceMap: sourceMap(),
        wording: EDITOR_WORDING,
      });
      const sourced = await this.product.recorded({ call: 'triage', arguments: { path: this.path } }, triage, ({ report }) => report);
      if (!signal.aborted) this.showReport(sourced);
      pool.keepWarm();
    } catch (thrown) {
      if (!signal.aborted) this.showFailure(thrown);
    }
  }

  private showFailure(thrown: unknown): void {
    const error = asFirstChanceError(thrown);
    const remedies = [...new Set(remediesIn(error.data.next).flatMap(({ remedy }) => REMEDY_BUTTONS[remedy] ?? []))];
    this.actions = {
      remedy: async (index) => {
        const { command, argument } = remedies[index]!;
        await vscode.commands.executeCommand(command, argument);
        if (command === 'firstchance.setup') await this.load();
      },
    };
    this.say(error.messageIn(EDITOR_WORDING), ...remedies.map(({ title }): Button => ['remedy', title]), ['retry', 'Try again']);
  }

  private showReport(sourced: SourcedReport): void {
    const { report, sources } = sourced;
    this.actions = {
      debug: () => this.debug(),
      copy: () => this.copy(sourced),
      // Only the path enters the prompt: the dump's own text reaches the agent through the tools, marked as data.
      ask: () =>
        vscode.commands.executeCommand('workbench.action.chat.open', {
          mode: 'agent',
          isPartialQuery: true,
          query: `Use FirstChance to find the cause of the crash in the dump at the path ${JSON.stringify(report.file)}, and suggest a fix.`,
        }),
      frame: (index) => this.openFrame(sourced, index),
      locate: () => locate(report.blame!.file!),
      group: () => vscode.commands.executeCommand('firstchance.triageFolder', vscode.Uri.file(this.path)),
    };
    this.panel.webview.html = renderPage(report, { source: sources.excerpt, missingSource: sources.missing, interactive: true });
  }

  /** A second click goes back to the session of the first. */
  private async debug(): Promise<void> {
    const earlier = await this.session;
    if (earlier && this.product.clients.has(earlier.id)) return focusSession(earlier);
    this.session = startFocused({ ...configurationFor(this.path), sourceFileMap: firstWins(sourceMap()) });
    await this.session;
  }

  private async copy({ report, sources }: SourcedReport): Promise<void> {
    await vscode.env.clipboard.writeText(renderMarkdown(report, sources.excerpt));
    vscode.window.setStatusBarMessage('Copied the report as Markdown', CONFIRMATION_TIME);
    await this.panel.webview.postMessage({ status: 'Copied' });
    setTimeout(() => this.isClosed || this.panel.webview.postMessage({}), CONFIRMATION_TIME);
  }

  private async openFrame({ report, sources }: SourcedReport, index: number): Promise<void> {
    const { file = '', line = 1 } = report.frames[index] ?? {};
    const found = await findSource(sources.origins.get(file) ?? {}, sources.places, (host) => this.product.allowSourceHost(host));
    if (found.matches === false) void vscode.window.showWarningMessage(asPlainText(doubtAbout(found, line, EDITOR_WORDING)!.message));
    await vscode.window.showTextDocument(vscode.Uri.file(found.path), {
      selection: new vscode.Range(line - 1, 0, line - 1, 0),
      viewColumn: vscode.ViewColumn.Beside,
    });
  }
}

/** Asks where a source file is, and keeps the answer as a mapping of its folder. The change of the setting makes the report again. */
async function locate(file: string): Promise<void> {
  const [picked] = (await vscode.window.showOpenDialog({ title: `Where is ${baseName(file)}?` })) ?? [];
  if (!picked) return;
  const [from, to] = mappingBetween(file, picked.fsPath);
  const settings = vscode.workspace.getConfiguration('firstchance');
  const { globalValue, workspaceValue } = settings.inspect<object>('sourceFileMap') ?? {};
  // In the user's settings, unless the workspace's would override them: a workspace's are often shared.
  await settings.update('sourceFileMap', { ...(workspaceValue ?? globalValue), [from]: to }, workspaceValue === undefined);
}
