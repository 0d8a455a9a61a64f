// Long runs that CI has no time for: `npm run soak`, or `npm run soak -- endings`, `clients` or `rounds`.
import assert from 'node:assert/strict';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { isAlive } from '../host/scratch';
import { startAgent } from '../test/support/agent';
import { attachAtBreakpoint, ENDINGS } from '../test/support/endings';
import { fixture } from '../test/support/fixtures';
import { startHttp } from '../test/support/http';
import { sampleDump, temporary, until } from '../test/support/product';
import { seeded } from '../test/support/random';
import { startService } from '../test/support/service';
import { usage } from './measure';

const REPEATS = Number(process.env.REPEATS ?? 50);
const CLIENTS = 8;
const ROUNDS = Number(process.env.ROUNDS ?? 4800);
const CALLS = Number(process.env.CALLS ?? 10_000);

/** One service lives through every repeat of an ending, so whatever one leaves behind shows in the next. */
async function endings() {
  const repeat = async ([name, end]) => {
    const service = await startService();
    try {
      for (let round = 0; round < REPEATS; round++) {
        const agent = await startAgent();
        const worker = await attachAtBreakpoint(agent, service);
        await end(agent, worker);
        await service
          .runsOn()
          .catch(() => assert.fail(`The process did not run on when ${name}, in round ${round + 1}.`))
          .finally(agent.close);
        await until(() => !isAlive(worker), 'the worker to go');
      }
      console.log(`The process ran on ${REPEATS} times when ${name}.`);
    } finally {
      service.stop();
    }
  };
  await Promise.all(Object.entries(ENDINGS).map(repeat));
}

async function clients() {
  const server = await startHttp(['--max-sessions', String(CLIENTS)]);
  const workers = new Set();
  const memory = [];
  const counts = { calls: 0, sessions: 0, kills: 0, refused: 0 };
  const work = async (index) => {
    const { raw, call, client } = await server.connect();
    const random = seeded(index + 1);
    const path = join(temporary(), 'own.dmp');
    copyFileSync(sampleDump, path);
    while (counts.calls < CALLS) {
      const live = random(2) === 0;
      const { session_id, process: target } = await (live
        ? call('launch', { program: fixture('app'), args: ['serve'] })
        : call('open_dump', { path }));
      const [{ worker_pid: worker }] = (await call('session_status', { session_id })).sessions;
      const mixed = [
        ['processes', {}, (result) => assert.equal(result.processes[0].id, target.id)],
        ['backtrace'],
        ['registers'],
        ['modules'],
        ['read_memory', { address: '@rsp', size: 32 }],
        ['execute', { command: 'k 3' }],
      ];
      mixed.push(
        ...(live ? [['step_over', { instruction: true, timeout_ms: 200 }]] : [['triage', {}, (result) => assert.equal(result.file, path)]]),
      );
      workers.add(worker);
      counts.sessions++;
      for (let left = 50 + random(150), killed = false; left-- > 0 && counts.calls < CALLS;) {
        const [name, args, check] = mixed[random(mixed.length)];
        if (++counts.calls % (CALLS / 10) === 0) memory.push(usage(server.pid).megabytes);
        const answer = raw(name, { ...args, session_id });
        if (!killed && random(300) === 0) {
          counts.kills++;
          killed = process.kill(worker, 'SIGKILL');
        }
        const { isError, content, structuredContent } = await answer;
        assert.ok(!isError || (killed && /worker/.test(content[0].text)), content[0].text);
        if (structuredContent?.state === 'running') await raw('interrupt', { session_id });
        if (isError) {
          counts.refused++;
          // Two more calls show that the dead session goes on refusing.
          left = Math.min(left, 2);
        } else check?.(structuredContent);
      }
      await call('end_session', { session_id });
    }
    await client.close();
  };
  await Promise.all(Array.from({ length: CLIENTS }, (_, index) => work(index))).finally(server.stop);
  await until(() => ![...workers].some(isAlive), 'every worker to go');
  const agent = await startAgent();
  const left = async () => (await agent.call('processes', { host: true })).processes.filter(({ name }) => name === 'app.exe');
  await until(async () => (await left()).length === 0, 'every program to go').finally(agent.close);
  console.log(`${JSON.stringify(counts)}. No process is left. The server's memory at each tenth: ${memory.join(', ')} MB.`);
  assert.ok(memory.at(-1) < 1.25 * Math.max(...memory.slice(0, 5)));
}

/** A raw command makes the worker forget what it has read, and `locals` makes it read that again. */
async function rounds() {
  const agent = await startAgent();
  const memory = [];
  try {
    await agent.call('open_dump', { path: sampleDump });
    const [{ worker_pid: worker }] = (await agent.call('session_status')).sessions;
    for (let round = 1; round <= ROUNDS; round++) {
      await agent.call('locals', { frame: 1, depth: 3 });
      await agent.call('execute', { command: 'lm' });
      if (round % (ROUNDS / 8) === 0) memory.push(usage(worker).megabytes);
    }
  } finally {
    await agent.close();
  }
  console.log(`The worker's memory at each eighth of ${ROUNDS} rounds of locals and lm: ${memory.join(', ')} MB.`);
  assert.ok(memory.at(-1) < 1.1 * Math.max(...memory.slice(0, 4)));
}

void (async () => {
  for (const [name, part] of Object.entries({ endings, clients, rounds })) if ((process.argv[2] ?? name) === name) await part();
})();
