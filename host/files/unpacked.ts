// The dumps in an archive, and in the archives inside it.
import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { asFirstChanceError, FirstChanceError } from '../../common/errors/error';
import { notADump } from '../../common/errors/files';
import type { TaskOptions } from '../../common/progress';
import { mapStrings } from '../../common/text';
import { removeQuietly, scratchFolder } from '../scratch';
import { Allowance, unpack, type ArchiveFormat, type UnpackedFile } from './archive';
import { isNamedLikeDump, sniff, type TargetFormat } from './sniff';

export interface UnpackedDump extends UnpackedFile {
  format: TargetFormat;
  size: number;
  /** Beside the dump, wherever else the archive has symbols, and beside the archive. */
  symbolFolders: string[];
}

/** Dispose of it once the engine has let go of its dumps. */
export interface UnpackedArchive extends Disposable {
  dumps: UnpackedDump[];
  /** Inner archives that cannot be unpacked, and files that are named like dumps but are none. */
  failed: { name: string; error: FirstChanceError }[];
}

/** A zipped cabinet is common; deeper nesting is not. */
const DEEPEST = 2;
/** The engine searches every one. Judged: more than an honest archive needs. */
const MOST_FOLDERS = 32;

export async function unpackArchive(archive: string, format: ArchiveFormat, task: TaskOptions): Promise<UnpackedArchive> {
  const root = scratchFolder();
  const allowance = new Allowance(archive);
  const dumps: Omit<UnpackedDump, 'symbolFolders'>[] = [];
  const failed: UnpackedArchive['failed'] = [];
  const withSymbols = new Set([root]);
  let innerCount = 0;

  async function enter({ name, file }: UnpackedFile, innerFormat: ArchiveFormat, depth: number): Promise<void> {
    innerCount++;
    try {
      const files = await unpack(file, innerFormat, join(root, `~inner${innerCount}`), task, allowance);
      for (const inner of files)
        await visit({ name: innerFormat === 'gzip' ? name : `${name}/${inner.name}`, file: inner.file }, depth + 1);
    } catch (thrown) {
      const { code, data } = asFirstChanceError(thrown);
      if (code !== 'bad-archive') throw thrown;
      failed.push({ name, error: new FirstChanceError(mapStrings(data, (text) => text.replace(file, () => join(archive, name)))) });
    }
  }

  async function visit(unpacked: UnpackedFile, depth: number): Promise<void> {
    const { name, file } = unpacked;
    const kind = sniff(file);
    if ('format' in kind && kind.format !== 'image') dumps.push({ name, file, format: kind.format, size: statSync(file).size });
    else if ('format' in kind || /\.(pdb|dbg|sym)$/i.test(file)) withSymbols.add(dirname(file));
    else if ('archive' in kind && depth < DEEPEST) await enter(unpacked, kind.archive, depth);
    else if (isNamedLikeDump(name)) {
      const { problem, next } = 'problem' in kind ? kind : { problem: 'lies too deep inside other archives', next: 'Unpack it yourself.' };
      failed.push({ name, error: notADump(join(archive, name), problem, next) });
    }
  }

  try {
    for (const unpacked of await unpack(archive, format, root, task, allowance)) await visit(unpacked, 1);
  } catch (error) {
    removeQuietly(root);
    throw error;
  }
  const shared = [...withSymbols].slice(0, MOST_FOLDERS);
  return {
    dumps: dumps.map((dump) => ({ ...dump, symbolFolders: [...new Set([dirname(dump.file), ...shared, dirname(archive)])] })),
    failed,
    [Symbol.dispose]: () => removeQuietly(root),
  };
}
