import assert from 'node:assert/strict';
import { appendFileSync, copyFileSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { CacheStore } from '../../crashes/cache-store';
import { triageMany } from '../../crashes/folder-triage';
import { watchFolders } from '../../crashes/watch';
import { renderFolderPage } from '../../reports/page/folder';
import { WorkerPool } from '../../sessions/worker/pool';
import { assertHas } from '../support/match';
import { cli, dist, sampleDump, temporary } from '../support/product';
import { seeded } from '../support/random';

const samplePdb = sampleDump.replace(/dmp$/, 'pdb');
const TIME_STAMP_OFFSET = 20;

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());

/** The sample, as if it had crashed on that day of March. */
function dumpOf(day) {
  const dump = readFileSync(sampleDump);
  dump.writeUInt32LE(Date.UTC(2026, 2, day) / 1000, TIME_STAMP_OFFSET);
  return dump;
}

function folderOf(...days) {
  const folder = temporary();
  copyFileSync(samplePdb, join(folder, 'inventory.pdb'));
  for (const day of days) writeFileSync(join(folder, `${day}.dmp`), dumpOf(day));
  return folder;
}

describe("the triage cache's files", () => {
  it('give the value that was put, or none, however they are damaged', () => {
    const folder = temporary();
    const store = new CacheStore(folder);
    const value = { facts: { bucket: 'abort:app.exe!größe:12345678', lines: 'a\nb' } };
    store.put('key', value);
    assert.deepEqual(store.get('key'), value);
    const [path] = filesIn(folder);
    const whole = readFileSync(path);
    const random = seeded(18);
    const noise = (size) => Buffer.from(Array.from({ length: size }, () => random(256)));
    const damages = [
      (at) => whole.subarray(0, at),
      (at) => Buffer.from(whole).fill(whole[at] ^ (1 << random(8)), at, at + 1),
      (at) => Buffer.from(whole).fill(0, at),
      (at) => Buffer.concat([whole.subarray(0, at), noise(1 + random(40)), whole.subarray(at)]),
      (at) => noise(at),
    ];
    let refused = 0;
    for (let round = 0; round < 1000; round++) {
      writeFileSync(path, damages[round % damages.length](random(whole.length)));
      const read = store.get('key');
      if (read === undefined) refused++;
      else assert.deepEqual(read, value, `round ${round}`);
    }
    assert.ok(refused > 950);
    store.put('key', value);
    assert.deepEqual(store.get('key'), value);
  });

  it('stay within their limit, and the oldest go', () => {
    const folder = temporary();
    const room = 256;
    const store = new CacheStore(folder, room * 4096);
    for (let index = 0; index < 600; index++) store.put(`old ${index}`, index);
    for (const path of filesIn(folder)) utimesSync(path, 1, 1);
    store.put('new', true);
    store.trim();
    assert.ok(filesIn(folder).length <= room);
    assert.equal(store.get('new'), true);
  });
});

describe('a folder that is triaged again and again', () => {
  const cache = temporary();
  const pool = new WorkerPool({ dist });
  let workersTaken = 0;
  const take = pool.take.bind(pool);
  pool.take = (...args) => {
    workersTaken++;
    return take(...args);
  };
  before(() => (process.env.FIRSTCHANCE_TRIAGE_CACHE = cache));
  after(() => {
    process.env.FIRSTCHANCE_TRIAGE_CACHE = 'off';
    return pool.close();
  });

  async function run(folder, options = {}) {
    workersTaken = 0;
    const inbox = await triageMany(pool, [folder], { recursive: true, ...options });
    return { ...inbox, analysed: workersTaken > 0 };
  }

  it('analyses a dump once, whatever its name, and again when its PDB arrives or the cache is damaged', async () => {
    const folder = folderOf(1, 5);
    rmSync(join(folder, 'inventory.pdb'));
    const bare = await run(folder);
    assertHas(bare, { analysed: true, report: { buckets: [{ count: 2, first_seen: /^2026-03-01/, last_seen: /^2026-03-05/ }] } });
    assert.doesNotMatch(bare.report.buckets[0].summary, /take/);
    assert.equal(JSON.stringify(await run(folder)), JSON.stringify({ ...bare, analysed: false }));

    copyFileSync(samplePdb, join(folder, 'inventory.pdb'));
    assertHas(await run(folder), { analysed: true, report: { buckets: [{ count: 2, summary: /in take/ }] } });
    copyFileSync(join(folder, '1.dmp'), join(folder, 'copy.dmp'));
    assertHas(await run(folder), { analysed: false, report: { total: 3 } });

    for (const path of filesIn(cache)) writeFileSync(path, 'damaged');
    const [one, other] = await Promise.all([run(folder), run(folder)]);
    assertHas(one, { analysed: true, report: { buckets: [{ count: 3, summary: /in take/ }] } });
    assert.deepEqual(other.report, one.report);
  });

  it('counts every dump in an archive', async () => {
    const folder = folderOf();
    writeFileSync(join(folder, 'three.zip'), zipSync({ 'a.dmp': dumpOf(1), 'b.dmp': dumpOf(2), 'old/a.dmp': dumpOf(3) }));
    const expected = { total: 3, buckets: [{ count: 3, files: [/three.zip.a.dmp$/, /three.zip.b.dmp$/, /old.a.dmp$/] }] };
    assertHas(await run(folder), { analysed: true, report: expected });
    assertHas(await run(folder), { analysed: false, report: expected });
  });

  it('keeps what was done before an interrupt', async () => {
    const folder = folderOf(11, 12, 13);
    const stop = new AbortController();
    const cut = await run(folder, { signal: stop.signal, onProgress: () => stop.abort() });
    assertHas(cut.report, { total: 1, interrupted: { files_left: 2 } });
    assertHas(await run(folderOf(11)), { analysed: false, report: { total: 1 } });
  });

  it('marks buckets new, known or gone, and fails a build on a new one', async () => {
    const folder = folderOf(1, 5);
    const { report } = await run(folder);
    const baseline = join(temporary(), 'baseline.json');
    const gate = () => cli(['triage', folder, '--baseline', baseline, '--fail-on-new']);
    // As PowerShell's > writes it.
    writeFileSync(baseline, `\ufeff${JSON.stringify(report)}`, 'utf16le');
    assertHas(await gate(), { status: 0, stdout: /0 new, 0 gone[^]*\[known, was 2\]/ });
    writeFileSync(baseline, JSON.stringify({ ...report, buckets: [{ ...report.buckets[0], bucket: 'abort:other:0', summary: 'Mended' }] }));
    assertHas(await gate(), { status: 4, stdout: /1 new, 1 gone[^]*\[new\] `item`[^]*\[gone\] Mended/ });
    assertHas((await run(folder, { baseline: folderOf(5) })).report, { buckets: [{ status: 'known', baseline_count: 1 }] });
  });

  it('warns when its baseline had no symbols', async () => {
    const baseline = folderOf(1);
    rmSync(join(baseline, 'inventory.pdb'));
    const { report } = await run(folderOf(1), { baseline });
    assertHas(report, { buckets: [{ status: 'new' }], warnings: [{ code: 'baseline-symbols' }] });
  });

  it('is watched, and a dump counts only once it is whole', async () => {
    const folder = folderOf(1);
    const stop = new AbortController();
    const rounds = watchFolders(pool, [folder], { recursive: true, signal: stop.signal }, { poll: 20, settle: 20, stalled: 60_000 });
    assertHas((await rounds.next()).value.inbox.report, { total: 1 });
    const dump = dumpOf(5);
    writeFileSync(join(folder, 'late.dmp'), dump.subarray(0, 1000));
    setTimeout(() => appendFileSync(join(folder, 'late.dmp'), dump.subarray(1000)), 2000);
    const { arrived, failed } = (await rounds.next()).value;
    stop.abort();
    assertHas(arrived, [{ file: /late.dmp$/, summary: /in take/, truncated: undefined }]);
    assert.deepEqual(failed, []);
    assert.equal((await rounds.next()).done, true);
  });

  it('has a page that reaches every dump, with a column for each day', async () => {
    const folder = folderOf(1, 5);
    for (let index = 0; index < 250; index++) copyFileSync(join(folder, '5.dmp'), join(folder, `copy${index}.dmp`));
    const page = renderFolderPage(await run(folder), { folder });
    assert.equal(page.match(/data-action="dump"/g).length, 252);
    assert.equal(page.match(/<button class="day"/g).length, 5);
  });
});
