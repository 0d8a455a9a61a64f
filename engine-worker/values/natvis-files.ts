// Which natvis files the engine has: an installed debugger's, ours, and the user's.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../com/call';
import type { Args, VisualizerProblem } from '../../protocol';
import { quoted } from '../target/operands';
import type { Target } from '../target/target';
import { engineFolder } from '../win32/load-engine';

const load = ({ engine }: Target, path: string): boolean =>
  /Successfully/.test(attempt(() => engine.command(`.nvload ${quoted(path)}`)) ?? '');

function inside(folder: string | undefined): string[] {
  try {
    return folder ? readdirSync(folder).map((name) => join(folder, name)) : [];
  } catch {
    return [];
  }
}

/** Of the developer prompt's Visual Studio, else of the newest. Folders are named by year up to 2022, and by version since. */
function visualStudioFiles({ VSINSTALLDIR, ProgramFiles, 'ProgramFiles(x86)': older } = process.env): string[] {
  const age = (folder: string): number => (/\\\d\d$/.test(folder) ? 0 : 9999 - (Number(folder.slice(-4)) || 0));
  const releases = [ProgramFiles, older].flatMap((root) => inside(root && join(root, 'Microsoft Visual Studio')));
  const editions = [...(VSINSTALLDIR ? [VSINSTALLDIR] : []), ...releases.sort((a, b) => age(a) - age(b)).flatMap(inside)];
  const found = editions.map((edition) =>
    inside(join(edition, 'Common7', 'Packages', 'Debugger', 'Visualizers')).filter((path) => /\.natvis$/i.test(path)),
  );
  return found.find((files) => files.length > 0) ?? [];
}

/** WinDbg's engine loads its own by itself. Returns whether Microsoft's standard library is covered. */
export function loadInstalledVisualizers(target: Target): boolean {
  return target.untilClosed('installed visualizers', () => {
    if (existsSync(join(engineFolder, 'Visualizers', 'stl.natvis'))) return true;
    return visualStudioFiles()
      .filter((path) => load(target, path))
      .some((path) => /\\stl\.natvis$/i.test(path));
  });
}

/** A user's visualizer, and `dx`, show standard members through the engine, which then needs natvis for them too. */
export function loadStandardVisualizers(target: Target): void {
  target.untilClosed('standard visualizers', () => {
    const names = ['libstdcxx', ...(loadInstalledVisualizers(target) ? [] : ['microsoft-stl'])];
    for (const name of names) load(target, join(__dirname, '..', '..', 'visualizers', `${name}.natvis`));
  });
}

export function setVisualizers(target: Target, { files }: Args<'set_visualizers'>): VisualizerProblem[] {
  const { engine } = target;
  const loaded = target.untilClosed('visualizers', (): string[] => []);
  for (const copy of loaded.splice(0)) attempt(() => engine.command(`.nvunload ${quoted(copy)}`));
  if (files.length) loadStandardVisualizers(target);
  target.symbolsChanged();
  return files.flatMap(({ copy, file }) => {
    const output = attempt(() => engine.command(`.nvload ${quoted(copy)}`)) ?? engine.takeOutput();
    loaded.push(copy);
    const complaints = output.split('\n').filter((line) => line.trim() && !/^Successfully loaded/.test(line));
    return complaints.map((text) => ({
      file,
      line: Number(/\((\d+)[,)]|line (\d+)/i.exec(text)?.slice(1).find(Boolean)) || undefined,
      message: text.replaceAll(copy, '').trim(),
    }));
  });
}
