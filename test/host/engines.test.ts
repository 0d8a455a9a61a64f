import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findLauncher } from '../../host/engine';
import { findBuiltInEngine } from '../../host/windows/locate';
import { generate } from '../../scripts/generate-bindings.mjs';
import { compiler } from '../support/compiler';
import { fixture } from '../support/fixtures';
import { assertHas } from '../support/match';
import { cliJson, root, sampleDump, temporary } from '../support/product';

describe('the engine', () => {
  it("is taken from Windows' SDK before System32", () => {
    const env = { 'ProgramFiles(x86)': temporary(), SystemRoot: temporary() };
    const add = (...parts) => {
      mkdirSync(join(...parts), { recursive: true });
      writeFileSync(join(...parts, 'dbgeng.dll'), '');
    };
    assert.equal(findBuiltInEngine(env, 'x64'), undefined);
    add(env.SystemRoot, 'System32');
    assertHas(findBuiltInEngine(env, 'x64'), { origin: 'system', features: { pdb: true, ttd: false } });
    add(env['ProgramFiles(x86)'], 'Windows Kits', '10', 'Debuggers', 'x64');
    assert.deepEqual([findBuiltInEngine(env, 'x64').origin, findBuiltInEngine(env, 'arm64').origin], ['sdk', 'system']);
  });

  it("loads from a configured folder, apart from Node's own", async () => {
    const folder = join(temporary(), 'Über engine');
    cpSync((await findLauncher()).engine.folder, folder, { recursive: true, filter: (path) => !path.endsWith('node.exe') });
    const env = { FIRSTCHANCE_ENGINE_DIR: folder };
    assertHas(await cliJson(['doctor'], env), { engine: { origin: 'configured', folder } });
    assertHas(await cliJson(['triage', sampleDump], env), { blame: { function: 'take', line: 26 } });
  });

  (compiler === 'msvc' ? it.skip : it)('gives `!analyze` on request where it has one, here a stand-in', async () => {
    const folder = temporary();
    const args = ['triage', sampleDump, '--analyze'];
    assertHas(await cliJson(args), { analyze: /has no !analyze/ });
    cpSync((await findLauncher()).engine.folder, folder, { recursive: true });
    cpSync(fixture('ext.c', { kind: 'dll' }), join(folder, 'winext', 'ext.dll'));
    assertHas(await cliJson(args, { FIRSTCHANCE_ENGINE_DIR: folder }), { analyze: /analysed with -v/, blame: { function: 'take' } });
  });

  it('has bindings that match its headers', async function () {
    const headers = join((await findLauncher()).engine.folder, 'inc');
    if (!existsSync(headers)) this.skip();
    for (const [name, text] of Object.entries(generate(headers)))
      assert.ok(text === readFileSync(join(root, 'engine-worker', 'com', name), 'utf8'), name);
  });
});
