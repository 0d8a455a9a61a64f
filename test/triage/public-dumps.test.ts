import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { assertHas } from '../support/match';
import { hasPublicDumps, publicDumps } from '../support/product';
import { useTriager } from '../support/triager';

// The PDBs are other projects' build outputs. Name their folders here to check the `with_symbols` answers too.
const pdbFolders = process.env.FIRSTCHANCE_TEST_PDBS?.split(delimiter);

/** Their projects' answers name only some of each stack's frames. */
const PARTIAL = { gapsInStacks: true };

describe('public dumps from real Windows machines', () => {
  if (!hasPublicDumps) {
    it.skip('are not beside the project');
    return;
  }
  const triage = useTriager();
  for (const { file, expect, with_symbols: withSymbols } of JSON.parse(readFileSync(join(publicDumps, 'expected.json'), 'utf8'))) {
    it(file, async () => assertHas(await triage(join(publicDumps, file)), expect, PARTIAL));
    if (!withSymbols || !pdbFolders) continue;
    it(`${file} with symbols`, async () => assertHas(await triage(join(publicDumps, file), ...pdbFolders), withSymbols, PARTIAL));
  }
});
