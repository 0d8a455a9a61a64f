// Rebuilds samples/: compiles the program, runs it under FirstChance to its crash, and saves a dump there.
// The PDB records the source as C:\samples\inventory.cpp, so that it holds no path of the computer that built it.
import { copyFileSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { compile } from './compile.mjs';
import { root } from './prepare.mjs';
import { cliJson, withServer } from './server.mjs';

const samples = join(root, 'samples');
const work = join(root, 'build', 'sample');
mkdirSync(work, { recursive: true });
copyFileSync(join(samples, 'inventory.cpp'), join(work, 'inventory.cpp'));
const flags = ['-gno-codeview-command-line', '-ffile-compilation-dir=C:\\samples', '-Wl,-Xlink=-pdbsourcepath:C:\\samples', '-s'];
process.chdir(work);
process.env.TMPDIR = '.';
compile('inventory.cpp', 'inventory.exe', { flags, barePdbName: true });

// Under Wine it runs from drive C, for the same reason.
const drive = join(cliJson('doctor').home, 'wine', 'drive_c', 'samples');
mkdirSync(drive, { recursive: true });
copyFileSync(join(work, 'inventory.exe'), join(drive, 'inventory.exe'));
rmSync(join(samples, 'inventory.dmp'), { force: true });
await withServer(['--access', 'full'], async ({ call }) => {
  await call('launch', { program: 'C:\\samples\\inventory.exe', cwd: 'C:\\samples' });
  await call('go');
  await call('execute', { command: '.dump /m C:\\samples\\inventory.dmp' });
});
copyFileSync(join(drive, 'inventory.dmp'), join(samples, 'inventory.dmp'));
copyFileSync(join(work, 'inventory.pdb'), join(samples, 'inventory.pdb'));
for (const folder of [drive, work]) rmSync(folder, { recursive: true });
