// Gets one file from one symbol store into a cache.
import { randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import gracefulFs from 'graceful-fs';
import { messageOf } from '../common/errors/error';
import type { TaskOptions } from '../common/progress';
import { unpack } from '../host/files/archive';
import { readText } from '../host/files/text';
import { Unreachable } from '../host/http';
import { removeQuietly } from '../host/scratch';
import { foldersOf, pathInStore } from './layout';
import { isNoted, MISS_LIFETIME, note, OUTAGE_LIFETIME } from './misses';
import { isRemote, isShare, withoutPassword, type SymbolSource } from './path';
import { isTwoTier, knownAsTwoTier, openInStore, openPath, patience, Refused, type OpenedFile } from './store-reader';
import type { WantedFile } from './wanted';

export type Fetched = { path: string } | { problem: string; signIn?: boolean };

/** Judged: several times the PDB of a browser, the largest that we know of. */
const LARGEST_FILE = 16 * 2 ** 30;
/** A pointer holds one path. */
const LARGEST_POINTER = 4096;
/** Judged: 750 MB at 10 Mbit/s. */
const LONGEST_DOWNLOAD = 10 * 60_000;
/** Bytes a second. Judged: slower than a modem, a server is only dripping to keep the connection alive. */
const SLOWEST = 2048;
/** Often enough for a progress bar to look alive. */
const PROGRESS_INTERVAL = 250;

/** One try at one file. What it receives goes into a folder of its own, so that the cache never holds a part. */
class Download implements Disposable {
  private readonly folder: string;
  private readonly signal: AbortSignal;

  constructor(
    private readonly source: Required<SymbolSource>,
    private readonly file: WantedFile,
    private readonly task: TaskOptions,
    private readonly offline: boolean,
  ) {
    this.folder = join(source.cache, `.partial-${randomUUID()}`);
    this.signal = AbortSignal.any([AbortSignal.timeout(LONGEST_DOWNLOAD), ...(task.signal ? [task.signal] : [])]);
  }

  /** Passes the bytes on, reports progress, and gives up on a file that is too large or too slow. */
  private async *watch({ body, length }: OpenedFile, limit: number): AsyncGenerator<Uint8Array> {
    const started = Date.now();
    let done = 0;
    let reportedAt = 0;
    for await (const chunk of body) {
      done += chunk.length;
      const elapsed = Date.now() - started;
      if (Math.max(done, length ?? 0) > limit) throw new Error('the file is too large');
      if (elapsed > 2 * patience() && done < (elapsed / 1000) * SLOWEST) throw new Unreachable('it is too slow');
      if (elapsed - reportedAt > PROGRESS_INTERVAL) {
        this.task.onProgress?.({ message: `Downloading ${this.file.name}`, done, total: length });
        reportedAt = elapsed;
      }
      yield chunk;
    }
  }

  private async save(opened: OpenedFile | undefined, limit = LARGEST_FILE): Promise<string | undefined> {
    if (!opened) return undefined;
    const path = join(this.folder, randomUUID());
    try {
      mkdirSync(this.folder, { recursive: true });
      // Unlike a write stream, this has closed the file when it fails, so that Windows lets it be removed.
      await writeFile(path, this.watch(opened, limit), { signal: this.signal });
      return path;
    } finally {
      opened.discard();
    }
  }

  private async get(parts: string[], limit?: number): Promise<string | undefined> {
    return this.save(await openInStore(this.source.location, parts, this.signal), limit);
  }

  /** A compressed entry is a cabinet, with `_` for the name's last letter. */
  private async getCompressed(folders: string[]): Promise<string | undefined> {
    const cabinet = await this.get([...folders, `${this.file.name.slice(0, -1)}_`]);
    if (!cabinet) return undefined;
    const [unpacked] = await unpack(cabinet, 'cab', join(this.folder, 'unpacked'), { ...this.task, signal: this.signal });
    return unpacked?.file;
  }

  /** file.ptr holds `PATH:` and where the file is, or `MSG:` and why it is nowhere. */
  private async getThroughPointer(folders: string[]): Promise<string | undefined> {
    const pointer = await this.get([...folders, 'file.ptr'], LARGEST_POINTER);
    if (!pointer) return undefined;
    const text = (await readText(pointer)).trim();
    const path = /^(?:PATH:)?(?!MSG:)(.+)/.exec(text)?.[1];
    if (!path || (this.offline && isShare(path))) return undefined;
    return this.save(await openPath(path));
  }

  /** Returns where the file was put, or `undefined` if the store does not have it. */
  async run(): Promise<string | undefined> {
    const { location } = this.source;
    const { name } = this.file;
    // Most stores have one tier, so a store is asked about its layout only after a miss.
    const assumed = knownAsTwoTier(location);
    const found = await this.get([...foldersOf(this.file, assumed), name]);
    if (found) return found;
    // Breakpad's stores have no other forms.
    if (this.file.kind === 'sym') return isShare(location) ? this.get([name]) : undefined;
    const twoTier = await isTwoTier(location, this.signal);
    const folders = foldersOf(this.file, twoTier);
    return (
      (twoTier === assumed ? undefined : await this.get([...folders, name])) ??
      (await this.getCompressed(folders)) ??
      (await this.getThroughPointer(folders)) ??
      (isShare(location) ? await this.get([name]) : undefined)
    );
  }

  [Symbol.dispose](): void {
    removeQuietly(this.folder);
  }
}

/** On Windows it tries again while a virus scanner has the new file open. */
const rename = promisify(gracefulFs.rename);

async function moveIntoCache(received: string, cache: string, file: WantedFile): Promise<string> {
  const path = pathInStore(cache, file);
  mkdirSync(dirname(path), { recursive: true });
  try {
    await rename(received, path);
  } catch (error) {
    // Another debugger has fetched it meanwhile and has it open, and Windows will not replace it.
    if (file.check(path) !== 'right') throw error;
  }
  return path;
}

export async function fetchFromStore(
  source: Required<SymbolSource>,
  file: WantedFile,
  task: TaskOptions,
  offline: boolean,
): Promise<Fetched> {
  const { location, cache } = source;
  const shown = withoutPassword(location);
  const remote = isRemote(location);
  const subject = `${location} ${file.name} ${file.key}`;
  if (remote && offline) return { problem: `${shown} was not asked, in offline mode` };
  if (remote && isNoted(subject, MISS_LIFETIME)) return { problem: `${shown} does not have it` };
  if (remote && isNoted(location, OUTAGE_LIFETIME)) return { problem: `${shown} did not answer a moment ago` };
  if (remote) task.onProgress?.({ message: `Looking for ${file.name} on ${shown}` });
  using download = new Download(source, file, task, offline);
  try {
    const received = await download.run();
    if (!received) {
      if (remote) note(subject);
      return { problem: `${shown} does not have it` };
    }
    const verdict = file.check(received);
    if (verdict === 'cut short') return { problem: `${shown} sent a file that is cut short` };
    if (verdict === 'wrong') return { problem: `${shown} sent a file that is not the one asked for` };
    return { path: await moveIntoCache(received, cache, file) };
  } catch (error) {
    if (remote && error instanceof Unreachable) note(location);
    return { problem: `${shown} failed: ${messageOf(error)}`, signIn: error instanceof Refused && error.status === 401 };
  }
}
