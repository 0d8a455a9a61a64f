import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { checksumMismatch, missingProgram, needsNetwork } from '../../common/errors/engine';
import { remedy } from '../../common/errors/remedy';
import { childEnvironment } from '../../common/secret';
import { zipEntries } from '../files/zip';
import { isOffline } from '../home';
import { httpGet } from '../http';
import { findProgram, findPrograms, run } from '../programs';

export const ENGINE_PACKAGE = {
  id: 'Microsoft.Debugging.Platform.DbgEng',
  version: '20260109.1235.0',
  sha256: '6dbbe0e8bc2560cc515e6e5568e8552da8ee9f8b40fd813d5876719e89512ab0',
};
const CONDA_NODE = { spec: 'nodejs=22.22.2=h80d1838_0', sha256: 'ae1a50511be58e987483fdbc12125407443926d2d394669ade2352776e920dd3' };
const OFFICIAL_NODE = {
  url: 'https://nodejs.org/dist/v22.14.0/node-v22.14.0-win-x64.zip',
  sha256: '55b639295920b219bb2acbcfa00f90393a2789095b7323f79475c9f34795f217',
};
/** Each download is about 30 MB, so this allows for a line of half a megabit. */
const DOWNLOAD_LIMIT = 10 * 60_000;
/** For a server that says nothing, or a program that only prints its version. */
const ANSWER_LIMIT = 30_000;

async function verify(file: string, expected: string): Promise<void> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  const found = hash.digest('hex');
  if (found !== expected) throw checksumMismatch(file, found, expected);
}

/** Only for archives whose checksum has been verified: their names are trusted. */
async function extract(archive: string, destinationOf: (name: string) => string | undefined): Promise<void> {
  for await (const entry of zipEntries(archive)) {
    const destination = destinationOf(entry.name);
    if (!destination) continue;
    mkdirSync(dirname(destination), { recursive: true });
    await pipeline(await entry.content(), createWriteStream(destination));
  }
}

/** Many computers have `dotnet` only to run programs, with no SDK behind it. */
async function findDotnetSdk(signal?: AbortSignal): Promise<string | undefined> {
  for (const dotnet of findPrograms('dotnet')) {
    const sdks = await run(dotnet, ['--list-sdks'], { timeout: ANSWER_LIMIT, signal }).catch(() => '');
    if (sdks.trim()) return dotnet;
  }
  return undefined;
}

export async function downloadEnginePackage(work: string, signal?: AbortSignal): Promise<string> {
  const { id, version } = ENGINE_PACKAGE;
  const byHand = remedy('set-up-from-file', `the NuGet package ${id} ${version}`);
  if (isOffline()) throw needsNetwork('The engine', byHand);
  const dotnet = await findDotnetSdk(signal);
  if (!dotnet) {
    const next =
      process.platform === 'win32'
        ? ['Install it with `winget install Microsoft.DotNet.SDK.10`, or do without it.', remedy('get-full-engine'), 'Or:', byHand]
        : ['Install it, or do without it.', byHand];
    throw missingProgram('The .NET SDK, which fetches the engine from NuGet,', next);
  }
  const project = join(work, 'engine.csproj');
  const framework = '<TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework><NuGetAudit>false</NuGetAudit>';
  writeFileSync(
    project,
    `<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>${framework}</PropertyGroup><ItemGroup><PackageDownload Include="${id}" Version="[${version}]" /></ItemGroup></Project>`,
  );
  const env = { ...childEnvironment(), DOTNET_CLI_TELEMETRY_OPTOUT: '1', DOTNET_NOLOGO: '1', MSBUILDDISABLENODEREUSE: '1' };
  await run(dotnet, ['restore', project, '--packages', join(work, 'packages')], { timeout: DOWNLOAD_LIMIT, signal, env, cwd: work });
  return join(work, 'packages', id.toLowerCase(), version, `${id.toLowerCase()}.${version}.nupkg`);
}

export async function unpackEnginePackage(file: string, folder: string, architecture: string): Promise<void> {
  await verify(file, ENGINE_PACKAGE.sha256);
  const binaries = `content/${architecture}/`;
  const headers = 'build/native/inc/';
  await extract(file, (name) => {
    if (name.startsWith(binaries)) return join(folder, name.slice(binaries.length));
    if (name.startsWith(headers)) return join(folder, 'inc', name.slice(headers.length));
    return undefined;
  });
}

/** Returns the path of a checked node.exe inside `work`. */
export async function downloadWindowsNode(work: string, signal?: AbortSignal): Promise<string> {
  const node = join(work, 'node', 'node.exe');
  const micromamba = findProgram('micromamba');
  if (micromamba) {
    const source = ['--platform', 'win-64', '--override-channels', '-c', 'conda-forge'];
    const args = ['create', '-y', '-q', '-p', dirname(node), ...source, '--no-deps', CONDA_NODE.spec];
    await run(micromamba, isOffline() ? [...args, '--offline'] : args, { timeout: DOWNLOAD_LIMIT, signal }).catch(() => undefined);
    if (existsSync(node)) {
      await verify(node, CONDA_NODE.sha256);
      return node;
    }
  }
  if (isOffline())
    throw needsNetwork('Node for Windows', [
      'Set up once with the network, or do without it.',
      remedy('set-up-from-file', "a folder with the engine and Node 22's node.exe"),
    ]);
  const archive = join(work, 'node.zip');
  const response = await httpGet(OFFICIAL_NODE.url, { signal, timeout: ANSWER_LIMIT });
  if (response.status !== 200) throw new Error(`${OFFICIAL_NODE.url} answered ${response.status}`);
  await pipeline(response.body, createWriteStream(archive));
  await verify(archive, OFFICIAL_NODE.sha256);
  await extract(archive, (name) => (/^[^/]+\/node\.exe$/.test(name) ? node : undefined));
  return node;
}
