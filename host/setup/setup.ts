// Installs an engine into the data folder, and on Linux and macOS the Wine prefix that runs it.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { cp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import gracefulFs from 'graceful-fs';
import { lock } from 'proper-lockfile';
import { badEngineFolder, licenseNotAccepted, missingProgram, noEngine, setupFailed } from '../../common/errors/engine';
import { FirstChanceError, messageOf } from '../../common/errors/error';
import { fileError, noSuchFile } from '../../common/errors/files';
import type { TaskOptions } from '../../common/progress';
import { homeFolder } from '../home';
import type { EngineInfo } from '../launcher';
import { run } from '../programs';
import { ENGINE_ARCHITECTURE, findBuiltInEngine, findWinDbg, hasWinDbg, holdsEngine } from '../windows/locate';
import { pageAligned } from '../wine/align';
import { findWine, prefixFolder, prefixIsReady, prefixMarker, WINE_REMEDY, wineEnvironment, type Wine } from '../wine/wine';
import { installedEngine, recordEngine } from './installed';
import { downloadEnginePackage, downloadWindowsNode, ENGINE_PACKAGE, unpackEnginePackage } from './sources';

export const LICENSE_NOTICE = `FirstChance runs Microsoft's debugger engine, the NuGet package ${ENGINE_PACKAGE.id}.
It is Microsoft's software, under the Windows SDK licence: https://aka.ms/WinSDKLicenseURL
That licence covers developing and testing programs for Windows. It does not let you pass the engine on.`;

export interface SetupOptions extends TaskOptions {
  /** A .nupkg file, or a folder that holds an engine. */
  from?: string;
  /** Asked only when Microsoft's files are about to be installed. */
  acceptLicense(): Promise<boolean>;
}

const onWindows = process.platform === 'win32';

/** Wine's first boot takes 4 seconds on a fast disk, and writes 700 MB. */
const WINE_BOOT_LIMIT = 5 * 60_000;
/** How long to wait for another set-up: its download's limit, and its Wine boot's. */
const LOCK_WAIT_MINUTES = 15;
const LOCK_POLL = 500;
/** proper-lockfile's default. A holder refreshes the lock twice in this time. */
const LOCK_STALE = 10_000;

// A virus scanner opens each new file, and Windows will neither rename nor remove a folder that has an open file in it.
// graceful-fs retries a rename for a minute; `rm` waits 100 ms longer before each try, 5.5 seconds in all.
const rename = promisify(gracefulFs.rename);
const remove = (folder: string): Promise<void> => rm(folder, { recursive: true, force: true, maxRetries: 10 });

async function step<T>(doing: string, options: TaskOptions, work: () => Promise<T>): Promise<T> {
  options.onProgress?.({ message: `Set-up: ${doing}` });
  try {
    return await work();
  } catch (error) {
    throw error instanceof FirstChanceError ? error : setupFailed(doing, messageOf(error));
  }
}

const holdsNode = (folder: string): boolean => existsSync(join(folder, 'node.exe'));

/** Under Wine the worker runs on a node.exe in the engine's folder. An earlier engine's saves the download. */
async function addWindowsNode(folder: string, work: string, options: TaskOptions): Promise<void> {
  const earlier = installedEngine()?.folder;
  const node =
    earlier && holdsNode(earlier)
      ? join(earlier, 'node.exe')
      : await step('download Node for Windows', options, () => downloadWindowsNode(work, options.signal));
  writeFileSync(join(folder, 'node.exe'), pageAligned(readFileSync(node)));
}

/** Builds the engine's folder aside and moves it into place whole. */
async function install(
  name: string,
  origin: EngineInfo['origin'],
  options: TaskOptions,
  fill: (folder: string, work: string) => Promise<void>,
): Promise<void> {
  const final = homeFolder('engines', name);
  const isWhole = holdsEngine(final) && (onWindows || holdsNode(final));
  if (!isWhole) {
    const work = homeFolder('engines', '.partial');
    const folder = join(work, 'engine');
    await remove(work);
    mkdirSync(folder, { recursive: true });
    try {
      await fill(folder, work);
      if (!onWindows && !holdsNode(folder)) await addWindowsNode(folder, work, options);
      await step('move the engine into place', options, async () => {
        await remove(final);
        await rename(folder, final);
      });
    } finally {
      // A failure here must not hide the first one. The next set-up removes what is left.
      await remove(work).catch(() => undefined);
    }
  }
  recordEngine(name, origin);
}

function installFolder(source: string, origin: EngineInfo['origin'], options: TaskOptions): Promise<void> {
  // The engine itself, WinDbg's package, the unpacked NuGet package, or the SDK's Debuggers folder.
  const sdkFolder = ENGINE_ARCHITECTURE === 'arm64' ? 'arm64' : 'x64';
  const parts = ['.', ENGINE_ARCHITECTURE, join('content', ENGINE_ARCHITECTURE), sdkFolder];
  const found = parts.map((part) => join(source, part)).find(holdsEngine);
  if (!found) throw badEngineFolder(source);
  const digest = createHash('sha256')
    .update(readFileSync(join(found, 'dbgeng.dll')))
    .digest('hex');
  return install(`${origin}-${digest.slice(0, 12)}`, origin, options, (folder) =>
    step('copy the engine', options, () => cp(found, folder, { recursive: true, dereference: true })),
  );
}

/** The pinned NuGet package, from a file or else downloaded. */
function installPackage({ from, ...options }: SetupOptions): Promise<void> {
  return install(`package-${ENGINE_PACKAGE.version}`, 'package', options, async (folder, work) => {
    const file = from ?? (await step('download the engine', options, () => downloadEnginePackage(work, options.signal)));
    await step('unpack the engine', options, () => unpackEnginePackage(file, folder, ENGINE_ARCHITECTURE));
  });
}

async function installGiven(from: string, options: SetupOptions): Promise<void> {
  if (!existsSync(from)) throw noSuchFile(from);
  if (!(await options.acceptLicense())) throw licenseNotAccepted();
  await (statSync(from).isDirectory() ? installFolder(from, 'configured', options) : installPackage(options));
}

/** WinDbg's engine is the best. The pinned one is offered in place of System32's, which is as old as Windows. */
async function installForWindows(options: SetupOptions): Promise<void> {
  const windbg = await step("find WinDbg's package", options, () => findWinDbg(options.signal)).catch((error: unknown) => {
    // Where PowerShell is forbidden, those without WinDbg lose nothing.
    if (hasWinDbg()) throw error;
  });
  if (windbg) return installFolder(windbg, 'windbg', options);
  if (installedEngine() || findBuiltInEngine()?.origin === 'sdk') return;
  if (await options.acceptLicense()) await installPackage(options);
}

async function installForWine(options: SetupOptions): Promise<void> {
  const current = installedEngine();
  if (current && holdsNode(current.folder)) return;
  if (!(await options.acceptLicense())) throw licenseNotAccepted();
  await installPackage(options);
}

async function createPrefix(wine: Wine, signal?: AbortSignal): Promise<void> {
  const usual = wineEnvironment();
  // With mscoree off, Wine does not offer to install Mono.
  const env = { ...usual, WINEDLLOVERRIDES: `${usual.WINEDLLOVERRIDES};mscoree=`, DISPLAY: '', WAYLAND_DISPLAY: '' };
  const options = { env, timeout: WINE_BOOT_LIMIT, silent: true, signal };
  if (existsSync(prefixFolder())) await run(wine.server, ['-k'], options).catch(() => undefined);
  await remove(prefixFolder());
  await run(wine.loader, ['wineboot', '-i'], options);
  await run(wine.loader, ['winecfg', '-v', 'win10'], options);
  // The registry reaches the disk when the server exits.
  await run(wine.server, ['-w'], options);
  writeFileSync(prefixMarker(), '');
}

/** Returns how to release the lock. */
async function lockEngines(): Promise<() => Promise<void>> {
  try {
    mkdirSync(homeFolder('engines'), { recursive: true, mode: 0o700 });
  } catch (error) {
    throw fileError(homeFolder(), error, 'write to');
  }
  const retries = { retries: (LOCK_WAIT_MINUTES * 60_000) / LOCK_POLL, minTimeout: LOCK_POLL, maxTimeout: LOCK_POLL };
  try {
    return await lock(homeFolder('engines'), { stale: LOCK_STALE, retries, onCompromised: () => undefined });
  } catch (error) {
    throw setupFailed(`start, because another one has been running for ${LOCK_WAIT_MINUTES} minutes`, messageOf(error));
  }
}

/** Finds or installs the engine. Safe to repeat, to interrupt, and to run twice at once. */
export async function setup(options: SetupOptions): Promise<EngineInfo> {
  const wine = onWindows ? undefined : findWine();
  if (!onWindows && !wine) throw missingProgram('Wine', WINE_REMEDY);
  const release = await lockEngines();
  try {
    if (options.from) await installGiven(options.from, options);
    else if (onWindows) await installForWindows(options);
    else await installForWine(options);
    if (wine && !prefixIsReady()) await step('create the Wine prefix', options, () => createPrefix(wine, options.signal));
  } finally {
    await release().catch(() => undefined);
  }
  const engine = installedEngine() ?? (onWindows ? findBuiltInEngine() : undefined);
  if (!engine) throw noEngine('Windows has no dbgeng.dll');
  return engine;
}
