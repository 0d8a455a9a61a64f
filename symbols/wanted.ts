// The files that a module needs, and how each is recognised.
import { Pdb } from '../analysis/formats/pdb';
import { parseImage } from '../analysis/formats/pe';
import { openFile } from '../common/open-file';
import { baseName } from '../common/text';
import type { ModuleIdentity } from '../protocol';
import type { WantedFile } from './store';

function imageIn(path: string): { key?: string; pdb?: { path: string; key: string } } {
  try {
    using file = openFile(path);
    return parseImage(file.read, 'file') ?? {};
  } catch {
    return {};
  }
}

function pdbMatches(path: string, key: string): boolean {
  try {
    using file = openFile(path);
    // The oldest format has a short key, and is not read here.
    if (key.length < 32) return file.read(0, 32).toString('latin1').startsWith('Microsoft C/C++');
    return Pdb.open(file.read)?.key?.slice(0, 32) === key.slice(0, 32);
  } catch {
    return false;
  }
}

/** Runs `get` for the image and the PDB, where the module lacks them. */
export async function getFilesOf<Got extends { path?: string }>(
  module: ModuleIdentity,
  get: (file: WantedFile) => Promise<Got>,
): Promise<{ image?: Got; pdb?: Got }> {
  const sameKey = (path: string): boolean => imageIn(path).key?.toLowerCase() === module.imageKey.toLowerCase();
  const image = module.needsImage ? get({ name: module.image, key: module.imageKey, verify: sameKey }) : undefined;
  // In a small kernel dump only the image names the PDB.
  const imagePath = module.pdb ? undefined : (await image)?.path;
  const recorded = imagePath ? imageIn(imagePath).pdb : undefined;
  const wanted = module.pdb ?? (recorded && { name: baseName(recorded.path), key: recorded.key });
  const pdb = wanted && !module.hasPdb ? await get({ ...wanted, verify: (path) => pdbMatches(path, wanted.key) }) : undefined;
  return { image: await image, pdb };
}
