import assert from 'node:assert/strict';
import { leapOverRecursion } from '../../analysis/stack/recursion';
import { MadeUpTarget } from '../support/made-up-target';

const SP = 0x100000n;
const A = 0x401010n;
const B = 0x402020n;
const MAIN = 0x403030n;

/** A stack of these frames, innermost first, each an address and a size in slots. Returns every frame's registers too. */
function stackOf(frames, arch = 'x64') {
  const target = new MadeUpTarget(arch);
  const slots = [];
  const contexts = frames.map(([ip, size], index) => {
    const sp = SP + BigInt(slots.length * (arch === 'x64' ? 8 : 4));
    // A frame's lowest slot holds a leftover of its caller's address.
    const caller = frames[index + 1]?.[0] ?? 0n;
    slots.push(caller, ...Array(size - 2).fill(BigInt(index)), caller);
    return target.context({ ip, sp, fp: sp + 8n });
  });
  return { target: target.pointers(SP, slots), contexts };
}

const repeated = (turn, times) => Array(times).fill(turn).flat();

describe('a leap over a recursion', () => {
  const mutual = [
    ...repeated(
      [
        [A, 6],
        [B, 4],
      ],
      20_000,
    ),
    [MAIN, 8],
    [MAIN, 8],
  ];

  for (const arch of ['x64', 'x86']) {
    it(`lands on a true frame near its end, on ${arch}`, () => {
      const { target, contexts } = stackOf(mutual, arch);
      const { frames, turns, context } = leapOverRecursion(target, contexts.slice(0, 64), Infinity);
      const { ip, sp, fp } = contexts[63 + frames * turns];
      assert.deepEqual([frames, turns, context.ip, context.sp, context.fp], [2, 19_966, ip, sp, fp]);
    });
  }

  it('ends before one call that is made from elsewhere, and at its limit', () => {
    const { target, contexts } = stackOf([...repeated([[A, 6]], 500), [B, 6], ...repeated([[A, 6]], 500)]);
    assert.equal(leapOverRecursion(target, contexts.slice(0, 64), Infinity).turns, 434);
    assert.equal(leapOverRecursion(target, contexts.slice(0, 64), 100).turns, 98);
  });

  it('is not made where the frames grow, or are no cycle', () => {
    for (const frameAt of [(index) => [A, 4 + index], (index) => [A + BigInt(index), 4]]) {
      const { target, contexts } = stackOf(Array.from({ length: 200 }, (_, index) => frameAt(index)));
      assert.equal(leapOverRecursion(target, contexts.slice(0, 64), Infinity), undefined);
    }
  });
});
