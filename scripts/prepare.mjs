// Installs whatever the demo, the tests or the benchmarks lack, and builds. It uses nothing from node_modules until that exists.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildDotnetFixture, DOTNET_VERSIONS, hasDotnet } from './dotnet.mjs';
import { installRust } from './rust.mjs';

export const root = join(dirname(fileURLToPath(import.meta.url)), '..');
export const cliPath = join(root, 'dist', 'cli.mjs');
export const codeServerFolder = join(root, 'node_modules', '.cache', 'code-server');

export const onPath = (name) =>
  process.env.PATH.split(delimiter)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
const run = (program, args, options) => execFileSync(program, args, { cwd: root, stdio: ['ignore', 2, 2], ...options });

export function npm(args, options) {
  const [program, ...first] = process.env.npm_execpath ? [process.execPath, process.env.npm_execpath] : ['npm'];
  return execFileSync(program, [...first, ...args], {
    cwd: root,
    encoding: 'utf8',
    shell: program === 'npm' && process.platform === 'win32',
    ...options,
  });
}

/** Debian packages, each with a program that shows it is there. */
const ENGINE = { 'wine wine64': 'wine' };
const COMPILERS = {
  'clang-19': 'clang++-19',
  'lld-19': 'ld.lld-19',
  'llvm-19': 'llvm-pdbutil-19',
  'g++-mingw-w64-x86-64-win32': 'x86_64-w64-mingw32-g++-win32',
  'g++-mingw-w64-i686-win32': 'i686-w64-mingw32-g++-win32',
};
const NEEDS = {
  demo: ENGINE,
  test: { ...ENGINE, ...COMPILERS, chromium: 'chromium', gcab: 'gcab' },
  bench: { ...ENGINE, ...COMPILERS, 'lldb-19': 'lldb-19' },
};

/** What goes before a command to run it as root, if that takes no password. */
function wordsForRoot() {
  if (process.getuid() === 0) return [];
  return spawnSync('sudo', ['-n', 'true']).status === 0 ? ['sudo', '-n'] : undefined;
}

function installPackages(purpose) {
  const missing = Object.entries(NEEDS[purpose])
    .filter(([, program]) => !onPath(program))
    .flatMap(([names]) => names.split(' '));
  if (process.platform !== 'linux' || missing.length === 0) return;
  const install = ['apt-get', 'install', '-y', '--no-install-recommends', ...missing];
  const elevate = wordsForRoot();
  if (!elevate || !onPath('apt-get')) {
    console.error(
      `Some programs are missing. On Debian or Ubuntu, run this, then try again:\n\n  sudo apt-get update && sudo ${install.join(' ')}\n`,
    );
    process.exit(3);
  }
  for (const command of [['apt-get', 'update'], install]) {
    const words = [...elevate, 'env', 'DEBIAN_FRONTEND=noninteractive', ...command, '-qq'];
    run(words[0], words.slice(1), { stdio: ['ignore', 'ignore', 2] });
  }
}

export function installModules() {
  if (!existsSync(join(root, 'node_modules', 'esbuild')))
    npm(['ci', '--ignore-scripts', '--include=dev', '--global=false', '--prefix', root], { stdio: ['ignore', 2, 2] });
}

export async function prepare(purpose) {
  installPackages(purpose);
  installModules();
  await (await import('./build.mjs')).build({ clean: true });
  const accepted = process.argv.includes('--accept-license') || process.env.npm_config_accept_license ? ['--accept-license'] : [];
  const { status } = spawnSync(process.execPath, [cliPath, 'setup', ...accepted], { stdio: ['inherit', 'ignore', 'inherit'] });
  if (status !== 0) process.exit(status ?? 3);
  if (purpose === 'test' && process.platform === 'linux') installCodeServer();
  if (purpose === 'test' && process.platform === 'linux' && onPath('micromamba')) installRust();
  if (purpose === 'test' && hasDotnet()) DOTNET_VERSIONS.forEach((version) => buildDotnetFixture(version));
}

/** Without it, the editor suite downloads desktop VS Code. */
function installCodeServer() {
  const isInstalled = onPath('code-server') || existsSync(join(codeServerFolder, 'bin', 'code-server'));
  if (isInstalled || !onPath('micromamba')) return;
  run('micromamba', ['create', '-y', '-q', '-p', codeServerFolder, '--override-channels', '-c', 'conda-forge', 'code-server']);
}

/** Runs Node on this terminal, and makes its exit status ours. */
export function handOverToNode(args) {
  const { status } = spawnSync(process.execPath, args, { cwd: root, stdio: 'inherit' });
  process.exitCode = status ?? 1;
}
