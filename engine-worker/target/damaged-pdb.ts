import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pdbDamage } from '../../analysis/formats/pdb-damage';
import { messageOf, systemCodeOf } from '../../common/errors/error';
import { openFile } from '../../common/open-file';

function problemWith(path: string): string | undefined {
  if (!existsSync(path) || !statSync(path).isFile()) return undefined;
  try {
    using file = openFile(path);
    const damage = pdbDamage(file.read, file.size);
    return damage && `is damaged: ${damage}. Copy or build it again.`;
  } catch (error) {
    return `cannot be opened (${systemCodeOf(error) ?? messageOf(error)}). Check that you may read it, and that no program locks it.`;
  }
}

/** Says what is wrong with the first PDB of this name that cannot be read, whether it lies loose in a folder or in a store's layout. */
export function damagedPdbIn(folders: string[], name: string, key: string): { path: string; reason: string } | undefined {
  // A colon would name a drive or a stream.
  if (name.includes(':')) return undefined;
  for (const path of folders.flatMap((folder) => [join(folder, name), join(folder, name, key, name)])) {
    const problem = problemWith(path);
    if (problem) return { path, reason: `The ${name} that was found ${problem}` };
  }
  return undefined;
}
