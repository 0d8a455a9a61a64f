import { copyFileSync, existsSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { buildDotnetFixture, hasDotnet } from '../../scripts/dotnet.mjs';
import { JOB, lineOf } from './fixtures';
import { temporary } from './product';

export const onlyWithDotnet = (title, suite) => (hasDotnet() ? describe : describe.skip)(title, suite);

/** It has the program, its PDB, the runtime and the DAC. */
export const shopFolder = (version) => dirname(buildDotnetFixture(version));
export const shopLine = (tag) => lineOf('dotnet/Shop.cs', `@${tag}`);

/** Runs test/fixtures/dotnet/Shop.cs to its first stop. */
export async function runShop(agent, version, ...args) {
  await agent.call('launch', { program: buildDotnetFixture(version), args, history: false });
  return agent.call('go', { timeout_ms: 100_000 });
}

/** A dump of that stop, made once, and alone in a new folder. */
export async function shopDump(agent, version, kind, { full = true } = {}) {
  const dump = join(shopFolder(version), '..', `net${version}-${kind}${full ? '' : '-small'}${JOB}.dmp`);
  if (!existsSync(dump) || statSync(dump).mtimeMs < statSync(join(shopFolder(version), '.stamp')).mtimeMs) {
    rmSync(dump, { force: true });
    await runShop(agent, version, kind);
    await agent.call('write_dump', { path: dump, full });
    await agent.call('end_session');
  }
  const copy = join(temporary(), 'shop.dmp');
  copyFileSync(dump, copy);
  return copy;
}
