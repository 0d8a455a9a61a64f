import { createReadStream, createWriteStream, existsSync, mkdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip, constants } from 'node:zlib';
import { FirstChanceError, messageOf } from '../../common/errors/error';
import { archiveBomb, badArchive, fileError } from '../../common/errors/files';
import { interrupted } from '../../common/errors/session';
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

/** How much may yet be unpacked. An archive shares it with the archives inside it. */
export class Allowance {
  private readonly allowed: number;
  private bytes = 0;
  private files = 0;

  constructor(private readonly archive: string) {
    this.allowed = Math.min(MOST_BYTES, Math.max(HARMLESS_BYTES, statSync(archive).size * HIGHEST_RATIO));
  }

  addFile(): void {
    this.files++;
    if (this.files > MOST_FILES) throw archiveBomb(this.archive, `it holds more than ${MOST_FILES} files`);
  }

  checkRoomFor(bytes: number): void {
    if (this.bytes + bytes <= this.allowed) return;
    throw archiveBomb(
      this.archive,
      `it unpacks to more than ${Math.round(this.allowed / 2 ** 20)} MiB, the limit for an archive of its size`,
    );
  }

  async *count(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of source) {
      this.checkRoomFor(chunk.length);
      this.bytes += chunk.length;
      yield chunk;
    }
  }
}

export interface UnpackedFile {
  /** Its path in the archive, made safe, with `/` between folders. */
  name: string;
  file: string;
}

function explained(error: unknown, archive: string, folder: string): FirstChanceError {
  if (error instanceof FirstChanceError) return error;
  // Only the system's errors name a call; the others come from decoding.
  if (!(error instanceof Error && 'syscall' in error)) return badArchive(archive, messageOf(error));
  const wasReading = error.syscall === 'read' || ('path' in error && error.path === archive);
  return wasReading ? fileError(archive, error) : fileError(folder, error, 'write to');
}

/**
 * Each folder of the archive becomes a numbered one directly in `folder`, so no entry chooses where it lands,
 * and files that were side by side stay so.
 */
export async function unpack(
  path: string,
  format: ArchiveFormat,
  folder: string,
  { signal, onProgress }: TaskOptions = {},
  allowance = new Allowance(path),
): Promise<UnpackedFile[]> {
  const files: UnpackedFile[] = [];
  const places = new Map([['', folder]]);
  try {
    for await (const entry of READERS[format](path)) {
      // A .gz only takes the place of a file that has been counted.
      if (format !== 'gzip') allowance.addFile();
      allowance.checkRoomFor(entry.size ?? 0);
      const steps = entry.name.split(/[\\/]/).slice(0, -1);
      const parents = steps.filter((step) => !/^\.{0,2}$/.test(step)).map(safeName);
      const parent = parents.join('/');
      const name = safeName(entry.name);
      // `safeName` lets no tilde through, so this name is free.
      const ownFolder = `~${files.length}`;
      let place = places.get(parent) ?? join(folder, ownFolder);
      places.set(parent, place);
      if (existsSync(join(place, name))) {
        place = join(folder, ownFolder);
        parents.push(ownFolder);
      }
      mkdirSync(place, { recursive: true });
      onProgress?.({ message: `Unpacking ${name}` });
      await pipeline(allowance.count(await entry.content()), createWriteStream(join(place, name)), { signal });
      files.push({ name: [...parents, name].join('/'), file: join(place, name) });
    }
  } catch (error) {
    throw signal?.aborted ? interrupted() : explained(error, path, folder);
  }
  return files;
}
