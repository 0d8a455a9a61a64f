import assert from 'node:assert/strict';
import { statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { OPERATOR } from '../../sessions/access/actor';
import { profileConnection, readProfiles } from '../../host/profiles';
import { execute } from '../../sessions/actions/raw';
import { Registry } from '../../sessions/registry';
import { WorkerPool } from '../../sessions/worker/pool';
import { startAgent, useAgent } from '../support/agent';
import { useEditor } from '../support/editor';
import { fixture, lineOf, onlyWithClang, sourceOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { dist, sampleDump, temporary, until } from '../support/product';
import { At, BASE, Guest } from './guest';

onlyWithClang('attaching to a kernel, with a stand-in guest', () => {
  const agent = useAgent();
  const editor = useEditor();
  let guest, connection;
  beforeEach(async () => {
    guest = new Guest(fixture('driver.c', { kind: 'driver', as: 'ntkrnlmp' }));
    connection = await guest.listen();
  });
  afterEach(() => guest.close());

  it('parks one worker on a silent guest, says so, and recovers', async () => {
    guest.silent = true;
    const { session_id, link } = await agent.call('attach_kernel', { connection });
    assert.equal(link, 'connecting');
    await agent.refused('attach_kernel', { connection }, /is using it/);
    await agent.refused('registers', {}, /25 seconds/);
    assertHas(await agent.call('open_dump', { path: sampleDump }), { state: 'stopped' });
    assertHas(await agent.call('end_session', { session_id }), { state: 'ended' });
  });

  it('connects, reads memory, resumes, breaks in, and leaves the guest running', async () => {
    await agent.call('attach_kernel', { connection });
    assertHas(await agent.call('wait_for_stop', { timeout_ms: 60_000 }), { state: 'stopped' });
    assertHas(await agent.call('read_memory', { address: String(BASE + BigInt(At.text)), size: 5 }), {
      hex: Buffer.from('guest').toString('hex'),
    });
    assertHas([await agent.call('threads'), await agent.call('kernel_drivers')], [{ threads: [{ name: 'Processor 0' }] }, { total: 1 }]);
    assertHas(await agent.call('go', { timeout_ms: 300 }), { state: 'running' });
    await until(() => !guest.halted);
    assertHas(await agent.call('interrupt'), { state: 'stopped', reason: 'pause' });
    assertHas(await agent.call('end_session'), { outcome: 'resumed', confirmed: true });
    assert.ok(await until(() => !guest.halted));
  });

  it("serves a driver developer's loop in the editor", async () => {
    const driver = fixture('driver.c', { kind: 'driver' });
    const line = lineOf('driver.c', 'complete');
    const trapIn = (base) =>
      until(
        () => !guest.halted && [...guest.traps.values()].find((trap) => (trap - BASE) >> 20n === BigInt(base >> 20)),
        'a breakpoint in the driver',
      );
    const configuration = {
      kernel: connection,
      symbolSearchPath: dirname(driver),
      breakOnLoad: ['driver'],
      driverFiles: { '\\SystemRoot\\System32\\drivers\\driver.sys': driver },
      symbolOptions: { moduleFilter: { excludedModules: ['nt*'] } },
    };
    await editor.start('attach', configuration, () =>
      editor.request('setBreakpoints', { source: { path: sourceOf('driver.c') }, breakpoints: [{ line }] }),
    );
    await until(() => !guest.halted);
    guest.print('hello from DbgPrint\n');
    await until(() => editor.output().includes('hello from DbgPrint'));
    assert.equal(await guest.replacementSize('\\SystemRoot\\System32\\drivers\\driver.sys'), statSync(driver).size);
    for (const base of [1 << 20, 2 << 20, 3 << 20]) {
      guest.load('driver.sys', driver, base);
      assertHas(await editor.next('stopped'), { reason: 'module load' });
      await editor.request('continue', { threadId: editor.thread });
      guest.stop(await trapIn(base));
      assertHas({ ...(await editor.next('stopped')), ...(await editor.top()) }, { reason: 'breakpoint', name: 'Dispatch', line });
      await editor.request('continue', { threadId: editor.thread });
      await until(() => !guest.halted);
      if (base === 2 << 20) await guest.reboot();
      else guest.unload('driver.sys', base);
      await until(() => !guest.halted);
    }
    await editor.request('disconnect');
    assert.ok(await until(() => !guest.halted));
  });

  it('switches the process context', async () => {
    const kernel = fixture('kernel.c', { as: 'nt', flags: ['-I/usr/x86_64-w64-mingw32/include/ddk', '-w'] });
    guest.close();
    guest = new Guest(kernel);
    const registry = new Registry({ workers: new WorkerPool({ dist }), symbols: () => ({ paths: [dirname(kernel)] }) });
    try {
      const handle = await registry.open(OPERATOR, { kind: 'kernel', connection: await guest.listen() });
      await until(() => handle.session.state === 'stopped');
      // The guest runs no code, so its list of processes is linked from here.
      for (const assignment of [
        'PsActiveProcessHead.Flink = &processes[1].ActiveProcessLinks',
        'processes[1].ActiveProcessLinks.Flink = &PsActiveProcessHead',
      ]) {
        await handle.call('evaluate', { expression: assignment.replace(/Ps|processes/g, 'nt!$&'), effects: 'all' });
      }
      const { address } = await handle.call('switch_process', { process: '900' });
      assertHas(await handle.call('processes', {}), { processes: [{ name: 'service.exe', address }] });
      assertHas(await execute(handle, '? @$proc'), { output: `~${address.slice(-8)}` });
    } finally {
      await registry.close();
    }
  });

  it('keeps a key out of every answer', async () => {
    const key = 'zz1.zz2.zz3.zz4';
    const mistakes = [
      { connection: `net:port=50000 key=${key}` },
      { connection: `net:port=1,key= ${key}` },
      { connection: `net:port=1,\nkey=${key}` },
      { connection: `net:port=1,${key}` },
      { profile: `net:port=1,key=${key}` },
    ];
    for (const args of mistakes) assert.doesNotMatch(await agent.refused('attach_kernel', args, /not repeated/), /zz\d/);
    const other = await startAgent([], { FIRSTCHANCE_PROFILE_LAB: connection, FIRSTCHANCE_PROFILE_NET: `net:port=1,key=${key}` });
    try {
      assertHas(await other.call('attach_kernel', { profile: 'lab' }), { kind: 'kernel', target: connection });
      await other.call('launch', { command_line: 'cmd.exe /c set FIRSTCHANCE' });
      const { output } = await other.call('go');
      assert.ok(output.includes('FIRSTCHANCE_OFFLINE') && !output.includes(key), output);
    } finally {
      await other.close();
    }
  });
});

describe('kernel profiles', () => {
  it('come from a file that only the user can read, whose mistakes are not quoted', async () => {
    const path = join(temporary(), 'profiles.json');
    writeFileSync(path, '{"format":1,"profiles":{"lab":"net:port=1,key=1.2.3.4"}}', { mode: 0o600 });
    assert.equal((await readProfiles(path)).get('lab'), 'net:port=1,key=1.2.3.4');
    writeFileSync(path, '{"profiles":{"lab":net:port=1,key=1.2.3.4}}');
    await assert.rejects(readProfiles(path), ({ message }) => /not valid JSON/.test(message) && !message.includes('1.2.3.4'));
    await assert.rejects(profileConnection('no-such-profile'), /FIRSTCHANCE_PROFILE_NO_SUCH_PROFILE/);
    if (process.platform === 'win32') return;
    writeFileSync(`${path}2`, '{}', { mode: 0o644 });
    await assert.rejects(readProfiles(`${path}2`), /chmod 600/);
  });
});
