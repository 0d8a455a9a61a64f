import assert from 'node:assert/strict';
import { cpSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { useAgent } from '../support/agent';
import { fixture, lineOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { temporary } from '../support/product';
import { stackOf } from './stacks';

const line = (tag) => lineOf('app', tag);
const at = (tag) => `app.cpp:${line(tag)}`;

for (const optimize of [0, 2]) {
  describe(`a launched program, built with -O${optimize}`, () => {
    const agent = useAgent(['--allow-calls']);
    const launch = (...args) => agent.call('launch', { program: fixture('app', { optimize }), args });
    const value = async (expression, rest = {}) => (await agent.call('evaluate', { expression, ...rest })).value.value;
    const stops = async (tool, tag, name?) =>
      assertHas(await agent.call(tool), { state: 'stopped', frame: { line: line(tag), ...(name && { function: name }) } });
    const stepOverUntil = async (isFarEnough) => {
      let stop;
      do stop = await agent.call('step_over');
      while (!isFarEnough(stop.frame.line));
    };
    const runTo = async (tag, ...args) => {
      await launch(...args);
      const { id } = await agent.call('set_breakpoint', { expression: at(tag) });
      await stops('go', tag);
      await agent.call('clear_breakpoints', { ids: [id] });
    };

    it('steps over, into and out, and through inlined calls', async () => {
      await runTo('steps-first');
      await stops('step_into', 'twice-body', 'twice');
      assert.equal(await value('value'), 4);
      assertHas(await agent.call('step_out'), { reason: 'step', frame: { function: 'steps' } });
      await stepOverUntil((reached) => reached >= line('steps-inline'));
      assertHas((await agent.call('backtrace')).frames[0], { function: 'steps', line: line('steps-inline') });
      await stops('step_into', 'inlined-body', 'inlined');
      assert.deepEqual(await stackOf(agent), ['inlined', 'steps', 'main']);
      assertHas((await agent.call('backtrace')).frames, [
        { function: 'inlined', inline: true },
        { function: 'steps', line: line('steps-inline') },
        { function: 'main', line: line('call-steps') },
      ]);
      assertHas(await agent.call('step_out'), { frame: { function: 'steps' } });
      const before = (await agent.call('registers', { names: ['rip'] })).registers[0].value;
      assert.notEqual((await agent.call('step_over', { instruction: true })).frame.address, before);
    });

    it('steps over a recursive call in its own frame, and over a long loop at once', async () => {
      await runTo('steps-spin');
      await stepOverUntil((reached) => reached !== line('steps-spin'));
      assert.equal(await value('ticks'), 100_000);
      await agent.call('set_breakpoint', { expression: at('recurse') });
      await stops('go', 'recurse');
      await agent.call('clear_breakpoints');
      const depth = (await agent.call('backtrace')).total;
      await stops('step_over', 'after-recurse');
      assert.equal((await agent.call('backtrace')).total, depth);
    });

    it('honours conditions, pass counts and log messages', async () => {
      await launch();
      await agent.call('set_breakpoint', { expression: 'app!add', log: 'add({left}, {right})' });
      const { id } = await agent.call('set_breakpoint', { expression: 'twice', condition: 'value > 4', pass_count: 2 });
      assertHas(await agent.call('go'), { reason: 'breakpoint', breakpoints: [id], output: 'add(2, 8)\n', source: '~twice-body' });
      assert.equal(await value('value'), 6);
      await agent.call('set_breakpoint', { expression: 'factorial', condition: 'nope == 1' });
      await agent.call('clear_breakpoints', { ids: [id] });
      assertHas(await agent.call('go'), { description: /condition failed.*nope/ });
    });

    it('moves a breakpoint to the next line with code, and binds one when its DLL loads', async () => {
      fixture('plugin', { optimize, kind: 'dll' });
      await launch('plugin');
      assertHas(await agent.call('set_breakpoint', { expression: at('no-code') }), { bound: true, line: line('steps-inline') });
      const pending = await agent.call('set_breakpoint', { expression: `plugin.cpp:${lineOf('plugin', 'plugin-body')}` });
      assertHas(pending, { bound: false, message: /binds when/ });
      assertHas(await agent.call('go'), { frame: { module: 'plugin.dll', function: 'plugin_entry' } });
      assertHas((await agent.call('breakpoints')).breakpoints, [{ id: pending.id, bound: true, hit_count: 1 }]);
    });

    it('stops where a watched variable is written, even if the watch is set at the initial break', async () => {
      await launch();
      await agent.call('set_breakpoint', { expression: 'first_order.id', watch: true });
      assertHas(await agent.call('go'), { reason: 'data-breakpoint', frame: { function: 'steps' } });
      assert.equal(await value('first_order.id'), 8);
      await agent.refused('set_breakpoint', { expression: 'first_order', watch: true, size: 32 }, /4 debug registers/);
    });

    it('calls a leading accessor, and abandons one that does not return', async () => {
      await runTo('steps-second');
      assert.deepEqual([await value('Cache::Get()->entries'), await value('Cache::Get()->plus(4)')], [3, 7]);
      await agent.refused('evaluate', { expression: '1 + twice(2)' }, /does not lead/);
      if (!optimize) await agent.refused('evaluate', { expression: 'Cache::Stuck()->entries' }, /did not return within/);
      assertHas(await agent.call('go'), { state: 'exited', exit_code: 3, output: /total 226/ });
    });

    if (optimize) return;

    it("steps through library code into the user's lambda", async () => {
      await runTo('for-each');
      await stops('step_into', 'lambda-body');
      assert.equal(await value('number'), 3);
    });

    it('passes arguments, environment and folder exactly, and brings all output', async () => {
      const folder = join(temporary(), 'Über uns');
      mkdirSync(folder);
      cpSync(fixture('app'), join(folder, 'app.exe'));
      await agent.call('launch', {
        program: join(folder, 'app.exe'),
        args: ['echo', 'a "b" c\\', '', '调试器'],
        env: { GREETING: 'grüß=dich' },
        cwd: folder,
      });
      const { output, exit_code } = await agent.call('go');
      assert.equal(exit_code, 0);
      // The debugger's line travels apart from stdout, and may land between two of its lines.
      assert.ok(output.replace(/to (the debugger|stderr)\r?\n/g, '').includes('[a "b" c\\]\r\n[]\r\n[调试器]\r\n[grüß=dich]'), output);
      for (const part of ['[a "b" c\\]', '[]', '[调试器]', '[grüß=dich]', 'Über uns]', 'to stderr', 'to the debugger', 'no newline'])
        assert.ok(output.includes(part), `${part} in ${output}`);
    });

    it('says that it has exited, with the code and the output', async () => {
      await agent.call('launch', { command_line: `"${fixture('app')}" exit` });
      assertHas(await agent.call('go'), { state: 'exited', exit_code: 42, output: /goodbye/ });
      await agent.refused('backtrace', {}, /exited with code 42/);
      assertHas(await agent.call('wait_for_stop'), { state: 'exited' });
    });

    it('answers running, takes breakpoints meanwhile, and can be interrupted', async () => {
      await launch('serve');
      assertHas(await agent.call('go', { timeout_ms: 200 }), { state: 'running' });
      await agent.refused('backtrace', {}, /running/);
      assertHas(await agent.call('interrupt'), { state: 'stopped', reason: 'pause' });
      assert.deepEqual(await stackOf(agent, 'serve'), ['serve', 'main']);
      assertHas(await agent.call('go', { timeout_ms: 50 }), { state: 'running' });
      await agent.call('set_breakpoint', { expression: 'tick' });
      assertHas(await agent.call('wait_for_stop'), { reason: 'breakpoint', frame: { function: 'tick' } });
      assertHas((await agent.call('events')).events, [{ type: 'stopped', stop: { reason: 'pause' }, by: 'agent' }, { type: 'breakpoint' }]);
    });

    it('pumps a raw command that resumes, and lists raw breakpoints', async () => {
      await launch();
      await agent.call('execute', { command: 'bp app!add' });
      assertHas(await agent.call('execute', { command: 'g' }), { state: 'stopped', reason: 'breakpoint', frame: { function: 'add' } });
      assertHas((await agent.call('breakpoints')).breakpoints, [{ bound: true, by: 'agent' }]);
      assertHas(await agent.call('execute', { command: 'p' }), { state: 'stopped', reason: 'step' });
      assertHas(await agent.call('execute', { command: 'gu; k 1' }), { output: /app!steps/ });
      assertHas(await agent.call('step_over'), { frame: { function: 'steps' } });
    });

    it('stops at unhandled exceptions, and at handled ones only when asked', async () => {
      await launch('throw');
      assertHas(await agent.call('go'), { state: 'exited', exit_code: 5 });
      await launch('throw');
      await agent.call('set_exception_stops', { cpp: ['std::logic_error'] });
      assertHas(await agent.call('go'), {
        reason: 'exception',
        exception: { type: 'std::out_of_range', message: 'index 9', first_chance: true },
      });
      await launch('crash');
      assertHas(await agent.call('go'), { exception: { code: '0xc0000005', first_chance: false }, frame: { line: line('crash') } });
      assertHas(await agent.call('triage'), { category: 'null-dereference' });
      await launch('uncaught');
      assertHas(await agent.call('go'), { reason: 'exception' });
    });

    it('names threads, writes memory and dumps, and makes cursors stale', async () => {
      await runTo('twice-body', 'thread');
      assertHas((await agent.call('threads')).threads, [{ name: 'worker', current: true }]);
      await agent.call('write_memory', { address: 'app!counter', data: '2a 00 00 00' });
      assert.deepEqual([await value('counter'), await value('greeting')], [42, '调试器']);
      const path = join(temporary(), 'saved.dmp');
      await agent.call('write_dump', { path });
      await agent.refused('write_dump', { path }, /exists already/);
      await agent.refused('write_dump', { path: `${path}.exe` }, /only new .dmp/);
      const { cursor } = await agent.call('modules', { limit: 1 });
      await agent.call('step_over');
      await agent.refused('modules', { cursor }, /stale/);
      assertHas(await agent.call('open_dump', { path }), { thread_count: 2 });
    });

    it('follows child processes on request', async () => {
      await agent.call('launch', { program: fixture('app'), args: ['child'], children: true });
      await agent.call('set_breakpoint', { expression: 'add' });
      assertHas(await agent.call('go'), { frame: { function: 'add' } });
      assertHas((await agent.call('processes')).processes, [
        { name: 'app.exe', current: false },
        { name: 'app.exe', current: true },
      ]);
      assertHas(await agent.call('go'), { state: 'exited', exit_code: 0 });
      await agent.call('launch', { program: fixture('app'), args: ['echo'], env: { GREETING: 'grüß' }, children: true });
      assertHas(await agent.call('go'), { output: /\[grüß\]/ });
    });

    it('explains what cannot be launched or attached to', async () => {
      await agent.refused('launch', { program: join(temporary(), 'nope.exe') }, /does not exist/);
      await agent.refused('launch', { program: 'nope.exe' }, /not found/);
      await agent.refused('launch', { program: fixture('app'), cwd: '/no/such/folder' }, /working folder/);
      await agent.refused('attach_process', { pid: 999_996 }, /no such process/);
      await agent.refused('attach_process', { name: 'nope.exe' }, /no process has that name/);
    });
  });
}
