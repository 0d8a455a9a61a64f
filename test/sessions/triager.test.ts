// How many dumps share a worker, and what is said when one dies. The workers are made up, and act on the dump's name.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { damagedDump } from '../../common/errors/files';
import { Triager } from '../../crashes/triager';
import { WorkerGone } from '../../sessions/worker/worker';
import { temporary } from '../support/product';

function dumpNamed(name) {
  const path = join(temporary(), name);
  writeFileSync(path, 'MDMP'.padEnd(64, '\0'));
  return path;
}

function fakeWorkers({ engineLoads = true } = {}) {
  const source = {
    started: 0,
    alive: 0,
    async take() {
      source.started++;
      source.alive++;
      let exit;
      const exited = new Promise((resolve) => (exit = resolve));
      exited.then(() => source.alive--);
      async function answer(op, { target }) {
        if (!engineLoads || target?.path === 'crashes') {
          exit('its last words');
          await exited;
          throw new WorkerGone('its last words');
        }
        if (target?.path === 'damaged') throw damagedDump('<file>', 'it has no threads');
        return op === 'triage' ? { warnings: [], next_steps: [] } : { state: 'stopped' };
      }
      return {
        launcher: { paths: { toEngine: (path) => basename(path) } },
        exited,
        kill: async () => exit('killed'),
        call: (op, args) => ({ result: answer(op, args), cancel() {} }),
      };
    },
  };
  return source;
}

describe('a triager', () => {
  it('keeps its worker through a damaged dump, and tells a crash of the engine from that', async () => {
    const workers = fakeWorkers();
    const triager = new Triager(workers, {});
    const sound = dumpNamed('sound');
    assert.equal((await triager.triage(sound)).file, sound);
    await assert.rejects(triager.triage(dumpNamed('damaged')), { code: 'damaged-dump' });
    await triager.triage(sound);
    assert.equal(workers.started, 1);

    await assert.rejects(triager.triage(dumpNamed('crashes')), { code: 'engine-crashed', message: /crashes.*its last words/s });
    await triager.triage(sound);
    await triager.close();
    assert.deepEqual([workers.started, workers.alive], [2, 0]);
  });

  it('does not blame the dump when no worker lives', async () => {
    const triager = new Triager(fakeWorkers({ engineLoads: false }), {});
    await assert.rejects(triager.triage(dumpNamed('sound')), { code: 'worker-start' });
  });
});
