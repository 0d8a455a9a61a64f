// The tests of a dump's page. They are part of suite.ts.
import assert from 'node:assert/strict';
import { appendFileSync, copyFileSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import * as vscode from 'vscode';
import { arrowAt, ask, confirm, crowded, enterPath, folderWith, inBrowser, inWorkspace, pick, see, set, start, until } from './helpers';

const { commands, debug, env, window, workspace } = vscode;
const open = (path) => commands.executeCommand('firstchance.triageDump', vscode.Uri.file(path));

/** Runs in the page. The lowest contrast, as WCAG defines it, of any text but the main button's, whose colours are the theme's own. */
const LOWEST_CONTRAST = `
  const canvas = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => (v <= 10 ? v / 255 / 12.92 : ((v / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const backs = (node) => (node ? [...backs(node.parentElement), getComputedStyle(node).backgroundColor] : []);
  const texts = [...element.querySelectorAll(':not(script, nav > :first-child)')].filter((node) => [...node.childNodes].some((child) => child.data?.trim()));
  return Math.min(...texts.map((node) => {
    const pair = [luminance(backs(node)), luminance([getComputedStyle(node).color])];
    return Math.max(...pair) / Math.min(...pair);
  }));`;

/** Runs `test` while the sample's source is out of the workspace. */
async function withoutSource(test) {
  const kept = join(folderWith(), 'inventory.cpp');
  renameSync(inWorkspace('inventory.cpp'), kept);
  try {
    await test();
  } finally {
    renameSync(kept, inWorkspace('inventory.cpp'));
  }
}

export function dumpPageTests() {
  inBrowser('shows only the source that was compiled, and takes a map from the setting or from the person', async () => {
    const right = folderWith('inventory.cpp');
    const changed = folderWith('inventory.cpp');
    appendFileSync(join(changed, 'inventory.cpp'), '// changed\n');
    try {
      await set('firstchance.sourceFileMap', { 'C:\\samples': changed });
      await open(inWorkspace('inventory.dmp'));
      await see('.notice', 'is not the inventory.cpp that was compiled');
      assert.equal(await ask({ text: 'body:has(h1)', evaluate: 'return element.querySelectorAll(".source").length' }), 0);
      await ask({ picture: 'source-changed' });
      await ask({ click: '[data-action=locate]' });
      await enterPath('Where is inventory.cpp?', join(right, 'inventory.cpp'));
      await see('.source .blamed', 'item->in_stock');
      assert.deepEqual({ ...workspace.getConfiguration('firstchance').get('sourceFileMap') }, { 'C:\\samples': right });

      await ask({ click: '[data-action=copy]' });
      await see('#status', 'Copied');
      assert.match(await env.clipboard.readText(), /^ {4}> 26 +item->in_stock -= quantity;$/m);
      await ask({ click: 'h1', press: 'Control+F' });
      await ask({ text: '.simple-find-part.visible' });
    } finally {
      await set('firstchance.sourceFileMap', undefined);
    }
  });

  inBrowser('takes a source map from launch.json, for the page and for its Debug button', async () => {
    const mapped = folderWith('inventory.cpp');
    const launch = workspace.getConfiguration('launch', workspace.workspaceFolders[0]);
    await withoutSource(async () => {
      await open(inWorkspace('inventory.dmp'));
      await see('.notice', 'inventory.cpp');
      try {
        const sourceFileMap = { 'C:\\samples': mapped };
        await launch.update('configurations', [{ type: 'firstchance', request: 'launch', name: 'app', program: 'app.exe', sourceFileMap }]);
        await see('.source .blamed', 'item->in_stock');
        await ask({ click: '[data-action=debug]' });
        await arrowAt(26);
        assert.equal(window.activeTextEditor.document.uri.fsPath, join(mapped, 'inventory.cpp'));
      } finally {
        await launch.update('configurations', undefined);
        await workspace.fs.delete(vscode.Uri.file(inWorkspace('.vscode')), { recursive: true });
      }
    });
  });

  inBrowser('says that the source is missing when such a dump is debugged', () =>
    withoutSource(async () => {
      await commands.executeCommand('firstchance.debugDump', vscode.Uri.file(inWorkspace('inventory.dmp')));
      const { document } = await until(() => window.activeTextEditor, 'a tab for the source');
      assert.match(document.getText(), /inventory\.cpp is not on this computer\. Map its folder with sourceFileMap/);
    }),
  );

  inBrowser("tries again after an error, follows the file and the workspace's symbols, and opens an archive", async () => {
    const path = join(folderWith(), 'crash.dmp');
    copyFileSync(inWorkspace('inventory.dmp'), path);
    try {
      await set('firstchance.enginePath', dirname(path));
      await open(path);
      await see('[data-action=retry]', 'Try again');
      await set('firstchance.enginePath', undefined);
      await see('h1', 'inventory.exe+0x');
      await set('firstchance.symbolPath', ['${workspaceFolder}']);
      await see('h1', 'is null in take');
      writeFileSync(path, 'no longer a dump');
      await see('[data-action=retry]', 'Try again');

      await set('firstchance.symbolPath', ['../inventory']);
      writeFileSync(inWorkspace('crash.gz'), gzipSync(readFileSync(inWorkspace('inventory.dmp'))));
      await commands.executeCommand('revealInExplorer', vscode.Uri.file(inWorkspace('crash.gz')));
      await ask({ click: '.explorer-item:has-text("crash.gz")', button: 'right' });
      await ask({ click: '.monaco-menu .action-label:has-text("Triage")', press: 'Enter' });
      await see('td', 'crash.gz');
      await see('h1', 'is null in take');
    } finally {
      await set('firstchance.enginePath', undefined);
      await set('firstchance.symbolPath', undefined);
      await workspace.fs.delete(vscode.Uri.file(inWorkspace('crash.gz'))).then(undefined, () => undefined);
    }
  });

  inBrowser('is legible in every kind of theme', async () => {
    await open(inWorkspace('inventory.dmp'));
    try {
      for (const theme of ['Solarized Light', 'Solarized Dark', 'Default High Contrast Light', 'Default High Contrast']) {
        await set('workbench.colorTheme', theme);
        const body = `body[data-vscode-theme-id="${theme}"]:has(.blamed)`;
        const contrast = await ask({ text: body, evaluate: LOWEST_CONTRAST });
        assert.ok(contrast >= 4.5, `${theme} has a contrast of ${contrast}`);
        await ask({ picture: theme.replaceAll(' ', '-') });
      }
      assert.equal(
        await ask({ text: '[data-action=debug]', evaluate: 'return getComputedStyle(element).borderColor' }),
        'rgb(111, 195, 223)',
      );
    } finally {
      await set('workbench.colorTheme', 'Default Dark Modern');
    }
  });

  if (!crowded) return;

  inBrowser('saves a dump over an old one, and debugs it from the blamed frame beside another session', async () => {
    const saved = join(folderWith(), 'crowded.dmp');
    writeFileSync(saved, 'old');
    await start({ program: crowded, history: false });
    const live = debug.activeDebugSession;
    const saving = commands.executeCommand('firstchance.writeDump');
    await pick('Small');
    await enterPath('Save a Dump', saved);
    await see('.quick-input-title', 'already exists');
    await confirm();
    await see('.notification-toast', 'The dump is saved');
    await saving;
    assert.deepEqual([readdirSync(dirname(saved)), statSync(saved).size > 1000], [['crowded.dmp'], true]);

    await commands.executeCommand('workbench.view.explorer');
    await open(saved);
    await ask({ click: '[data-action=debug]' });
    await until(() => debug.activeDebugSession?.name === 'crowded.dmp', "the dump's session to have the focus");
    await see('.debug-call-stack .monaco-list-row.selected:visible', 'store');
    await arrowAt(32);
    await ask({ picture: 'debug-blame' });
    await debug.stopDebugging(live);
  });
}
