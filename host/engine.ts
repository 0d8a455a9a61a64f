// Chooses the engine, and the way to run it.
import { join, resolve } from 'node:path';
import { badEngineFolder, missingProgram, noEngine, systemEngineInUse, winDbgNotInUse } from '../common/errors/engine';
import { asFirstChanceError, type FirstChanceError } from '../common/errors/error';
import { remedy } from '../common/errors/remedy';
import { describeEngine, type EngineInfo, type Launcher } from './launcher';
import { installedEngine } from './setup/installed';
import { windowsLauncher } from './windows/launcher';
import { findBuiltInEngine, hasWinDbg, holdsEngine } from './windows/locate';
import { findNode } from './windows/node';
import { wineLauncher } from './wine/launcher';
import { findWine, prefixIsReady, WINE_REMEDY } from './wine/wine';

export interface EngineOptions {
  engineFolder?: string;
  /** WinDbg's engine is not copied out of its package on first use. */
  readOnly?: boolean;
  /** Told when the engine that was found is a worse one than the user could have. Work goes on with it. */
  onCaveat?(caveat: FirstChanceError): void;
}

function configuredEngine(folder: string | undefined): EngineInfo | undefined {
  if (!folder) return undefined;
  if (!holdsEngine(folder)) throw badEngineFolder(folder);
  return describeEngine(resolve(folder), 'configured');
}

/** For a user who has neither configured an engine nor run set-up. */
async function windowsDefaultEngine({ readOnly, onCaveat }: EngineOptions): Promise<EngineInfo> {
  let caveat: FirstChanceError | undefined;
  if (hasWinDbg() && readOnly) {
    caveat = winDbgNotInUse('It has not been copied out of its package yet.');
  } else if (hasWinDbg()) {
    try {
      const { setup } = await import('./setup/setup');
      const copied = await setup({ acceptLicense: () => Promise.resolve(false) });
      if (copied.origin === 'windbg') return copied;
    } catch (error) {
      const { what, engineText } = asFirstChanceError(error).data;
      caveat = winDbgNotInUse(what, engineText);
    }
  }
  const engine = findBuiltInEngine();
  if (!engine) throw caveat ?? noEngine('Windows has no dbgeng.dll');
  if (engine.origin === 'system') caveat ??= systemEngineInUse();
  if (caveat) onCaveat?.(caveat);
  return engine;
}

export async function findLauncher(options: EngineOptions = {}): Promise<Launcher> {
  const configured = configuredEngine(options.engineFolder || process.env.FIRSTCHANCE_ENGINE_DIR);
  if (process.platform === 'win32') {
    const engine = configured ?? installedEngine() ?? (await windowsDefaultEngine(options));
    return windowsLauncher(engine, await findNode());
  }
  const wine = findWine();
  if (!wine) throw missingProgram('Wine', [`${WINE_REMEDY}.`, remedy('set-up')]);
  const installed = installedEngine();
  if (!installed) throw noEngine('it has not been installed');
  if (!prefixIsReady()) throw noEngine('the Wine prefix has not been created');
  return wineLauncher(wine, configured ?? installed, join(installed.folder, 'node.exe'));
}
