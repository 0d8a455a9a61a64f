import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { useAgent } from '../support/agent';
import { compiler } from '../support/compiler';
import { fixture, lineOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { withHandles } from './handle-stream';
import { cli, temporary } from '../support/product';

const program = (optimize) => fixture('hangs', { optimize, flags: compiler === 'clang' ? ['-lpthread'] : [] });
/** With a limit on frames, the tool leaves nothing out. */
const WHOLE = { frames: 8 };

describe('a program that is stuck', () => {
  const agent = useAgent();

  /** Runs the scenes until `count` waits have begun, and gives the report of that stop. */
  async function stopped(scenes, count, optimize = 2) {
    await agent.call('launch', { program: program(optimize), args: scenes, history: false });
    for (let attempt = 0; ; attempt++) {
      await agent.call('go', { timeout_ms: 100 });
      await sleep(200 * (attempt + 1));
      await agent.call('interrupt');
      const report = await agent.call('triage', WHOLE);
      if (report.waits?.length >= count || attempt === 10) return report;
    }
  }

  /** Each wait as text, with the namespace and function of each thread in place of its id. */
  function waitsIn({ waits, thread_groups: groups }) {
    const nameOf = (id) =>
      groups
        .find(({ threads }) => threads.includes(id))
        .frames.map((frame) => frame.function)
        .find((name) => /^\w+::[a-z_]+$/.test(name ?? '') && !name.startsWith('std::'));
    const line = ({ thread, kind, name, owner }) => [nameOf(thread), kind, name, owner && nameOf(owner)].filter(Boolean).join(' ');
    return waits.map(line).sort();
  }

  const STUCK = [
    'again::load srw-lock again::settings again::load',
    'bank::transfer srw-lock to->guard bank::transfer',
    'bank::transfer srw-lock to->guard bank::transfer',
    'join::finish srw-lock join::state join::shut_down',
    'join::shut_down thread worker join::finish',
    'kernel::use_both mutex kernel::printer kernel::use_both',
    'kernel::use_both mutex kernel::scanner kernel::use_both',
    'microsoft::both std-mutex microsoft::tables[0] microsoft::both',
    'microsoft::both std-mutex microsoft::tables[1] microsoft::both',
    'srw::count_orders srw-lock srw::orders srw::sell',
    'srw::sell srw-lock srw::stock srw::count_orders',
    'standard::both std-mutex standard::cache standard::both',
    'standard::both std-mutex standard::journal standard::both',
  ];

  for (const optimize of [0, 2]) {
    it(`names each lock and its owner at -O${optimize}, live and in a small dump`, async () => {
      const live = await stopped(['srw', 'bank', 'kernel', 'standard', 'microsoft', 'join', 'again'], STUCK.length, optimize);
      assert.deepEqual(waitsIn(live), STUCK);
      for (const { thread, owner, name } of live.waits) assert.equal(owner === thread, name === 'again::settings');
      assert.ok(Buffer.byteLength(JSON.stringify(await agent.call('triage'))) <= 8192);

      const path = join(temporary(), 'stuck.dmp');
      await agent.call('write_dump', { path });
      await agent.call('end_session');
      await agent.call('open_dump', { path });
      const dumped = await agent.call('triage', WHOLE);
      assert.deepEqual(waitsIn(dumped), STUCK);
      assertHas(dumped, { category: 'deadlock', crashed: false, bucket: live.bucket });
      const inferred = (kind) => dumped.waits.filter((wait) => kind.test(wait.name)).map((wait) => wait.inferred);
      assert.deepEqual(inferred(/^srw::/), [true, true]);
      assert.deepEqual(inferred(/^microsoft::/), [undefined, undefined]);
    });
  }

  it('marks an inferred cycle, blames the line that waits, and gives each deadlock its own bucket', async () => {
    const first = await stopped(['srw'], 2);
    // Either thread may be the first that the system lists.
    const [locks, waiter] = first.blame.function === 'srw::sell' ? ['stock, srw::orders', 'sell'] : ['orders, srw::stock', 'count_orders'];
    assert.match(first.summary, /^Deadlock \(inferred\): threads \d+, \d+ each hold an SRW lock that another needs/);
    assert.ok(first.summary.includes(`(srw::${locks})`), first.summary);
    assertHas(first.blame, { function: `srw::${waiter}`, line: lineOf('hangs', waiter) });
    const path = join(temporary(), 'srw.dmp');
    await agent.call('write_dump', { path, full: true });
    await agent.call('end_session');
    assert.match((await cli(['triage', path])).stdout, /Thread \d+ waits for SRW lock srw::stock, held by thread \d+ \(inferred\)/);

    const second = await stopped(['bank'], 2);
    assertHas(second, { category: 'deadlock', blame: { function: 'bank::transfer' } });
    assert.notEqual(second.bucket, first.bucket);
  });

  it("takes a kernel mutex's owner, and the thread that is joined, from a dump's handle data", async () => {
    const { waits, process } = await stopped(['kernel', 'join'], 4);
    const path = join(temporary(), 'handles.dmp');
    await agent.call('write_dump', { path });
    await agent.call('end_session');

    const handles = waits.filter(({ kind }) => kind !== 'srw-lock');
    const objects = handles.map(({ kind, lock, owner }) => ({ kind, handle: BigInt(lock), thread: owner, process: process.id }));
    // This owner is not the one that the code suggests, and the record wins.
    Object.assign(
      objects.find(({ kind }) => kind === 'mutex'),
      { thread: 4444, process: 8888 },
    );
    writeFileSync(path, withHandles(readFileSync(path), objects));
    await agent.call('open_dump', { path });
    const report = await agent.call('triage', WHOLE);
    for (const { kind, handle, thread, process: id } of objects) {
      const wait = report.waits.find(({ lock }) => BigInt(lock) === handle);
      assertHas(wait, { kind, owner: thread, owner_process: id === process.id ? undefined : id, inferred: undefined, orphaned: undefined });
    }
  });

  // Windows may move a woken thread to the lock's queue without running it, and its stack then stays that of a sleeper.
  (compiler === 'msvc' ? it.skip : it)(
    'is a deadlock when a woken thread cannot get its lock back from the one that joins it',
    async () => {
      const report = await stopped(['woken'], 2, 0);
      assert.equal(report.category, 'deadlock');
      assert.deepEqual(waitsIn(report), ['woken::stop thread worker woken::work', 'woken::work srw-lock woken::jobs woken::stop']);
    },
  );

  it('is no deadlock when the waiters have let their locks go, and a sleeping thread has both', async () => {
    const report = await stopped(['slow'], 2);
    assertHas(report, { category: 'hang', deadlock: undefined });
    assert.deepEqual(waitsIn(report), ['slow::visit srw-lock slow::left slow::hog', 'slow::visit srw-lock slow::right slow::hog']);
  });

  it('is not stuck when its threads are only idle, and says what they wait for', async () => {
    const report = await stopped(['idle'], 6);
    assertHas(report, { category: 'none', deadlock: undefined });
    assert.deepEqual(waitsIn(report), [
      'idle::consume condition-variable idle::queue.filled',
      'idle::consume condition-variable idle::queue.filled',
      'idle::relay event idle::ping',
      'idle::relay event idle::pong',
      'idle::supervise event idle::stop',
      'idle::supervise thread either[1] idle::consume',
    ]);
  });
});
