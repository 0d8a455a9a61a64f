import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { scratchFolder } from './scratch';

/** A named pipe on Windows; elsewhere, a socket in a private folder. */
export function newPipeName(): string {
  return process.platform === 'win32' ? `\\\\.\\pipe\\firstchance-${randomUUID()}` : join(scratchFolder(), 'pipe');
}
