import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { WorkerPool } from '../../sessions/worker/pool';
import { dist } from '../support/product';

// There, it could lie where Wine must put Windows' own pages, and the process would then fail to start.
(process.platform === 'linux' ? it : it.skip)('a program under Wine has no C heap at the program break', async () => {
  const worker = await new WorkerPool({ dist }).take();
  try {
    assert.doesNotMatch(readFileSync(`/proc/${worker.pid}/maps`, 'utf8'), /\[heap\]/);
  } finally {
    await worker.kill();
  }
});
