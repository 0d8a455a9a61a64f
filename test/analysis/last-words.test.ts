import assert from 'node:assert/strict';
import { reportOf } from '../../analysis/diagnosis/report';
import { diagnose } from '../../analysis/diagnosis/rules';
import { lastWordsFacts } from '../../analysis/facts/last-words';
import { hex } from '../../common/hex';
import { MadeUpTarget } from '../support/made-up-target';
import { assertHas } from '../support/match';
import { seeded } from '../support/random';

const APP = 0x400000n;
const RUNTIME = 0x70000000n;
const SP = 0x100000n;
const FRAME = 0x800n;

const raised = (code, ...parameters) => ({ code, address: hex(APP), parameters: parameters.map(hex), pointerSize: 4 });
const BREAKPOINT = raised(0x80000003, 0);
const ABORT = raised(0xc0000409, 7);
const ENDINGS = {
  BREAKPOINT,
  ABORT,
  FAULT: raised(0xc0000005, 0, 0),
  COOKIE: raised(0xc0000409, 2),
  DEBUGGER: { ...BREAKPOINT, planted: true },
};

const wide = (text) => Buffer.from(`${text}\0`, 'utf16le');
const newTarget = (arch = 'x86') =>
  new MadeUpTarget(arch).module('app.exe', APP, 0x10000).module('ucrtbase.dll', RUNTIME, 0x10000, { system: true });

/** The report on a thread with no symbols, whose innermost frame holds `bytes`. */
function reportOn(bytes, exception, { target = newTarget(), ips = undefined, trust = 'frame-pointer', annotations = [] } = {}) {
  const addresses = ips ?? [1n, 2n, 3n, 4n, 5n].map((index) => APP + index * 0x100n);
  target.memory(SP, Buffer.alloc(0x4000)).memory(SP + 0x20n, Buffer.from(bytes));
  const physical = addresses.map((ip, index) => ({
    context: target.context({ ip, sp: SP + BigInt(index) * FRAME }),
    trust: index ? trust : 'context',
  }));
  const frames = physical.map(({ context: { ip }, trust }) => {
    const { name, base, system } = target.moduleAt(ip);
    return { address: hex(ip), module: name, offset: hex(ip - base), function: target.symbolAt(ip), system, trust, inline: false };
  });
  const facts = { kind: 'user', arch: target.arch, thread: { id: 4 }, threadCount: 1, frames, exception, warnings: [] };
  const all = { ...facts, ...lastWordsFacts(target, facts, physical, annotations) };
  return reportOf(all, diagnose(all));
}

const CHECK = "Stack around the variable 'bi' was corrupted.";
const FATAL = '[8308:10368:0502/104655.134:FATAL:ledger.cc(134)] Check failed: total == 0.';
const CONSOLE = 'Assertion failed: count < limit, file C:\\app\\pool.c, line 12\n';
const DIALOG = 'Assertion failed!\n\nProgram: C:\\app.exe\nFile: pool.c\nLine: 12\n\nExpression: count < limit\n\nFor information on how';

/** `goesWith` are the only endings with which the text counts. */
const TEXTS = [
  { name: 'a stack check', bytes: wide(CHECK), message: CHECK, goesWith: ['BREAKPOINT'], blamed: 3 },
  {
    name: 'an unset variable',
    bytes: "The variable 'n' is being used without being initialized.",
    message: /^The variable 'n'/,
    goesWith: ['BREAKPOINT'],
    blamed: 2,
  },
  { name: "Chromium's line", bytes: `${FATAL}\nBacktrace:`, message: FATAL, goesWith: ['BREAKPOINT'], blamed: 1 },
  { name: 'its later form', bytes: '[0502/1.1:FATAL:base\\a.cc:7] No GPU', message: /No GPU$/, goesWith: ['BREAKPOINT'], blamed: 1 },
  { name: "assert's line", bytes: wide(CONSOLE), message: 'count < limit', goesWith: ['ABORT'], blamed: 1 },
  { name: "assert's dialog", bytes: wide(DIALOG), message: 'count < limit', goesWith: ['BREAKPOINT', 'ABORT'], blamed: 1 },
  { name: 'an error that is not fatal', bytes: FATAL.replace('FATAL', 'ERROR'), goesWith: [] },
  { name: 'a format string', bytes: "FATAL:%s(%d)] %s\0Stack around the variable '%s' was corrupted.", goesWith: [] },
  { name: 'talk of a check', bytes: 'GET /search?q=FATAL: Check failed, Assertion failed', goesWith: [] },
];

describe('text on a stack', () => {
  for (const { name, bytes, message, goesWith, blamed } of TEXTS) {
    it(`${name} counts with ${goesWith.join(' and ') || 'no ending'}`, () => {
      for (const [ending, exception] of Object.entries(ENDINGS)) {
        const report = reportOn(bytes, exception);
        if (goesWith.includes(ending))
          assertHas(report, { crashed: true, category: 'assertion', exception: { message }, blame: { frame: blamed } });
        else assertHas(report, { category: /^(?!assertion)/, exception: { message: undefined } });
      }
    });
  }

  it('is out of memory when it says so', () => {
    assertHas(reportOn('[FATAL:memory.cc(22)] Out of memory. size=4096', BREAKPOINT), { category: 'out-of-memory' });
    assertHas(reportOn('[FATAL:memory.cc(22)] Check failed: !out_of_memory', BREAKPOINT), { category: 'assertion' });
  });

  it("is read from an assert's dialog that is still open, in a dump with no exception", () => {
    const inDialog = () => ({ target: newTarget().module('win32u.dll', 0x60000000n, 0x1000, { system: true }), ips: [0x60000008n, APP] });
    assertHas(reportOn(wide(DIALOG), undefined, inDialog()), { category: 'assertion', exception: { message: 'count < limit' } });
    assertHas(reportOn(wide(CONSOLE), undefined, inDialog()), { category: 'none' });
    assertHas(reportOn(wide(DIALOG), undefined), { category: 'none' });
  });

  it('is left over when the program ended in terminate', () => {
    const target = newTarget().symbol('terminate', RUNTIME, 0x100);
    assertHas(reportOn(wide(CONSOLE), ABORT, { target, ips: [RUNTIME + 8n, APP + 8n] }), { exception: { message: undefined } });
  });

  it('puts two checks that end in one helper into two buckets, and one check into one', () => {
    const bucket = (text) => reportOn(text, BREAKPOINT).bucket;
    assert.notEqual(bucket(FATAL), bucket(FATAL.replace('total', 'count')));
    assert.equal(bucket(FATAL), bucket(FATAL.replace('134)', '135)')));
    assert.equal(bucket(FATAL), bucket(FATAL.replace('8308', '12').replace('== 0', '== 7')));
  });

  it("finds a run-time check's culprit among scanned frames, by the address that its helpers pass along", () => {
    const stack = Buffer.concat([wide(CHECK)], 0x1000);
    for (const offset of [0x200, 0x900]) stack.writeUInt32LE(Number(APP + 0x500n), offset);
    const ips = [1n, 2n, 3n, 4n, 5n, 6n].map((index) => APP + index * 0x100n);
    assertHas(reportOn(stack, BREAKPOINT, { ips, trust: 'scan' }), { blame: { frame: 4 } });
  });

  it('survives any bytes, and keeps its words short', () => {
    const random = seeded(16);
    const pieces = [CHECK, FATAL, CONSOLE, DIALOG, 'FATAL:', 'Assertion failed: ', ', file ', 'x'.repeat(900), '\x1b[2J', '\0'];
    let spoke = 0;
    for (let round = 0; round < 400; round++) {
      const text = Array.from({ length: 1 + random(8) }, () => pieces[random(pieces.length)].slice(0, random(2) ? undefined : random(60)));
      const bytes = Buffer.from(text.join(''), random(2) ? 'utf16le' : 'latin1');
      for (let left = random(6); left > 0; left--) bytes[random(bytes.length)] = random(256);
      const report = reportOn(bytes, random(2) ? BREAKPOINT : ABORT, { target: newTarget(random(2) ? 'x86' : 'x64') });
      assert.ok(report.summary.length < 500 && (report.exception.message ?? '').length <= 1000, `round ${round}`);
      if (report.category === 'assertion') spoke++;
    }
    assert.ok(spoke > 100, `only ${spoke} had words`);
  });
});

describe("Chromium's crash keys", () => {
  const LINE = 'list.h:330: Check failed: empty().';

  it('give the fatal line of a deliberate end, and not of a fault', () => {
    const annotations = [['LOG_FATAL', LINE]];
    assertHas(reportOn('', BREAKPOINT, { annotations }), { crashed: true, category: 'assertion', summary: /at list\.h:330/ });
    assertHas(reportOn('', ENDINGS.FAULT, { annotations }), { category: 'null-dereference', exception: { message: undefined } });
  });

  it('give the check that a dump without a crash was written for', () => {
    const annotations = [['Logging-DUMP_WILL_BE_CHECK_MESSAGE', LINE]];
    assertHas(reportOn('', raised(0x0517a7ed), { annotations }), { crashed: false, category: 'assertion', exception: { message: LINE } });
    assertHas(reportOn('', BREAKPOINT, { annotations }), { category: 'breakpoint' });
  });
});

describe('a call of _wassert, as MSVC compiles it', () => {
  const CODE = APP + 0x1000n;
  const EXPRESSION = APP + 0x3000n;

  function reportOnCall(arch, code, { file = 'C:\\app\\pool.c', stack = Buffer.alloc(0) } = {}) {
    const target = newTarget(arch).memory(APP, Buffer.alloc(0x4000, 0xcc)).memory(CODE, code);
    target
      .memory(EXPRESSION, wide('count < limit'))
      .memory(EXPRESSION + 0x40n, wide('other'))
      .memory(APP + 0x3100n, wide(file));
    const ips = [RUNTIME + 8n, RUNTIME + 0x108n, CODE + BigInt(code.replaceAll(' ', '').length / 2)];
    return reportOn(stack, ABORT, { target, ips, trust: 'scan' });
  }
  const FOUND = { category: 'assertion', exception: { message: 'count < limit', detail: 'at C:\\app\\pool.c:12' }, blame: { frame: 2 } };
  // push 12; push file; push expression; call [import]
  const X86 = '6a0c 6800314000 6800304000 ff1500204000';

  it('gives its arguments on x86, with no symbols', () => assertHas(reportOnCall('x86', X86), FOUND));

  it('gives them on x64', () => {
    // mov r8d, 12; lea rdx, [file]; lea rcx, [expression]; call [import]
    assertHas(reportOnCall('x64', '41b80c000000 488d15f3200000 488d0dec1f0000 ff1500100000'), FOUND);
  });

  it('is not taken for one when the second string names no source file', () => {
    assertHas(reportOnCall('x86', X86, { file: 'Fatal error' }), { category: 'fast-fail', exception: { message: undefined } });
  });

  it('names one of two asserts that share the call only if the stack tells which', () => {
    // push 13; push file; push other; jmp to the call
    const shared = `6a0d 6800314000 6840304000 eb0c ${X86}`;
    assertHas(reportOnCall('x86', shared), { exception: { message: undefined } });
    assertHas(reportOnCall('x86', shared, { stack: Buffer.from('00304000', 'hex') }), FOUND);
  });
});
