import assert from 'node:assert/strict';
import { Outbox, outboxMemory } from '../../engine-worker/io/outbox';

describe('the outbox', () => {
  it('gives each line once and in order, around the end of its ring, and refuses what does not fit', () => {
    const memory = outboxMemory();
    const writer = new Outbox(memory);
    const reader = new Outbox(memory);
    for (let round = 0; round < 10; round++) {
      const first = `${round}é`.repeat(7001);
      const second = `${round}b`.repeat(9001);
      assert.deepEqual([writer.put(first), writer.put(second), writer.put('c'.repeat(30_000))], ['first', 'added', 'full']);
      assert.equal(reader.take().toString(), first + second);
      assert.equal(reader.take(), undefined);
    }
  });
});
