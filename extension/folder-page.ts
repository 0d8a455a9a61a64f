// A folder of dumps opens as its buckets.
import { join } from 'node:path';
import * as vscode from 'vscode';
import { asFirstChanceError } from '../common/errors/error';
import { baseName } from '../common/text';
import { triageMany } from '../crashes/folder-triage';
import { renderBucketsMarkdown } from '../reports/buckets';
import type { Inbox } from '../reports/inbox';
import { renderFolderPage, subjectIn, type FolderSubject } from '../reports/page/folder';
import { renderMessage } from '../reports/page/page';
import type { BucketReport } from '../reports/schema';
import { command, withProgress, type Product } from './product';
import { onAction } from './page-actions';
import { openDump } from './reports';
import { EDITOR_WORDING } from './wording';

const VIEW_TYPE = 'firstchance.buckets';
const CONFIRMATION_TIME = 3000;
const FOLDER_DIALOG = { canSelectFiles: false, canSelectFolders: true };

function inboxOf(product: Product, { folder, baseline }: FolderSubject, closed?: AbortSignal): Promise<Inbox> {
  const { pool, registry } = product;
  const triage = withProgress('FirstChance', ({ signal, onProgress }) =>
    triageMany(pool, [folder], {
      signal: AbortSignal.any([signal, closed].flatMap((one) => one ?? [])),
      onProgress,
      symbols: registry.options.symbols?.(),
      recursive: true,
      baseline,
    }),
  );
  return product.recorded({ call: 'triage_folder', arguments: { path: folder, baseline } }, triage, ({ report }) => report);
}

/** On Windows and Linux, one dialog cannot offer both files and folders. */
async function chooseBaseline(): Promise<string | undefined> {
  const kinds = [
    { label: 'A folder of dumps', dialog: FOLDER_DIALOG },
    { label: 'An earlier result of `firstchance triage --json`', dialog: { filters: { JSON: ['json'] } } },
  ];
  const kind = await vscode.window.showQuickPick(kinds, { title: 'Compare with' });
  return kind && (await vscode.window.showOpenDialog({ title: 'Baseline', ...kind.dialog }))?.[0]?.fsPath;
}

/** By the folder's URI, which spells a drive letter in one way. A folder that is triaged again goes to the page that it has. */
const pages = new Map<string, FolderPage>();
const keyOf = (folder: string): string => vscode.Uri.file(folder).toString();

class FolderPage {
  private readonly closed = new AbortController();
  private inbox?: Inbox;
  private isLoading = false;

  constructor(
    private readonly product: Product,
    readonly panel: vscode.WebviewPanel,
    private subject: FolderSubject,
  ) {
    const key = keyOf(subject.folder);
    pages.set(key, this);
    panel.onDidDispose(() => {
      this.closed.abort();
      if (pages.get(key) === this) pages.delete(key);
    });
    onAction(panel.webview, () => ({
      refresh: () => this.load(this.subject),
      compare: () => this.compare(),
      uncompare: () => this.load({ folder: this.subject.folder }),
      copy: () => this.copy(),
      export: () => this.export(),
      dump: (index) => openDump(this.inbox!.dumps[index]!.file),
    }));
  }

  private setHtml(page: string): void {
    if (!this.closed.signal.aborted) this.panel.webview.html = page;
  }

  show(subject: FolderSubject, inbox: Inbox): void {
    this.subject = subject;
    this.inbox = inbox;
    this.setHtml(renderFolderPage(inbox, this.subject));
  }

  /** If it fails, a page that is there stays. */
  async load(subject: FolderSubject): Promise<void> {
    if (this.isLoading) return;
    this.isLoading = true;
    const title = baseName(subject.folder);
    if (!this.inbox) this.setHtml(renderMessage(title, 'Reading the dumps…'));
    try {
      this.show(subject, await inboxOf(this.product, subject, this.closed.signal));
    } catch (thrown) {
      if (this.inbox) throw thrown;
      this.setHtml(renderMessage(title, asFirstChanceError(thrown).messageIn(EDITOR_WORDING), ['refresh', 'Try again']));
    } finally {
      this.isLoading = false;
    }
  }

  private async compare(): Promise<void> {
    const baseline = await chooseBaseline();
    if (baseline) await this.load({ ...this.subject, baseline });
  }

  private async copy(): Promise<void> {
    await vscode.env.clipboard.writeText(renderBucketsMarkdown(this.inbox!.report));
    vscode.window.setStatusBarMessage('Copied the buckets as Markdown', CONFIRMATION_TIME);
  }

  private async export(): Promise<void> {
    const defaultUri = vscode.Uri.file(join(this.subject.folder, 'crashes.html'));
    const uri = await vscode.window.showSaveDialog({ title: 'Export as HTML', defaultUri, filters: { HTML: ['html'] } });
    if (!uri) return;
    await vscode.workspace.fs.writeFile(uri, Buffer.from(renderFolderPage(this.inbox!)));
    vscode.window.setStatusBarMessage(`Wrote ${baseName(uri.fsPath)}`, CONFIRMATION_TIME);
  }
}

function panelFor(folder: string): vscode.WebviewPanel {
  const options = { retainContextWhenHidden: true, enableFindWidget: true };
  return vscode.window.createWebviewPanel(VIEW_TYPE, `Dumps in ${baseName(folder)}`, vscode.ViewColumn.Active, options);
}

/** The Explorer's menu passes its whole selection in place of `baseline`. */
async function triageFolder(product: Product, given?: vscode.Uri, baseline?: unknown): Promise<BucketReport | undefined> {
  const uri = given ?? (await vscode.window.showOpenDialog({ title: 'Folder of dumps', ...FOLDER_DIALOG }))?.[0];
  if (!uri) return undefined;
  const subject = { folder: uri.fsPath, baseline: baseline instanceof vscode.Uri ? baseline.fsPath : undefined };
  const inbox = await inboxOf(product, subject);
  const page = pages.get(keyOf(subject.folder)) ?? new FolderPage(product, panelFor(subject.folder), subject);
  page.show(subject, inbox);
  page.panel.reveal();
  return inbox.report;
}

export function registerFolderPage(product: Product): vscode.Disposable[] {
  return [
    command('triageFolder', (uri?: vscode.Uri, baseline?: unknown) => triageFolder(product, uri, baseline)),
    vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, {
      deserializeWebviewPanel(panel, state) {
        const subject = subjectIn(state);
        if (subject) void new FolderPage(product, panel, subject).load(subject);
        else panel.dispose();
        return Promise.resolve();
      },
    }),
  ];
}
