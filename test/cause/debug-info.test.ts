import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DebugInfo } from '../../analysis/debug-info/debug-info';
import { inlineRanges } from '../../analysis/debug-info/inline-ranges';
import { scopesAt } from '../../analysis/debug-info/model';
import { Pdb } from '../../analysis/formats/pdb';
import { root } from '../support/product';

const BASE = 0x140000000n;
const sample = readFileSync(join(root, 'samples', 'inventory.pdb'));

function open(bytes) {
  const pdb = Pdb.open((offset, size) => bytes.subarray(offset, offset + size));
  return pdb && new DebugInfo(pdb, BASE, 'x64');
}

/** The sample's own functions lie in its first pages. */
function routinesOf(info) {
  const found = new Set();
  for (let offset = 0x1000n; offset < 0x2000n; offset += 16n) found.add(info.routineAt(BASE + offset));
  return [...found].filter(Boolean);
}

describe("A PDB's variables and types", () => {
  const ship = routinesOf(open(sample)).find(({ body }) => body.name === 'ship');

  it('gives each variable its function, inlined or not, and its home', () => {
    assert.deepEqual(
      ship.variables.map(({ name, scope, isParameter, homes }) => [
        scope.name,
        name,
        isParameter,
        homes.map(({ register }) => register).join(),
      ]),
      [
        ['ship', 'order', true, 'rsp'],
        ['ship', 'item', false, 'rsp'],
        ['take', 'item', true, 'rsp'],
        ['take', 'quantity', true, 'rsp'],
      ],
    );
    assert.equal(ship.optimized, false);
    assert.deepEqual(
      scopesAt(ship, ship.inlined[0].ranges[0].start).map(({ name }) => name),
      ['take', 'ship'],
    );
    assert.deepEqual([...new Set(ship.lines().map(({ line }) => line))], [29, 30, 31, 32, 33]);
  });

  it("finds a class's definition from its declaration", () => {
    const { isReference, target } = ship.variables[0].type;
    assert.equal(isReference, true);
    assert.deepEqual(
      target.members.map(({ name, offset, type }) => [name, offset, type.kind, type.size]),
      [
        ['id', 0, 'scalar', 4],
        ['item', 8, 'pointer', 8],
        ['quantity', 16, 'scalar', 4],
      ],
    );
  });

  it('knows where a global ends', () => {
    const info = open(sample);
    const held = [];
    for (let offset = 0x2000n; offset < 0x20000n; offset += 4n) if (info.globalAt(BASE + offset)?.name === 'items') held.push(offset);
    assert.equal(held.length * 4, 2 * 28);
  });

  it('reads the ranges of an inlined function, in either piece of its caller', () => {
    const pieces = [0x1000n, 0x9000n].map((start) => ({ start, end: start + 0x400n }));
    // Offset 0x67, a line, then length 0xf at 8 further on; in the second piece, offset 0x1ed and length 4.
    const annotations = Buffer.from('0367' + '0602' + '0c0f08' + '0201' + '0381ed' + '0404' + '00', 'hex');
    assert.deepEqual(inlineRanges(annotations, pieces), [
      { start: 0x1067n, end: 0x107en },
      { start: 0x91edn, end: 0x91f1n },
    ]);
  });

  it('gives less, and never throws, when the file is damaged', () => {
    let read = 0;
    for (let seed = 1; seed <= 150; seed++) {
      const bytes = Buffer.from(sample);
      for (let at = 4096 + ((seed * 37) % 251); at < bytes.length; at += 251 + seed) bytes[at] = (at * seed) >> 3;
      const info = open(bytes);
      for (const routine of info ? routinesOf(info) : []) {
        routine.lines();
        for (const { type, scope } of routine.variables) read += [scope.name, type.target?.members?.map((member) => member.type)].length;
      }
      info?.globalAt(BASE + 0x3000n);
    }
    assert.ok(read > 100, 'Most damaged files should still have variables to read.');
  });
});
