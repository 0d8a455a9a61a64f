// Finds the text of a source file that a PDB names.
import { createHash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { remedy } from '../common/errors/remedy';
import type { SourceExcerpt, TriageReport } from '../reports/schema';
import { messageOf } from '../common/errors/error';
import { noSource } from '../common/errors/target';
import { baseName, shorten } from '../common/text';
import type { SourceOrigin } from '../protocol';
import { writeAtomically } from '../host/files/atomic';
import { decodeText, readSmallFile } from '../host/files/text';
import { homeFolder, isOffline } from '../host/home';
import { httpGet } from '../host/http';

export interface SourcePlaces {
  /** Prefixes in the PDB, and what they are here. The first match wins. */
  map?: [from: string, to: string][];
  /** Searched with ever longer ends of the path. */
  folders?: string[];
}

export interface FoundSource {
  path: string;
  text: string;
  /** `undefined` when the PDB has no checksum. */
  matches?: boolean;
}

/** A PDB is a stranger's word, so it can point only at what looks like source, unless a checksum shows that it had the file. */
const SOURCE_NAME =
  /\.(c|cc|cp|cpp|cxx|c\+\+|h|hh|hpp|hxx|h\+\+|inl|ipp|tpp|tcc|inc|ixx|cppm|asm|s|rs|zig|d|cu|cuh|m|mm|pas|f90|swift|odin|go|nim|y|l)$/i;
const LARGEST_DOWNLOAD = 16 << 20;

const slashed = (path: string): string => path.replaceAll('\\', '/');

export function mapPath(path: string, pairs: [string, string][]): string | undefined {
  for (const [from, to] of pairs) {
    const prefix = slashed(from).replace(/\/$/, '').toLowerCase();
    const rest = slashed(path).slice(prefix.length);
    if (slashed(path).toLowerCase().startsWith(prefix) && /^(\/|$)/.test(rest))
      return /^[a-z]:\\|^\\\\/i.test(to) ? to.replace(/\\$/, '') + rest.replaceAll('/', '\\') : join(to, rest);
  }
  return undefined;
}

/** Where the file is on this computer. A network path that a PDB names is never touched. */
export function localSource(file: string, { map = [], folders = [] }: SourcePlaces): string | undefined {
  const parts = slashed(file)
    .split('/')
    .filter((part) => part && part !== '..' && !part.includes(':'));
  const tails = parts.map((_, index) => parts.slice(index)).slice(-8);
  const candidates = [
    mapPath(file, map),
    /^[\\/]{2}/.test(file) ? undefined : file,
    ...tails.flatMap((tail) => folders.map((folder) => join(folder, ...tail))),
  ];
  return candidates.find((path) => path && !path.includes('\0') && existsSync(path) && statSync(path).isFile());
}

function checksumMatches(bytes: Buffer, { algorithm, value }: NonNullable<SourceOrigin['checksum']>): boolean {
  // A checkout may have changed the line ends.
  const unix = bytes.toString('latin1').replaceAll('\r\n', '\n');
  return [bytes, Buffer.from(unix, 'latin1'), Buffer.from(unix.replaceAll('\n', '\r\n'), 'latin1')].some(
    (form) => createHash(algorithm).update(form).digest('hex') === value,
  );
}

const cachePath = ({ url, file }: SourceOrigin): string =>
  homeFolder(
    'sources-1',
    createHash('sha256').update(url!).digest('hex').slice(0, 24),
    baseName(file!)
      .replace(/[^\w.+-]|^\.+$/g, '_')
      .slice(-100),
  );

async function download(origin: SourceOrigin, allowHost: (host: string) => Promise<boolean>): Promise<void> {
  const { host } = new URL(origin.url!);
  if (isOffline())
    throw noSource(`${origin.file} is not on this computer, and offline mode forbids fetching it from ${host}`, remedy('map-source'));
  if (!(await allowHost(host)))
    throw noSource(`${origin.file} is not on this computer; the PDB says that ${host} has it`, [
      'Downloads need consent.',
      remedy('allow-source-host', host),
    ]);
  try {
    const response = await httpGet(origin.url!, { timeout: 15_000, signal: AbortSignal.timeout(40_000) });
    if (response.status !== 200) throw (response.discard(), new Error(`it answered ${response.status}`));
    const chunks: Buffer[] = [];
    for await (const chunk of response.body)
      if (chunks.push(chunk as Buffer) && Buffer.concat(chunks).length > LARGEST_DOWNLOAD) throw new Error('the file is too large');
    const bytes = Buffer.concat(chunks);
    if (origin.checksum && !checksumMatches(bytes, origin.checksum)) throw new Error('it sent another file than the one that was compiled');
    writeAtomically(cachePath(origin), bytes);
  } catch (error) {
    throw noSource(`${host} did not deliver ${origin.file}: ${messageOf(error)}`, remedy('map-source'));
  }
}

export async function findSource(
  origin: SourceOrigin,
  places: SourcePlaces,
  allowHost: (host: string) => Promise<boolean> = () => Promise.resolve(false),
): Promise<FoundSource> {
  if (!origin.file)
    throw noSource('this frame has no line information', [
      'Pick a frame of your own code.',
      remedy('add-symbols', 'its module'),
      remedy('disassemble'),
    ]);
  let path = localSource(origin.file, places);
  if (!path && origin.url && URL.canParse(origin.url)) {
    if (!existsSync(cachePath(origin))) await download(origin, allowHost);
    path = cachePath(origin);
  }
  if (!path) throw noSource(`${origin.file} is not on this computer`, remedy('map-source'));
  const bytes = readSmallFile(path);
  const matches = origin.checksum && checksumMatches(bytes, origin.checksum);
  if (!matches && !SOURCE_NAME.test(path))
    throw noSource(`the PDB names ${origin.file}, which does not look like a source file`, 'Open it yourself if you trust the PDB.');
  return { path, text: await decodeText(bytes), matches };
}

export function excerpt({ path, text }: FoundSource, line: number, context: number): SourceExcerpt {
  const first = Math.max(1, line - context);
  return {
    file: path,
    line,
    lines: text
      .split(/\r\n|\n|\r/)
      .slice(first - 1, line + context)
      .map((content, index) => ({ line: first + index, text: shorten(content, 400) })),
  };
}

/** The lines around a report's blamed one, if the file is here. */
export async function blamedSource({ blame, file }: TriageReport, folders: string[] = []): Promise<SourceExcerpt | undefined> {
  const found =
    blame?.line === undefined ? undefined : await findSource(blame, { folders: [dirname(file), ...folders] }).catch(() => undefined);
  return found && excerpt(found, blame!.line!, 6);
}
