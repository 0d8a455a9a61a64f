import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { useAgent } from '../support/agent';
import { compile } from '../support/compiler';
import { lineOf, sourceOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { heldFiles } from '../support/open-files';
import { temporary, until } from '../support/product';

(process.platform === 'darwin' ? describe.skip : describe)('edit, build, run again', () => {
  const agent = useAgent();
  let folder;
  const held = () => heldFiles(folder, agent.pid);

  /** Builds the plug-in so that it adds `addend`, with its code `addend` lines further down. */
  function buildPlugin(addend) {
    const source = join(folder, 'plugin.cpp');
    writeFileSync(source, '\n'.repeat(addend) + readFileSync(sourceOf('plugin'), 'utf8').replace('value + 1', `value + ${addend}`));
    compile(source, join(folder, 'plugin.dll'), { kind: 'dll' });
  }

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
    folder = temporary();
    buildPlugin(1);
    await agent.call('launch', { program: compile(sourceOf('reloader'), join(folder, 'reloader.exe')) });
    await agent.call('set_breakpoint', { expression: 'plugin!plugin_entry' });
    assertHas(await agent.call('go'), { frame: { function: 'plugin_entry' } });
    const first = await inspect();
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
    assertHas(await agent.call('go'), { state: 'exited', exit_code: 7 });
  });

  it("lets go of an unloaded DLL's files at a stop", async () => {
    await runIntoPlugin();
    await agent.call('set_breakpoint', { expression: `reloader.cpp:${lineOf('reloader', 'unloaded')}` });
    assertHas(await agent.call('go'), { frame: { function: 'use_plugin' } });
    await inspect();
    assert.deepEqual(
      held().filter((name) => name.startsWith('plugin')),
      [],
    );
  });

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
