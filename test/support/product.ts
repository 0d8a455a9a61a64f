import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { scratchFolder } from '../../host/scratch';

process.env.FIRSTCHANCE_OFFLINE = '1';
// A test must see the analysis itself. The cache's own tests name a folder.
process.env.FIRSTCHANCE_TRIAGE_CACHE = 'off';
delete process.env._NT_SYMBOL_PATH;

export const root = resolve(__dirname, '../..');
// On Windows this also gives every path the root's spelling of the drive.
process.chdir(root);
export const dist = join(root, 'dist');
export const cliPath = join(dist, 'cli.mjs');
export const sampleDump = join(root, 'samples', 'inventory.dmp');
export const publicDumps = resolve(root, '../shared/dumps');
export const hasPublicDumps = existsSync(publicDumps);

// Mocha kills its parallel jobs, so they cannot tidy up. The product sweeps up the scratch folders of processes that have gone.
const scratch = scratchFolder();
export const temporary = () => mkdtempSync(join(scratch, 't'));

/** Fills a folder with subfolders, as a download folder or a symbol cache is. */
export function crowd(folder) {
  for (let index = 0; index < 60; index++) mkdirSync(join(folder, `other${index}`, 'deep'), { recursive: true });
  return folder;
}

export function cli(args: string[], env = {}, input = '', cwd?: string): Promise<{ status: number; stdout: string; stderr: string }> {
  return new Promise((done) => {
    const options = { cwd, env: { ...process.env, ...env }, maxBuffer: 1 << 28, timeout: 600_000 };
    execFile(process.execPath, [cliPath, ...args], options, (error, stdout, stderr) =>
      done({ status: error ? Number(error.code) : 0, stdout, stderr }),
    ).stdin.end(input);
  });
}

export async function cliJson(args: string[], env = {}) {
  const { status, stdout, stderr } = await cli([...args, '--json'], env);
  if (status !== 0) throw new Error(`firstchance ${args.join(' ')} ended with ${status}: ${stderr}`);
  return JSON.parse(stdout);
}

export { until } from './until';
