// Finds the DAC for a .NET runtime. A DAC is code that the worker will run, so this file alone decides where one may come from:
// an installed runtime, a folder that the user named, or Microsoft's symbol server. Nothing that a dump says or brings along counts.
import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileVersion } from '../analysis/formats/file-version';
import { parseImage } from '../analysis/formats/pe';
import type { TaskOptions } from '../common/progress';
import { homeFolder } from '../host/home';
import { prefixFolder } from '../host/wine/wine';
import type { DacIdentity } from '../protocol';
import { isSafe, pathInStore } from './layout';
import { MICROSOFT_SERVER } from './path';
import { checkImage, reading, type WantedFile } from './wanted';

/** Apart from the symbol cache, which any server may fill. */
const dacCache = (): string => homeFolder('dac');

function subfoldersOf(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}

/** The folder of each .NET and .NET Framework on this computer; elsewhere than on Windows, in our Wine prefix. */
function installedRuntimes(): string[] {
  const driveC = join(prefixFolder(), 'drive_c');
  const { DOTNET_ROOT, ProgramFiles = join(driveC, 'Program Files'), SystemRoot = join(driveC, 'windows') } = process.env;
  const roots = [...(DOTNET_ROOT ? [DOTNET_ROOT] : []), join(ProgramFiles, 'dotnet')];
  return [
    ...roots.map((root) => join(root, 'shared', 'Microsoft.NETCore.App')),
    ...['Framework64', 'FrameworkArm64'].map((name) => join(SystemRoot, 'Microsoft.NET', name)),
  ].flatMap(subfoldersOf);
}

function wantedDac({ name, key, version, machine }: DacIdentity): WantedFile {
  const check: WantedFile['check'] = (path) =>
    reading(path, (file) => {
      const image = parseImage(file.read, 'file');
      if (image?.machine !== machine) return 'wrong';
      if (version === undefined) return checkImage(file, key);
      return fileVersion(image, file.read) === version ? checkImage(file, image.key) : 'wrong';
    }) ?? 'wrong';
  return { kind: 'image', name, key, check };
}

/** `named` are the user's own folders. Their subfolders are not searched: a dump may lie in one. */
export function dacOnDisk(dac: DacIdentity, named: string[]): string | undefined {
  const file = wantedDac(dac);
  if (!isSafe(file)) return undefined;
  const loose = [...installedRuntimes(), ...named].map((folder) => join(folder, file.name));
  const stored = [...named, dacCache()].map((store) => pathInStore(store, file));
  return [...loose, ...stored].find((path) => file.check(path) === 'right');
}

/** A program that the user launched has run its runtime already, so the DAC beside that is as safe. */
export const dacBesideRuntime = (dac: DacIdentity): string | undefined => dacOnDisk(dac, [dirname(dac.runtime_path)]);

export async function downloadDac(dac: DacIdentity, task: TaskOptions): Promise<string | undefined> {
  const file = wantedDac(dac);
  if (!isSafe(file)) return undefined;
  const { fetchFromStore } = await import('./store');
  const fetched = await fetchFromStore({ location: MICROSOFT_SERVER, cache: dacCache() }, file, task, false);
  return 'path' in fetched ? fetched.path : undefined;
}
