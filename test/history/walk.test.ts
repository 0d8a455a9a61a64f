// Random steps, continues and moves back. Every past view must equal what was seen at that stop, and the program must not notice.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { findLauncher } from '../../host/engine';
import { useAgent } from '../support/agent';
import { temporary } from '../support/product';
import { seeded } from '../support/random';
import { at, historyProgram } from './program';

const SEEDS = (process.env.SEEDS ?? '1').split(',').map(Number);
const MOVES = 60;
const FORWARDS = ['go', 'go', 'go', 'go', 'step_over', 'step_into', 'step_out'];
const BACKWARDS = ['step_back', 'step_over_back', 'reverse_go'];

async function undebugged(program) {
  const log = join(temporary(), 'log');
  const { child } = await (await findLauncher()).startProgram(program, [], { log });
  const [code] = await once(child, 'exit');
  return { code, output: readFileSync(log, 'utf8') };
}

describe('a random walk through history', () => {
  const agent = useAgent();

  async function view({ thread, frame, reason }) {
    const { threads } = await agent.call('threads');
    const stacks = [];
    for (const { id } of threads) stacks.push((await agent.call('backtrace', { thread: id })).frames);
    const globals = [];
    for (const name of ['balance', 'ledger', 'nodes'])
      globals.push(await agent.call('evaluate', { expression: `history!${name}`, depth: 4 }));
    const { modules } = await agent.call('modules');
    const { registers } = await agent.call('registers');
    return {
      stop: { thread, frame, reason },
      threads,
      stacks,
      globals,
      locals: await agent.call('locals', { depth: 2 }),
      modules: modules.map(({ name, base }) => `${name} ${base}`).sort(),
      registers,
      memory: await agent.call('read_memory', { address: '@rsp', size: 256 }),
    };
  }

  for (const seed of SEEDS) {
    it(`sees each moment as it was, with seed ${seed}`, async function () {
      this.timeout(300_000);
      const random = seeded(seed);
      const pick = (choices) => choices[random(choices.length)];
      const program = historyProgram();
      await agent.call('launch', { program });
      for (const expression of [at('made'), at('audit'), at('unloaded'), at('rate', 'history-library')])
        await agent.call('set_breakpoint', { expression });

      const seen = new Map();
      let output = '';
      async function move(tool, args = { timeout_ms: 60_000 }) {
        const stop = await agent.call(tool, args);
        output += stop.output ?? '';
        if (stop.state !== 'stopped') return stop;
        const now = await view(stop);
        if (!stop.past && !seen.has(stop.position)) {
          seen.set(stop.position, now);
          return stop;
        }
        const then = seen.get(stop.position);
        if (stop.reason === 'trace-start') now.stop.reason = then.stop.reason;
        assert.deepEqual(now, then, `${tool} to ${stop.position}`);
        return stop;
      }

      let stop = await move('go');
      for (let count = 0; count < MOVES && stop.state === 'stopped'; count++) {
        const choice = random(10);
        if (choice < 6) stop = await move(pick(FORWARDS));
        else if (choice < 8) stop = await move(pick(BACKWARDS));
        else stop = await move('goto_position', { position: choice === 8 ? pick([...seen.keys()]) : 100 });
      }
      if (stop.state === 'stopped') await agent.call('clear_breakpoints');
      while (stop.state !== 'exited') stop = await move('go');

      // By now the threads have ended, the nodes are freed and the DLL is gone.
      for (const name of ['audit', 'rate', 'main']) {
        const [position] = [...seen].find(([, then]) => then.stop.frame.function === name);
        assert.ok((await move('goto_position', { position })).past);
      }
      assert.deepEqual({ code: stop.exit_code, output }, await undebugged(program));
    });
  }
});
