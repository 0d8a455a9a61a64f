import { createReadStream, createWriteStream, existsSync, mkdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip, constants } from 'node:zlib';
import { FirstChanceError, messageOf, systemCodeOf } from '../../common/errors/error';
import { archiveBomb, badArchive, fileError } from '../../common/errors/files';
import type { TaskOptions } from '../../common/progress';
import { baseName } from '../../common/text';
import { cabEntries } from './cab';
import type { ArchiveEntry } from './entry';
import { zipEntries } from './zip';

export type ArchiveFormat = 'zip' | 'cab' | 'gzip';

/** Judged: a dump comes with its program's files, which number hundreds. */
const MOST_FILES = 5000;
/** Judged: a full dump of a large workstation's memory. */
const MOST_BYTES = 64 * 2 ** 30;
/** Dumps are mostly zeroes and pack well, so the ratio counts only past a size that could hurt. */
const HARMLESS_BYTES = 128 * 2 ** 20;
/** Judged: far above what real memory packs to, and below the 1,000 that deflate reaches on zeroes. */
const HIGHEST_RATIO = 200;
/** Leaves room for the folder, within the 260 characters of a Windows path. */
const LONGEST_NAME = 100;

/** A name that any file system takes: no odd characters, no dot or space at its end, and no device's name. */
function safeName(name: string): string {
  const safe = baseName(name).replace(/[^\p{L}\p{N} ._+()-]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)\b)/giu, '_');
  return safe.slice(-LONGEST_NAME) || '_';
}

function gzipEntries(path: string): ArchiveEntry[] {
  const content = (): Promise<Readable> => {
    // A cut file yields what it holds: a truncated dump is still worth a report.
    const gunzip = createGunzip({ finishFlush: constants.Z_SYNC_FLUSH });
    return Promise.resolve(
      createReadStream(path)
        .on('error', (error) => gunzip.destroy(error))
        .pipe(gunzip),
    );
  };
  return [{ name: basename(path).replace(/\.gz$/i, ''), content }];
}

const READERS = { zip: zipEntries, cab: cabEntries, gzip: gzipEntries };

/** Unpacks into `folder` under base names alone, so no entry chooses where it lands. Returns the files. */
export async function unpack(
  path: string,
  format: ArchiveFormat,
  folder: string,
  { signal, onProgress }: TaskOptions = {},
): Promise<string[]> {
  const allowed = Math.min(MOST_BYTES, Math.max(HARMLESS_BYTES, statSync(path).size * HIGHEST_RATIO));
  const tooLarge = (): FirstChanceError =>
    archiveBomb(path, `it unpacks to more than ${Math.round(allowed / 2 ** 20)} MiB, the limit for an archive of its size`);
  const files: string[] = [];
  let written = 0;
  async function* counted(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of source) {
      written += chunk.length;
      if (written > allowed) throw tooLarge();
      yield chunk;
    }
  }
  try {
    for await (const entry of READERS[format](path)) {
      if (files.length >= MOST_FILES) throw archiveBomb(path, `it holds more than ${MOST_FILES} files`);
      if (written + (entry.size ?? 0) > allowed) throw tooLarge();
      const name = safeName(entry.name);
      const place = existsSync(join(folder, name)) ? join(folder, `_${files.length}`) : folder;
      mkdirSync(place, { recursive: true });
      onProgress?.({ message: `Unpacking ${name}` });
      await pipeline(await entry.content(), counted, createWriteStream(join(place, name)), { signal });
      files.push(join(place, name));
    }
  } catch (error) {
    if (error instanceof FirstChanceError || signal?.aborted) throw error;
    throw systemCodeOf(error) === 'ENOSPC' ? fileError(folder, error, 'write to') : badArchive(path, messageOf(error));
  }
  return files;
}
