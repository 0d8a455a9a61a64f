import { statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { notADump } from '../../common/errors/files';
import type { TaskOptions } from '../../common/progress';
import { removeQuietly, scratchFolder } from '../scratch';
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

/** A zipped cabinet is common; deeper nesting is not. */
const DEEPEST = 2;
/** Files of the same name get a folder each, and the engine searches every one. Judged: more than an honest archive needs. */
const MOST_FOLDERS = 32;

export const isDump = (format: TargetFormat): boolean => format === 'user-dump' || format === 'kernel-dump';

function dumpsAmong(files: string[]): { file: string; format: TargetFormat }[] {
  return files.flatMap((file) => {
    const kind = sniff(file);
    return 'format' in kind && kind.format !== 'image' ? [{ file, format: kind.format }] : [];
  });
}

function firstArchive(files: string[]): { file: string; format: ArchiveFormat } | undefined {
  for (const file of files) {
    const kind = sniff(file);
    if ('archive' in kind) return { file, format: kind.archive };
  }
  return undefined;
}

/** The largest dump in an archive, or in an archive inside it. */
async function unpackDump(outermost: string, folder: string, task: TaskOptions): Promise<Omit<Input, typeof Symbol.dispose> | undefined> {
  const { unpack } = await import('./archive');
  const unpacked: string[] = [];
  let files = [outermost];
  for (let level = 0; level < DEEPEST; level++) {
    const archive = firstArchive(files);
    if (!archive) break;
    files = await unpack(archive.file, archive.format, folder, task);
    unpacked.push(...files);
    const [largest, ...others] = dumpsAmong(files).sort((a, b) => statSync(b.file).size - statSync(a.file).size);
    if (!largest) continue;
    const symbolFolders = [...new Set([...unpacked, outermost].map((file) => dirname(file)))].slice(0, MOST_FOLDERS);
    return { ...largest, symbolFolders, passedOver: others.map(({ file }) => basename(file)) };
  }
  return undefined;
}

/** Checks what `path` is, and takes the dump out of it if it is an archive. */
export async function prepareInput(path: string, task: TaskOptions = {}): Promise<Input> {
  const file = resolve(path);
  const found = sniff(file);
  if ('problem' in found) throw notADump(path, found.problem, found.next);
  if ('format' in found)
    return { file, format: found.format, symbolFolders: [dirname(file)], passedOver: [], [Symbol.dispose]: () => undefined };
  const folder = scratchFolder();
  try {
    const dump = await unpackDump(file, folder, task);
    if (!dump) throw notADump(path, 'is an archive with no crash dump in it');
    return { ...dump, [Symbol.dispose]: () => removeQuietly(folder) };
  } catch (error) {
    removeQuietly(folder);
    throw error;
  }
}
