import { existsSync, realpathSync, statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileError } from '../common/errors/files';
import type { ArchiveFormat } from '../host/files/archive';
import { fileOnDisk, isDump } from '../host/files/input';
import { isNamedLikeDump, sniff } from '../host/files/sniff';

export interface FoundFile {
  path: string;
  /** It was named, or is named like a dump, so it has failed if it is none. */
  expected: boolean;
  archive?: ArchiveFormat;
  /** The path goes on into an archive. */
  isMember?: boolean;
}

export interface FoundDumps {
  dumps: FoundFile[];
  failed: { file: string; message: string }[];
}

/** Where Windows writes dumps. */
export function systemDumpPlaces(env: NodeJS.ProcessEnv = process.env): string[] {
  const places = [
    [env.LOCALAPPDATA, 'CrashDumps'],
    [env.SystemRoot, 'Minidump'],
    [env.SystemRoot, 'LiveKernelReports'],
    [env.SystemRoot, 'MEMORY.DMP'],
    [env.ProgramData, 'Microsoft', 'Windows', 'WER', 'ReportQueue'],
  ];
  return places.flatMap(([root, ...rest]) => (root ? [join(root, ...(rest as string[]))] : [])).filter((path) => existsSync(path));
}

/** Dumps are known by their content; in a folder, other files are passed over. */
export async function findDumps(paths: string[], recursive: boolean, signal?: AbortSignal): Promise<FoundDumps> {
  const found: FoundDumps = { dumps: [], failed: [] };
  const seen = new Set<string>();
  const visit = async (path: string, named: boolean): Promise<void> => {
    const expected = named || isNamedLikeDump(path);
    let isFolder = false;
    try {
      if (named && fileOnDisk(path) !== path) {
        found.dumps.push({ path, expected, isMember: true });
        return;
      }
      const real = realpathSync.native(path);
      isFolder = statSync(real).isDirectory();
      // Links may lead in a circle, and a file may be named twice; two links to one dump are two dumps.
      if (seen.has(isFolder ? real : path) || signal?.aborted) return;
      seen.add(isFolder ? real : path);
      if (isFolder) {
        for (const name of named || recursive ? (await readdir(path)).sort() : []) await visit(join(path, name), false);
        return;
      }
      const kind = sniff(path);
      if ('archive' in kind) found.dumps.push({ path, expected, archive: kind.archive });
      else if (expected || ('format' in kind && isDump(kind.format))) found.dumps.push({ path, expected });
    } catch (error) {
      if (named && paths.length === 1) throw fileError(path, error);
      if (expected || isFolder) found.failed.push({ file: path, message: fileError(path, error).message });
    }
  };
  for (const path of paths) await visit(resolve(path), true);
  return found;
}
