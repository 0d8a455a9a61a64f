// Finds the text of a source file that a PDB names.
import { createHash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { remedy, type Wording } from '../common/errors/remedy';
import type { SourceExcerpt, TriageReport } from '../reports/schema';
import { messageOf, type FirstChanceError } from '../common/errors/error';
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
  /** Why some of its characters may be wrong. The rest of it is still worth showing. */
  misread?: FirstChanceError;
}

/** A PDB may come from anyone and name any file. Unless a checksum shows that it was compiled from it, only source is shown. */
const SOURCE_NAME =
  /\.(c|cc|cp|cpp|cxx|c\+\+|h|hh|hpp|hxx|h\+\+|inl|ipp|tpp|tcc|inc|ixx|cppm|asm|s|rs|zig|d|cu|cuh|m|mm|pas|f90|swift|odin|go|nim|y|l)$/i;
/** SQLite's amalgamation, among the largest source files in common use, has 9 MB. */
const LARGEST_DOWNLOAD = 16 << 20;
/** Both end before the 45 s that a call may take, so that the error names the host. */
const LONGEST_SILENCE = 15_000;
const LONGEST_DOWNLOAD = 40_000;
/** How many of a path's last parts are tried below each folder. Judged: few projects nest deeper. */
const LONGEST_TAIL = 8;
/** Judged: room for any line that a person wrote, and little of a generated one. */
const LONGEST_LINE = 400;
/** Lines on each side of a report's blamed one. */
const BLAME_CONTEXT = 6;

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
  const tails = parts.map((_, index) => parts.slice(index)).slice(-LONGEST_TAIL);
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

async function receive(url: string): Promise<Buffer> {
  const response = await httpGet(url, { timeout: LONGEST_SILENCE, signal: AbortSignal.timeout(LONGEST_DOWNLOAD) });
  if (response.status !== 200) {
    response.discard();
    throw new Error(`it answered ${response.status}`);
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body) {
    size += chunk.length;
    if (size > LARGEST_DOWNLOAD) throw new Error('the file is too large');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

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
    const bytes = await receive(origin.url!);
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
  return { path, matches, ...(await decodeText(bytes, path)) };
}

export function excerpt({ path, text, misread }: FoundSource, line: number, context: number, wording?: Wording): SourceExcerpt {
  const first = Math.max(1, line - context);
  const lines = text
    .split(/\r\n|\n|\r/)
    .slice(first - 1, line + context)
    .map((content, index) => ({ line: first + index, text: shorten(content, LONGEST_LINE) }));
  // Plain ASCII lines are right whatever the rest of the file is.
  const arePlain = lines.length > 0 && lines.every((shown) => /^[\t -~]*$/.test(shown.text));
  return { file: path, line, lines, ...(misread && !arePlain && { warning: misread.messageIn(wording ?? {}) }) };
}

/** The lines around a report's blamed one, if the file is here. */
export async function blamedSource(
  { blame, file }: TriageReport,
  folders: string[] = [],
  wording?: Wording,
): Promise<SourceExcerpt | undefined> {
  if (blame?.line === undefined) return undefined;
  const found = await findSource(blame, { folders: [dirname(file), ...folders] }).catch(() => undefined);
  return found && excerpt(found, blame.line, BLAME_CONTEXT, wording);
}
