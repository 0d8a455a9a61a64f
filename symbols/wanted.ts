// The files that a module needs, and how each is recognised.
import { symName } from '../analysis/breakpad/names';
import { symKey } from '../analysis/breakpad/sym-index';
import { LARGEST_PORTABLE_PDB, PORTABLE_AGE, PortablePdb } from '../analysis/dotnet/portable-pdb';
import { MSF_MAGIC, SuperBlock } from '../analysis/formats/msf';
import { Pdb } from '../analysis/formats/pdb';
import { parseImage, type PdbReference } from '../analysis/formats/pe';
import { openFile, type OpenFile } from '../common/open-file';
import { baseName } from '../common/text';
import type { ModuleIdentity } from '../protocol';
import type { StoreEntry } from './layout';

/** `wrong` is also what cannot be read, or is of a format that is not known here. */
export type Verdict = 'right' | 'wrong' | 'cut short';

export interface WantedFile extends StoreEntry {
  kind: 'image' | 'pdb' | 'sym';
  /** Whether the file at `path` is the one that the key names, and all of it. */
  check(path: string): Verdict;
}

const GUID_DIGITS = 32;

export function reading<T>(path: string, read: (file: OpenFile) => T): T | undefined {
  try {
    using file = openFile(path);
    return read(file);
  } catch {
    return undefined;
  }
}

export function checkImage(file: OpenFile, key: string): Verdict {
  const image = parseImage(file.read, 'file');
  if (image?.key.toLowerCase() !== key.toLowerCase()) return 'wrong';
  return image.sections.some(({ fileOffset, fileSize }) => fileSize > 0 && fileOffset + fileSize > file.size) ? 'cut short' : 'right';
}

function checkPdb(file: OpenFile, key: string): Verdict {
  if (key.slice(GUID_DIGITS) === PORTABLE_AGE)
    return PortablePdb.parse(file.read(0, LARGEST_PORTABLE_PDB))?.key === key ? 'right' : 'wrong';
  const { FileMagic, BlockSize, NumBlocks } = SuperBlock.decode(file.read(0, SuperBlock.size));
  if (FileMagic === MSF_MAGIC && file.size < BlockSize * NumBlocks) return 'cut short';
  // The oldest format has a timestamp for a GUID, and is not read here.
  if (key.length < GUID_DIGITS) return FileMagic.startsWith('Microsoft C/C++') ? 'right' : 'wrong';
  return Pdb.open(file.read)?.key?.slice(0, GUID_DIGITS) === key.slice(0, GUID_DIGITS) ? 'right' : 'wrong';
}

const checkSym = (file: OpenFile, key: string): Verdict => (symKey(file.read) === key.toUpperCase() ? 'right' : 'wrong');

/** A Breakpad symbol file is asked for by its PDB's name and key. */
export function wantedFile(kind: WantedFile['kind'], { name, key }: StoreEntry): WantedFile {
  const check = { image: checkImage, pdb: checkPdb, sym: checkSym }[kind];
  const entry = kind === 'sym' ? { name: symName(name), key, folder: name } : { name, key };
  return { kind, ...entry, check: (path) => reading(path, (file) => check(file, key)) ?? 'wrong' };
}

function pdbNamedBy(imagePath: string | undefined): StoreEntry | undefined {
  if (!imagePath) return undefined;
  const reference: PdbReference | undefined = reading(imagePath, (file) => parseImage(file.read, 'file')?.pdb);
  return reference && { name: baseName(reference.path), key: reference.key };
}

/** Runs `get` for the image and the PDB, where the module lacks them; and where no PDB is to be had, for a Breakpad symbol file. */
export async function getFilesOf<Got extends { path?: string }>(
  module: ModuleIdentity,
  get: (file: WantedFile) => Promise<Got>,
): Promise<{ image?: Got; pdb?: Got; sym?: Got }> {
  const image = module.needsImage ? get(wantedFile('image', { name: module.image, key: module.imageKey })) : undefined;
  // In a small kernel dump only the image names the PDB.
  const entry = module.pdb ?? pdbNamedBy((await image)?.path);
  const pdb = entry && !module.hasPdb ? await get(wantedFile('pdb', entry)) : undefined;
  const sym = entry && pdb && !pdb.path ? await get(wantedFile('sym', entry)) : undefined;
  return { image: await image, pdb, sym };
}
