// TTD.exe, Microsoft's time travel recorder.
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import type { Launcher } from './launcher';
import { pathFolders } from './programs';

/** The Store's alias is a reparse point, which only lstat sees. A folder that denies access has nothing for us. */
function isThere(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false;
  }
}

export function findRecorder({ engine }: Launcher): string | undefined {
  const { FIRSTCHANCE_TTD, LOCALAPPDATA } = process.env;
  if (FIRSTCHANCE_TTD && isThere(FIRSTCHANCE_TTD)) return FIRSTCHANCE_TTD;
  const folders = [join(engine.folder, 'ttd')];
  if (process.platform === 'win32') {
    if (LOCALAPPDATA) folders.push(join(LOCALAPPDATA, 'Microsoft', 'WindowsApps'));
    folders.push(...pathFolders());
  }
  return folders.map((folder) => join(folder, 'TTD.exe')).find(isThere);
}
