import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { systemCodeOf } from '../common/errors/error';
import { noTemporaryFolder } from '../common/errors/files';

let root: string | undefined;

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return systemCodeOf(error) === 'EPERM';
  }
}

export function removeQuietly(path: string): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    // Still open in a worker that is going away, or another user's: the next start sweeps it up.
  }
}

/** Removes what killed processes left behind. */
function sweep(): void {
  let names: string[];
  try {
    names = readdirSync(tmpdir());
  } catch {
    // Windows' own Temp folder, which services get, may be written but not listed.
    return;
  }
  for (const name of names) {
    const owner = /^firstchance-(\d+)-\w{6}$/.exec(name)?.[1];
    if (owner && !isAlive(Number(owner))) removeQuietly(join(tmpdir(), name));
  }
}

function createRoot(): string {
  sweep();
  const folder = mkdtempSync(join(tmpdir(), `firstchance-${process.pid}-`));
  process.once('exit', () => removeQuietly(folder));
  return folder;
}

/** A new private folder, removed when this process ends. */
export function scratchFolder(): string {
  try {
    // A cleaner of temporary files may have removed it under a process that runs for days.
    if (!root || !existsSync(root)) root = createRoot();
    return mkdtempSync(join(root, 's'));
  } catch (error) {
    throw noTemporaryFolder(tmpdir(), error);
  }
}
