import assert from 'node:assert/strict';
import { unrealWords } from '../../analysis/facts/unreal-words';
import { kMinidumpStreamTypeCrashpadInfo } from '../../analysis/formats/crashpad';
import { readDumpNotes, withContextFile } from '../../analysis/formats/dump-notes';
import { DUMP_COMMENTS } from '../../analysis/formats/minidump';
import { CommentStreamA, CommentStreamW } from '../../analysis/formats/minidump-layouts';
import { parseUnrealContext, UNREAL_STREAM } from '../../analysis/formats/unreal';
import { fitAnnotations } from '../../reports/annotations';
import { assertHas } from '../support/match';
import { reading, streamIn } from '../support/minidump';
import { APP, crashpadDump, overstated, raisedDump, unrealFrame, unrealStream, unrealXml } from '../support/notes';
import { seeded } from '../support/random';

const notesIn = (dump) => readDumpNotes(reading(dump));
const withStreams = (streams) => raisedDump(1, { streams });
const chrome = () =>
  crashpadDump(1, { process: { prod: 'Chrome', ver: '76.0' }, module: { ptype: 'renderer' }, objects: { url: 'größe' } });
const ENSURE = {
  ProcessId: 7,
  CrashType: 'Ensure',
  ErrorMessage: 'Ensure condition failed: a &lt; b [File:Door.cpp] [Line: 9] \r\nStack: \r\n0x00007ff9 Game.exe!Open []',
  PCallStack: [APP + 0x10n, APP + 0x20n].map(unrealFrame).join('\n'),
};

describe("a dump's notes", () => {
  it("has Crashpad's annotations of the process, then those of its modules", () => {
    assert.deepEqual(Object.fromEntries(notesIn(chrome()).annotations), { prod: 'Chrome', ver: '76.0', ptype: 'renderer', url: 'größe' });
  });

  it('has both comments, but not our own marks', () => {
    const wide = Buffer.from('*** größe\0', 'utf16le');
    assert.deepEqual(notesIn(withStreams({ [CommentStreamA]: Buffer.from('first\0'), [CommentStreamW]: wide })).annotations, [
      ['comment', 'first\n*** größe'],
    ]);
    assert.deepEqual(notesIn(withStreams({ [CommentStreamA]: Buffer.from(DUMP_COMMENTS.firstChance) })).annotations, []);
  });

  it("has Unreal's context, with its message less the stack that ends it", () => {
    assertHas(notesIn(withStreams({ [UNREAL_STREAM]: unrealStream(ENSURE) })).unreal, {
      type: 'Ensure',
      message: 'Ensure condition failed: a < b [File:Door.cpp] [Line: 9]',
      stack: [
        { module: 'My Game', base: '0x35e80000', offset: '0x10' },
        { module: 'My Game', offset: '0x20' },
      ],
    });
  });

  it("says nothing of another program's stream 0x10000", () => {
    assertHas(notesIn(withStreams({ [UNREAL_STREAM]: Buffer.from('<settings>') })), { unreal: undefined, warnings: { length: 0 } });
  });

  it('warns of damage, and keeps what can be read', () => {
    const dump = chrome();
    dump.writeUInt32LE(0xfffffff0, dump.indexOf('76.0') - 4);
    assertHas(notesIn(dump), { annotations: [['prod'], ['ptype'], ['url']], warnings: [{ code: 'damaged-stream' }] });
    assertHas(notesIn(overstated(chrome(), kMinidumpStreamTypeCrashpadInfo)), { warnings: [{ message: /past the end/ }] });
    const cut = unrealStream(ENSURE).subarray(0, -200);
    assertHas(notesIn(withStreams({ [UNREAL_STREAM]: cut })), { unreal: { type: 'Ensure' }, warnings: [{ message: /not well formed/ }] });
  });

  it("knows which of Unreal's reports the program survives", () => {
    const wordsFor = (CrashType) => unrealWords(parseUnrealContext(unrealXml({ CrashType, ErrorMessage: 'Trouble' })).context, undefined);
    assert.deepEqual(
      ['Assert', 'Ensure', 'Stall', 'Hang', 'GPUCrash', 'Crash']
        .map(wordsFor)
        .map((words) => words && [words.kind, Boolean(words.survived)]),
      [['unreal-assert', false], ['unreal-ensure', true], ['unreal-hang', true], ['unreal-hang', false], ['unreal-gpu', false], undefined],
    );
  });

  it('expands no entity that a context declares', () => {
    const xml = unrealXml({ CrashType: 'Assert', ErrorMessage: '&a;' }).replace('?>', '?><!DOCTYPE x [<!ENTITY a "expanded">]>');
    assertHas(parseUnrealContext(xml), { context: { message: '' }, damage: /not well formed/ });
  });

  it('takes a context from beside the dump only if it is of that process', () => {
    const { context } = parseUnrealContext(unrealXml(ENSURE));
    const none = notesIn(withStreams({}));
    assert.equal(withContextFile(none, context, 7).unreal, context);
    assertHas(withContextFile(none, context, 8), { unreal: undefined, warnings: [{ code: 'context-mismatched' }] });
  });

  it('survives any bytes in its streams', () => {
    const random = seeded(16);
    const unreal = withStreams({ [UNREAL_STREAM]: unrealStream(ENSURE), [CommentStreamW]: Buffer.from('note', 'utf16le') });
    const originals = [
      { dump: chrome(), from: streamIn(chrome(), kMinidumpStreamTypeCrashpadInfo).Rva },
      { dump: unreal, from: streamIn(unreal, CommentStreamW).Rva },
      { dump: unreal, from: 0 },
    ];
    let warned = 0;
    for (let round = 0; round < 3000; round++) {
      const { dump, from } = originals[round % originals.length];
      const bytes = Buffer.from(dump);
      for (let left = 1 + random(12); left > 0; left--) bytes[from + random(bytes.length - from)] = [0, 0xff, random(256)][random(3)];
      const { annotations, warnings } = notesIn(random(10) ? bytes : bytes.subarray(0, random(bytes.length)));
      assert.ok(JSON.stringify(fitAnnotations(annotations, 1000)).length < 1100, `round ${round}`);
      if (warnings.length) warned++;
    }
    assert.ok(warned > 1000, `only ${warned} were noticed`);
  });

  it('leaves out numbered keys first, and counts them', () => {
    const switches = Array.from({ length: 50 }, (_, index) => [`switch-${index}`, '--no-sandbox']);
    const { annotations, annotations_left_out } = fitAnnotations([...switches, ['ver', '1'], ['__proto__', 'x'], ['ver', '2']], 60);
    assert.equal(JSON.stringify(annotations), '{"ver":"1","__proto__":"x","switch-0":"--no-sandbox"}');
    assert.equal(annotations_left_out, 49);
  });
});
