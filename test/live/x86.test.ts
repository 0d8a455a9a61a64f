import assert from 'node:assert/strict';
import { useAgent } from '../support/agent';
import { fixture, lineOf, runs32Bit } from '../support/fixtures';
import { assertHas } from '../support/match';
import { startService } from '../support/service';
import { plain } from '../support/values';
import { stackOf } from './stacks';

(runs32Bit ? describe : describe.skip)('a 32-bit program', () => {
  const agent = useAgent(['--allow-calls']);
  const launch = (...args) => agent.call('launch', { program: fixture('app', { arch: 'x86' }), args });
  const value = async (expression) => plain((await agent.call('evaluate', { expression })).value);

  it('stops at breakpoints, steps, and shows its stack and values', async () => {
    assertHas(await launch(), { arch: 'x86', state: 'stopped' });
    await agent.call('set_breakpoint', { expression: 'twice' });
    assertHas(await agent.call('go'), { reason: 'breakpoint', frame: { line: lineOf('app', 'twice-body') } });
    assert.deepEqual(await stackOf(agent), ['twice', 'steps', 'main']);
    await agent.call('clear_breakpoints');
    await agent.call('step_out');
    assertHas(await agent.call('step_over'), { frame: { line: lineOf('app', 'steps-second') } });
    await agent.call('set_breakpoint', { expression: `app.cpp:${lineOf('app', 'for-each')}` });
    await agent.call('go');
    assertHas([await value('numbers'), await value('add(2, 3)')], [[3, 1, 2], 5]);
    await agent.call('clear_breakpoints');
    await agent.call('set_breakpoint', { expression: 'first_order.id', watch: true });
    assertHas(await agent.call('go'), { reason: 'data-breakpoint' });
    assertHas(await agent.call('go'), { state: 'exited', exit_code: 3 });
  });

  it('reads the variables of a condition anew at every hit', async () => {
    await agent.call('launch', { program: fixture('hits', { arch: 'x86' }) });
    await agent.call('set_breakpoint', { expression: 'mix', condition: 'round > 17', log: '{round} {item.medium}' });
    assertHas(await agent.call('go'), { state: 'exited', output: '18 -17982\n19 -18981\n' });
  });

  it('is attached to, interrupted, and left running', async () => {
    const service = await startService({ arch: 'x86' });
    try {
      assertHas(await agent.call('attach_process', { pid: service.pid }), { arch: 'x86' });
      await agent.call('set_breakpoint', { expression: 'tick', condition: 'false' });
      await agent.call('go', { timeout_ms: 0 });
      await service.runsOn();
      assertHas(await agent.call('interrupt'), { reason: 'pause' });
      assert.deepEqual(await stackOf(agent, 'serve'), ['serve', 'main']);
      await agent.call('end_session');
      await service.runsOn();
    } finally {
      service.stop();
    }
  });

  it('stops at a crash, and triages it', async () => {
    await launch('crash');
    assertHas(await agent.call('go'), { reason: 'exception', frame: { line: lineOf('app', 'crash') } });
    assertHas(await agent.call('triage'), { arch: 'x86', category: 'null-dereference' });
  });
});

(runs32Bit ? describe.skip : describe)('a 32-bit program, without 32-bit Wine', () => {
  const agent = useAgent();

  it('is refused with the cause', () => agent.refused('launch', { program: fixture('app', { arch: 'x86' }) }, /Install 32-bit Wine/));
});
