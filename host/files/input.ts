import { existsSync, statSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';
import { noSuchFile, notADump } from '../../common/errors/files';
import type { TaskOptions } from '../../common/progress';
import type { ArchiveFormat } from './archive';
import { sniff, type TargetFormat } from './sniff';

/** A file that the engine can open. Dispose of it once the engine has let go. */
export interface Input extends Disposable {
  file: string;
  format: TargetFormat;
  /** Beside the file, and beside the archive that held it. */
  symbolFolders: string[];
  /** The other dumps in the same archive. */
  passedOver: string[];
}

export const isDump = (format: TargetFormat): boolean => format === 'user-dump' || format === 'kernel-dump';

/** The file or folder that `path` names; or, for a path that goes on into an archive as if that were a folder, the archive. */
export function fileOnDisk(path: string): string {
  let existing = resolve(path);
  while (!existsSync(existing) && dirname(existing) !== existing) existing = dirname(existing);
  const isInArchive = existing !== resolve(path) && existsSync(existing) && statSync(existing).isFile() && 'archive' in sniff(existing);
  return isInArchive ? existing : resolve(path);
}

/** The dump of that name; with no name, the largest. */
async function takeFromArchive(archive: string, format: ArchiveFormat, name: string, task: TaskOptions): Promise<Input> {
  const { unpackArchive } = await import('./unpacked');
  const unpacked = await unpackArchive(archive, format, task);
  const isWanted = (member: { name: string }): boolean => name === '' || member.name === name;
  const [dump, ...others] = unpacked.dumps.filter(isWanted).sort((a, b) => b.size - a.size);
  if (dump) return { ...dump, passedOver: others.map((other) => other.name), [Symbol.dispose]: () => unpacked[Symbol.dispose]() };
  unpacked[Symbol.dispose]();
  const failure = unpacked.failed.find(isWanted);
  if (failure) throw failure.error;
  throw name ? noSuchFile(resolve(archive, name)) : notADump(archive, 'is an archive with no crash dump in it');
}

/** Checks what `path` is, and takes the dump out of it if it is an archive. */
export async function prepareInput(path: string, task: TaskOptions = {}): Promise<Input> {
  const file = fileOnDisk(path);
  const found = sniff(file);
  if ('problem' in found) throw notADump(path, found.problem, found.next);
  if ('archive' in found) return takeFromArchive(file, found.archive, relative(file, path).replaceAll(sep, '/'), task);
  return { file, format: found.format, symbolFolders: [dirname(file)], passedOver: [], [Symbol.dispose]: () => undefined };
}
