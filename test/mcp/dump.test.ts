import assert from 'node:assert/strict';
import { isAlive } from '../../host/scratch';
import { startAgent, useAgent } from '../support/agent';
import { assertHas } from '../support/match';
import { sampleDump, until } from '../support/product';

const ENDLESS = '.while (1) { .echo again; .sleep 1 }';

describe('an agent on a dump', () => {
  const agent = useAgent(['--access', 'full']);
  const open = async () => (await agent.call('open_dump', { path: sampleDump })).session_id;
  const status = async (id, from = agent) => (await from.call('session_status')).sessions.find(({ session_id }) => session_id === id);

  it('reads threads, modules, registers, memory, code, symbols and source', async () => {
    await open();
    assertHas(await agent.call('threads'), { total: 1, threads: [{ current: true }] });
    assertHas((await agent.call('modules')).modules, [{ name: 'inventory.exe', base: '0x140000000', symbols: 'pdb' }]);
    assertHas((await agent.call('processes')).processes, [{ name: 'inventory.exe' }]);
    const { registers } = await agent.call('registers', { all: true });
    assertHas(registers, [{ name: 'st0', kind: 'float' }]);
    assert.equal(registers.find(({ name }) => name === 'xmm0').float32.length, 4);
    const rsp = BigInt(registers.find(({ name }) => name === 'rsp').value) + 16n;
    for (const address of ['@rsp+16', String(rsp), `0x${rsp.toString(16)}`, rsp.toString(16).padStart(16, '0').replace(/.{8}/, '$&`')]) {
      assertHas(await agent.call('read_memory', { address, size: 4 }), { address: `0x${rsp.toString(16)}`, hex: /^[\da-f]{8}$/ });
    }
    assertHas(await agent.call('read_memory', { address: 0, size: 2 }), { hex: '????', unreadable: [{ size: 2 }] });
    assertHas((await agent.call('disassemble', { count: 1 })).instructions, [{ text: /^mov/, line: 31 }]);
    assertHas((await agent.call('lookup_symbol', { symbol: 'inventory!shi*' })).symbols, [{ name: /ship/ }]);
    assertHas(await agent.call('source', { frame: 1 }), { function: 'ship', lines: [{ text: /take\(/ }] });
    assertHas(await agent.call('locals'), { variables: [{ name: 'quantity', value: 5 }] });
    assertHas(await agent.call('dx', { expression: '"a;b".Length' }), { output: /: 0x3/ });
  });

  it('refuses operands that could hold a command, and survives a mistyped expression', async () => {
    await open();
    for (const address of ['0; q', '0\nq', '"0"']) await agent.refused('read_memory', { address, size: 1 }, /operand|may not/);
    await agent.refused('dx', { expression: '1; q' }, /operand|may not/);
    await agent.refused('execute', { command: '? nope +' }, /resolve|Syntax/);
    await agent.refused('backtrace', { thread: 99_999 }, /no thread 99999/);
    assertHas(await agent.call('triage'), { crashed: true });
  });

  it('pages long output within 8 KiB, and searches it', async () => {
    await open();
    const first = await agent.call('execute', { command: 'x inventory!*' });
    assert.ok(Buffer.byteLength(JSON.stringify(first)) <= 8192);
    assert.notEqual((await agent.call('read_output', { cursor: first.cursor })).output, first.output);
    assertHas(await agent.call('read_output', { cursor: first.cursor, find: '!SHIP (' }), { output: /^[^\n]*ship[^\n]*\n$/ });
    const symbols = await agent.call('lookup_symbol', { symbol: 'inventory!*' });
    assert.ok(Buffer.byteLength(JSON.stringify(symbols)) <= 8192);
    assertHas(await agent.call('lookup_symbol', { cursor: symbols.cursor }), { total: symbols.total });
  });

  it('keeps the output of an endless command, and serves others meanwhile', async () => {
    const busy = await open();
    const other = await open();
    assertHas(await agent.call('execute', { session_id: busy, command: ENDLESS, timeout_ms: 300 }), {
      output: /again/,
      truncated: true,
      cut: /interrupted/,
    });
    const endless = agent.call('execute', { session_id: busy, command: ENDLESS });
    await until(async () => (await status(busy)).busy_with);
    assertHas(await agent.call('threads', { session_id: other }), { total: 1 });
    assertHas(await agent.call('interrupt', { session_id: busy }), { interrupted: 'call' });
    assertHas(await endless, { truncated: true });
  });

  it('sends progress, and can be cancelled', async () => {
    const id = await open();
    const controller = new AbortController();
    await assert.rejects(agent.raw('execute', { command: ENDLESS }, { signal: controller.signal, onprogress: () => controller.abort() }));
    assertHas(await agent.call('threads', { session_id: id }), { total: 1 });
  });

  it('retires the handle when a raw command may have replaced the target, by name or not', async () => {
    for (const command of ['q', '.if (1) { .detach }']) {
      const id = await open();
      await agent.raw('execute', { command });
      await agent.refused('threads', { session_id: id }, /retired.*s\d+-/s);
      await agent.refused('threads', {}, /no target/i);
      await agent.call('end_session');
    }
  });

  it('loses only the session whose worker is killed', async () => {
    const kept = await open();
    const lost = await open();
    const endless = agent.refused('execute', { command: ENDLESS }, /worker.*(died|ended)/);
    await until(async () => (await status(lost)).busy_with);
    process.kill((await status(lost)).worker_pid, 'SIGKILL');
    await endless;
    assertHas([await status(lost), await status(kept)], [{ state: 'failed' }, { current: true }]);
    assertHas(await agent.call('triage'), { crashed: true });
  });

  it('leaves no worker when the server is killed, even a busy one', async () => {
    const doomed = await startAgent(['--access', 'full']);
    const { session_id: id } = await doomed.call('open_dump', { path: sampleDump });
    const { worker_pid: pid } = await status(id, doomed);
    doomed.raw('execute', { command: ENDLESS }).catch(() => undefined);
    await until(async () => (await status(id, doomed)).busy_with);
    process.kill(doomed.pid, 'SIGKILL');
    assert.ok(await until(() => !isAlive(pid)));
  });
});
