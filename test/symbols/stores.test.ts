import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findLauncher } from '../../host/engine';
import { SymbolPlaces } from '../../symbols/places';
import { startAgent, useAgent } from '../support/agent';
import { compiler } from '../support/compiler';
import { fixture, lineOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { cliJson, sampleDump, temporary } from '../support/product';
import { keyOfPdb, send, useSymbolServer } from '../support/symbol-server';

const samplePdb = readFileSync(sampleDump.replace(/dmp$/, 'pdb'));

/** A new store with one file in it. */
function storeWith(name, bytes, tiers) {
  const store = temporary();
  const path = join(store, tiers === 2 ? name.slice(0, 2) : '', name, keyOfPdb(bytes), name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, bytes);
  if (tiers === 2) writeFileSync(join(store, 'index2.txt'), '');
  return { store, path };
}

function alone(file, name) {
  const copy = join(temporary(), name);
  copyFileSync(file, copy);
  return copy;
}

// No engine reads two tiers by itself, so these show that none needs to know a store's layout.
describe('a symbol store on this computer', () => {
  const agent = useAgent();

  it('may have two tiers, and is read where it lies', async () => {
    const { store } = storeWith('inventory.pdb', samplePdb, 2);
    const cache = temporary();
    assertHas(await cliJson(['triage', alone(sampleDump, 'crash.dmp'), '--symbols', `cache*${cache};${store}`]), {
      blame: { function: 'take' },
    });
    assert.deepEqual(readdirSync(cache), []);
  });

  it('may be a cache with two tiers, which offline mode reads', async () => {
    const { store } = storeWith('inventory.pdb', samplePdb, 2);
    assertHas(await cliJson(['triage', alone(sampleDump, 'crash.dmp'), '--symbols', `cache*${store}`]), { blame: { function: 'take' } });
  });

  it('binds a breakpoint in a DLL that a live program loads later', async () => {
    const library = fixture('plugin', { kind: 'dll', barePdbName: true, as: 'stored' });
    const { store, path } = storeWith('stored.pdb', readFileSync(library.replace(/dll$/, 'pdb')), 2);
    const program = join(dirname(alone(library, 'plugin.dll')), 'app.exe');
    copyFileSync(fixture('app'), program);
    const line = lineOf('plugin', 'plugin-body');
    await agent.call('launch', { program, args: ['plugin'], symbol_path: `cache*${store}` });
    await agent.call('set_breakpoint', { expression: `plugin.cpp:${line}` });
    assertHas(await agent.call('go'), { frame: { function: 'plugin_entry', line } });
    assertHas(
      (await agent.call('modules')).modules.find(({ name }) => name === 'plugin.dll'),
      { pdb_path: path },
    );
  });

  it("gives the engine a file's own folder, not NAME/KEY/NAME", async () => {
    const { store, path } = storeWith('inventory.pdb', samplePdb, 1);
    const launcher = await findLauncher();
    using places = new SymbolPlaces({ paths: [`cache*${store}`], offline: true }, {}, []);
    assert.equal(places.setup(launcher, 'launch').hasStores, true);
    const pdb = { name: 'inventory.pdb', key: keyOfPdb(samplePdb) };
    const answer = await places.fetch(
      [{ base: '0x1', image: 'inventory.exe', imageKey: '', needsImage: false, onDisk: true, pdb }],
      launcher,
      {},
    );
    assert.deepEqual(answer['0x1'].folders, [launcher.paths.toEngine(dirname(path))]);
  });
});

(compiler === 'msvc' ? describe.skip : describe)('an extension command, here of a stand-in', () => {
  const server = useSymbolServer();
  let agent;
  const execute = async (command) => (await agent.call('execute', { command })).output;

  // The program is at its initial break, so nothing has needed its symbols yet.
  beforeEach(async () => {
    const program = fixture('app', { barePdbName: true, as: 'served' });
    const pdb = readFileSync(program.replace(/exe$/, 'pdb'));
    server.routes[`/served.pdb/${keyOfPdb(pdb)}/served.pdb`] = send(pdb);
    agent = await startAgent(['--access', 'full', '--symbols', `srv*${temporary()}*${server.url}`], { FIRSTCHANCE_OFFLINE: '' });
    await agent.call('launch', { program: alone(program, 'served.exe') });
    const { paths } = await findLauncher();
    await execute(`.load ${paths.toEngine(fixture('ext.c', { kind: 'dll' }))}`);
    assert.deepEqual(server.asked, []);
  });
  afterEach(() => agent.close());

  it('first fetches the symbols of a module that it names', async () => {
    assert.match(await execute('!whatis @$exentry + served - served'), /served!\w*CRTStartup[^\n]*\n$/);
  });

  it('fetches what the engine turned out to look for, and says to run it again', async () => {
    assert.match(await execute('!whatis @$exentry'), /served\+0x[^]*served\.exe have been fetched since/);
    assert.match(await execute('!whatis @$exentry'), /served!\w*CRTStartup[^\n]*\n$/);
  });
});
