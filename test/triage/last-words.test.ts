import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CommentStreamW } from '../../analysis/formats/minidump-layouts';
import { UNREAL_FILE, UNREAL_STREAM } from '../../analysis/formats/unreal';
import { hex } from '../../common/hex';
import { IMAGE_DOS_HEADER, IMAGE_NT_HEADERS, IMAGE_NT_SIGNATURE } from '../../common/image-layouts';
import { renderMarkdown } from '../../reports/markdown';
import { renderPage } from '../../reports/page/page';
import { renderText } from '../../reports/text';
import { useAgent } from '../support/agent';
import { useEditor } from '../support/editor';
import { fixture, lineOf, onlyWithClang } from '../support/fixtures';
import { assertHas } from '../support/match';
import { APP, crashpadDump, KERNELBASE, raisedDump, unrealFrame, unrealStream, unrealXml } from '../support/notes';
import { temporary } from '../support/product';
import { useTriager } from '../support/triager';

function saved(bytes, beside = {}) {
  const folder = temporary();
  for (const [name, contents] of Object.entries({ 'crash.dmp': bytes, ...beside })) writeFileSync(join(folder, name), contents);
  return join(folder, 'crash.dmp');
}

onlyWithClang("a program's last words, live and in its dump", () => {
  const agent = useAgent();
  const editor = useEditor();
  const triageDump = useTriager();
  const program = (optimize) => fixture('last-words', { optimize, flags: ['-fms-extensions'] });

  async function bothSay(expected) {
    assertHas(await agent.call('triage'), expected);
    const path = join(temporary(), 'stop.dmp');
    await agent.call('write_dump', { path });
    assertHas(await triageDump(path), expected);
  }

  const EXPRESSION = 'amount > 0 && "a withdrawal is <b>positive</b>"';
  const asserted = (message, blame) => ({ crashed: true, category: 'assertion', exception: { message }, blame });
  const thrown = (type, message) => ({ crashed: true, category: 'cpp-exception', exception: { type, message } });
  const CASES = [
    { args: ['wassert', 'thread'], expected: asserted('größe >= 100', { function: 'deposit' }) },
    { args: ['fatal'], expected: asserted(/FATAL:ledger\.cc\(134\)\] Check failed: total == 0/, { function: 'balance' }) },
    { args: ['throw'], expected: { ...thrown('std::out_of_range', 'no account 12'), blame: { function: 'fail' } } },
    { args: ['noexcept', 'thread'], expected: thrown('std::out_of_range', 'no account 12') },
    { args: ['rethrow', 'thread'], expected: thrown('std::out_of_range', 'no account 12') },
    { args: ['pass-on', 'thread'], expected: { ...thrown('std::out_of_range', 'no account 12'), blame: { function: 'pass_on' } } },
    { args: ['string'], expected: thrown('std::string', 'the ledger is closed') },
    { args: ['custom'], expected: thrown('Refused', 'the bank said no') },
    { args: ['member'], optimize: 0, expected: thrown('Frozen', 'the account is frozen until Monday') },
    { args: ['bases', 'thread'], expected: thrown('Overdrawn', 'overdrawn by 12') },
    // Each of these has caught an exception, or written a message, before it ends for another reason.
    { args: ['terminate'], expected: { category: 'abort', exception: undefined } },
    { args: ['fatal-then-fault'], expected: { category: 'null-dereference', exception: { message: undefined } } },
  ];
  for (const { args, optimize = 2, expected } of CASES) {
    it(`${args.join(' on a ')}: ${expected.category}`, async () => {
      await agent.call('launch', { program: program(optimize), args });
      await agent.call('go');
      await bothSay(expected);
    });
  }

  it('stops once at an assert, and still knows it beneath the handler for abort', async () => {
    const expected = asserted(EXPRESSION, { function: 'withdraw', line: lineOf('last-words', 'assert') });
    await agent.call('launch', { program: program(0), args: ['handled'] });
    assertHas(await agent.call('go'), { state: 'stopped', description: 'An assertion failed' });
    await bothSay({ ...expected, process: { name: 'last-words.exe' } });
    assert.ok((await agent.call('triage')).process.uptime_seconds < 600);
    assertHas(await agent.call('go'), { exception: { code: '0x80000003' } });
    await bothSay(expected);
  });

  it('knows an uncaught exception in a program with no PDB, as GCC builds them', async () => {
    const bare = join(temporary(), 'bare.exe');
    // The program names its PDB by a full path, so that name is spoilt.
    writeFileSync(bare, readFileSync(program(2), 'latin1').replace('last-words.pdb', 'lost-words.pdb'), 'latin1');
    await agent.call('launch', { program: bare, args: ['throw'] });
    await agent.call('go');
    await bothSay({ ...thrown('std::out_of_range', 'no account 12'), blame: { function: undefined, frame: 5 } });
  });

  it("puts the assertion in the editor's exception banner", async () => {
    await editor.start('launch', { program: program(2), args: ['assert'] });
    assertHas(await editor.next('stopped'), { reason: 'exception' });
    assertHas(await editor.request('exceptionInfo', { threadId: editor.thread }), {
      exceptionId: 'assert',
      description: `Assertion \`${EXPRESSION}\` failed in withdraw (last-words.cpp:${lineOf('last-words', 'assert')}).`,
    });
  });

  it('puts the place of a plain terminate there', async () => {
    await editor.start('launch', { program: program(2), args: ['terminate'] });
    await editor.next('stopped');
    assertHas(await editor.request('exceptionInfo', { threadId: editor.thread }), { description: /was called in lose_hope \(last-words/ });
  });

  it('says that an image beside the dump is from another build', async () => {
    const path = saved(raisedDump(1));
    copyFileSync(program(2), join(dirname(path), 'My Game.exe'));
    assertHas(await triageDump(path), { warnings: [{ code: 'image-mismatched', message: /from another build/ }] });
  });
});

describe("what a dump's writer noted", () => {
  const agent = useAgent();
  const triageDump = useTriager();

  const TRUE_CALLERS = [0x1100n, 0x2200n, 0x3300n, 0x4400n].map((offset) => APP + offset);
  const stack = Buffer.alloc(256);
  // Leftovers lie between them.
  TRUE_CALLERS.flatMap((caller) => [caller, APP + 0x9900n]).forEach((value, slot) => stack.writeBigUInt64LE(value, 16 * slot + 8));
  const HANDLER = [KERNELBASE + 0x7000n, APP + 0x8800n];
  const ENSURE = {
    CrashType: 'Ensure',
    ErrorMessage: 'Ensure condition failed: Tür != nullptr [File:Door.cpp] [Line: 9]',
    NumMinidumpFramesToIgnore: 3,
    PCallStack: [...HANDLER, KERNELBASE + 0x100n, ...TRUE_CALLERS].map(unrealFrame).join(' '),
  };
  const ENSURED = { crashed: false, category: 'assertion', exception: { message: /Tür != nullptr/ }, blame: { frame: 3 } };
  const callersIn = ({ frames }) => frames.slice(1).map(({ address }) => address);

  it("takes Unreal's crash type and stack, in the backtrace too", async () => {
    await agent.call('open_dump', { path: saved(raisedDump(1, { stack, streams: { [UNREAL_STREAM]: unrealStream(ENSURE) } })) });
    const report = await agent.call('triage');
    assertHas(report, { ...ENSURED, annotations: { CrashType: 'Ensure' }, registers: { rcx: '0x2a' } });
    assert.deepEqual(callersIn(report), TRUE_CALLERS.map(hex));
    assert.deepEqual(callersIn(await agent.call('backtrace')), TRUE_CALLERS.map(hex));
  });

  it("leaves out the handler's frames when Unreal's stack lacks the bad address that was called", async () => {
    const crash = { CrashType: 'Crash', PCallStack: [...HANDLER, ...TRUE_CALLERS].map(unrealFrame).join('\n') };
    const options = { stack, ip: 0x40n, parameters: [8n, 0x40n], streams: { [UNREAL_STREAM]: unrealStream(crash) } };
    const report = await triageDump(saved(raisedDump(0xc0000005, options)));
    assertHas(report, { crashed: true, exception: { access: 'execute', message: undefined } });
    assert.deepEqual(callersIn(report), TRUE_CALLERS.map(hex));
  });

  it('reads the context beside the dump, as UTF-8 or UTF-16, unless the dump is of a fault', async () => {
    for (const contents of [unrealXml(ENSURE), Buffer.from(`\ufeff${unrealXml(ENSURE)}`, 'utf16le')])
      assertHas(await triageDump(saved(raisedDump(1, { stack }), { [UNREAL_FILE]: contents })), ENSURED);
    const fault = raisedDump(0xc0000005, { stack, parameters: [0n, 0n] });
    assertHas(await triageDump(saved(fault, { [UNREAL_FILE]: unrealXml(ENSURE) })), { crashed: true, category: 'null-dereference' });
  });

  it('warns of a context that is damaged', async () => {
    const report = await triageDump(saved(raisedDump(1), { [UNREAL_FILE]: unrealXml(ENSURE).slice(0, 90) }));
    assertHas(report, { category: 'exception', warnings: [{ code: 'damaged-context' }] });
  });

  it('says that an image beside the dump is for another machine type', async () => {
    const headers = IMAGE_NT_HEADERS.encode({ Signature: IMAGE_NT_SIGNATURE, FileHeader: { Machine: 0x14c } });
    const image = Buffer.concat([IMAGE_DOS_HEADER.encode({ e_magic: 'MZ', e_lfanew: IMAGE_DOS_HEADER.size }), headers], 1024);
    assertHas(await triageDump(saved(raisedDump(1), { 'My Game.exe': image })), {
      warnings: [{ code: 'image-mismatched', message: /another machine type: it is x86, and the dump is x64/ }],
    });
  });

  const HOSTILE = '\x1b]0;title\x07\x1b[2J\u202e<script>alert(1)</script> ![x](http://example.invalid/x) | `\n# Heading';

  it('keeps hostile text as text in every form of the report', async () => {
    const stack = Buffer.concat([Buffer.from(`[FATAL:a.cc(1)] ${HOSTILE}`)], 512);
    const annotated = crashpadDump(0x80000003, { process: { [HOSTILE]: HOSTILE } }, { stack, ip: APP + 0x10n });
    const commented = raisedDump(1, { streams: { [CommentStreamW]: Buffer.from(HOSTILE, 'utf16le') } });
    for (const dump of [annotated, commented]) {
      const report = await triageDump(saved(dump));
      const [text, markdown, page] = [renderText, renderMarkdown, renderPage].map((render) => render(report));
      for (const form of [text, markdown, page]) assert.match(form, /alert\(1\)/);
      // eslint-disable-next-line no-control-regex
      for (const form of [text, markdown, page]) assert.doesNotMatch(form, /[\x1b\x07\u202e]/);
      for (const form of [text, markdown]) assert.doesNotMatch(form, /^# Heading/m);
      assert.doesNotMatch(markdown, /(?<!\\)<script|(?<!\\)\[x\]/);
      assert.doesNotMatch(page, /<script>alert/);
    }
  });

  it("keeps the tool's result within 8 KiB, with the build still in it", async () => {
    const long = `${HOSTILE.replace('\n', '')}\x01"漢`.repeat(60);
    const objects = Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`${index}${long}`, long]));
    const stack = Buffer.concat([Buffer.from(`[FATAL:a.cc(1)] ${'\x01"'.repeat(600)}`)], 2048);
    await agent.call('open_dump', { path: saved(crashpadDump(0x80000003, { process: { ver: '1.4' }, objects }, { stack, ip: APP })) });
    const report = await agent.call('triage');
    assertHas(report, { category: 'assertion', annotations: { ver: '1.4' } });
    assert.ok(Buffer.byteLength(JSON.stringify(report)) <= 8192);
    assert.ok(report.annotations_left_out > 290);
    assert.doesNotMatch(JSON.stringify(report), /\\u001b|\u202e/);
  });
});
