import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { startAgent, useAgent } from '../support/agent';
import { useEditor } from '../support/editor';
import { fixture, lineOf, sourceOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { startService } from '../support/service';

const line = (tag) => lineOf('calls', tag);

describe('a call in the target', () => {
  const agent = useAgent(['--allow-calls']);
  const launch = (...args) => agent.call('launch', { program: fixture('calls'), args });
  const value = async (expression, rest = {}) => (await agent.call('evaluate', { expression, ...rest })).value.value;
  const refused = (expression, pattern) => agent.refused('evaluate', { expression }, pattern);
  const registers = async () => (await agent.call('registers')).registers;
  const runsToItsEnd = async () => assertHas(await agent.call('go'), { state: 'exited', exit_code: 6 });

  /** The breakpoint stays set, as a person leaves it. */
  async function stopAtBreakpoint(...args) {
    await launch(...args);
    await agent.call('set_breakpoint', { expression: `calls.cpp:${line('sum-add')}` });
    const stop = await agent.call('go');
    assertHas(stop, { reason: 'breakpoint' });
    return stop;
  }

  it('leaves the registers as they were, twice in a row, and the program runs on', async () => {
    await stopAtBreakpoint();
    const before = await registers();
    assert.equal(await value('twice(4)'), 8);
    assert.equal(await value('twice(5)'), 10);
    assert.deepEqual(await registers(), before);
    await runsToItsEnd();
  });

  it("leaves the thread's last error as it was", async () => {
    await stopAtBreakpoint();
    await agent.call('set_value', { expression: '$err', value: 1234 });
    assert.deepEqual([await value('fails()'), await value('$err')], [1, 1234]);
  });

  it('takes floating-point numbers, strings and arguments on the stack, and puts the vector registers back', async () => {
    await stopAtBreakpoint();
    const vectors = async (command) => (await agent.call('execute', { command })).output.match(/xmm\d=.*/g);
    const before = await vectors('r xmm0:uq; r xmm1:uq');
    assert.equal(await value('mix(1, 2.5, 0.25, 10, 100, 1000.5)'), 1114.25);
    assert.equal(await value('length("hello", L"abc")'), 53);
    // After a step, they come from the thread and not from the engine's copy.
    await agent.call('step_over', { instruction: true });
    assert.deepEqual(await vectors('r xmm0:uq; r xmm1:uq'), before);
  });

  it('can be followed by each kind of step, and passes over breakpoints itself', async () => {
    await stopAtBreakpoint();
    const { id } = await agent.call('set_breakpoint', { expression: 'twice' });
    await value('twice(4)');
    await agent.call('clear_breakpoints', { ids: [id] });
    assertHas(await agent.call('step_over'), { reason: 'step', frame: { line: line('sum-twice') } });
    await value('twice(4)');
    assertHas(await agent.call('step_into'), { reason: 'step', frame: { line: line('twice-body') } });
    await value('twice(4)');
    assertHas(await agent.call('step_out'), { reason: 'step', frame: { function: 'sum' } });
    await value('twice(4)');
    assertHas(await agent.call('execute', { command: 't' }), { reason: 'step' });
    await value('twice(4)');
    assertHas(await agent.call('execute', { command: 'g' }), { state: 'exited', exit_code: 6 });
  });

  it('is undone when it faults, throws, or never returns', async () => {
    await stopAtBreakpoint();
    await refused('faults()', /raised .*ACCESS_VIOLATION/);
    assertHas(await agent.call('step_over'), { reason: 'step', frame: { line: line('sum-twice') } });
    await refused('throws()', /raised/);
    await refused('loops()', /did not return within/);
    assert.equal(await value('twice(a)'), 6);
    await runsToItsEnd();
  });

  it('is undone when it is abandoned inside a wait, once that wait ends', async () => {
    await stopAtBreakpoint();
    // Between a load and its use, where the value that the wait returns must not reach rax.
    await agent.call('step_over', { instruction: true });
    await refused('sleeps(5000)', /did not return within.*waiting/);
    assertHas((await agent.call('backtrace')).frames[0], { function: 'sum', line: line('sum-add') });
    await refused('twice(1)', /still waiting/);
    await runsToItsEnd();
  });

  it('says when it has ended the process', async () => {
    await stopAtBreakpoint();
    await refused('exits()', /ended the process|exited with code 9/);
    assertHas(await agent.call('wait_for_stop'), { state: 'exited', exit_code: 9 });
  });

  it('keeps an exception that the program is about to catch', async () => {
    await launch('throw');
    await agent.call('set_exception_stops', { cpp: ['*'] });
    assertHas(await agent.call('go'), { exception: { first_chance: true } });
    assert.equal(await value('twice(4)'), 8);
    await refused('faults()', /raised/);
    await refused('loops()', /did not return/);
    assertHas(await agent.call('go'), { state: 'exited', exit_code: 5 });
  });

  for (const [place, code] of [
    ['crash', 0xc0000005],
    ['raise', 0xe0001234],
  ]) {
    it(`keeps an unhandled exception (${place})`, async () => {
      await launch(place);
      const { exception, frame } = await agent.call('go');
      assertHas(exception, { first_chance: false });
      assert.equal(await value('twice(4)'), 8);
      assert.equal((await agent.call('backtrace')).frames[0].address, frame.address);
      assertHas(await agent.call('go'), { state: 'exited', exit_code: code });
    });
  }

  it("works at the initial break, at the program's own breakpoint instruction and at a data breakpoint", async () => {
    await launch('break');
    assert.equal(await value('twice(1)'), 2);
    assertHas(await agent.call('go'), { exception: { code: '0x80000003' } });
    assert.equal(await value('twice(2)'), 4);
    await agent.call('set_breakpoint', { expression: 'watched', watch: true });
    assertHas(await agent.call('go'), { reason: 'data-breakpoint' });
    assert.equal(await value('twice(3)'), 6);
    await runsToItsEnd();
  });

  it('runs on another thread while the rest stay where they are', async () => {
    const stop = await stopAtBreakpoint('spin');
    const other = (await agent.call('threads')).threads.find(({ id }) => id !== stop.thread).id;
    const spins = await value('spins');
    assert.equal(await value('sleeps(20)'), 1);
    assert.equal(await value('twice(4)', { thread: other }), 8);
    assert.equal(await value('spins'), spins);
    assertHas((await agent.call('backtrace')).frames[0], { function: 'sum', line: line('sum-add') });
    await runsToItsEnd();
  });

  it("runs on the stop's thread, and assigns its registers, while history is still copying the others", async () => {
    const { thread } = await stopAtBreakpoint('spin');
    assert.equal(await value('thread_id()'), thread);
    await agent.call('step_over');
    await agent.call('set_value', { expression: '@r11', value: 4321 });
    assert.equal(await value('@r11'), 4321);
  });

  it('lets the other threads run when it waits for one of them', async () => {
    await stopAtBreakpoint('hold');
    await agent.call('write_memory', { address: 'calls!done', data: '01' });
    assert.equal(await value('locks()'), 7);
    await runsToItsEnd();
  });

  it('gives way to a crash in another thread', async () => {
    await stopAtBreakpoint('doomed');
    await agent.call('write_memory', { address: 'calls!done', data: '01' });
    await refused('sleeps(2000)', /another thread has crashed/);
    assertHas(await agent.call('wait_for_stop'), { exception: { first_chance: false }, frame: { function: 'faults' } });
  });

  it('is refused while the loader is inside the system', async () => {
    await launch('load');
    await agent.call('execute', { command: 'sxe ld:version' });
    assertHas(await agent.call('execute', { command: 'g' }), { state: 'stopped' });
    await refused('twice(4)', /inside the system/);
    await runsToItsEnd();
  });
});

describe('in the editor', () => {
  const editor = useEditor();
  const source = { path: sourceOf('calls') };

  it('a call in the Debug Console can be continued from', async () => {
    const breakpoints = [{ line: line('sum-add') }];
    await editor.start('launch', { program: fixture('calls') }, () => editor.request('setBreakpoints', { source, breakpoints }));
    await editor.next('stopped');
    assert.equal((await editor.evaluate('twice(4)')).result, '8');
    await assert.rejects(editor.evaluate('twice(4, 5)'), /twice with 2 arguments; check its name and parameters/);
    await assert.rejects(editor.evaluate('*(int*)0 = 1'), /The memory at 0x0 cannot be read/);
    await editor.request('continue', { threadId: editor.thread });
    assert.deepEqual(await editor.next('exited'), { exitCode: 6 });
  });

  it('a jump past a line that has faulted can be stepped from', async () => {
    await editor.start('launch', { program: fixture('calls'), args: ['skip'] });
    await editor.next('stopped');
    const { targets } = await editor.request('gotoTargets', { source, line: line('skip-to') });
    await editor.move('goto', { targetId: targets[0].id });
    assertHas(await editor.move('next'), { reason: 'step', line: line('skip-to') + 1 });
    await editor.request('continue', { threadId: editor.thread });
    assert.deepEqual(await editor.next('exited'), { exitCode: 4 });
  });
});

describe('an attached process, after a call', () => {
  const AFTERWARDS = {
    'it is continued': async (agent) => {
      assertHas(await agent.call('go'), { reason: 'breakpoint' });
      await agent.call('end_session');
    },
    'the session ends': (agent) => agent.call('end_session'),
    'the worker is killed': async (agent) => {
      const { sessions } = await agent.call('session_status');
      process.kill(sessions.at(-1).worker_pid, 'SIGKILL');
    },
  };
  let service;
  let agent;
  before(async () => {
    service = await startService();
    agent = await startAgent(['--allow-calls']);
  });
  after(async () => {
    await agent.close();
    service.stop();
  });

  for (const [name, act] of Object.entries(AFTERWARDS)) {
    it(`runs on when ${name}`, async () => {
      await agent.call('attach_process', { pid: service.pid });
      await agent.call('set_breakpoint', { expression: 'app!tick' });
      await agent.call('go');
      assertHas(await agent.call('evaluate', { expression: 'twice(4)' }), { value: { value: 8 } });
      await act(agent);
      await service.runsOn();
    });
  }

  for (const name of ['the session ends', 'the worker is killed']) {
    it(`runs on when ${name} in the middle of the call`, async () => {
      await agent.call('attach_process', { pid: service.pid });
      await agent.call('set_breakpoint', { expression: 'app!tick' });
      await agent.call('go');
      const call = agent.raw('evaluate', { expression: 'Cache::Stuck()->entries' });
      await sleep(1000);
      await AFTERWARDS[name](agent);
      assert.ok((await call).isError);
      await service.runsOn();
    });
  }

  it('still catches the exception that it had stopped at', async () => {
    await agent.call('attach_process', { pid: service.pid });
    await agent.call('set_exception_stops', { cpp: ['*'] });
    assertHas(await agent.call('go'), { exception: { first_chance: true } });
    await agent.call('evaluate', { expression: 'twice(4)' });
    await agent.call('end_session');
    await service.runsOn();
  });
});
