import assert from 'node:assert/strict';
import fc from 'fast-check';
import * as L from '../../analysis/formats/minidump-layouts';
import { MomentDump } from '../../analysis/history/moment-dump';
import { MemoryCopy, PAGE_SIZE } from '../../analysis/history/pages';
import { destinationOf, indexOfPosition, lastDifferent } from '../../sessions/history/navigation';
import { streamIn } from '../support/minidump';

const BASE = 0x7ff600000000 - 3 * PAGE_SIZE;

/** Each page is filled with its number; `null` leaves it out. */
function copyOf(fills, earlier?) {
  const memory = new MemoryCopy();
  fills.forEach((fill, index) => fill !== null && memory.add(BASE + index * PAGE_SIZE, Buffer.alloc(PAGE_SIZE, fill), earlier));
  if (earlier) memory.shareBlocksWith(earlier);
  return memory;
}

describe('copies of memory', () => {
  it('cost only the pages that have changed, and nothing for zeros', () => {
    const first = copyOf([1, 2, 0, 3]);
    const second = copyOf([1, 9, 0, null, 4], first);
    assert.deepEqual(
      [first.bytesNotIn(), second.bytesNotIn(first), first.bytesNotIn(second)],
      [3 * PAGE_SIZE, 2 * PAGE_SIZE, 2 * PAGE_SIZE],
    );
    assert.deepEqual([...first.read(BASE + 2 * PAGE_SIZE - 1, 2)], [2, 0]);
    assert.equal(second.read(BASE + 3 * PAGE_SIZE - 1, 2), undefined);
  });

  it('are each read back from one dump file, in any order', () => {
    const fills = fc.array(fc.constantFrom(null, 0, 0, 0, 0, 1, 2), { maxLength: 200, size: 'max' });
    const property = fc.property(fc.array(fills, { minLength: 1, maxLength: 4 }), (moments) => {
      const copies = [];
      for (const moment of moments) copies.push(copyOf(moment, copies.at(-1)));
      const dump = new MomentDump();
      let file = Buffer.alloc(0);
      for (const index of [...moments.keys(), 0].reverse()) {
        const copy = { arch: 'x64', pid: 1, system: [10, 0, 1], time: 1, modules: [], threads: [], regions: [], memory: copies[index] };
        const { header, offset, parts } = dump.show(copy, null);
        file = Buffer.concat([Buffer.concat([file], offset), ...parts]);
        header.copy(file);
        const { Rva } = streamIn(file, L.MemoryListStream);
        const found = moments[index].map(() => null);
        for (const { StartOfMemoryRange, Memory } of L.MINIDUMP_MEMORY_DESCRIPTOR.decodeAll(file, L.LIST_COUNT.read(file, Rva), Rva + 4))
          for (let at = 0; at < Memory.DataSize; at += PAGE_SIZE)
            found[(Number(StartOfMemoryRange) - BASE + at) / PAGE_SIZE] = file[Memory.Rva + at];
        assert.deepEqual(found, moments[index]);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 30 });
  });
});

describe('moving among moments', () => {
  const moments = ['step', 'breakpoint', 'step', 'data-breakpoint', 'step'].map((reason, index) => ({
    reason,
    position: `${(index + 8).toString(16).toUpperCase()}:0`,
  }));
  const move = (from, how, reverse?, present = 4) => destinationOf(moments, from, present, { how, reverse });

  it('steps by one moment, and continues to a hit or to an end', () => {
    assert.deepEqual(
      [move(4, 'over', true), move(1, 'out'), move(0, 'into', true)],
      [{ index: 3 }, { index: 2 }, { index: 0, atStart: true }],
    );
    assert.deepEqual([move(3, 'go', true), move(1, 'go', true)], [{ index: 1 }, { index: 0, atStart: true }]);
    assert.deepEqual([move(1, 'go'), move(3, 'go'), move(4, 'over', false, 5)], [{ index: 3 }, { index: 4 }, { index: 5 }]);
  });

  it('finds a position, a percentage, and where a value last differed', () => {
    assert.deepEqual(
      ['0a:0', '1:0', '0', '50', '100'].map((position) => indexOfPosition(moments, 4, position)),
      [2, -1, 0, 2, 4],
    );
    assert.deepEqual(
      [3, 2, 1].map((from) => lastDifferent([null, 'a', 'b', 'b'], from)),
      [1, 1, -1],
    );
  });
});
