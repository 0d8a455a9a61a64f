import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { childEnvironment } from '../../common/secret';
import { Aliases } from '../aliases';
import { startLogged, type EngineInfo, type Launcher } from '../launcher';

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** `node` runs the worker. It may be the editor's executable, which acts as Node when told to. */
export function windowsLauncher(engine: EngineInfo, node: string): Launcher {
  const aliases = new Aliases();
  const toEngine = (path: string): string => {
    const full = resolve(path);
    // Only a folder goes into a search path, where `;` would split it.
    return full.includes(';') && isFolder(full) ? aliases.for(full) : full;
  };
  const startProgram: Launcher['startProgram'] = (program, args, options) =>
    Promise.resolve(startLogged(program, args, { ...childEnvironment(), ...options?.env }, options));
  return {
    engine,
    wine: false,
    paths: { toEngine, fromEngine: (path) => aliases.resolve(path) },
    startProgram,
    start: (script, env) =>
      startProgram(node, [script], { env: { ...env, ELECTRON_RUN_AS_NODE: '1', FIRSTCHANCE_WORKER_ENGINE: engine.folder } }),
  };
}
