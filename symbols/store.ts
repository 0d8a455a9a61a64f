// Gets one file from one symbol store into a cache in the standard layout: NAME/KEY/NAME.
import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '../common/errors/error';
import { isLoopback } from '../common/loopback';
import type { TaskOptions } from '../common/progress';
import { within } from '../common/time';
import { unpack } from '../host/files/archive';
import { homeFolder } from '../host/home';
import { httpGet } from '../host/http';
import { removeQuietly } from '../host/scratch';
import { isShare, isUrl, MICROSOFT_SERVER } from './path';

export interface WantedFile {
  name: string;
  key: string;
  /** Whether a file is the one that the key names. */
  verify(path: string): boolean;
}

export type Fetched = { path: string } | { problem: string; signIn?: boolean };

const LARGEST_FILE = 16 * 2 ** 30;
const LONGEST_DOWNLOAD = 10 * 60_000;
/** A download that has run for a while must keep this many bytes a second. */
const SLOWEST = 2048;
const REMEMBER = { miss: 6 * 3600_000, dead: 60_000 };

const patience = (): number => Number(process.env.FIRSTCHANCE_SYMBOL_TIMEOUT_MS) || 10_000;

/** The name and the key come from a dump, and must not lead out of the store. */
export function isSafe({ name, key }: Pick<WantedFile, 'name' | 'key'>): boolean {
  return (
    // eslint-disable-next-line no-control-regex
    /^[^\\/:*?"<>|\0-\x1f]{1,200}$/.test(name) && !/[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i.test(name) && /^[\da-f]{9,48}$/i.test(key)
  );
}

export const storePath = (store: string, { name, key }: Pick<WantedFile, 'name' | 'key'>): string => join(store, name, key, name);

/** A note's age is its file's. The folder's name holds the format's version. */
const notePath = (subject: string): string =>
  homeFolder('symbol-misses-1', createHash('sha256').update(subject).digest('hex').slice(0, 32));
const isNoted = (subject: string, lifetime: number): boolean =>
  Date.now() - (statSync(notePath(subject), { throwIfNoEntry: false })?.mtimeMs ?? 0) < lifetime;

function note(subject: string): void {
  mkdirSync(dirname(notePath(subject)), { recursive: true });
  writeFileSync(notePath(subject), '');
}

/** `TOKEN` for every private server, or `HOST=TOKEN;HOST=TOKEN`. It never travels in the clear, or to Microsoft's public server. */
function tokenFor(location: string): string | undefined {
  const { protocol, hostname, host } = new URL(location);
  const setting = process.env.FIRSTCHANCE_SYMBOL_TOKEN;
  if (!setting || location === MICROSOFT_SERVER || (protocol !== 'https:' && !isLoopback(hostname))) return undefined;
  const entries = setting.split(';').map((entry) => /^([\w.:-]+)=([^=].*)$/.exec(entry));
  return entries.every(Boolean) ? entries.find((entry) => entry![1] === host || entry![1] === hostname)?.[2] : setting;
}

class Refused extends Error {
  constructor(readonly status: number) {
    super(status === 401 || status === 403 ? `it needs a sign-in (${status}); set FIRSTCHANCE_SYMBOL_TOKEN` : `it answered ${status}`);
  }
}

async function openFileAt(path: string): Promise<{ body: Readable; length?: number } | undefined> {
  const stats = await within(
    patience(),
    stat(path).catch(() => null),
  );
  if (stats === undefined) throw new Error('it does not answer');
  return stats?.isFile() ? { body: createReadStream(path), length: stats.size } : undefined;
}

async function openEntry(location: string, parts: string[], signal: AbortSignal): Promise<{ body: Readable; length?: number } | undefined> {
  if (!isUrl(location)) return openFileAt(join(location, ...parts));
  const response = await httpGet(`${location}/${parts.map(encodeURIComponent).join('/')}`, {
    signal,
    timeout: patience(),
    token: tokenFor(location),
  });
  if (response.status === 200) return response;
  response.discard();
  if (response.status === 404 || response.status === 410) return undefined;
  throw new Refused(response.status);
}

async function save(
  { body, length }: { body: Readable; length?: number },
  path: string,
  name: string,
  limit: number,
  { signal, onProgress }: TaskOptions,
): Promise<void> {
  const started = Date.now();
  let [done, reported] = [0, 0];
  async function* watched(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of source) {
      const elapsed = Date.now() - started;
      if (Math.max((done += chunk.length), length ?? 0) > limit) throw new Error('the file is too large');
      if (elapsed > 2 * patience() && done < (elapsed / 1000) * SLOWEST) throw new Error('it is too slow');
      if (elapsed - reported > 250) onProgress?.({ message: `Downloading ${name}`, done, total: length });
      if (elapsed - reported > 250) reported = elapsed;
      yield chunk;
    }
  }
  await pipeline(body, watched, createWriteStream(path), { signal });
}

/** The entry itself, its compressed form, a pointer to it, or the file lying flat in a share. Returns where it was put. */
async function retrieve(
  location: string,
  file: WantedFile,
  work: string,
  task: TaskOptions & { signal: AbortSignal },
  offline: boolean,
): Promise<string | undefined> {
  const { name, key } = file;
  const get = async (entry: Awaited<ReturnType<typeof openEntry>>, as: string, limit = LARGEST_FILE): Promise<string | undefined> => {
    if (!entry) return undefined;
    mkdirSync(work, { recursive: true });
    await save(entry, join(work, as), name, limit, task);
    return join(work, as);
  };
  const plain = await get(await openEntry(location, [name, key, name], task.signal), 'plain');
  if (plain) return plain;
  const packed = await get(await openEntry(location, [name, key, `${name.slice(0, -1)}_`], task.signal), 'packed');
  if (packed) return (await unpack(packed, 'cab', join(work, 'unpacked'), task))[0];
  const pointer = await get(await openEntry(location, [name, key, 'file.ptr'], task.signal), 'pointer', 4096);
  const pointed = pointer && /^(?:PATH:)?(?!MSG:)(.+)/.exec(readFileSync(pointer, 'utf8').trim())?.[1];
  if (pointed && !(offline && isShare(pointed))) return get(await openFileAt(pointed), 'pointed');
  return isShare(location) ? get(await openEntry(location, [name], task.signal), 'flat') : undefined;
}

export async function fetchFromStore(
  location: string,
  cache: string,
  file: WantedFile,
  task: TaskOptions,
  offline: boolean,
): Promise<Fetched> {
  const shown = location.replace(/\/\/[^/@]*@/, '//');
  const remote = isUrl(location) || isShare(location);
  const subject = `${location} ${file.name} ${file.key}`;
  if (remote && offline) return { problem: `${shown} was not asked, in offline mode` };
  if (remote && isNoted(subject, REMEMBER.miss)) return { problem: `${shown} does not have it` };
  if (remote && isNoted(location, REMEMBER.dead)) return { problem: `${shown} did not answer a moment ago` };
  const [work, path] = [join(cache, `.partial-${randomUUID()}`), storePath(cache, file)];
  const signal = AbortSignal.any([AbortSignal.timeout(LONGEST_DOWNLOAD), ...(task.signal ? [task.signal] : [])]);
  try {
    if (remote) task.onProgress?.({ message: `Looking for ${file.name} on ${shown}` });
    const got = await retrieve(location, file, work, { ...task, signal }, offline);
    if (!got && remote) note(subject);
    if (!got) return { problem: `${shown} does not have it` };
    if (!file.verify(got)) return { problem: `${shown} sent a file that is not the one asked for` };
    mkdirSync(dirname(path), { recursive: true });
    rmSync(path, { force: true });
    renameSync(got, path);
    return { path };
  } catch (error) {
    const unreachable =
      !(error instanceof Refused) &&
      !task.signal?.aborted &&
      /timeout|ECONN|ENOTFOUND|EAI_|EHOST|ENET|too slow|does not answer/i.test(
        `${messageOf(error)} ${String((error as { code?: string }).code)}`,
      );
    if (remote && unreachable) note(location);
    return {
      problem: `${shown} failed: ${messageOf(error) || 'it cannot be reached'}`,
      signIn: error instanceof Refused && error.status === 401,
    };
  } finally {
    removeQuietly(work);
  }
}

export function forgetMisses(): void {
  removeQuietly(homeFolder('symbol-misses-1'));
}
