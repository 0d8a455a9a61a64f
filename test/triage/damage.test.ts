import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, openSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import * as L from '../../analysis/formats/minidump-layouts';
import { Pdb } from '../../analysis/formats/pdb';
import { userDumpSize } from '../../analysis/formats/user-dump';
import { asFirstChanceError } from '../../common/errors/error';
import { useAgent } from '../support/agent';
import { fixture } from '../support/fixtures';
import { assertHas } from '../support/match';
import { reading, streamIn } from '../support/minidump';
import { cli, cliPath, sampleDump, temporary, until } from '../support/product';
import { useTriager } from '../support/triager';
import { userDump } from '../support/user-dump';

const dump = readFileSync(sampleDump);
const pdb = readFileSync(sampleDump.replace(/dmp$/, 'pdb'));
const onUnix = process.platform === 'win32' ? it.skip : it;

/** Writes the files into a new folder, and returns the path of the first. */
function folderWith(files) {
  const folder = temporary();
  for (const [name, bytes] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), bytes);
  }
  return join(folder, Object.keys(files)[0]);
}

function changed(original, change) {
  const bytes = Buffer.from(original);
  change(bytes);
  return bytes;
}

describe('damage is named', () => {
  const triage = useTriager();

  it('in an archive with one flipped bit', async () => {
    const archives = { 'a.zip': zipSync({ 'a.dmp': dump }, { level: 0 }), 'a.dmp.gz': gzipSync(dump, { level: 0 }) };
    for (const [name, whole] of Object.entries(archives)) {
      const flipped = changed(whole, (bytes) => (bytes[2000] ^= 1));
      await assert.rejects(triage(folderWith({ [name]: flipped })), /cannot be unpacked: .*(checksum|data check)/);
    }
  });

  it("in a dump's lists and its exception", async () => {
    const { location, streams } = L.readDirectory(reading(dump));
    const at = (type) => streamIn(dump, type).Rva;
    const sizeOf = (type) => location.Rva + streams.findIndex(({ StreamType }) => StreamType === type) * L.MINIDUMP_DIRECTORY.size + 4;
    const firstName = at(L.ModuleListStream) + L.LIST_COUNT.size + L.MINIDUMP_MODULE.ModuleNameRva.offset;
    const cases = [
      [at(L.ModuleListStream), 0xffffffff, 'modules-missing', /None of the dump's modules can be read: its module list is damaged/],
      [at(L.ModuleListStream), 0, 'modules-missing', /its module list is damaged/],
      [firstName, 0, 'modules-missing', /Only 4 of the dump's 5 modules/],
      [sizeOf(L.ExceptionStream), 1, 'damaged-stream', /exception is damaged/],
      [at(L.ExceptionStream), 77, 'threads-missing', /of thread 77, which the dump lacks/],
    ];
    for (const [offset, value, code, message] of cases) {
      const path = folderWith({ 'a.dmp': changed(dump, (bytes) => bytes.writeUInt32LE(value, offset)) });
      assertHas(await triage(path), { warnings: [{ code, message }] });
    }
  });

  it('in a whole dump that points outside itself, which is not called truncated', async () => {
    const { location, streams } = L.readDirectory(reading(dump));
    const entry = location.Rva + streams.findIndex(({ StreamType }) => StreamType === L.MiscInfoStream) * L.MINIDUMP_DIRECTORY.size;
    const firstRange = streamIn(dump, L.MemoryListStream).Rva + L.LIST_COUNT.size + L.MINIDUMP_MEMORY_DESCRIPTOR.Memory.offset;
    const wildAt = (offset) => triage(folderWith({ 'a.dmp': changed(dump, (bytes) => bytes.writeUInt32LE(0x7000_0000, offset)) }));
    await assert.rejects(wildAt(entry + 8), /is damaged: its stream directory is damaged\./);
    const { warnings } = await wildAt(firstRange + 4);
    assertHas(warnings, [{ code: 'damaged-stream', message: /memory list is damaged/ }]);
    assert.ok(!warnings.some(({ code }) => code === 'truncated'));
  });

  it('in a USERDU64 dump that is cut short', async () => {
    const whole = userDump();
    assert.equal(userDumpSize(reading(whole)), whole.length);
    await assert.rejects(triage(folderWith({ 'a.dmp': whole.subarray(0, 500) })), /truncated: it has 500 bytes, .* 960/);
  });

  it('in a PDB, loose or in a store', async () => {
    const inStore = `inventory.pdb/${Pdb.open(reading(pdb)).key}/inventory.pdb`;
    const cases = [
      ['inventory.pdb', '', /damaged: it is empty/],
      ['inventory.pdb', pdb.subarray(0, 5000), /damaged: it is cut short, at 5000 of/],
      ['inventory.pdb', '<!DOCTYPE html><title>Sign in', /damaged: it is a web page/],
      ['inventory.pdb', changed(pdb, (bytes) => bytes.fill(0, 4096)), /damaged: its list of streams/],
      [inStore, pdb.subarray(0, 5000), /damaged: it is cut short/],
    ];
    for (const [name, bytes, message] of cases)
      assertHas(await triage(folderWith({ 'a.dmp': dump, [name]: bytes })), { warnings: [{ code: 'symbols-missing', message }] });
  });

  it('in whatever is thrown', () => {
    assert.match(asFirstChanceError({ hresult: 5 }).message, /failed unexpectedly: { hresult: 5 }/);
  });
});

describe('a command that cannot finish says why', () => {
  it('with no temporary folder', async () => {
    const missing = join(temporary(), 'missing');
    const env = { TMPDIR: missing, TEMP: missing, TMP: missing };
    const [triaged, examined] = await Promise.all([cli(['triage', sampleDump], env), cli(['doctor'], env)]);
    assertHas(triaged, { status: 1, stderr: /temporary folder .*missing does not exist/ });
    assert.match(examined.stdout, /does not exist\.\s+Set T\w+ to a folder/);
  });

  (existsSync('/dev/full') ? it : it.skip)('with a full disk', () => {
    const stdio = ['ignore', openSync('/dev/full', 'w'), 'pipe'];
    for (const args of [['triage', '--json', sampleDump], ['--help'], ['case', 'new', '--help'], ['--version']]) {
      const { status, stderr } = spawnSync(process.execPath, [cliPath, ...args], { stdio, encoding: 'utf8' });
      assertHas({ status, stderr }, { status: 1, stderr: /disk is full/ });
    }
  });

  onUnix('at Ctrl-C while it unpacks, and leaves nothing behind', async () => {
    const archive = folderWith({
      'a.zip': zipSync(Object.fromEntries(Array.from({ length: 3000 }, (_, index) => [`${index}.txt`, dump]))),
    });
    const scratch = temporary();
    const child = spawn(process.execPath, [cliPath, 'triage', archive], { env: { ...process.env, TMPDIR: scratch } });
    let said = '';
    child.stderr.on('data', (text) => (said += text));
    await until(() => said.includes('Unpacking'));
    child.kill('SIGINT');
    assert.deepEqual(await once(child, 'close'), [130, null]);
    assert.doesNotMatch(said, /unexpectedly/);
    assert.deepEqual(
      readdirSync(scratch).filter((name) => name.startsWith('firstchance-')),
      [],
    );
  });
});

describe('write_dump', () => {
  const agent = useAgent();

  it('takes any name, and leaves no file when it is cancelled', async () => {
    await agent.call('launch', { program: fixture('large'), args: ['containers', '200000'], history: false });
    await agent.call('go');
    const folder = temporary();
    const controller = new AbortController();
    const writing = agent.raw('write_dump', { path: join(folder, 'full.dmp'), full: true }, { signal: controller.signal });
    await until(() => readdirSync(folder).length > 0);
    controller.abort();
    await assert.rejects(writing);
    await agent.call('write_dump', { path: join(folder, 'x;y.dmp') });
    assert.deepEqual(readdirSync(folder), ['x;y.dmp']);
    await agent.call('open_dump', { path: join(folder, 'x;y.dmp') });
    assertHas(await agent.call('triage'), { category: 'null-dereference' });
  });
});
