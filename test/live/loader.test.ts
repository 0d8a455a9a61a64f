import assert from 'node:assert/strict';
import { cpSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { findLauncher } from '../../host/engine';
import { useAgent } from '../support/agent';
import { useEditor } from '../support/editor';
import { fixture, onlyWithClang } from '../support/fixtures';
import { assertHas } from '../support/match';
import { temporary } from '../support/product';

const plugin = () => fixture('plugin', { kind: 'dll' });
const needy = () => fixture('needy', { flags: ['-DNEEDED=plugin_entry', plugin()] });

/** Copies files to a folder of their own, and returns the first. */
function install(...files) {
  const folder = temporary();
  for (const file of files) cpSync(file, join(folder, basename(file)));
  return join(folder, basename(files[0]));
}

onlyWithClang('a program whose DLLs are not in order', () => {
  describe('for an agent', () => {
    const agent = useAgent();

    it('names the DLL that is missing, and starts once it is on PATH', async () => {
      const program = install(needy());
      await agent.refused('launch', { program }, /needy\.exe needs plugin\.dll, which is not in the program's folder.*on PATH/);
      const { paths } = await findLauncher();
      await agent.call('launch', { program, env: { PATH: paths.toEngine(join(plugin(), '..')) } });
      assertHas(await agent.call('go'), { state: 'exited', exit_code: 5 });
    });

    it('names a DLL that another DLL needs', async () => {
      const relay = fixture('needy', { kind: 'dll', as: 'relay', flags: ['-DRELAY', '-DNEEDED=plugin_entry', plugin()] });
      const program = install(fixture('needy', { as: 'indirect', flags: ['-DNEEDED=relay', relay] }), relay);
      await agent.refused('launch', { program }, /: relay\.dll needs plugin\.dll, which is not/);
    });

    it('names a DLL that is damaged', async () => {
      const program = install(needy());
      writeFileSync(join(program, '../plugin.dll'), 'version https://git-lfs.github.com/spec/v1\n');
      await agent.refused('launch', { program }, /plugin\.dll, which is in the program's folder but is not a valid DLL/);
    });

    it('names the function that an older DLL lacks', async () => {
      const program = install(needy());
      cpSync(fixture('plugin', { kind: 'dll', as: 'older', flags: ['-Dplugin_entry=older_entry'] }), join(program, '../plugin.dll'));
      // Windows refuses to start it. Wine does so only when the function is called.
      const launch = await agent.raw('launch', { program });
      const told = launch.isError ? launch.content[0].text : (await agent.call('go')).output;
      assert.match(told, /needs plugin_entry from plugin\.dll, and the plugin\.dll in the program's folder does not export it/);
    });
  });

  describe('for a person', () => {
    const editor = useEditor();

    it('fails the launch with the name', async () => {
      await assert.rejects(editor.start('launch', { program: install(needy()) }), /needs plugin\.dll/);
    });

    it('names it without debugging too', async () => {
      await editor.start('launch', { program: install(needy()), noDebug: true });
      await editor.next('exited');
      assert.match(editor.output(), /needs plugin\.dll/);
    });
  });
});

describe("a breakpoint instruction in ntdll that is not the loader's", () => {
  const agent = useAgent();

  for (const place of ['thread', 'exit']) {
    it(`stops the program (${place})`, async () => {
      await agent.call('launch', { program: fixture('checks'), args: [place] });
      assertHas(await agent.call('go'), { reason: 'exception', exception: { code: '0x80000003' }, frame: { module: 'ntdll.dll' } });
      assertHas(await agent.call('go'), { state: 'exited', exit_code: 3 });
    });
  }
});
