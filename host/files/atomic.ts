import { randomUUID } from 'node:crypto';
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { systemCodeOf } from '../../common/errors/error';

/** Judged: a scanner or a reader has a small file open for some milliseconds, so a second in all is ample. */
const RENAME = { tries: 50, pause: 20 };

/** Windows refuses a rename while another process has either file open. */
export function renameWhenFree(from: string, to: string): void {
  for (let tries = 1; ; tries++) {
    try {
      return renameSync(from, to);
    } catch (error) {
      const isBusy = process.platform === 'win32' && ['EPERM', 'EBUSY', 'EACCES'].includes(systemCodeOf(error) ?? '');
      if (!isBusy || tries === RENAME.tries) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RENAME.pause);
    }
  }
}

/** A reader sees the old content or the new, never a part. The file is private to the user. */
export function writeAtomically(path: string, content: string | Uint8Array): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const temporary = `${path}.${randomUUID()}.partial`;
  writeFileSync(temporary, content, { mode: 0o600 });
  try {
    renameWhenFree(temporary, path);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
}
