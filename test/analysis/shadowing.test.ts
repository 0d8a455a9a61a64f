import assert from 'node:assert/strict';
import { innermostFirst } from '../../analysis/debug-info/shadowing';

const ranges = (start, end) => [{ start: BigInt(start), end: BigInt(end) }];
const declared = (depth, home, start = 0, end = 100) => ({
  block: { depth, ranges: depth === 1 ? ranges(0, 100) : ranges(start, end) },
  homes: [{ ...home, ranges: ranges(start, end) }],
});
const onStack = (offset) => ({ register: 'rsp', offset });
const at = (offset) => ({ label: `at ${offset}`, address: 0x1000n + BigInt(offset) });
const inRegister = (name) => ({ label: name, register: { name } });
const dead = { label: 'dead' };
const order = (found, declarations) => innermostFirst(found, declarations, 50n)?.map(({ label }) => label);

describe('variables that share a name', () => {
  it('are ordered by their blocks, whichever the PDB has first', () => {
    const outer = declared(1, onStack(8));
    const inner = declared(2, onStack(16), 40, 60);
    assert.deepEqual(order([at(8), at(16)], [outer, inner]), ['at 16', 'at 8']);
    assert.deepEqual(order([at(8), at(16)], [inner, outer]), ['at 16', 'at 8']);
  });

  it('leave out a block that ends at the address', () => {
    const declarations = [declared(1, onStack(8)), declared(2, onStack(16), 20, 50), declared(2, onStack(24), 50, 70)];
    assert.deepEqual(order([at(8), at(24)], declarations), ['at 24', 'at 8']);
  });

  it('are ordered by declaration within one block, in memory or in registers', () => {
    assert.deepEqual(order([at(16), at(8)], [declared(1, onStack(16)), declared(1, onStack(8))]), ['at 8', 'at 16']);
    const declarations = ['rsi', 'r8', 'rbx'].map((register) => declared(1, { register }));
    assert.deepEqual(order(['sil', 'bl', 'r8d'].map(inRegister), declarations), ['bl', 'r8d', 'sil']);
  });

  it('are hidden by one that was optimised away, but not by that of a later loop', () => {
    const outer = declared(1, { register: 'rsi' });
    assert.deepEqual(order([inRegister('esi'), dead], [outer, declared(1, { register: 'rdi' }, 20, 30)]), ['dead', 'esi']);
    assert.deepEqual(order([inRegister('esi'), dead], [outer, declared(1, { register: 'rdi' }, 70, 80)]), ['esi', 'dead']);
  });

  it('hide constants that were declared before them', () => {
    const constant = { block: { depth: 1, ranges: ranges(0, 100) }, homes: [] };
    const found = [{ label: 'first' }, { label: 'second' }, at(8)];
    assert.deepEqual(order(found, [constant, { ...constant }, declared(1, onStack(8))]), ['at 8', 'second', 'first']);
  });

  it('get no order where the engine and the PDB disagree', () => {
    assert.equal(order([at(8), at(16)], [declared(1, onStack(8))]), undefined);
  });
});
