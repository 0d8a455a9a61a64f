import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { diagnose } from '../../analysis/diagnosis/rules';
import { useAgent } from '../support/agent';
import { compile } from '../support/compiler';
import { onlyWithClang, sourceOf } from '../support/fixtures';
import { root } from '../support/product';

describe("a bucket's key", () => {
  const own = (name, rest = {}) => ({
    address: '0x401000',
    module: 'app.exe',
    function: name,
    line: 9,
    trust: 'unwind',
    system: false,
    ...rest,
  });
  const system = (offset) => ({ address: '0x7000', module: 'ntdll.dll', offset, trust: 'context', system: true });
  const guess = (offset) => own(undefined, { offset, line: undefined, trust: 'scan' });
  const exception = { code: 0xc0000005, address: '0x401000', parameters: ['0x0', '0x10'], pointerSize: 8 };
  function keyOf(stack, rest = {}) {
    const frames = stack.map((frame) => (typeof frame === 'string' ? own(frame) : frame));
    return diagnose({ kind: 'user', thread: { id: 4 }, process: { name: 'app.exe' }, frames, exception, warnings: [], ...rest }).bucket;
  }

  it('outlasts the marks that a build leaves in names', () => {
    const builds = [
      ['?A0x1b2c3d4e::work', '?A0x99aa00ff::work', "`anonymous namespace'::work"],
      ['<lambda_0f3a9c>::operator()', '<lambda_77be01>::operator()'],
      ['run::__l2::<lambda_1>::operator()', "run::`5'::<lambda_2>::operator()"],
      ['app::work::h0123456789abcdef', 'app::work::hfedcba9876543210'],
    ];
    for (const names of builds) assert.equal(new Set(names.map((name) => keyOf([name, 'main']))).size, 1, names.join());
    assert.equal(new Set(builds.map(([name]) => keyOf([name, 'main']))).size, builds.length);
  });

  it('is the same at any depth of a recursion, and another for another caller', () => {
    const key = keyOf(['leaf', 'visit', 'main']);
    assert.equal(keyOf(['leaf', 'visit', 'visit', 'main']), key);
    assert.equal(keyOf(['leaf', 'visit', 'left', 'visit', 'right', 'visit', 'main']), key);
    assert.equal(keyOf(['visit', 'left', 'visit', 'main']), keyOf(['visit', 'main']));
    assert.notEqual(keyOf(['leaf', 'save', 'main']), key);
  });

  it("rests on no guessed frame, and on no offset in the system's code", () => {
    assert.equal(keyOf([system('0x10'), guess('0x100')]), keyOf([system('0x20'), guess('0x200'), guess('0x300')]));
    assert.equal(keyOf(['work', { ...guess('0x100'), function: 'exported' }]), keyOf(['work']));
    const kernel = { kind: 'kernel', exception: undefined, bugcheck: { code: 0x139, parameters: ['0x3', '0x0', '0x0', '0x0'] } };
    assert.equal(keyOf([system('0x10'), guess('0x100')], kernel), keyOf([system('0x10'), guess('0x200')], kernel));
  });

  it('takes all the elements of an array for one', () => {
    const through = (expression) => keyOf(['work'], { cause: { role: 'pointer', expression, origin: [] } });
    assert.equal(through('slots[3]'), through('slots[14]'));
    assert.notEqual(through('slots[3]'), through('spare[3]'));
  });
});

onlyWithClang('the buckets of two releases of one program', () => {
  const agent = useAgent();
  const BUGS = ['payer', 'payee', 'empty', 'closed', 'negative', 'lock-early', 'lock-late'];

  function release(name, edit) {
    const folder = join(root, 'build', 'fixtures', `release-${name}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'releases.cpp'), edit(readFileSync(sourceOf('releases'), 'utf8')));
    return compile(join(folder, 'releases.cpp'), join(folder, 'releases.exe'), { optimize: 2 });
  }

  async function reportOn(program, bug, depth) {
    await agent.call('launch', { program, args: [bug, String(depth)], history: false });
    let report;
    do {
      const { state } = await agent.call('go', { timeout_ms: bug.startsWith('lock') ? 300 : 60_000 });
      if (state === 'running') await agent.call('interrupt');
      report = await agent.call('triage');
    } while (!report.crashed && report.category !== 'deadlock');
    await agent.call('end_session');
    return report;
  }

  it('are the same for each bug, though its line has moved, and differ between the bugs of one function', async function () {
    this.timeout(300_000);
    const earlier = release('earlier', (source) => source.replace(/^ *\/\/\+ .*\n/gm, ''));
    const later = release('later', (source) => source.replaceAll('//+ ', ''));
    const keys = new Set();
    for (const [depth, bug] of BUGS.entries()) {
      const before = await reportOn(earlier, bug, 0);
      const after = await reportOn(later, bug, depth);
      assert.notEqual(after.blame.line, before.blame.line, bug);
      assert.equal(after.bucket, before.bucket, bug);
      keys.add(before.bucket);
    }
    assert.equal(keys.size, BUGS.length);
  });
});
