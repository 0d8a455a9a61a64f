// Where Windows keeps debugger engines.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { childEnvironment } from '../../common/secret';
import { describeEngine, type EngineInfo } from '../launcher';
import { run } from '../programs';

export const WINGET_ARGUMENTS = ['install', '--id', 'Microsoft.WinDbg', '--exact'];

/** The folder for this processor, in WinDbg's package and in the engine's NuGet package. Wine runs the x64 engine. */
export const ENGINE_ARCHITECTURE = process.platform === 'win32' && process.arch === 'arm64' ? 'arm64' : 'amd64';

/** PowerShell takes a second or two, and ten times that on its first start after a boot. */
const POWERSHELL_LIMIT = 30_000;

const systemFolder = (env: NodeJS.ProcessEnv): string => join(env.SystemRoot ?? 'C:\\Windows', 'System32');

export const holdsEngine = (folder: string): boolean => existsSync(join(folder, 'dbgeng.dll'));

/** The engine that Windows has with no set-up: the SDK's debuggers, else the one in System32. */
export function findBuiltInEngine(env: NodeJS.ProcessEnv = process.env, arch: string = process.arch): EngineInfo | undefined {
  const programFolders = [env['ProgramFiles(x86)'], env.ProgramFiles].filter((folder) => folder !== undefined);
  const sdk = programFolders.map((folder) => join(folder, 'Windows Kits', '10', 'Debuggers', arch)).find(holdsEngine);
  if (sdk) return describeEngine(sdk, 'sdk');
  return holdsEngine(systemFolder(env)) ? describeEngine(systemFolder(env), 'system') : undefined;
}

/** WinDbg leaves this folder of aliases for every user who has it, which saves asking PowerShell at each start. */
export function hasWinDbg(): boolean {
  const { LOCALAPPDATA } = process.env;
  return Boolean(LOCALAPPDATA && existsSync(join(LOCALAPPDATA, 'Microsoft', 'WindowsApps', 'Microsoft.WinDbg_8wekyb3d8bbwe')));
}

/** The engine's folder inside WinDbg's package. Its DLLs cannot be loaded from there, so set-up copies them out. */
export async function findWinDbg(signal?: AbortSignal): Promise<string | undefined> {
  const script = '[Console]::OutputEncoding = [Text.Encoding]::UTF8; (Get-AppxPackage Microsoft.WinDbg).InstallLocation';
  const shell = join(systemFolder(process.env), 'WindowsPowerShell', 'v1.0', 'powershell.exe');
  // PowerShell 7 sets this to its own modules, which Windows PowerShell cannot load.
  const env = Object.fromEntries(Object.entries(childEnvironment()).filter(([name]) => name.toUpperCase() !== 'PSMODULEPATH'));
  const output = await run(shell, ['-NoProfile', '-NonInteractive', '-Command', script], { timeout: POWERSHELL_LIMIT, signal, env });
  const locations = output.split('\n').map((line) => line.trim());
  return locations
    .filter(Boolean)
    .map((location) => join(location, ENGINE_ARCHITECTURE))
    .find(holdsEngine);
}
