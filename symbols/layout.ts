// Where a symbol store keeps a file: in NAME/KEY/NAME, or, in a two-tier store, in NA/NAME/KEY/NAME.
import { existsSync, opendirSync } from 'node:fs';
import { join } from 'node:path';

export interface StoreEntry {
  name: string;
  key: string;
  /** The folder's name, where that is not the file's: Breakpad keeps app.sym in app.pdb/KEY. */
  folder?: string;
}

/** A store is two-tier when its root has a file of this name. */
export const TWO_TIER_MARK = 'index2.txt';
/** A store has a folder for each file name. */
export const ENTRY_FOLDER = /\.(pdb|dbg|exe|dll|sys)$/i;
/** Judged: a store's root holds little but entries, so one comes early; a download folder is not read to its end. */
const ENTRIES_SAMPLED = 100;

/** The name and the key come from a dump, and must not lead out of the store. */
export function isSafe({ name, key, folder }: StoreEntry): boolean {
  if (folder !== undefined && !isSafe({ name: folder, key })) return false;
  // eslint-disable-next-line no-control-regex
  const isFileName = /^[^\\/:*?"<>|\0-\x1f]{1,200}$/.test(name);
  const isSpecial = /^\.\.|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i.test(name);
  return isFileName && !isSpecial && /^[\da-f]{9,48}$/i.test(key);
}

/** The folders from a store's root down to the one that holds the file. */
export function foldersOf({ name, key, folder = name }: StoreEntry, twoTier: boolean): string[] {
  return twoTier ? [folder.slice(0, 2), folder, key] : [folder, key];
}

const isTwoTier = (store: string): boolean => existsSync(join(store, TWO_TIER_MARK));

/** Where a store on this computer has the file, or would put it. */
export function pathInStore(store: string, entry: StoreEntry): string {
  return join(store, ...foldersOf(entry, isTwoTier(store)), entry.name);
}

/** Whether a folder on this computer is a store with something in it. */
export function isStore(folder: string): boolean {
  if (isTwoTier(folder)) return true;
  let listing;
  try {
    listing = opendirSync(folder);
    for (let count = 0; count < ENTRIES_SAMPLED; count++) {
      const entry = listing.readSync();
      if (!entry) break;
      if (entry.isDirectory() && ENTRY_FOLDER.test(entry.name)) return true;
    }
    return false;
  } catch {
    return false;
  } finally {
    listing?.closeSync();
  }
}
