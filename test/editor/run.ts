// Runs suite.ts inside a real editor. The two sides talk through files in one folder.
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { fixture } from '../support/fixtures';
import { root, temporary, until } from '../support/product';
import { codeServer, withCodeServer } from './code-server';

const SETTINGS = {
  'firstchance.offline': true,
  'workbench.startupEditor': 'none',
  'workbench.colorTheme': 'Default Dark Modern',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'chat.tools.global.autoApprove': true,
  'debug.openDebug': 'openOnDebugBreak',
  'debug.toolBarLocation': 'docked',
  'telemetry.telemetryLevel': 'off',
  'git.enabled': false,
};

/** The first match in any frame: each of the editor's own pages is a frame. */
async function locate(page, selector) {
  for (const frame of page.frames()) {
    const matches = frame.locator(selector);
    // A frame may go away while it is asked.
    if (await matches.count().catch(() => 0)) return matches.first();
  }
  return undefined;
}

/** What the suite asks of the browser: the text of a page in the editor, how far it is scrolled, a click in one, or a picture. */
async function serve(page, { text, click, picture, scroll }) {
  const find = (selector) => until(() => locate(page, selector), selector);
  const pictures = process.env.FIRSTCHANCE_TEST_PICTURES;
  if (picture && pictures) {
    // Time for the editor's animations to end.
    await page.waitForTimeout(2500);
    await page.screenshot({ path: join(pictures, `${picture}.png`) });
  }
  if (click) await (await find(click)).click();
  if (scroll) return (await find(scroll)).evaluate(() => scrollY);
  return text ? (await find(text)).textContent() : '';
}

/** Returns each test's `title` and `error`. With `vsix`, the suite runs against that package, installed in a clean profile. */
export async function runInEditor({ vsix, grep = '' } = {}) {
  const exchange = temporary();
  const profile = temporary();
  const workspace = join(temporary(), 'inventory');
  const tests = join(root, 'build', 'editor', 'suite.js');
  cpSync(join(root, 'samples'), workspace, { recursive: true });
  for (const scope of ['User', 'Machine']) {
    mkdirSync(join(profile, scope));
    writeFileSync(join(profile, scope, 'settings.json'), JSON.stringify(SETTINGS));
  }
  buildSync({ entryPoints: [join(__dirname, 'suite.ts')], outfile: tests, bundle: true, platform: 'node', external: ['vscode', 'mocha'] });
  writeFileSync(
    join(tests, '..', 'package.json'),
    JSON.stringify({ name: 'suite', publisher: 'test', version: '1.0.0', main: 'suite.js', engines: { vscode: '*' } }),
  );
  const env = { FIRSTCHANCE_TEST: JSON.stringify({ exchange, root, grep, program: fixture('app'), browser: Boolean(codeServer) }) };
  const results = join(exchange, 'results');
  const question = join(exchange, 'question');
  if (!codeServer) {
    const { runTests } = await import('@vscode/test-electron');
    await runTests({
      extensionDevelopmentPath: root,
      extensionTestsPath: tests,
      extensionTestsEnv: env,
      launchArgs: [workspace, '--user-data-dir', profile, '--disable-workspace-trust'],
    });
  } else {
    await withCodeServer({ profile, workspace, extension: vsix ? join(tests, '..') : root, tests, env, vsix }, (page) =>
      until(
        async () => {
          if (!existsSync(question)) return existsSync(results);
          const answer = await serve(page, JSON.parse(readFileSync(question, 'utf8'))).then(
            (text) => ({ text }),
            (error) => ({ error: String(error).slice(0, 1000) }),
          );
          writeFileSync(join(exchange, 'answer'), JSON.stringify(answer));
          rmSync(question);
        },
        'the suite in the editor',
        280_000,
      ),
    );
  }
  return JSON.parse(readFileSync(results, 'utf8'));
}
