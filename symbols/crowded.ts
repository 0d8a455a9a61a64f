// For each image that a dump lacks, the engine lists every symbol folder and all that is below it, which can take minutes.
// So it is not shown a crowded folder. Such a folder is searched here, by name.
import { opendirSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { ENTRY_FOLDER } from './layout';
import type { WantedFile } from './wanted';

export type Search = (file: WantedFile) => Promise<string | undefined>;

/** Entries, at any depth. Judged: a build's output folder stays below it, and the engine's walks of so few cost less than a search here. */
const CROWDED = 40;
/** Where the search of subfolders stops; the top level is always read whole. Judged: a build tree fits, and a home folder does not stall an open. */
const MOST = { folders: 200, entries: 20_000 };
/** Judged: a few folders for each open session. */
const LISTINGS_KEPT = 16;

/** The engine finds no file whose path passes MAX_PATH, 260. Judged: few files have a name of more than 60 characters. */
const LONGEST_FOLDER = 200;

/** A folder that the engine cannot read for its length is searched here too. */
export const isTooLong = (enginePath: string): boolean => enginePath.length > LONGEST_FOLDER;

export function isCrowded(folder: string): boolean {
  let count = 0;
  const folders = [folder];
  for (const current of folders) {
    let listing;
    try {
      listing = opendirSync(current);
      for (let entry = listing.readSync(); entry; entry = listing.readSync()) {
        count++;
        if (count >= CROWDED) return true;
        if (entry.isDirectory() || entry.isSymbolicLink()) folders.push(join(current, entry.name));
      }
    } catch {
      // A link to a file, or a folder that the engine cannot read either.
    } finally {
      listing?.closeSync();
    }
  }
  return false;
}

interface Listing {
  /** The paths that have each name, nearest first. Keys are in lower case. */
  places: Map<string, string[]>;
  /** When each of the listed folders was last changed. */
  changed: Map<string, number | undefined>;
}

const listings = new Map<string, Listing>();
const changedAt = (folder: string): Promise<number | undefined> =>
  stat(folder).then(
    ({ mtimeMs }) => mtimeMs,
    () => undefined,
  );

async function list(top: string): Promise<Listing> {
  const { places, changed }: Listing = { places: new Map(), changed: new Map() };
  const folders = [top];
  let count = 0;
  for (const folder of folders) {
    if (count > MOST.entries) break;
    changed.set(folder, await changedAt(folder));
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      const key = entry.name.toLowerCase();
      const paths = places.get(key) ?? [];
      paths.push(join(folder, entry.name));
      places.set(key, paths);
      count++;
      const descends = (entry.isDirectory() || entry.isSymbolicLink()) && !ENTRY_FOLDER.test(key) && !key.startsWith('.');
      if (descends && folders.length < MOST.folders) folders.push(join(folder, entry.name));
    }
  }
  return { places, changed };
}

/** A folder of dumps is asked about once for each of them, so a listing is kept until a folder in it changes. */
async function listingOf(top: string): Promise<Listing> {
  const kept = listings.get(top);
  const same = kept && (await Promise.all([...kept.changed].map(async ([folder, time]) => (await changedAt(folder)) === time)));
  const listing = kept && same?.every(Boolean) ? kept : await list(top);
  listings.delete(top);
  listings.set(top, listing);
  if (listings.size > LISTINGS_KEPT) listings.delete(listings.keys().next().value!);
  return listing;
}

async function entryOf(folder: string, name: string): Promise<string | undefined> {
  const found = (await readdir(folder).catch(() => [])).find((entry) => entry.toLowerCase() === name.toLowerCase());
  return found && join(folder, found);
}

/** Gives a search for files that lie loose or in a store's layout. Case is ignored, as on Windows. */
export async function searchIn(folders: string[]): Promise<Search> {
  const all = await Promise.all(folders.map(listingOf));
  return async (file) => {
    const names = [file.name, ...(file.folder ? [file.folder] : [])];
    for (const place of all.flatMap(({ places }) => names.flatMap((name) => places.get(name.toLowerCase()) ?? []))) {
      const keyed = await entryOf(place, file.key);
      const path = keyed ? await entryOf(keyed, file.name) : place;
      if (path && (await stat(path).catch(() => undefined))?.isFile() && file.check(path) === 'right') return path;
    }
    return undefined;
  };
}
