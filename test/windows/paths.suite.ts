// Paths as Windows users give them. It runs only under run.ts.
import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { assertHas } from '../support/match';
import { cliJson, sampleDump, temporary } from '../support/product';

const samplePdb = sampleDump.replace(/dmp$/, 'pdb');
const WITH_SYMBOLS = { blame: { function: 'take' } };

/** A new folder, with a copy of each file under the name given for it. */
function folderWith(name, files) {
  const folder = join(temporary(), name);
  mkdirSync(folder, { recursive: true });
  for (const [copy, original] of Object.entries(files)) copyFileSync(original, join(folder, copy));
  return folder;
}

describe('paths on Windows', () => {
  it('may have forward slashes, any case, or the prefix for long paths', async () => {
    for (const path of [sampleDump.replaceAll('\\', '/').toUpperCase(), `\\\\?\\${sampleDump}`]) {
      assertHas(await cliJson(['triage', path]), WITH_SYMBOLS);
    }
  });

  it('may be longer than MAX_PATH, with the PDB beside the dump', async () => {
    const folder = folderWith('the-folder-of-one-support-case\\'.repeat(9), { 'crash.dmp': sampleDump, 'inventory.pdb': samplePdb });
    assertHas(await cliJson(['triage', join(folder, 'crash.dmp')]), WITH_SYMBOLS);
  });

  it('may hold wildcards, which no shell there expands', async () => {
    const folder = folderWith('Dumps', { 'app (1).dmp': sampleDump, 'APP (2).DMP': sampleDump, 'other.dmp': sampleDump });
    assertHas(await cliJson(['triage', join(folder, 'app (?)*.dmp')]), { total: 2 });
  });

  it("may end in the quote that Windows PowerShell makes of a folder's last backslash", async () => {
    const dumps = folderWith('My Dumps', { 'crash.dmp': sampleDump });
    const symbols = folderWith('My Symbols', { 'inventory.pdb': samplePdb });
    assertHas(await cliJson(['triage', `${dumps}"`]), { total: 1 });
    assertHas(await cliJson(['triage', join(dumps, 'crash.dmp'), '--symbols', `${symbols}"`]), WITH_SYMBOLS);
  });
});
