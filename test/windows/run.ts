// Runs a test file, and with it the product, as Windows programs under Wine: `process.platform` is `win32`, and
// `process.execPath` is a stand-in for desktop VS Code.
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { build } from 'esbuild';
import { IMAGE_DOS_HEADER, IMAGE_NT_HEADERS, IMAGE_OPTIONAL_HEADER64 } from '../../common/image-layouts';
import { findLauncher } from '../../host/engine';
import { writeAtomically } from '../../host/files/atomic';
import { serveCompiler } from '../support/compiler';
import { root, temporary } from '../support/product';

const IMAGE_SUBSYSTEM_WINDOWS_GUI = 2;
/** A limit against hangs: no suite takes a minute. */
export const SUITE_LIMIT = 10 * 60_000;

/** Node, made like the editor's executable: a windowed program, with a space in its path, away from the engine. */
function standInEditor(engineFolder) {
  const editor = join(root, 'build', 'Stand-in Editor', 'Code.exe');
  if (existsSync(editor)) return editor;
  const image = readFileSync(join(engineFolder, 'node.exe'));
  const optionalHeader = IMAGE_DOS_HEADER.e_lfanew.read(image) + IMAGE_NT_HEADERS.size;
  IMAGE_OPTIONAL_HEADER64.Subsystem.write(image, IMAGE_SUBSYSTEM_WINDOWS_GUI, optionalHeader);
  writeAtomically(editor, image);
  return editor;
}

/** The loader of TypeScript needs esbuild, which is installed for this computer alone. So the file is bundled here. */
async function bundle(file, paths) {
  // As deep as test/support, which finds the project's root from its own folder.
  const outfile = join(root, 'build', 'windows', `${basename(dirname(file))}-${basename(file, '.ts')}.cjs`);
  const scriptUrl = `file:///${paths.toEngine(join(root, 'scripts', 'any.mjs')).replaceAll('\\', '/')}`;
  await build({
    entryPoints: [join(root, 'test', file)],
    outfile,
    bundle: true,
    platform: 'node',
    target: 'node22',
    define: { 'import.meta.url': JSON.stringify(scriptUrl), FIRSTCHANCE_VERSION: '"0"' },
    logLevel: 'error',
  });
  return outfile;
}

/** Returns mocha's exit status and what it printed. `only` or else `skip` picks tests by their titles. */
export async function runAsWindowsProgram(file, { only, skip } = {}) {
  const launcher = await findLauncher();
  const { paths, engine } = launcher;
  const folder = temporary();
  const log = join(folder, 'log');
  const compilerFolder = temporary();
  const filter = skip ? ['--invert', `--grep=${skip.source}`] : [`--grep=${only?.source ?? '.'}`];
  const args = [
    paths.toEngine(join(root, 'node_modules', 'mocha', 'bin', 'mocha.js')),
    ...['--no-config', '--no-package', '--no-color', '--exit', '--timeout', '120000', '--slow', '10000', ...filter],
    ...['--reporter', paths.toEngine(join(root, 'test', 'support', 'reporter.cjs'))],
    // VS Code spells the drive in lower case, and a PDB spells it in upper case.
    paths.toEngine(await bundle(file, paths)).replace(/^Z/, 'z'),
  ];
  const env = {
    ELECTRON_RUN_AS_NODE: '1',
    NODE_OPTIONS: `--require ${JSON.stringify(paths.toEngine(join(__dirname, 'electron.cjs')))}`,
    NODE_SKIP_PLATFORM_CHECK: '1',
    NODE_EXTRA_CA_CERTS: '',
    FIRSTCHANCE_HOME: paths.toEngine(join(folder, 'Zoë Müller', 'FirstChance')),
    FIRSTCHANCE_ENGINE_DIR: paths.toEngine(engine.folder),
    FIRSTCHANCE_TEST_COMPILER: paths.toEngine(compilerFolder),
  };
  using _compiler = serveCompiler(compilerFolder, paths);
  const { child } = await launcher.startProgram(standInEditor(engine.folder), args, { env, log, cwd: root });
  const timer = setTimeout(() => child.kill('SIGKILL'), SUITE_LIMIT);
  const [status] = await once(child, 'exit');
  clearTimeout(timer);
  return { status, output: readFileSync(log, 'utf8') };
}
