// The Rust compiler for the tests' programs, which are built for the MSVC target as a user's are.
// On Windows it is the one on PATH. Elsewhere it comes from conda-forge, and links with lld against MinGW's import libraries.
import { execFileSync, spawnSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const VERSION = '1.93.1';
const TARGET = 'x86_64-pc-windows-msvc';
const root = join(dirname(fileURLToPath(import.meta.url)), '..');
const tools = join(root, 'node_modules', '.cache', 'rust');
const libraries = join(tools, 'libraries');
const sources = join(root, 'test', 'fixtures', 'rust');
/** It is made last, so it shows that the installation is whole. */
const runtimeLibrary = join(libraries, 'msvcrt.lib');

const run = (program, ...args) => execFileSync(program, args, { cwd: libraries, stdio: ['ignore', 'ignore', 2] });

function installFromConda(folder, ...packages) {
  rmSync(folder, { recursive: true, force: true });
  run('micromamba', 'create', '-y', '-q', '--override-channels', '-c', 'conda-forge', '--no-deps', '-p', folder, ...packages);
}

/** On Windows rustc embeds these in every PDB. Only its package for Windows has them. */
function copyVisualizers() {
  const windows = join(tools, 'windows');
  installFromConda(windows, '--platform', 'win-64', `rust=${VERSION}`);
  const folder = join(windows, 'Library', 'lib', 'rustlib', 'etc');
  for (const name of readdirSync(folder).filter((file) => file.endsWith('.natvis')))
    copyFileSync(join(folder, name), join(libraries, name));
  rmSync(windows, { recursive: true });
}

function makeImportLibrary(dll, exports) {
  writeFileSync(join(libraries, `${dll}.def`), `LIBRARY ${dll}.dll\nEXPORTS\n${exports.replaceAll(' ', '\n')}\n`);
  run('llvm-dlltool-19', '-m', 'i386:x86-64', '-d', `${dll}.def`, '-l', `${dll}.lib`);
}

function makeLibraries() {
  for (const name of ['kernel32', 'ntdll', 'userenv', 'ws2_32', 'dbghelp'])
    copyFileSync(`/usr/x86_64-w64-mingw32/lib/lib${name}.a`, join(libraries, `${name}.lib`));
  makeImportLibrary('vcruntime140', '__CxxFrameHandler3 _CxxThrowException __C_specific_handler memcpy memmove memset memcmp');
  makeImportLibrary('ucrtbase', 'strlen wcslen exit');
  const bareDll = ['-shared', '-s', '-nostartfiles', '-Wl,-e,0'];
  run('x86_64-w64-mingw32-gcc-win32', ...bareDll, join(sources, 'random.c'), '-ladvapi32', '-o', 'bcryptprimitives.dll');
  run('clang-19', `--target=${TARGET}`, '-c', join(sources, 'start-up.c'), '-o', 'start-up.obj');
  run('llvm-lib-19', '/out:msvcrt.lib', 'start-up.obj', 'vcruntime140.lib', 'ucrtbase.lib');
}

/** For Linux, with micromamba on PATH. */
export function installRust() {
  if (existsSync(runtimeLibrary)) return;
  mkdirSync(libraries, { recursive: true });
  installFromConda(join(tools, 'compiler'), `rust=${VERSION}`, `rust-std-${TARGET}=${VERSION}`);
  copyVisualizers();
  makeLibraries();
}

export const hasRust = () => (process.platform === 'win32' ? spawnSync('rustc', ['--version']).status === 0 : existsSync(runtimeLibrary));

export function rustCommand(source, output, { optimize = 0, flags = [] }) {
  const args = [
    '--edition',
    '2021',
    '--target',
    TARGET,
    '-g',
    '-C',
    `opt-level=${optimize}`,
    '-A',
    'warnings',
    source,
    '-o',
    output,
    ...flags,
  ];
  if (process.platform === 'win32') return ['rustc', ...args];
  const visualizers = readdirSync(libraries).filter((name) => name.endsWith('.natvis'));
  const embedding = visualizers.flatMap((name) => ['-C', `link-arg=/NATVIS:${join(libraries, name)}`]);
  return [join(tools, 'compiler', 'bin', 'rustc'), ...args, '-C', 'linker=lld-link-19', '-L', libraries, ...embedding];
}

/** Rust's standard library imports a DLL that Wine 8 lacks. */
export function addMissingDll(folder) {
  const copy = join(folder, 'bcryptprimitives.dll');
  if (process.platform !== 'win32' && !existsSync(copy)) copyFileSync(join(libraries, 'bcryptprimitives.dll'), copy);
}
