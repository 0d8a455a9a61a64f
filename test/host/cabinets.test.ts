import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import fc from 'fast-check';
import { unpack } from '../../host/files/archive';
import { lzxFrames } from '../../host/files/lzx';
import { compressLzx, lzxCabinet } from '../support/lzx';
import { sampleDump, temporary } from '../support/product';

const hasGcab = process.platform !== 'win32';
const pdb = readFileSync(sampleDump.replace(/dmp$/, 'pdb'));

/** x86 calls to near and far places, both ways, with operands that hold the opcode too. */
const calls = Buffer.concat(
  Array.from({ length: 8000 }, (_, index) => {
    const call = Buffer.of(0xe8, 0, 0, 0, 0, 0x90, 0x90);
    call.writeInt32LE([-7 * index, 0xe8e8, 99_000, -(2 ** 30), index][index % 5], 1);
    return call;
  }),
);
const files = {
  'part.pdb': pdb.subarray(0, 90_001),
  'empty.txt': Buffer.alloc(0),
  'calls.bin': calls,
  'again.pdb': pdb.subarray(0, 30_000),
};
const plain = Buffer.concat(Object.values(files));
const sizes = Object.fromEntries(Object.entries(files).map(([name, bytes]) => [name, bytes.length]));

function saved(bytes) {
  const path = join(temporary(), 'archive.cab');
  writeFileSync(path, bytes);
  return path;
}

async function unpacked(cabinet) {
  const files = await unpack(cabinet, 'cab', temporary());
  return Object.fromEntries(files.map(({ file }) => [basename(file), readFileSync(file)]));
}

/** Names what differs, where a failed deepEqual would print every byte. */
const differing = (found) => Object.keys(files).filter((name) => !found[name]?.equals(files[name]));

describe('a cabinet with LZX', () => {
  const mixed = [
    ['verbatim', 20_000],
    ['uncompressed', 15_001],
    ['aligned', 40_000],
    ['uncompressed', 10],
  ];
  const streams = {
    'one verbatim block, in the smallest window': { windowBits: 15, blocks: [['verbatim', Infinity]] },
    'aligned blocks, with matches far back in the largest window': { windowBits: 21, blocks: [['aligned', 50_000]] },
    'all three block types, across frames': { windowBits: 16, blocks: mixed },
    'translated calls': { windowBits: 18, blocks: mixed, translationSize: 150_000 },
  };
  for (const [kind, options] of Object.entries(streams)) {
    it(`is unpacked: ${kind}`, async () => {
      const cabinet = saved(lzxCabinet(sizes, compressLzx(plain, options), options.windowBits));
      assert.deepEqual(differing(await unpacked(cabinet)), []);
      if (!hasGcab) return;
      // Another project's decoder shows that this is LZX, and not a mistake that our two sides share.
      const folder = temporary();
      execFileSync('gcab', ['-x', '-C', folder, cabinet]);
      assert.deepEqual(differing(Object.fromEntries(Object.keys(files).map((name) => [name, readFileSync(join(folder, name))]))), []);
    });
  }

  it('is unpacked wherever its blocks end', () => {
    const block = fc.tuple(fc.constantFrom('verbatim', 'aligned', 'uncompressed'), fc.constantFrom(3001, 8192, 0x7fff, 0x8000, 0x8001));
    const data = plain.subarray(40_000, 110_000);
    const roundTrips = (blocks) => Buffer.concat([...lzxFrames(compressLzx(data, { windowBits: 15, blocks }), 15)]).equals(data);
    fc.assert(fc.property(fc.array(block, { minLength: 1, maxLength: 4 }), roundTrips), { numRuns: 12, seed: 1 });
  });

  it('is called damaged when its data ends early, or has no such block type or window', async () => {
    const [first, ...rest] = compressLzx(plain, { windowBits: 15, blocks: [['verbatim', Infinity]] });
    const damaged = [
      lzxCabinet(sizes, [{ ...first, data: first.data.subarray(0, 500) }, ...rest], 15),
      lzxCabinet(sizes, [{ ...first, data: Buffer.alloc(500, 0x7f) }, ...rest], 15),
      lzxCabinet(sizes, [first, ...rest], 22),
    ];
    for (const cabinet of damaged) await assert.rejects(unpacked(saved(cabinet)), /cannot be unpacked: its LZX data is damaged/);
  });
});

(hasGcab ? describe : describe.skip)('a cabinet with checksums', () => {
  it('is refused when one byte has changed', async () => {
    const source = join(temporary(), 'calls.bin');
    const cabinet = join(temporary(), 'stored.cab');
    // Its length leaves three bytes over for the checksum's last word.
    const content = calls.subarray(0, 40_003);
    writeFileSync(source, content);
    execFileSync('gcab', ['-cn', cabinet, source]);
    assert.ok((await unpacked(cabinet))['calls.bin'].equals(content));
    const bytes = readFileSync(cabinet);
    bytes[5000] ^= 1;
    await assert.rejects(unpacked(saved(bytes)), /does not match its checksum/);
  });
});
