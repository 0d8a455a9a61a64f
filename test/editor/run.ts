// Runs suite.ts inside a real editor. The two sides talk through files in one folder.
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { compiler } from '../support/compiler';
import { fixture } from '../support/fixtures';
import { root, temporary, until } from '../support/product';
import { serve } from './browser';
import { codeServer, withCodeServer } from './code-server';
import { PROGRESS_LIMIT } from './limits';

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
  // With no graphics card, what moves costs more than all else.
  'workbench.reduceMotion': 'on',
  'editor.cursorBlinking': 'solid',
  'editor.minimap.enabled': false,
};

function progressIn(exchange) {
  const file = join(exchange, 'progress');
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : { results: [] };
}

const show = ({ title, duration, error }) => console.log(`      ${error ? '✗' : '✔'} ${title} (${error ?? `${duration}ms`})`);

/** Answers the suite's questions until it has ended. */
async function serveSuite(page, exchange) {
  const question = join(exchange, 'question');
  const answerQuestion = async () => {
    if (!existsSync(question)) return;
    const answer = await serve(page, JSON.parse(readFileSync(question, 'utf8'))).then(
      (text) => ({ text }),
      (error) => ({ error: error.message.slice(0, 1000) }),
    );
    writeFileSync(join(exchange, 'answer'), JSON.stringify(answer));
    rmSync(question);
  };
  let shown = 0;
  while (!progressIn(exchange).hasEnded) {
    const hasGoneOn = ({ results, hasEnded }) => hasEnded || results.length > shown;
    await until(() => answerQuestion().then(() => hasGoneOn(progressIn(exchange))), 'the next test in the editor', PROGRESS_LIMIT);
    for (const result of progressIn(exchange).results.slice(shown)) {
      show(result);
      shown++;
    }
  }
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
  const programs = { program: fixture('app'), crowded: compiler === 'clang' ? fixture('pages', { abi: 'msvc' }) : undefined };
  const env = { FIRSTCHANCE_TEST: JSON.stringify({ exchange, root, grep, ...programs, browser: Boolean(codeServer) }) };
  if (!codeServer) {
    const { runTests } = await import('@vscode/test-electron');
    await runTests({
      extensionDevelopmentPath: root,
      extensionTestsPath: tests,
      extensionTestsEnv: env,
      launchArgs: [workspace, '--user-data-dir', profile, '--disable-workspace-trust'],
    });
    progressIn(exchange).results.forEach(show);
  } else {
    const extension = vsix ? join(tests, '..') : root;
    await withCodeServer({ profile, workspace, extension, tests, env, vsix }, (page) => serveSuite(page, exchange));
  }
  return progressIn(exchange).results;
}
