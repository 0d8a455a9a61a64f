import assert from 'node:assert/strict';
import { join } from 'node:path';
import { useAgent } from '../support/agent';
import { fixture, lineOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { temporary } from '../support/product';

const ROUNDS = 20;

for (const optimize of [0, 2]) {
  describe(`breakpoints that are hit often, built with -O${optimize}`, () => {
    const agent = useAgent();
    const launch = () => agent.call('launch', { program: fixture('hits', { optimize }) });
    const allEvents = async () => (await agent.call('events', { limit: 10_000 })).events;

    /** An exception is unwound through the second. */
    async function callsInLoop() {
      const { instructions } = await agent.call('disassemble', { address: 'hits!main', count: 200 });
      return [/^call .*mix/, /^call .*throw/i].map((call) => instructions.find(({ text }) => call.test(text)));
    }

    it('count every pass, and change neither what the program computes nor the exceptions that it reports', async () => {
      await launch();
      const { exit_code } = await agent.call('go');
      assert.equal((await allEvents()).filter(({ type }) => type === 'exception').length, ROUNDS);

      await launch();
      const { instructions } = await agent.call('disassemble', { address: 'hits!mix', count: 60 });
      const body = instructions.slice(0, instructions.findIndex(({ text }) => text.startsWith('ret')) + 1);
      // The first passes are stepped, and the rest run a copy of each instruction.
      const chosen = [...body, ...(await callsInLoop())];
      for (const { address } of chosen) await agent.call('set_breakpoint', { expression: address, pass_count: ROUNDS + 1 });
      await agent.call('set_breakpoint', { expression: 'hits!mix', condition: `round == ${ROUNDS - 1}` });
      await agent.call('go', { timeout_ms: 100_000 });
      await agent.call('step_out');
      await agent.call('set_breakpoint', { expression: `hits.cpp:${lineOf('hits', 'end')}` });
      await agent.call('go');
      const { breakpoints } = await agent.call('breakpoints');
      assert.deepEqual(
        breakpoints.map(({ hit_count }) => hit_count),
        [...chosen.map(() => ROUNDS), 1, 1],
      );
      assertHas(await agent.call('go'), { state: 'exited', exit_code });
    });

    it('read each kind of name anew at every hit, and stay out of memory, disassembly, dumps and history', async () => {
      await launch();
      const code = async () => [
        await agent.call('read_memory', { address: 'hits!mix', size: 64 }).then(({ hex }) => hex),
        await agent
          .call('disassemble', { address: 'hits!mix', count: 12 })
          .then(({ instructions }) => instructions.map(({ text }) => text)),
      ];
      const original = await code();
      assert.match(original[0], /^[\da-f]{128}$/);
      const log = '{round} {item.small} {rounds_done} {per_thread}';
      await agent.call('set_breakpoint', { expression: 'mix', condition: 'phase == Phase::late', log });
      await agent.call('set_breakpoint', { expression: 'mix', condition: 'rounds_done >= 18' });
      await agent.call('go');
      await agent.call('go');
      assert.deepEqual(
        (await allEvents()).filter(({ category }) => category === 'log').map(({ text }) => text.replace(/ '.*'/, '').trim()),
        [15, 16, 17, 18, 19].map((round) => `${round} ${((-7 * round) << 24) >> 24} ${round} ${2 * round}`),
      );

      const path = join(temporary(), 'stopped.dmp');
      await agent.call('step_out');
      await agent.call('write_dump', { path });
      await agent.call('step_over');
      assert.deepEqual(await code(), original);
      await agent.call('goto_position', { position: 0 });
      assert.deepEqual(await code(), original);
      await agent.call('open_dump', { path });
      assert.deepEqual(await code(), original);
    });
  });
}

describe('the callers that are kept from one stop to the next', () => {
  const agent = useAgent();

  it('give way when a return address far down the stack is overwritten', async () => {
    await agent.call('launch', { program: fixture('hits', { optimize: 0 }) });
    await agent.call('set_breakpoint', { expression: 'mix' });
    await agent.call('go');
    const addresses = async () => (await agent.call('backtrace')).frames.map(({ address }) => address);
    const before = await addresses();
    await agent.call('step_over');
    assert.deepEqual((await addresses()).slice(1), before.slice(1));

    const { value } = await agent.call('evaluate', { expression: '@rsp', frame: 3 });
    await agent.call('write_memory', { address: String(BigInt(value.value) - 8n), data: '00'.repeat(8) });
    assert.deepEqual((await addresses()).slice(1, 3), before.slice(1, 3));
    assert.notEqual((await addresses())[3], before[3]);
  });
});

describe('a breakpoint on the instruction after a watched write', () => {
  const agent = useAgent();
  const afterStore = `often.cpp:${lineOf('often', 'after-store')}`;
  const launch = () => agent.call('launch', { program: fixture('often'), args: ['stores'] });
  const watch = (condition) => agent.call('set_breakpoint', { expression: 'stored', watch: 'write', condition });

  it('is hit once, whether or not the watch stops', async () => {
    await launch();
    await agent.call('set_breakpoint', { expression: afterStore, log: '{passes}' });
    await watch('passes == 10');
    const rounds = (from, count) => Array.from({ length: count }, (_, index) => `${from + index}\n`).join('');
    assertHas(await agent.call('go'), { reason: 'data-breakpoint', output: rounds(0, 11) });
    assertHas(await agent.call('go'), { state: 'exited', output: rounds(11, 9) });
  });

  it('ends a run to its address', async () => {
    await launch();
    await watch('false');
    assertHas(await agent.call('run_to_address', { address: afterStore }), { reason: 'address' });
  });
});
