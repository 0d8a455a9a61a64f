import assert from 'node:assert/strict';
import { relocate } from '../../analysis/code/relocate';

const FROM = 0x1000n;
const TO = 0x2000n;
const TRAP = '90cc90';
const copyOf = (code, arch = 'x64') => relocate(Buffer.from(`${code}9090`, 'hex'), FROM, TO, arch);
const hexOf = (code) => copyOf(code).bytes.toString('hex');

describe("an instruction's copy", () => {
  it('goes on after the original', () => {
    assert.equal(hexOf('55'), TRAP + '55' + 'e9f8efffff');
    assert.deepEqual([copyOf('55').trap, copyOf('55').entry], [TO, TO + 3n]);
    assert.deepEqual(copyOf('55').places.slice(2), [
      { address: TO + 3n, original: FROM, hasRun: false, pushed: 0 },
      { address: TO + 4n, original: FROM + 1n, hasRun: true, pushed: 0 },
    ]);
  });

  it('reaches the same data, also where a constant follows the distance', () => {
    assert.equal(hexOf('c70500300000' + '07000000'), TRAP + 'c705fd1f0000' + '07000000' + 'e9f8efffff');
  });

  it('branches to the same place, however short the original is', () => {
    assert.equal(hexOf('7410'), TRAP + '0f8409f0ffff' + 'e9f4efffff');
  });

  it("calls by pushing the original's return address", () => {
    const PUSH = TRAP + 'ff35efffffff';
    assert.equal(hexOf('e800010000'), '0510000000000000' + PUSH + 'e9eff0ffff' + 'e9eaefffff');
    assert.equal(hexOf('41ff5008'), '0410000000000000' + PUSH + '41ff6008' + 'e9eaefffff');
    assert.deepEqual(copyOf('ffd0').places.slice(2), [
      { address: TO + 11n, original: FROM, hasRun: false, pushed: 0 },
      { address: TO + 17n, original: FROM, hasRun: false, pushed: 8 },
    ]);
  });

  it('is 32-bit code for a 32-bit program', () => {
    assert.equal(copyOf('a100300000', 'x86').bytes.toString('hex'), TRAP + 'a100300000' + 'e9f8efffff');
    assert.equal(copyOf('ffd0', 'x86').bytes.toString('hex'), TRAP + '6802100000' + 'ffe0' + 'e9f3efffff');
    assert.equal(copyOf('ffd0', 'x86').places.at(-1).pushed, 4);
    assert.equal(copyOf('ff542408', 'x86'), undefined);
  });

  const refused = {
    'a system call': '0f05',
    'a fast fail': 'cd29',
    'a breakpoint': 'cc',
    'an undefined instruction': '0f0b',
    'a call through the stack': 'ff542408',
    'a far call': 'ff18',
    'a loop, which has no long form': 'e2f0',
    'the start of a transaction': 'c7f800000000',
  };
  for (const [what, code] of Object.entries(refused)) it(`is not made of ${what}`, () => assert.equal(copyOf(code), undefined));

  it('is not made where its data would be out of reach', () => {
    assert.equal(copyOf('8b0500000080'), undefined);
  });
});
