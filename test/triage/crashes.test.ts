import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as L from '../../analysis/formats/minidump-layouts';
import { useAgent } from '../support/agent';
import { compiler } from '../support/compiler';
import { beside, crashDump, isolated } from '../support/dumps';
import { lineOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { reading } from '../support/minidump';
import { cli, cliJson, temporary } from '../support/product';
import { assertStackToMain } from '../support/stacks';
import { useTriager } from '../support/triager';

const blames = (name) => ({ blame: { module: 'crashes.exe', function: name } });
const EXPECTED = {
  'null-write': {
    category: 'null-dereference',
    exception: { access: 'write', accessed_address: '0x10' },
    blame: { function: 'null_write', line: lineOf('crashes', 'null-write') },
  },
  freed: { category: 'use-after-free', exception: { accessed_address: '0xdddddddddddddde5' }, ...blames('access') },
  uninitialized: { category: 'uninitialized-memory' },
  wild: { category: 'bad-pointer', exception: { access: 'read', accessed_address: '0x12345678900' } },
  'call-null': { category: 'null-dereference', ...blames('call_null') },
  execute: { category: 'bad-pointer', exception: { access: 'execute' }, ...blames('call_null') },
  divide: { category: 'divide-by-zero', ...blames('divide') },
  system: { category: 'null-dereference', ...blames('in_system') },
  'fast-fail': { category: 'fast-fail', exception: { detail: /STACK_COOKIE/ } },
  heap: { category: 'heap-corruption' },
  verifier: { category: 'verifier-stop' },
  throw: { category: 'cpp-exception', crashed: true, ...blames('throw_error') },
  abort: { category: 'abort', crashed: true, ...blames('give_up') },
  terminate: { category: 'abort', summary: /std::terminate/, ...blames('lose_hope') },
  memory: { category: 'out-of-memory', ...blames('too_large') },
  parameter: { category: 'invalid-parameter' },
  filtered: { category: 'null-dereference', exception: { detail: /found on the stack/ }, ...blames('null_write') },
  pure: { category: 'pure-call', ...blames('Shape::describe') },
  overflow: { category: 'stack-overflow', exception: { detail: /p[io]ng → p[io]ng/ } },
};

const TERMINATING = ['abort', '__gnu_cxx::__verbose_terminate_handler', '__cxxabiv1::__terminate', 'std::terminate'];
const RAISING = ['RaiseException', 'raise'];
/** As clang builds it with MinGW's runtime. Below each are the CALLERS. */
const STACKS = {
  'null-write': ['null_write'],
  freed: ['access'],
  uninitialized: ['access'],
  wild: ['access'],
  'call-null': ['0x0', 'call_null'],
  execute: ['data', 'call_null'],
  divide: ['divide'],
  system: ['strlen', 'in_system'],
  'fast-fail': RAISING,
  heap: RAISING,
  verifier: RAISING,
  throw: [...TERMINATING, '_cxa_throw', 'throw_error'],
  abort: ['abort', 'give_up'],
  terminate: [...TERMINATING, 'lose_hope'],
  memory: [...TERMINATING, '_cxa_throw', 'operator new', 'too_large'],
  parameter: RAISING,
  filtered: ['null_write'],
  pure: [...TERMINATING, '_cxa_pure_virtual', 'Shape::describe', 'Square::Square'],
};
const CALLERS = ['crash', 'follow', 'main'];

function assertThroughGenerated(frames) {
  // A frame in no module is labelled by its address.
  assertStackToMain(frames, ['null_write', frames[1].address, 'through_generated', ...CALLERS]);
}

describe('triage of our own crashes', () => {
  const agent = useAgent();
  const triage = useTriager();
  const names = ({ frames }) => frames.filter(({ module }) => module === 'crashes.exe').map((frame) => frame.function);

  for (const [kind, expected] of Object.entries(EXPECTED)) {
    it(`names ${kind}`, async () => {
      const report = await triage(await crashDump(agent, kind));
      assertHas(report, expected);
      // Which function the stack runs out in depends on its size.
      if (kind === 'overflow')
        assertStackToMain(report.frames.slice(report.frames.findLastIndex((frame) => /^p[io]ng$/.test(frame.function)) + 1), CALLERS);
      else if (compiler !== 'msvc') assertStackToMain(report.frames, [...STACKS[kind], ...CALLERS]);
    });
  }

  it('names a call into a DLL that was unloaded', async () => {
    const bytes = readFileSync(await crashDump(agent, 'unloaded'));
    const path = join(temporary(), 'unloaded.dmp');
    // Under Wine the list of unloaded modules is written with 65,536 entries, and the engine then ignores it.
    const header = bytes.indexOf(Buffer.from(Uint32Array.of(12, 24, 0x10000).buffer));
    const entry = bytes.indexOf(Buffer.from(Uint32Array.of(14, 12 + 24 * 0x10000).buffer));
    if (header >= 0) bytes.writeUInt32LE(2, header + 8);
    if (entry >= 0) bytes.writeUInt32LE(12 + 24 * 2, entry + 4);
    writeFileSync(path, bytes);
    const { summary, frames } = await triage(path, dirname(await crashDump(agent, 'unloaded')));
    assert.match(summary, /^Call into an unloaded DLL in version\.dll/);
    assertHas(frames[0], { module: 'version.dll', unloaded: true });
    assertStackToMain(frames.slice(1), ['call_unloaded', ...CALLERS]);
  });

  for (const full of [true, false]) {
    it(`shows generated code, and its caller, in a ${full ? 'full' : 'small'} dump`, async () => {
      const { frames } = await triage(await crashDump(agent, 'generated', { full }));
      assertThroughGenerated(frames);
    });
  }

  it('takes captured code for code, in a dump that does not say how memory is protected', async () => {
    const dump = await crashDump(agent, 'generated', { full: true });
    const bytes = readFileSync(dump);
    const path = join(temporary(), 'plain.dmp');
    const { location, streams } = L.readDirectory(reading(bytes));
    const regions = streams.findIndex(({ StreamType }) => StreamType === L.MemoryInfoListStream);
    assert.ok(regions >= 0);
    L.MINIDUMP_DIRECTORY.encode().copy(bytes, location.Rva + regions * L.MINIDUMP_DIRECTORY.size);
    writeFileSync(path, bytes);
    assertThroughGenerated((await triage(path, dirname(dump))).frames);
  });

  it('names a deadlock, with its locks and owners, and groups the idle threads', async () => {
    const report = await triage(await crashDump(agent, 'deadlock', { full: true }));
    assertHas(report, { category: 'deadlock', crashed: false, thread_groups: [{ count: 3 }] });
    assert.deepEqual(report.waits.map(({ name }) => name).sort(), ['accounts', 'ledger']);
    assert.deepEqual(
      report.waits.map(({ owner }) => owner).reverse(),
      report.waits.map(({ thread }) => thread),
    );
  });

  it('recovers the true stack from the PDB alone, and marks what it had to guess without one', async () => {
    const dump = await crashDump(agent, 'null-write', { path: 'laodfqs' });
    const truth = await triage(dump);
    const withPdb = await triage(isolated(dump, 'pdb'));
    const bare = await triage(isolated(dump));
    // The standard library's frames and the lambdas' names differ between compilers.
    const written = truth.frames.filter(({ file, function: name }) => file?.endsWith('crashes.cpp') && !name.includes('lambda'));
    const ways = ['compare', 'by_function', 'with_floats', 'with_objects', 'with_alloca', 'large_frame'];
    assertStackToMain(written, ['null_write', 'crash', 'follow', 'follow', ...ways.flatMap((name) => [name, 'follow']), 'main']);
    assert.deepEqual(names(withPdb), names(truth));
    assertHas(withPdb.warnings, [{ code: 'image-missing' }]);
    assertHas(bare, {
      category: 'null-dereference',
      blame: { module: 'crashes.exe' },
      frames: [{ trust: 'context' }, { trust: 'scan' }],
      warnings: [{ code: 'symbols-missing' }],
    });
    await agent.call('open_dump', { path: isolated(dump, 'pdb') });
    assert.deepEqual(names(await agent.call('backtrace', { limit: 100 })), names(truth));
  });

  it('groups a folder into buckets, whatever the depth of recursion, and a bad dump costs only itself', async () => {
    const folder = beside(await crashDump(agent, 'null-read'), 'exe', 'pdb');
    mkdirSync(join(folder, 'inner'));
    const members = {
      'a.dmp': ['null-write', ''],
      'inner/b.MDMP': ['null-write', 'rrr'],
      'c.hdmp': ['null-write', ''],
      'd.dmp': ['null-read', ''],
      'e.dmp': ['overflow', ''],
      'no-extension': ['overflow', 'l'],
    };
    for (const [name, [kind, path]] of Object.entries(members)) copyFileSync(await crashDump(agent, kind, { path }), join(folder, name));
    writeFileSync(join(folder, 'empty.dmp'), '');
    const expected = {
      total: 7,
      buckets: [
        { count: 3, summary: /null_write/ },
        { count: 2, category: 'stack-overflow' },
        { count: 1, summary: /null_read/ },
      ],
      failed: [{ file: /empty.dmp$/, message: /is empty/ }],
    };
    assertHas(await cliJson(['triage', folder, '--symbols', folder]), expected);
    assertHas(await agent.call('triage_folder', { path: folder, recursive: false }), { total: 6 });
  });

  it("writes a page in which the target's text stays text", async () => {
    const page = join(temporary(), 'report.html');
    assert.equal((await cli(['triage', await crashDump(agent, 'throw', { full: true }), '--html', page])).status, 0);
    assert.match(readFileSync(page, 'utf8'), /default-src 'none'[^]*disk &#60;b&#62;full/);
    assert.doesNotMatch(readFileSync(page, 'utf8'), /<script|<b>full/);
  });

  it('explains every kind of code', async () => {
    const codes = {
      '0xc0000005': /ACCESS_VIOLATION/,
      '0x80070002': /FILE_NOT_FOUND/,
      5: /ERROR_ACCESS_DENIED/,
      '0xd1': /DRIVER_IRQL_NOT_LESS_OR_EQUAL/,
      2: /FAST_FAIL_STACK_COOKIE/,
      '-1073741819': /ACCESS_VIOLATION/,
    };
    for (const [code, name] of Object.entries(codes)) assertHas((await agent.call('explain_code', { code })).meanings, [{ name }]);
  });
});
