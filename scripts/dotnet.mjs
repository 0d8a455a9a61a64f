// Builds the tests' .NET program for Windows, with its runtime beside it. It needs the .NET 10 SDK on PATH; the runtimes come from NuGet.
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const DOTNET_VERSIONS = [8, 10];
const root = join(dirname(fileURLToPath(import.meta.url)), '..');
const sources = join(root, 'test', 'fixtures', 'dotnet');
const output = join(root, 'build', 'fixtures', 'dotnet');
const env = { ...process.env, DOTNET_CLI_TELEMETRY_OPTOUT: '1', DOTNET_NOLOGO: '1' };
/** The first build downloads the runtimes. */
const BUILD_LIMIT = 300_000;

export const hasDotnet = () => /^[1-9]\d\./m.test(spawnSync('dotnet', ['--list-sdks'], { env, encoding: 'utf8' }).stdout ?? '');

/** Returns the program's path. Does nothing if it was built from the same source. */
export function buildDotnetFixture(version) {
  const folder = join(output, `net${version}`);
  const program = join(folder, 'Shop.exe');
  const hash = createHash('sha256');
  for (const name of ['Shop.cs', 'Shop.csproj']) hash.update(readFileSync(join(sources, name)));
  const stamp = hash.digest('hex');
  const stampFile = join(folder, '.stamp');
  if (existsSync(stampFile) && readFileSync(stampFile, 'utf8') === stamp) return program;
  rmSync(folder, { recursive: true, force: true });
  const where = ['--artifacts-path', join(output, 'artifacts'), '--output', folder];
  const args = ['publish', sources, '--configuration', 'Debug', '--framework', `net${version}.0`, '--disable-build-servers', ...where];
  execFileSync('dotnet', args, { env, stdio: ['ignore', 2, 2], timeout: BUILD_LIMIT });
  writeFileSync(stampFile, stamp);
  return program;
}
