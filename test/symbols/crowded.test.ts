import assert from 'node:assert/strict';
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findLauncher } from '../../host/engine';
import { SymbolPlaces } from '../../symbols/places';
import { useAgent } from '../support/agent';
import { crashDump } from '../support/dumps';
import { fixture } from '../support/fixtures';
import { assertHas } from '../support/match';
import { crowd, sampleDump, temporary } from '../support/product';
import { keyOfPdb } from '../support/symbol-server';

const pdb = sampleDump.replace(/dmp$/, 'pdb');
const named = { blame: { function: 'take' } };

const keyOf = (path) => keyOfPdb(readFileSync(path));

function copied(file, ...parts) {
  mkdirSync(dirname(join(...parts)), { recursive: true });
  copyFileSync(file, join(...parts));
  return join(...parts);
}

describe('a large tree of folders', () => {
  const agent = useAgent();
  const open = async (folder, dump = sampleDump) => agent.call('open_dump', { path: copied(dump, folder, 'crash.dmp') });
  const enginePath = async () =>
    /search path is: (.*)/
      .exec((await agent.call('execute', { command: '.sympath' })).output)[1]
      .trim()
      .split(';');
  const inventory = async () => (await agent.call('modules')).modules.find(({ name }) => name === 'inventory.exe');

  it('is not shown to the engine, which would walk all of it for each missing image', async () => {
    const folder = crowd(temporary());
    const { paths } = await findLauncher();
    const real = copied(pdb, folder, 'INVENTORY.pdb');
    await open(folder);
    const [view, ...others] = (await enginePath()).map(paths.fromEngine);
    assert.ok(![view, ...others].includes(folder));
    assert.deepEqual(readdirSync(view), ['inventory.pdb']);
    assertHas(await agent.call('execute', { command: 'x inventory!*take*' }), { output: /take/ });
    assertHas([await agent.call('triage'), await inventory()], [named, { pdb_path: real }]);
    await agent.call('end_session');
    assert.deepEqual([existsSync(view), existsSync(real)], [false, true]);
  });

  it('gives the right build from a store or a subfolder, and names a wrong one', async () => {
    const folder = crowd(temporary());
    const stale = copied(fixture('plugin', { kind: 'dll' }).replace(/dll$/, 'pdb'), folder, 'inventory.pdb');
    await open(folder);
    assertHas(await inventory(), { symbols: 'mismatched', pdb_path: stale });
    const stored = copied(pdb, folder, 'symbols', 'inventory.pdb', keyOf(pdb), 'inventory.pdb');
    await agent.call('set_symbol_path', { path: temporary() });
    assertHas([await agent.call('triage'), await inventory()], [named, { symbols: 'pdb', pdb_path: stored }]);
  });

  it('gives a raw `.reload` what has arrived since', async () => {
    const folder = crowd(temporary());
    await open(folder);
    assertHas(await agent.call('triage'), { blame: { function: undefined } });
    copied(pdb, folder, 'inventory.pdb');
    await agent.call('execute', { command: '.reload /f inventory.exe' });
    assertHas(await agent.call('triage'), named);
  });

  it("gives a program's image, for its code and its unwind data", async () => {
    const folder = crowd(temporary());
    const dump = await crashDump(agent, 'null-write');
    for (const name of ['crashes.exe', 'crashes.pdb']) copied(join(dirname(dump), name), folder, 'release', 'bin', name);
    await open(folder, dump);
    const { blame, warnings } = await agent.call('triage');
    assertHas(blame, { module: 'crashes.exe', file: /crashes\.cpp$/ });
    assert.deepEqual(
      warnings.filter(({ modules }) => modules?.includes('crashes.exe')),
      [],
    );
  });

  it("gives the engine a file's own folder when its name is taken by another build", async () => {
    const store = crowd(temporary());
    const launcher = await findLauncher();
    const builds = [pdb, fixture('plugin', { kind: 'dll' }).replace(/dll$/, 'pdb')].map((file) => [
      keyOf(file),
      copied(file, store, 'same.pdb', keyOf(file), 'same.pdb'),
    ]);
    using places = new SymbolPlaces({ paths: [store], offline: true }, {}, []);
    places.setup(launcher, 'dump');
    const folders = [];
    for (const [key] of builds) {
      const wanted = { base: '0x1', image: 'same.dll', imageKey: '', needsImage: false, onDisk: true, pdb: { name: 'same.pdb', key } };
      folders.push((await places.fetch([wanted], launcher, {}))['0x1'].folders);
    }
    assert.deepEqual(folders, [[], [launcher.paths.toEngine(dirname(builds[1][1]))]]);
  });
});
