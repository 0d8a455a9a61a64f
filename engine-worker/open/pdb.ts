import { existsSync } from 'node:fs';
import { join, parse } from 'node:path';
import { notADump } from '../../common/errors/files';
import { hex } from '../../common/hex';
import { attempt } from '../com/call';
import type { Engine } from '../engine';
import { Target } from '../target/target';
import { IMAGE } from '../target/traits';
import { engineFolder } from '../win32/load-engine';
import { openFileTarget } from './dump';

const LOAD_ANYTHING = 0x40;
/** The made-up module lies clear of the engine's DLL, and is large enough for any program's addresses. */
const BASE = 0x10000000n;
const SIZE = 0x20000000;

/** Any image will do as a target; this opens one of the engine's own DLLs. */
export function openEngineImage(engine: Engine, folders: string[] = []): Target {
  const path = join(engineFolder, existsSync(join(engineFolder, 'dbgcore.dll')) ? 'dbgcore.dll' : 'dbghelp.dll');
  const target = new Target(engine, IMAGE);
  target.symbolFiles.configure({ folders, ask: false });
  openFileTarget(target, path);
  return target;
}

/** A PDB does not open as a target, but it loads as the symbols of a made-up module. Its name must be a plain word. Returns the module's name. */
export function loadBarePdb(target: Target, path: string): string {
  const { symbols } = target.engine;
  symbols.AddSymbolOptions(LOAD_ANYTHING);
  // The engine looks for the PDB by the name of the image, which need not exist.
  const { dir, name } = parse(path);
  symbols.SetSymbolPathWide(dir);
  attempt(() => symbols.ReloadWide(`/f /i ${name}.exe=${hex(BASE)},${hex(SIZE)}`));
  target.symbolsChanged();
  const module = target.modules.at(BASE);
  if (!module || target.symbolFiles.load(module) !== 'pdb')
    throw notADump('The file', 'is not a PDB that the engine can read', 'Give a .pdb from a native build.');
  return module.alias;
}
