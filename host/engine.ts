import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { badEngineFolder, missingProgram, noEngine } from '../common/errors/engine';
import { remedy } from '../common/errors/remedy';
import { homeFolder } from './home';
import { describeEngine, type EngineInfo, type Launcher } from './launcher';
import { installedEngine } from './setup/installed';
import { windowsLauncher } from './windows/launcher';
import { findBuiltInEngine } from './windows/locate';
import { wineLauncher } from './wine/launcher';
import { findWine, prefixIsReady, WINE_REMEDY } from './wine/wine';

function configuredEngine(folder = process.env.FIRSTCHANCE_ENGINE_DIR): EngineInfo | undefined {
  if (!folder) return undefined;
  if (!existsSync(join(folder, 'dbgeng.dll'))) throw badEngineFolder(folder);
  return describeEngine(resolve(folder), 'configured');
}

/** WinDbg leaves this alias for every user who has it, which saves asking PowerShell at each start. */
const hasWinDbg = (): boolean =>
  existsSync(join(process.env.LOCALAPPDATA ?? homeFolder(), 'Microsoft', 'WindowsApps', 'Microsoft.WinDbg_8wekyb3d8bbwe'));

/** With `readOnly`, WinDbg's engine is not copied out of its package on first use. */
export async function findLauncher({ engineFolder, readOnly }: { engineFolder?: string; readOnly?: boolean } = {}): Promise<Launcher> {
  const configured = configuredEngine(engineFolder || undefined);
  if (process.platform === 'win32') {
    let engine = configured ?? installedEngine();
    if (!engine && !readOnly && hasWinDbg()) {
      const { setup } = await import('./setup/setup');
      engine = await setup({ acceptLicense: () => Promise.resolve(false) }).catch(() => undefined);
    }
    engine ??= findBuiltInEngine();
    if (!engine) throw noEngine('Windows has no dbgeng.dll');
    return windowsLauncher(engine);
  }
  const wine = findWine();
  if (!wine) throw missingProgram('Wine', [`${WINE_REMEDY}.`, remedy('set-up')]);
  const installed = installedEngine();
  if (!installed) throw noEngine('it has not been installed');
  if (!prefixIsReady()) throw noEngine('the Wine prefix has not been created');
  return wineLauncher(wine, configured ?? installed, join(installed.folder, 'node.exe'));
}
