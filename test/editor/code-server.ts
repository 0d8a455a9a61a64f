// VS Code in a browser, for computers that cannot download the desktop one.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { codeServerFolder, onPath } from '../../scripts/prepare.mjs';
import { until } from '../support/product';
import { STEP_LIMIT } from './limits';

export const codeServer = [join(codeServerFolder, 'bin', 'code-server'), onPath('code-server')].find((path) => path && existsSync(path));

const launchBrowser = () =>
  chromium.launch({
    executablePath: onPath('chromium'),
    args: ['--disable-background-networking'],
    chromiumSandbox: process.getuid() !== 0,
  });

/** Opens `workspace` with the extension and the tests, and hands the page to `use`. With `vsix`, that is installed first. */
export async function withCodeServer({ profile, workspace, extension, tests, env, vsix }, use) {
  const flags = ['--config', join(profile, 'config.yaml'), '--user-data-dir', profile, '--extensions-dir', join(profile, 'extensions')];
  const options = {
    env: { ...process.env, ...env, EXTENSIONS_GALLERY: '{}', PATH: `${join(codeServer, '..')}${delimiter}${process.env.PATH}` },
  };
  if (vsix) execFileSync(codeServer, [...flags, '--install-extension', vsix], options);
  const server = spawn(
    codeServer,
    [
      ...flags,
      '--bind-addr',
      '127.0.0.1:0',
      '--auth',
      'none',
      '--disable-telemetry',
      '--disable-update-check',
      '--disable-workspace-trust',
    ],
    { ...options, detached: true },
  );
  let log = '';
  for (const stream of [server.stdout, server.stderr]) {
    stream.on('data', (data) => {
      log += data;
    });
  }
  const browser = await launchBrowser();
  try {
    const host = await until(() => /listening on http:\/\/([\d.:]+)/.exec(log)?.[1], 'code-server to listen', STEP_LIMIT);
    const page = await browser.newPage({ viewport: { width: 1400, height: 860 } });
    await page.route(
      (url) => url.host !== host,
      (route) => route.abort(),
    );
    const payload = [
      ['extensionDevelopmentPath', `vscode-remote://${host}${extension}`],
      ['extensionTestsPath', `vscode-remote://${host}${tests}`],
    ];
    await page.goto(`http://${host}/?${new URLSearchParams({ folder: workspace, payload: JSON.stringify(payload) })}`, {
      timeout: 2 * STEP_LIMIT,
    });
    return await use(page);
  } finally {
    await browser.close();
    process.kill(-server.pid, 'SIGTERM');
    await once(server, 'exit');
  }
}
