// What an ending reports when the worker cannot make it.
import assert from 'node:assert/strict';
import { OPERATOR } from '../../sessions/access/actor';
import { Registry } from '../../sessions/registry';
import { sessionOf } from '../../sessions/session';
import { WorkerPool } from '../../sessions/worker/pool';
import { fixture } from '../support/fixtures';
import { dist } from '../support/product';
import { startService } from '../support/service';

// Windows has no signal that stops a process.
(process.platform === 'win32' ? describe.skip : describe)('ending a session whose worker hangs', () => {
  let service;
  let registry;
  let canStartWorkers;
  beforeEach(async () => {
    service = await startService();
    canStartWorkers = true;
    const pool = new WorkerPool({ dist });
    const take = () => (canStartWorkers ? pool.take() : Promise.reject(new Error('Out of memory.')));
    registry = new Registry({ workers: { take, launcher: () => pool.launcher() }, limits: () => ({ release: 200 }) });
  });
  afterEach(async () => {
    await registry.close();
    service.stop();
  });

  async function openAndHang(request) {
    const { session } = await registry.open(OPERATOR, request);
    process.kill(sessionOf(session).worker.pid, 'SIGSTOP');
    return session;
  }

  it('is confirmed when another worker has repaired the process', async () => {
    const session = await openAndHang({ kind: 'attach', pid: service.pid });
    assert.deepEqual(await registry.end(session, 'test'), { outcome: 'detached', confirmed: true });
    await service.runsOn();
  });

  it('is not confirmed when no repair could run', async () => {
    const session = await openAndHang({ kind: 'attach', pid: service.pid });
    canStartWorkers = false;
    assert.deepEqual(await registry.end(session, 'test'), { outcome: 'detached', confirmed: false });
  });

  it('is not confirmed for a launched program, whose end nobody has seen', async () => {
    const session = await openAndHang({ kind: 'launch', program: fixture('app') });
    assert.deepEqual(await registry.end(session, 'test'), { outcome: 'terminated', confirmed: false });
  });
});
