// Crashes of code that MSVC built: conda-forge's CPython for Windows, which is optimised by profile and has its PDBs.
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../test/support/product';
import { seeded } from '../../test/support/random';

const PACKAGES = ['python=3.12', 'libzlib', 'vc14_runtime'];
const SCRIPT = join(__dirname, 'crash.py');
const FAULTS = ['read', 'divide', 'raise'];
const MOST_LINKS = 5;

const folder = join(root, 'build', 'bench', 'python');
/** The interpreter is here only while it runs, so that the engine does not find its files by the paths in a dump. */
const running = join(folder, 'running');
/** Its images and PDBs. */
export const pythonFiles = join(folder, 'files');

function install() {
  const installed = join(folder, 'installed');
  if (existsSync(installed)) return installed;
  const options = ['--override-channels', '-c', 'conda-forge', '--platform', 'win-64', '--no-deps'];
  execFileSync('micromamba', ['create', '-y', '-q', '-p', installed, ...options, ...PACKAGES]);
  // micromamba rewrites paths inside the PDBs, which breaks them. So they are taken from the package's own folder.
  const record = readdirSync(join(installed, 'conda-meta')).find((name) => name.startsWith('python-'));
  const { extracted_package_dir: unpacked } = JSON.parse(readFileSync(join(installed, 'conda-meta', record), 'utf8'));
  mkdirSync(pythonFiles, { recursive: true });
  for (const name of ['python.exe', 'python.pdb', 'python312.dll', 'python312.pdb'])
    copyFileSync(join(unpacked, name), join(pythonFiles, name));
  return installed;
}

/** Each dump lies alone in its folder. They are kept for the next run. */
export async function pythonDumps(agent, count, seed) {
  const links = [
    ...readFileSync(SCRIPT, 'utf8')
      .split('FAULTS')[0]
      .matchAll(/^ {4}"(\w+)":/gm),
  ].map(([, name]) => name);
  const random = seeded(seed);
  const installed = install();
  const dumps = [];
  renameSync(installed, running);
  try {
    for (let index = 0; index < count; index++) {
      const args = [FAULTS[index % FAULTS.length], ...Array.from({ length: 1 + random(MOST_LINKS) }, () => links[random(links.length)])];
      const dump = join(folder, args.join('-'), 'crash.dmp');
      dumps.push(dump);
      if (existsSync(dump)) continue;
      mkdirSync(join(dump, '..'), { recursive: true });
      await agent.call('launch', { program: join(running, 'python.exe'), args: ['-S', SCRIPT, ...args] });
      await agent.call('go', { timeout_ms: 100_000 });
      await agent.call('write_dump', { path: dump });
      await agent.call('end_session');
    }
  } finally {
    renameSync(running, installed);
  }
  return dumps;
}
