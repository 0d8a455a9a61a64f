// Finds the text of a source file that a PDB names.
import { createHash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { remedy, wordAdvice, type Wording } from '../common/errors/remedy';
import type { SourceExcerpt, Warning } from '../reports/schema';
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
  /\.(c|cc|cp|cpp|cxx|c\+\+|h|hh|hpp|hxx|h\+\+|inl|ipp|tpp|tcc|inc|ixx|cppm|asm|s|rs|zig|d|cu|cuh|m|mm|pas|f90|swift|odin|go|nim|y|l|cs|vb|fs)$/i;
/** SQLite's amalgamation, among the largest source files in common use, has 9 MB. */
const LARGEST_DOWNLOAD = 16 << 20;
/** Both end before the 45 s that a call may take, so that the error names the host. */
const LONGEST_SILENCE = 15_000;
const LONGEST_DOWNLOAD = 40_000;
/** How many of a path's last parts are tried below each folder. Judged: few projects nest deeper. */
const LONGEST_TAIL = 8;
/** Judged: room for any line that a person wrote, and little of a generated one. */
const LONGEST_LINE = 400;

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

const isFile = (path: string): boolean => !path.includes('\0') && existsSync(path) && statSync(path).isFile();

/** The files on this computer that may be this one, the likeliest first. A network path that a PDB names is never touched. */
function* candidatesFor(file: string, { map = [], folders = [] }: SourcePlaces): Generator<string, undefined> {
  const mapped = mapPath(file, map);
  if (mapped && isFile(mapped)) {
    // The user has said that this is the one.
    yield mapped;
    return;
  }
  const parts = slashed(file)
    .split('/')
    .filter((part) => part && part !== '..' && !part.includes(':'));
  const tails = parts.map((_, index) => parts.slice(index)).slice(-LONGEST_TAIL);
  const searched = tails.flatMap((tail) => folders.map((folder) => join(folder, ...tail)));
  for (const path of /^[\\/]{2}/.test(file) ? searched : [file, ...searched]) if (isFile(path)) yield path;
}

/** Where the file is on this computer, by its name alone. */
export const localSource = (file: string, places: SourcePlaces): string | undefined => candidatesFor(file, places).next().value;

/** The prefixes that differ between a file's path in the PDB and its path here. Their common end is the project's own layout. */
export function mappingBetween(file: string, local: string): [from: string, to: string] {
  const split = (path: string): string[] => path.split(/(?=[\\/])/);
  const from = split(file);
  const to = split(local);
  const lastOf = (parts: string[]): string => slashed(parts.at(-1)!).toLowerCase();
  // Each keeps its root and one folder, so that the mapping does not take in a whole drive.
  while (from.length > 2 && to.length > 2 && lastOf(from) === lastOf(to)) {
    from.pop();
    to.pop();
  }
  return [from.join(''), to.join('')];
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

type AllowHost = (host: string) => Promise<boolean>;

async function downloaded(origin: SourceOrigin, allowHost: AllowHost): Promise<string | undefined> {
  if (!origin.url || !URL.canParse(origin.url)) return undefined;
  if (!existsSync(cachePath(origin))) await download(origin, allowHost);
  return cachePath(origin);
}

/** The file that was compiled, if it can be had. Otherwise one of its name. */
async function bestPath(file: string, origin: SourceOrigin, places: SourcePlaces, allowHost: AllowHost): Promise<string | undefined> {
  const { checksum } = origin;
  let namesake: string | undefined;
  for (const path of candidatesFor(file, places)) {
    if (!checksum || checksumMatches(readSmallFile(path), checksum)) return path;
    namesake ??= path;
  }
  if (!namesake) return downloaded(origin, allowHost);
  return (await downloaded(origin, allowHost).catch(() => undefined)) ?? namesake;
}

export async function findSource(
  origin: SourceOrigin,
  places: SourcePlaces,
  allowHost: AllowHost = () => Promise.resolve(false),
): Promise<FoundSource> {
  if (!origin.file)
    throw noSource('this frame has no line information', [
      'Pick a frame of your own code.',
      remedy('add-symbols', 'its module'),
      remedy('disassemble'),
    ]);
  const path = await bestPath(origin.file, origin, places, allowHost);
  if (!path) throw noSource(`${origin.file} is not on this computer`, remedy('map-source'));
  const bytes = readSmallFile(path);
  const matches = origin.checksum && checksumMatches(bytes, origin.checksum);
  if (!matches && !SOURCE_NAME.test(path))
    throw noSource(`the PDB names ${origin.file}, which does not look like a source file`, 'Open it yourself if you trust the PDB.');
  return { path, matches, ...(await decodeText(bytes, path)) };
}

/** Absent if the checksum shows that the file is the one that was compiled. */
export function doubtAbout({ path, matches }: FoundSource, line: number, wording?: Wording): Warning | undefined {
  if (matches) return undefined;
  const name = baseName(path);
  if (matches === undefined)
    return { code: 'source-unchecked', message: `No checksum of ${name} is known, so ${path} may not be the file that was compiled.` };
  const what = `${path} is not the ${name} that was compiled, so its line ${line} may be another statement.`;
  return { code: 'source-mismatched', message: wordAdvice([what, "Get that build's file.", remedy('map-source')], wording) };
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
