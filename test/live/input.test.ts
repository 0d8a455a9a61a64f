import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { useAgent } from '../support/agent';
import { useEditor } from '../support/editor';
import { fixture, lineOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { temporary, until } from '../support/product';

const textOf = (...path) => readFileSync(join(...path), 'utf8').replaceAll('\r', '');

describe("a launched program's input and output", () => {
  let program;
  const cwd = join(temporary(), 'wörk ing');
  before(() => {
    program = fixture('streams.c');
    mkdirSync(cwd);
    writeFileSync(join(cwd, 'in put.txt'), 'one\ntwo\n');
  });

  describe('under an agent', () => {
    const agent = useAgent();

    it('takes input while it is stopped and while it runs, has values set, and starts again', async () => {
      await agent.call('launch', { program });
      await agent.call('set_breakpoint', { expression: `streams.c:${lineOf('streams.c', 'end')}` });
      await agent.call('write_input', { text: 'früh\n' });
      assertHas(await agent.call('go', { timeout_ms: 300 }), { state: 'running' });
      await agent.call('write_input', { text: 'late\n', close: true });
      assertHas(await agent.call('wait_for_stop', { timeout_ms: 60_000 }), { reason: 'breakpoint' });
      const { events } = await agent.call('events');
      assert.match(events.map(({ category, text }) => (category === 'stdout' ? text : '')).join(''), /got früh\s+got late/);
      await agent.refused('write_input', { text: 'more' }, /input has been closed/);

      assertHas(await agent.call('set_value', { expression: 'lines', value: 'lines * 20 + 2' }), { value: { type: 'int', value: 42 } });
      await agent.refused('set_value', { expression: 'lines + 1', value: 1 }, /cannot be/);
      assertHas(await agent.call('go', { timeout_ms: 60_000 }), { exit_code: 42 });
      await agent.refused('write_input', { text: 'more' }, /exited/);

      assertHas(await agent.call('restart'), { state: 'stopped', reason: 'entry' });
      await agent.call('write_input', { close: true });
      assertHas(await agent.call('go', { timeout_ms: 60_000 }), { reason: 'breakpoint' });
      assertHas(await agent.call('evaluate', { expression: 'lines' }), { value: { value: 0 } });
    });

    it('reads and writes files, afresh at each start', async () => {
      await agent.call('launch', { program, cwd, stdin: 'in put.txt', args: ['a b', '>', 'out.txt', '2>>', 'log.txt', '<b>'] });
      await agent.refused('write_input', { text: 'more' }, /reads a file/);
      assertHas(await agent.call('go', { timeout_ms: 60_000 }), { exit_code: 2, output: '' });
      await agent.call('restart');
      await agent.call('go', { timeout_ms: 60_000 });
      assert.deepEqual([textOf(cwd, 'out.txt'), textOf(cwd, 'log.txt')], ['[a b][<b>]\ngot one\ngot two\n', '2 lines\n2 lines\n']);
    });

    it('refuses files that cannot be used', async () => {
      await agent.refused(
        'launch',
        { program, cwd, args: ['<', 'absent.txt'] },
        /input cannot be redirected from .*absent.txt.*no such file/,
      );
      await agent.refused('launch', { program, cwd, args: ['>', 'absent/out.txt'] }, /its folder does not exist/);
      await agent.refused('launch', { program, cwd, args: ['<', 'in put.txt', '>', 'in put.txt'] }, /also the input/);
    });
  });

  describe('in the editor', () => {
    const editor = useEditor();

    it('is what is typed in the Debug Console while it runs', async () => {
      await editor.start('launch', { program, args: '2>NUL' });
      await editor.request('evaluate', { expression: '!hello', context: 'repl' });
      await until(() => editor.output().includes('got !hello'), 'the echo');
      await editor.refused('evaluate', { expression: 'lines', context: 'watch' }, /running/);
      await editor.request('evaluate', { expression: '^Z', context: 'repl' });
      assertHas(await editor.next('exited'), { exitCode: 1 });
      assert.doesNotMatch(editor.output(), /1 lines/);
    });

    it('is redirected by `args`, with a relative program and working folder', async () => {
      const args = ['<', 'in put.txt', '>', 'both.txt', '2>&1'];
      await editor.start('launch', { program: relative('.', program), cwd: relative('.', cwd), args, noDebug: true });
      await editor.next('exited');
      assert.equal(textOf(cwd, 'both.txt'), '\ngot one\ngot two\n2 lines\n');
    });
  });
});
