// The symbol files that what has been read from a target so far may rest on.
import { win32 } from 'node:path';
import { baseName } from '../../common/text';
import type { SoughtFile } from '../../protocol';
import { managedSoughtFiles } from './clr/clr';
import type { LoadedModule } from './modules';
import { isOnLocalDisk } from './symbol-path';
import type { Target } from './target';

const ifLocal = (path: string): string | undefined => (isOnLocalDisk(path) ? path : undefined);

function filesOf({ symbolFiles }: Target, module: LoadedModule): SoughtFile[] {
  const image = { kind: 'image', name: module.name, key: module.key, recorded_path: ifLocal(module.path) } as const;
  // The engine may read a module's code without loading its symbols.
  if (symbolFiles.isDeferred(module)) return module.system ? [] : [{ ...image, state: 'unknown' }];
  const lacking = symbolFiles.hasAskedFor(module) ? 'asked-for' : 'lacking';
  const files: SoughtFile[] = [{ ...image, state: symbolFiles.hasUnwindData(module) ? 'had' : lacking }];
  const pdb = symbolFiles.reference(module);
  if (pdb) {
    const name = baseName(pdb.path);
    files.push({
      kind: 'pdb',
      name,
      key: pdb.key,
      recorded_path: ifLocal(pdb.path),
      beside_image_path: ifLocal(win32.join(win32.dirname(module.path), name)),
      state: symbolFiles.hasLoadedPdb(module.base) ? 'had' : lacking,
    });
    if (!symbolFiles.hasLoadedPdb(module.base))
      files.push({ kind: 'sym', name, key: pdb.key, state: symbolFiles.sym(module) ? 'had' : lacking });
  }
  return files;
}

export const soughtFiles = (target: Target): SoughtFile[] => [
  ...target.modules.all.flatMap((module) => filesOf(target, module)),
  ...managedSoughtFiles(target),
];
