import assert from 'node:assert/strict';
import { join } from 'node:path';
import { startAgent, useAgent } from '../support/agent';
import { lineOf } from '../support/fixtures';
import { cli, cliJson, temporary } from '../support/product';
import { startService } from '../support/service';
import { at, historyProgram } from './program';

describe('history, for an agent', () => {
  // Without the group for traces.
  const agent = useAgent(['--tools', 'crash,inspect,live']);
  const value = async (expression, where = {}) => (await agent.call('evaluate', { expression, ...where })).value.value;
  async function launch(breakpoints, rest = {}) {
    await agent.call('launch', { program: historyProgram(), ...rest });
    for (const breakpoint of breakpoints) await agent.call('set_breakpoint', breakpoint);
    return agent.call('go', { timeout_ms: 60_000 });
  }

  it('runs to a crash through snapshots, and finds who spoiled a value', async () => {
    const crash = await launch([{ expression: at('deposit'), snapshot: true }], { args: ['crash'] });
    assert.deepEqual([crash.reason, crash.position], ['exception', '7:0']);

    const { changes } = await agent.call('value_history', { expression: 'balance' });
    assert.deepEqual(
      changes.map(({ position, value }) => `${position} ${value}`),
      ['1:0 100', '3:0 101', '4:0 103', '5:0 -397', '6:0 -393', '7:0 -388'],
    );
    assert.deepEqual([changes[3].function, changes[3].line], ['deposit', lineOf('history', 'deposit')]);
    // A local of main's, though main was the top frame at none of the snapshots.
    const totals = await agent.call('value_history', { expression: 'total' });
    assert.equal(totals.changes.length, 7);
    assert.equal(totals.changes.at(-1).value, await value('total'));
    const amounts = await agent.call('value_history', { expression: 'amount' });
    assert.deepEqual(
      amounts.changes.map(({ value }) => value),
      [0, 1, 2, -500, 4, 5],
    );
    await agent.refused('value_history', { expression: 'nonsense' }, /nonsense.*cannot be evaluated/);

    const guilty = await agent.call('goto_position', { position: '4:0' });
    assert.deepEqual([guilty.past, guilty.source], [true, 'balance += amount; // deposit']);
    assert.equal(await value('amount'), -500);
    assert.equal((await agent.call('triage')).crashed, false);
    assert.equal((await agent.call('reverse_go')).position, '3:0');
    await agent.refused('goto_position', { position: '99:0' }, /no moment 99:0.*from 1:0 to 7:0/);

    const present = await agent.call('goto_position', { position: 100 });
    assert.deepEqual([present.past, present.reason], [undefined, 'exception']);
    const report = await agent.call('triage');
    assert.equal((await agent.call('go')).state, 'exited');

    // The moments outlast the program.
    assert.equal((await agent.call('step_back')).position, '7:0');
    const again = await agent.call('triage');
    assert.deepEqual([again.summary, again.frames], [report.summary, report.frames]);
    assert.equal((await agent.call('step_over')).state, 'exited');
  });

  it('refuses writes and calls in the past, and keeps a moment as it was before a write', async () => {
    await launch([{ expression: at('made') }]);
    await agent.call('write_memory', { address: '&balance', data: '07000000' });
    await agent.call('go');
    await agent.call('step_back');
    assert.equal(await value('balance'), 100);
    await agent.refused(
      'write_memory',
      { address: '&balance', data: '00' },
      /Writing memory is not possible in the past.*goto_position 100/,
    );
    await agent.refused('execute', { command: 'g' }, /not possible in the past/);
    assert.match((await agent.call('execute', { command: 'k 1' })).output, /history!main/);
    const oldest = await agent.call('step_back');
    assert.deepEqual([oldest.reason, oldest.position], ['trace-start', '1:0']);

    for (const full of [false, true]) {
      const path = join(temporary(), 'past.dmp');
      await agent.call('write_dump', { path, full });
      const { frames } = await cliJson(['triage', path]);
      assert.deepEqual([frames[0].function, frames[0].line], ['main', lineOf('history', 'made')]);
    }

    // A breakpoint that is set in the past is the program's.
    await agent.call('set_breakpoint', { expression: at('deposit') });
    assert.equal((await agent.call('go')).past, undefined);
    assert.equal(await value('balance'), 7);
    assert.equal((await agent.call('go')).frame.function, 'deposit');
  });

  it('keeps none when it is turned off', async () => {
    const stop = await launch([{ expression: at('made') }], { history: false });
    assert.equal(stop.position, undefined);
    await agent.refused('step_back', {}, /history/);
    await agent.refused('set_breakpoint', { expression: at('deposit'), snapshot: true }, /snapshot needs the history/);
  });

  it('is kept for an attached process only when it is asked for', async () => {
    const service = await startService();
    async function attachAndStop(options) {
      await agent.call('attach_process', { pid: service.pid, ...options });
      await agent.call('set_breakpoint', { expression: 'tick' });
      return agent.call('go');
    }
    try {
      assert.equal((await attachAndStop({})).position, undefined);
      await agent.call('end_session');

      await attachAndStop({ history: true });
      const before = await value('ticks');
      await agent.call('go');
      assert.equal(await value('ticks'), before + 1);
      await agent.call('step_back');
      assert.equal(await value('ticks'), before);
      assert.equal((await agent.call('end_session')).outcome, 'detached');
      await service.runsOn();
    } finally {
      service.stop();
    }
  });

  it('refuses a budget that no moment could be shown in', async () => {
    const { status, stderr } = await cli(['mcp', '--history-megabytes', '5000']);
    assert.deepEqual([status, stderr.trim()], [2, 'firstchance: --history-megabytes is 5000. The most is 2000.']);
  });

  it('turns itself off, once, for a process that is over the budget', async () => {
    const small = await startAgent(['--history-megabytes', '1']);
    try {
      await small.call('launch', { program: historyProgram() });
      await small.call('set_breakpoint', { expression: at('made') });
      let output = '';
      for (let round = 0; round < 3; round++) output += (await small.call('go')).output;
      assert.equal(output.match(/History is off.*the budget is 1 MB/g).length, 1);
      await small.refused('step_back', {}, /History is off in this session: the process has \d+ MB.*--history-megabytes/);
    } finally {
      await small.close();
    }
  });
});
