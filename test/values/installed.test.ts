import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { findLauncher } from '../../host/engine';
import { startAgent, useAgent } from '../support/agent';
import { assertHas } from '../support/match';
import { sampleDump, temporary } from '../support/product';
import { plain } from '../support/values';

describe("Visual Studio's visualizers, from a stand-in folder", () => {
  it('are used unless the engine has its own', async function () {
    const { engine, paths } = await findLauncher();
    const studio = temporary();
    if (engine.features.visualizers) this.skip();
    const folder = join(studio, 'Common7', 'Packages', 'Debugger', 'Visualizers');
    mkdirSync(folder, { recursive: true });
    writeFileSync(
      join(folder, 'atlmfc.natvis'),
      '<AutoVisualizer xmlns="http://schemas.microsoft.com/vstudio/debugger/natvis/2010"><Type Name="Order"><DisplayString>number {id}</DisplayString></Type></AutoVisualizer>',
    );
    const agent = await startAgent([], { VSINSTALLDIR: paths.toEngine(studio) });
    await agent.call('open_dump', { path: sampleDump });
    assertHas(await agent.call('evaluate', { expression: 'order', frame: 1 }).finally(agent.close), { value: { display: 'number 1002' } });
  });
});

// The dump is kdlibcpp's, and is not kept here: docs/contributing.md says where it is.
const dump = process.env.FIRSTCHANCE_TEST_PDBS?.split(delimiter).find((folder) => folder.endsWith('targetapp_stacktest_wow64_release'));

(dump ? describe : describe.skip)("Microsoft's library in a real dump", () => {
  const agent = useAgent();
  it('reads as in the source', async () => {
    await agent.call('open_dump', { path: join(dump, 'targetapp_stacktest_wow64_release.cab') });
    const read = async (expression) => plain((await agent.call('evaluate', { expression })).value);
    assert.deepEqual(await Promise.all(['g_stdString', 'g_stdWString', 'g_stdList'].map(read)), [
      'testString',
      'testWcharString',
      [1, 2, 3],
    ]);
  });
});
