import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { isAlive } from '../../host/scratch';
import { startAgent } from '../support/agent';
import { attachAtBreakpoint, ENDINGS } from '../support/endings';
import { fixture } from '../support/fixtures';
import { assertHas } from '../support/match';
import { until } from '../support/product';
import { startService } from '../support/service';
import { stackOf } from './stacks';

describe('an attached process', () => {
  let service;
  let agent;
  beforeEach(async () => {
    service = await startService();
  });
  afterEach(async () => {
    await agent.close();
    service.stop();
  });

  for (const [name, end] of Object.entries(ENDINGS)) {
    it(`runs on when ${name} at a breakpoint`, async () => {
      agent = await startAgent();
      const worker = await attachAtBreakpoint(agent, service);
      await end(agent, worker);
      await service.runsOn();
      await until(() => !isAlive(worker), 'the worker to go');
    });
  }

  it('runs on when the session ends while it runs under a hot breakpoint', async () => {
    // Another test may be running an app.exe.
    service.stop();
    service = await startService({ as: `named-${process.platform}` });
    agent = await startAgent();
    await agent.call('attach_process', { name: `NAMED-${process.platform}` });
    await agent.call('set_breakpoint', { expression: 'tick', condition: 'ticks < 0' });
    assertHas(await agent.call('go', { timeout_ms: 300 }), { state: 'running' });
    assertHas(await agent.call('end_session'), { outcome: 'detached' });
    await service.runsOn();
  });

  it('survives breakpoint changes while it runs through a hot one, and no hit is counted twice', async () => {
    agent = await startAgent();
    await agent.call('attach_process', { pid: service.pid });
    await agent.call('set_breakpoint', { expression: 'tick', log: '{ticks}' });
    await agent.call('go', { timeout_ms: 0 });
    for (let round = 0; round < 100; round++) {
      await sleep(round % 8);
      await agent.call('clear_breakpoints', { ids: [(await agent.call('set_breakpoint', { expression: 'twice' })).id] });
    }
    await service.runsOn();
    assertHas(await agent.call('interrupt'), { state: 'stopped', reason: 'pause' });
    const { events } = await agent.call('events', { limit: 10_000 });
    const logged = events.filter(({ category }) => category === 'log').map(({ text }) => Number(text));
    // Each hit logs the count before its tick, and the service ran for over 40 ticks.
    assert.ok(logged.length > 40, `${logged.length} hits were logged`);
    assert.deepEqual(
      logged,
      Array.from(logged, (_, index) => logged[0] + index),
    );
    const { value: ticks } = (await agent.call('evaluate', { expression: 'ticks' })).value;
    assert.ok([0, 1].includes(ticks - logged.at(-1)), `the last hit logged ${logged.at(-1)}, and the count is ${ticks}`);
  });

  it('can be read non-invasively, and is frozen meanwhile', async () => {
    agent = await startAgent();
    await agent.call('attach_process', { pid: service.pid, noninvasive: true });
    const before = service.ticks();
    assert.deepEqual(await stackOf(agent, 'serve'), ['serve', 'main']);
    await agent.refused('go', {}, /invasive/);
    await sleep(100);
    assert.equal(service.ticks(), before);
    await agent.call('end_session');
    await service.runsOn();
  });

  it('runs between queries with --pid, through its own exceptions, and answers calls', async () => {
    agent = await startAgent(['--pid', String(service.pid), '--allow-calls']);
    const ticks = async () => (await agent.call('evaluate', { expression: 'ticks' })).value.value;
    const first = await ticks();
    await service.runsOn();
    assert.ok((await ticks()) > first);
    assert.equal((await agent.call('evaluate', { expression: 'Cache::Get()->entries' })).value.value, 3);
    assertHas(await agent.call('session_status'), { sessions: [{ state: 'running' }] });
    assertHas(
      [agent.tools.find(({ name }) => name === 'evaluate').annotations.readOnlyHint, agent.log()],
      [false, /Warning: with --allow-calls/],
    );
    await service.runsOn();
  });

  it('is unlike a launched one, which ends with its session unless detached', async () => {
    agent = await startAgent();
    const pids = async () => (await agent.call('processes', { host: true })).processes.map(({ id }) => id);
    const launch = async () => (await agent.call('launch', { program: fixture('app'), args: ['serve'] })).process.id;
    const terminated = await launch();
    assertHas(await agent.call('end_session'), { outcome: 'terminated', confirmed: true });
    await until(async () => !(await pids()).includes(terminated), 'the program to leave the list of processes');
    const detached = await launch();
    assertHas(await agent.call('end_session', { detach: true }), { outcome: 'detached', confirmed: true });
    assert.ok((await pids()).includes(detached));
    await agent.close();
    agent = await startAgent(['--access', 'full']);
    await agent.call('attach_process', { pid: detached });
    await agent.call('execute', { command: '.kill' });
  });
});
