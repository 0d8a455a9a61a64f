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
import { findProgram, run } from '../programs';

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
const DOWNLOAD_LIMIT = 10 * 60_000;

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

export async function downloadEnginePackage(work: string, signal?: AbortSignal): Promise<string> {
  const { id, version } = ENGINE_PACKAGE;
  const byHand = remedy('set-up-from-file', `the NuGet package ${id} ${version}`);
  if (isOffline()) throw needsNetwork('The engine', byHand);
  const dotnet = findProgram('dotnet');
  if (!dotnet) throw missingProgram('The .NET SDK, which fetches the engine from NuGet,', ['Install it, or do without it.', byHand]);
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
  const places: [string, string][] = [
    [`content/${architecture}/`, folder],
    ['build/native/inc/', join(folder, 'inc')],
  ];
  await extract(
    file,
    (name) => places.flatMap(([prefix, place]) => (name.startsWith(prefix) ? [join(place, name.slice(prefix.length))] : []))[0],
  );
}

/** Returns the path of a checked node.exe inside `work`. */
export async function downloadWindowsNode(work: string, signal?: AbortSignal): Promise<string> {
  const node = join(work, 'node', 'node.exe');
  const micromamba = findProgram('micromamba');
  if (micromamba) {
    const args = [
      'create',
      '-y',
      '-q',
      '-p',
      dirname(node),
      '--platform',
      'win-64',
      '--override-channels',
      '-c',
      'conda-forge',
      '--no-deps',
      CONDA_NODE.spec,
    ];
    await run(micromamba, isOffline() ? [...args, '--offline'] : args, { timeout: DOWNLOAD_LIMIT, signal }).catch(() => undefined);
    if (existsSync(node)) return verify(node, CONDA_NODE.sha256).then(() => node);
  }
  if (isOffline())
    throw needsNetwork('Node for Windows', [
      'Set up once with the network, or do without it.',
      remedy('set-up-from-file', "a folder with the engine and Node 22's node.exe"),
    ]);
  const archive = join(work, 'node.zip');
  const response = await httpGet(OFFICIAL_NODE.url, { signal, timeout: 30_000 });
  if (response.status !== 200) throw new Error(`${OFFICIAL_NODE.url} answered ${response.status}`);
  await pipeline(response.body, createWriteStream(archive));
  await verify(archive, OFFICIAL_NODE.sha256);
  await extract(archive, (name) => (/^[^/]+\/node\.exe$/.test(name) ? node : undefined));
  return node;
}
