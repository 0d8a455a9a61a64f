import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { findLauncher } from '../../host/engine';
import { useAgent } from '../support/agent';
import { fixture, lineOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { temporary, until } from '../support/product';
import { startService } from '../support/service';

describe('another computer, over the loopback', () => {
  const agent = useAgent(() => ['--symbols', dirname(fixture('app'))]);
  const cleanups = [];
  after(() => cleanups.forEach((cleanup) => cleanup()));

  /** Returns the client's connection string. */
  async function serve(program?) {
    const launcher = await findLauncher();
    const log = join(temporary(), 'log');
    const probe = createServer();
    await once(probe.listen(0, '127.0.0.1'), 'listening');
    const options = `port=${probe.address().port},password=sesame`;
    await once(probe.close(), 'close');
    const { toEngine } = launcher.paths;
    const args = [toEngine(launcher.engine.folder), `tcp:${options}`, ...(program ? [toEngine(program)] : [])];
    const { child } = await launcher.startProgram(fixture('server'), args, { log });
    cleanups.push(() => child.kill('SIGKILL'));
    assert.match(await until(() => readFileSync(log, 'utf8')), /ready 0\b/);
    return `tcp:server=127.0.0.1,${options}`;
  }

  /** The same server behind a link whose delay can be raised, as a real network's or a busy computer's is. */
  async function behindSlowLink(connection) {
    const port = Number(/port=(\d+)/.exec(connection)[1]);
    const link = { delay: 0, connection: '' };
    const proxy = createServer({ noDelay: true }, (client) => {
      const server = connect({ port, host: '127.0.0.1', noDelay: true });
      client.on('data', (data) => (link.delay ? setTimeout(() => server.write(data), link.delay) : server.write(data)));
      server.pipe(client);
      client.on('close', () => server.destroy());
      for (const socket of [client, server]) socket.on('error', () => undefined);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    cleanups.push(() => proxy.close());
    link.connection = connection.replace(/port=\d+/, `port=${proxy.address().port}`);
    return link;
  }

  it("joins a debug server's session, runs it to a breakpoint, and steps", async () => {
    const connection = await serve(fixture('app'));
    assert.doesNotMatch(await agent.refused('attach_remote', { connection: connection.replace('sesame', 'wrong') }, /password/), /wrong/);
    assertHas(await agent.call('attach_remote', { connection }), { state: 'stopped', target: /password=\*\*\*$/ });
    await agent.call('set_breakpoint', { expression: 'app!twice' });
    assertHas(await agent.call('go'), { reason: 'breakpoint', frame: { function: 'twice' } });
    assertHas(await agent.call('locals'), { variables: [{ name: 'value', value: 4 }] });
    assertHas(await agent.call('evaluate', { expression: 'first_order' }), {
      value: { children: [{ name: 'id', value: 7 }, { value: 2.5 }] },
    });
    assertHas(await agent.call('evaluate', { expression: 'greeting[1] + (@rsp > 0)' }), { value: { value: '试'.charCodeAt(0) + 1 } });
    assertHas(await agent.call('step_over'), { frame: { line: lineOf('app', 'twice-body') + 1 } });
    await agent.call('clear_breakpoints');
    await agent.call('set_breakpoint', { expression: `app.cpp:${lineOf('app', 'for-each')}` });
    await agent.call('go');
    assertHas(await agent.call('enumerate', { container_expr: 'numbers' }), { items: [{ value: 3 }, { value: 1 }, { value: 2 }] });
    assertHas(await agent.call('end_session'), { outcome: 'detached' });
  });

  it('attaches through a process server, and leaves the process running however slow the link is', async () => {
    const link = await behindSlowLink(await serve());
    const service = await startService();
    cleanups.push(service.stop);
    await agent.call('attach_remote', { connection: link.connection, pid: service.pid });
    await agent.call('set_breakpoint', { expression: 'app!tick' });
    assertHas(await agent.call('go'), { reason: 'breakpoint', frame: { function: 'tick' } });
    assertHas(await agent.call('evaluate', { expression: 'first_order.id' }), { value: { value: 7 } });
    link.delay = 5;
    assertHas(await agent.call('end_session'), { outcome: 'detached', confirmed: true });
    await service.runsOn();
  });

  it('does not confirm a detach that its dead worker could not make', async () => {
    const connection = await serve();
    const service = await startService();
    cleanups.push(service.stop);
    await agent.call('attach_remote', { connection, pid: service.pid });
    const [{ session_id, worker_pid }] = (await agent.call('session_status')).sessions;
    process.kill(worker_pid, 'SIGKILL');
    assertHas(await agent.call('end_session', { session_id }), { confirmed: false, warning: /could not be confirmed/ });
  });
});
