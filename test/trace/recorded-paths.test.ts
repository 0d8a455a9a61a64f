// A trace lists no PDB paths of its own: they are in its images. So it is with a program that is opened as a file, which runs here.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { useAgent } from '../support/agent';
import { fixture } from '../support/fixtures';
import { assertHas } from '../support/match';
import { temporary } from '../support/product';

describe('a target whose images alone name their PDBs', () => {
  const agent = useAgent();

  it('finds a PDB where the linker left it', async () => {
    const path = join(temporary(), 'app.exe');
    copyFileSync(fixture('app'), path);
    await agent.call('open_dump', { path });
    assertHas(await agent.call('lookup_symbol', { symbol: 'app!factorial' }), { symbols: [{ name: 'factorial', file: /app\.cpp$/ }] });
  });
});
