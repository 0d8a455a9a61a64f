import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import * as L from '../../analysis/formats/minidump-layouts';
import { assertHas } from '../support/match';
import { reading, streamIn } from '../support/minidump';
import { cliJson, sampleDump, temporary } from '../support/product';
import { seeded } from '../support/random';
import { useTriager } from '../support/triager';

const dump = readFileSync(sampleDump);
const pdb = readFileSync(sampleDump.replace(/dmp$/, 'pdb'));

function saved(name, bytes, folder = temporary()) {
  const path = join(folder, name);
  writeFileSync(path, bytes);
  return path;
}

/** The sample with a few numbers overwritten, and now and then cut short. */
function damaged(random) {
  const pick = (choices) => choices[random(choices.length)];
  const streams = L.readDirectory(reading(dump))
    .streams.map(({ Location }) => Location)
    .filter(({ DataSize }) => DataSize);
  // The signature is spared, or it would be no dump at all.
  const anywhere = { Rva: 4, DataSize: dump.length - 4 };
  const bytes = Buffer.from(dump);
  for (let count = 1 + random(8); count > 0; count--) {
    // Most of a dump is memory, so half of the damage goes to the structures that describe it.
    const { Rva, DataSize } = pick([{ Rva: 4, DataSize: 200 }, pick(streams), anywhere, anywhere]);
    const value = pick([0, 0xffffffff, 0x7fffffff, random(2 ** 32), random(dump.length)]);
    bytes.writeUInt32LE(value, Math.min(Rva + random(DataSize), dump.length - 4));
  }
  return random(10) ? bytes : bytes.subarray(0, 4 + random(bytes.length));
}

describe('files as people have them', () => {
  const triage = useTriager();
  const named = { category: 'null-dereference', blame: { function: 'take' } };

  it('opens any name, in a read-only folder, with the PDB beside it', async () => {
    const path = saved(process.platform === 'win32' ? 'Über uns; 调试器.txt' : 'Über "uns"; 调试器?.txt', dump);
    saved('inventory.pdb', pdb, dirname(path));
    chmodSync(dirname(path), 0o555);
    assertHas(await triage(path).finally(() => chmodSync(dirname(path), 0o755)), { ...named, file: path });
  });

  it('opens .zip, .cab and .gz, and uses a PDB inside', async () => {
    assertHas(await triage(saved('report.zip', zipSync({ 'logs/crash.bin': dump, '../../inventory.pdb': pdb }))), named);
    assertHas(await triage(saved('crash.dmp.gz', gzipSync(dump))), { category: 'null-dereference' });
    if (process.platform === 'win32') return;
    const cabinet = join(temporary(), 'report.cab');
    execFileSync('gcab', ['-czn', cabinet, sampleDump, sampleDump.replace(/dmp$/, 'pdb')]);
    assertHas(await triage(cabinet), named);
  });

  it('analyses a truncated dump, with a warning', async () => {
    assertHas(await triage(saved('cut.dmp', dump.subarray(0, dump.length - 500))), {
      category: 'null-dereference',
      warnings: [{ code: 'truncated' }],
    });
  });

  it('says so when a dump holds no stack', async () => {
    const bytes = Buffer.from(dump);
    L.LIST_COUNT.write(bytes, 0, streamIn(dump, L.MemoryListStream).Rva);
    const noStack = { StartOfMemoryRange: 0n, Memory: { Rva: 0, DataSize: 0 } };
    L.MINIDUMP_THREAD.Stack.write(bytes, noStack, streamIn(dump, L.ThreadListStream).Rva + L.LIST_COUNT.size);
    assertHas(await triage(saved('bare.dmp', bytes)), {
      category: 'null-dereference',
      frame_count: 1,
      warnings: [{ code: 'stack-missing' }],
    });
  });

  it('names what is wrong with a file that is no dump', async () => {
    const linux = Buffer.from(dump);
    L.MINIDUMP_SYSTEM_INFO.PlatformId.write(linux, 0x8201, streamIn(dump, L.SystemInfoStream).Rva);
    const files = [
      [linux, /Linux/],
      ['', /is empty/],
      ['<!DOCTYPE html><title>Sign in', /web page/],
      ['hello', /text file/],
      [pdb, /is a PDB/],
      [dump.subarray(0, 40), /damaged|truncated/],
      [gzipSync(Buffer.alloc(200 << 20)), /unpacks to more than/],
      [zipSync({ 'a.txt': pdb }), /no crash dump/],
    ];
    for (const [bytes, message] of files) await assert.rejects(triage(saved('crash.dmp', bytes)), message);
    await assert.rejects(triage(join(temporary(), 'nope.dmp')), /does not exist/);
  });

  it('warns of a symbol folder that is missing', async () => {
    assertHas(await triage(sampleDump, join(temporary(), 'nope')), { ...named, warnings: [{ message: /nope does not exist/ }] });
  });

  it('gives each of 1,000 damaged dumps a report or a clear error', async function () {
    this.timeout(600_000);
    const random = seeded(6);
    const folder = temporary();
    saved('inventory.pdb', pdb, folder);
    for (let index = 0; index < 1000; index++) saved(`${index}.dmp`, damaged(random), folder);
    const { total, buckets, failed } = await cliJson(['triage', folder]);
    assert.equal(total, 1000);
    assert.match(buckets[0].summary, /in take/);
    assert.ok(buckets[0].count > 300);
    // A worker that crashes or hangs has an error of another kind, and fails this.
    const unexplained = failed.filter(({ message }) => !/\.dmp is damaged: /.test(message));
    assert.deepEqual(unexplained, []);
  });
});
