// The registry's own rules, with workers that only say which target they hold.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { FirstChanceError } from '../../common/errors/error';
import { OPERATOR } from '../../sessions/access/actor';
import { execute } from '../../sessions/actions/raw';
import { Registry } from '../../sessions/registry';
import { WorkerGone } from '../../sessions/worker/worker';
import { temporary } from '../support/product';

const folder = temporary();

function fakeWorker(alive) {
  let target, exit;
  const pending = new Set();
  const worker = {
    launcher: { paths: { toEngine: (path) => basename(path) } },
    exited: new Promise((resolve) => (exit = resolve)),
    async kill() {
      alive.delete(worker);
      exit('killed');
      for (const reject of pending) reject(new WorkerGone('killed'));
    },
    call(op, args) {
      const result = new Promise((resolve, reject) => {
        if (!alive.has(worker)) return reject(new WorkerGone('gone'));
        pending.add(reject);
        if (args.command === 'hang') return;
        setTimeout(() => {
          if (op === 'open') target = args.target.path;
          if (op === 'execute') target += ' replaced';
          // One of the two raw commands does not say what it does.
          resolve({ state: 'stopped', target, has_target: true, replaced: args.command === 'alias', outcome: 'closed', confirmed: true });
        }, args.limit ?? 0);
      });
      return { result, cancel() {} };
    },
  };
  alive.add(worker);
  return worker;
}

function fakeRegistry(alive = new Set()) {
  return new Registry({
    workers: { take: async () => fakeWorker(alive) },
    limits: () => ({ call: 15, interrupt: 2, release: 5, shutdown: 5 }),
  });
}

/** The workers never read it, so its signature is enough. */
function dumpNamed(name) {
  const path = join(folder, name);
  writeFileSync(path, 'MDMP'.padEnd(64, '\0'));
  return { kind: 'file', path };
}

describe('the session registry', () => {
  it('never lets an id reach another target, and answers every call', () => {
    const step = fc.tuple(
      fc.constantFrom('open', 'open', 'read', 'read', 'read', 'read', 'end', '.opendump x', 'alias', 'hang', 'die', 'wait', 'wait'),
      fc.nat(50),
      fc.nat(3),
    );
    let reached = 0;
    const run = async (steps) => {
      const alive = new Set();
      const registry = fakeRegistry(alive);
      /** Each id that has been given out, with the target that it must reach. */
      const promises = [];
      const calls = [];
      for (const [index, [action, pick, delay]] of steps.entries()) {
        const [id, target] = promises[pick % promises.length] ?? ['none'];
        const perform = async () => {
          if (action === 'open')
            return promises.push([(await registry.open(OPERATOR, dumpNamed(`dump ${index}`))).session.id, `dump ${index}`]);
          if (action === 'die') return [...alive][pick % alive.size]?.kill();
          const handle = registry.resolve(OPERATOR, id);
          if (action === 'end') return registry.end(handle.session, 'ended');
          if (action === 'read') {
            assert.equal((await handle.call('threads', { limit: delay })).target, target);
            reached++;
            return;
          }
          const { retired, cut } = await execute(handle, action);
          if (retired && !cut) promises.push([handle.session.id, `${target} replaced`]);
        };
        if (action === 'wait') await sleep(delay);
        else
          calls.push(
            perform().then(
              () => undefined,
              (error) => (error instanceof FirstChanceError ? undefined : error),
            ),
          );
        assert.ok(registry.sessions.filter(({ isUsable }) => isUsable).length <= 4);
      }
      assert.deepEqual((await Promise.all(calls)).filter(Boolean), []);
      await registry.close();
      assert.equal(alive.size, 0);
    };
    return fc
      .assert(fc.asyncProperty(fc.array(step, { minLength: 20, maxLength: 60 }), run), { seed: 3, numRuns: 150 })
      .then(() => assert.ok(reached > 100));
  });

  it('reclaims the oldest idle session, but never a live one or one that a person views', async () => {
    const registry = fakeRegistry();
    const open = (request) => registry.open(OPERATOR, request, { timeout: 60_000 });
    await open({ kind: 'attach', name: 'live' });
    const viewed = await open(dumpNamed('viewed'));
    const { session: idle } = await open(dumpNamed('idle'));
    await open({ kind: 'attach', name: 'also live' });
    viewed.view(() => {});
    await open({ kind: 'attach', name: 'newest' });
    assert.throws(() => registry.resolve(OPERATOR, idle.id), /reclaimed/);
    assert.equal(registry.resolve(OPERATOR).session.label, 'newest');
    await assert.rejects(open(dumpNamed('one too many')), /live.*viewed.*also live.*newest/s);
    await registry.close();
  });
});
