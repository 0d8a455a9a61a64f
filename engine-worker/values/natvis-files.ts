// Which natvis files the engine has: an installed debugger's, ours, and the user's.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { FirstChanceError } from '../../common/errors/error';
import type { Args, VisualizerProblem } from '../../protocol';
import type { Target } from '../target/target';
import { engineFolder } from '../win32/load-engine';
import { natvisSetOf } from './natvis-set';

/** Returns whether it could be read. */
function load(target: Target, path: string): boolean {
  try {
    const text = legacyHookDecode(readFileSync(path), 'utf-8');
    natvisSetOf(target).add('standard', path, text);
    return natvisSetOf(target).textsFrom('standard').includes(text);
  } catch (error) {
    if (error instanceof FirstChanceError) throw error;
    return false;
  }
}

function pathsIn(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}

/** Higher is newer. Visual Studio's folders are named by year up to 2022, and by version since, from 18. */
function releaseRank(folder: string): number {
  const number = Number(basename(folder)) || 0;
  const isVersion = number > 0 && number < 100;
  return isVersion ? 10_000 + number : number;
}

/** The developer prompt's Visual Studio, and then those that are installed, newest first. */
function visualStudioFolders(): string[] {
  const { VSINSTALLDIR, ProgramFiles, 'ProgramFiles(x86)': programFilesX86 } = process.env;
  const releases = [ProgramFiles, programFilesX86].flatMap((root) => (root ? pathsIn(join(root, 'Microsoft Visual Studio')) : []));
  const editions = releases.sort((a, b) => releaseRank(b) - releaseRank(a)).flatMap(pathsIn);
  return VSINSTALLDIR ? [VSINSTALLDIR, ...editions] : editions;
}

function visualStudioFiles(): string[] {
  for (const folder of visualStudioFolders()) {
    const files = pathsIn(join(folder, 'Common7', 'Packages', 'Debugger', 'Visualizers')).filter((path) => /\.natvis$/i.test(path));
    if (files.length > 0) return files;
  }
  return [];
}

/** WinDbg's engine loads its own by itself. Returns whether Microsoft's standard library is covered. */
export function loadInstalledVisualizers(target: Target): boolean {
  return target.untilClosed('installed visualizers', () => {
    if (existsSync(join(engineFolder, 'Visualizers', 'stl.natvis'))) return true;
    const loaded = visualStudioFiles().filter((path) => load(target, path));
    return loaded.some((path) => basename(path).toLowerCase() === 'stl.natvis');
  });
}

/** A user's visualizer, and `dx`, show standard members through the engine, which then needs natvis for them too. */
export function loadStandardVisualizers(target: Target): void {
  target.whileLoaded('natvis restored', () => {
    natvisSetOf(target).restore();
    return true;
  });
  target.untilClosed('standard visualizers', () => {
    const names = ['libstdcxx', ...(loadInstalledVisualizers(target) ? [] : ['microsoft-stl'])];
    for (const name of names) load(target, join(__dirname, '..', '..', 'visualizers', `${name}.natvis`));
  });
}

/** Replaces the user's visualizers. */
export function setVisualizers(target: Target, { files }: Args<'set_visualizers'>): VisualizerProblem[] {
  const set = natvisSetOf(target);
  const texts = files.map(({ text }) => text);
  if (!isDeepStrictEqual(set.textsFrom('user'), texts)) set.remove('user');
  // So that the user's come before them, as at first.
  set.remove('embedded');
  if (files.length) loadStandardVisualizers(target);
  target.symbolsChanged();
  return files.flatMap(({ file, text }) => set.add('user', file, text));
}
