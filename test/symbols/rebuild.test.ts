import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { useAgent } from '../support/agent';
import { compile } from '../support/compiler';
import { lineOf, sourceOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { heldFiles } from '../support/open-files';
import { root, temporary, until } from '../support/product';

const NATVIS = `<AutoVisualizer xmlns="http://schemas.microsoft.com/vstudio/debugger/natvis/2010">
<Type Name="Counter"><DisplayString>counted {count}</DisplayString></Type></AutoVisualizer>`;

(process.platform === 'darwin' ? describe.skip : describe)('edit, build, run again', () => {
  const natvis = join(temporary(), 'counter.natvis');
  writeFileSync(natvis, NATVIS);
  const agent = useAgent(['--natvis', natvis]);
  // Not in the temporary folder, which the compiler cannot reach when this runs as a Windows program.
  const parent = join(root, 'build', `rebuilt-${process.platform}`);
  let folder;
  beforeEach(() => {
    mkdirSync(parent, { recursive: true });
    folder = mkdtempSync(join(parent, 't'));
  });
  after(() => rmSync(parent, { recursive: true, force: true, maxRetries: 10 }));
  const held = () => heldFiles(folder, agent.pid);

  /** Builds the plug-in so that it adds `addend`, with its code `addend` lines further down. */
  function buildPlugin(addend) {
    const source = join(folder, 'plugin.cpp');
    const code = readFileSync(sourceOf('plugin'), 'utf8').replace('value + 1', `value + ${addend}`);
    writeFileSync(source, `${'\n'.repeat(addend)}${code}struct Counter { int count; } counter = {${addend}};\n`);
    compile(source, join(folder, 'plugin.dll'), { kind: 'dll' });
  }

  const counterShown = async () => (await agent.call('evaluate', { expression: 'plugin!counter' })).value.display;

  /** Has both the engine and our own reader open the PDBs of the stack. */
  async function inspect() {
    await agent.call('backtrace');
    await agent.call('locals');
    await agent.call('execute', { command: 'dx @$curstack.Frames[0].LocalVariables' });
    const { warning, lines } = await agent.call('source', { context: 0 });
    assert.equal(warning, undefined);
    return lines[0];
  }

  async function runIntoPlugin() {
    buildPlugin(1);
    await agent.call('launch', { program: compile(sourceOf('reloader'), join(folder, 'reloader.exe')) });
    await agent.call('set_breakpoint', { expression: 'plugin!plugin_entry' });
    assertHas(await agent.call('go'), { frame: { function: 'plugin_entry' } });
    const first = await inspect();
    assert.equal(await counterShown(), 'counted 1');
    assert.ok(held().includes('plugin.dll'), 'A file that is in use is not seen as held.');
    return first;
  }

  it("lets go of an unloaded DLL's files while the program runs, and reads the rebuilt ones", async () => {
    const first = await runIntoPlugin();
    assertHas(await agent.call('go', { timeout_ms: 500 }), { state: 'running' });
    await until(() => !held().some((name) => name.startsWith('plugin')), "the plug-in's files to be let go", 10_000);
    buildPlugin(3);
    writeFileSync(join(folder, 'rebuilt'), '');
    assertHas(await agent.call('wait_for_stop'), { frame: { function: 'plugin_entry' } });
    assert.deepEqual(await inspect(), { line: first.line + 2, text: first.text });
    assert.equal(await counterShown(), 'counted 3');
    assertHas(await agent.call('go'), { state: 'exited', exit_code: 7 });
  });

  it("lets go of an unloaded DLL's files at a stop, though they were read in the past too", async () => {
    await runIntoPlugin();
    await agent.call('set_breakpoint', { expression: `reloader.cpp:${lineOf('reloader', 'unloaded')}` });
    assertHas(await agent.call('go'), { frame: { function: 'use_plugin' } });
    await agent.call('step_back');
    await inspect();
    assert.equal(await counterShown(), 'counted 1');
    await agent.call('step_over');
    await inspect();
    assert.deepEqual(
      held().filter((name) => name.startsWith('plugin')),
      [],
    );
  });

  const places = {
    'a line': () => `plugin.cpp:${lineOf('plugin', 'plugin-body') + 1}`,
    'an offset': () => 'plugin!plugin_entry+0',
    'an address': ({ address }) => address,
  };
  for (const [kind, place] of Object.entries(places)) {
    it(`runs on when a DLL with a breakpoint at ${kind} is unloaded`, async () => {
      await runIntoPlugin();
      const [frame] = (await agent.call('backtrace')).frames;
      await agent.call('clear_breakpoints');
      const { id } = await agent.call('set_breakpoint', { expression: place(frame) });
      writeFileSync(join(folder, 'rebuilt'), '');
      const second = await agent.call('go');
      // A plain address may mean something else in the module that is loaded next.
      assertHas(second, kind === 'an address' ? { state: 'exited' } : { breakpoints: [id] });
    });
  }

  it("lets go of an exited program's files, with its session still open", async () => {
    await runIntoPlugin();
    writeFileSync(join(folder, 'rebuilt'), '');
    await agent.call('go');
    await inspect();
    assertHas(await agent.call('go'), { state: 'exited', exit_code: 5 });
    assert.deepEqual(held(), []);
    buildPlugin(2);
    const source = join(folder, 'reloader.cpp');
    writeFileSync(source, readFileSync(sourceOf('reloader'), 'utf8').replace('return use_plugin()', 'return 10 * use_plugin()'));
    await agent.call('launch', { program: compile(source, join(folder, 'reloader.exe')) });
    assertHas(await agent.call('go'), { state: 'exited', exit_code: 60 });
  });
});
