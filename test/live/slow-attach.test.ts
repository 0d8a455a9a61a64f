import assert from 'node:assert/strict';
import { isAlive } from '../../host/scratch';
import { startAgent } from '../support/agent';
import { assertHas } from '../support/match';
import { until } from '../support/product';
import { startService } from '../support/service';

describe('a process with 600 threads, while an attach to it is under way', () => {
  const INTERRUPTIONS = {
    // A call that times out is cancelled in the same way.
    'the call is cancelled': ({ cancellation }) => cancellation.abort(),
    'the session ends': async ({ agent }) => assertHas(await agent.call('end_session'), { outcome: 'detached', confirmed: true }),
    'the client disconnects': ({ agent }) => agent.close(),
    'the server is killed': ({ agent }) => process.kill(agent.pid, 'SIGKILL'),
    'its worker is killed': ({ worker }) => process.kill(worker, 'SIGKILL'),
  };
  let service;
  let agent;
  before(async () => {
    service = await startService({}, 'crowd');
  });
  after(() => service.stop());
  afterEach(() => agent.close());

  for (const [name, interrupt] of Object.entries(INTERRUPTIONS)) {
    it(`runs on when ${name}`, async () => {
      agent = await startAgent();
      const cancellation = new AbortController();
      agent.raw('attach_process', { pid: service.pid }, { signal: cancellation.signal }).catch(() => undefined);
      await until(async () => (await agent.raw('events')).structuredContent?.events.some(({ type }) => type === 'process'));
      const [session] = (await agent.call('session_status')).sessions;
      // Windows attaches in a fraction of the time that Wine takes, and may have finished.
      if (process.platform !== 'win32') assert.equal(session.state, 'opening');
      await interrupt({ agent, worker: session.worker_pid, cancellation });
      await until(() => !isAlive(session.worker_pid), 'the worker to go');
      await service.runsOn();
    });
  }
});
