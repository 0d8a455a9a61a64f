import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseMinidump } from '../../analysis/formats/minidump';
import { MD_ASSERTION_INFO_STREAM, MDRawAssertionInfo } from '../../analysis/formats/minidump-layouts';
import { truncationPatches } from '../../analysis/formats/truncation';
import { placed } from '../kernel/small-dump';
import { assertHas } from '../support/match';
import { minidump, reading } from '../support/minidump';
import { temporary } from '../support/product';
import { assertStack } from '../support/stacks';
import { useTriager } from '../support/triager';

const APP = 0x400000n;
const SP = 0x200000n;
const ip = APP + 0x1234n;

/** A null write, two calls deep. The frames are linked by frame pointers, but on x64. */
function nullWrite(arch, rest = {}) {
  const stack = {
    x64: { 0x28: APP + 0x2344n, 0x68: APP + 0x3454n },
    x86: { 0x20: SP + 0x60n, 0x24: APP + 0x2344n, 0x64: APP + 0x3454n },
    arm64: { 0x20: SP + 0x60n, 0x28: APP + 0x2344n, 0x68: APP + 0x3454n },
  }[arch];
  return minidump({
    arch,
    modules: [{ path: 'C:\\app\\app.exe', base: APP, size: 0x10000 }],
    threads: [{ id: 4, name: 'Größe', registers: { ip, sp: SP, fp: SP + 0x20n }, stack: placed(arch, 0x200, stack) }],
    exception: { thread: 4, code: 0xc0000005, address: ip, parameters: [1n, 8n] },
    memory: [[0x300000n, Buffer.alloc(0x100)]],
    ...rest,
  });
}

describe('a minidump', () => {
  const whole = nullWrite('x64');

  it('gives its exception, stacks, names and size', () => {
    const { exception, stacks, threadNames, mainModule, expectedSize, missing } = parseMinidump(reading(whole));
    assert.deepEqual([exception.thread, exception.code, exception.address, exception.parameters], [4, 0xc0000005, ip, [1n, 8n]]);
    assert.deepEqual([...stacks], [[4, { start: SP, end: SP + 0x200n }]]);
    assert.deepEqual([threadNames.get(4), mainModule, expectedSize, missing], ['Größe', APP, whole.length, []]);
  });

  it('is known to be cut, wherever the cut is', () => {
    for (let length = 4; length < whole.length; length += 7)
      assert.ok(parseMinidump(reading(whole.subarray(0, length))).expectedSize > length, `${length}`);
  });

  it('is patched to claim only the memory that it has', () => {
    assert.deepEqual(truncationPatches(reading(whole), whole.length), []);
    const cut = Buffer.from(whole.subarray(0, whole.length - 0x180));
    for (const { offset, bytes } of truncationPatches(reading(cut), cut.length)) bytes.copy(cut, offset);
    const { stacks, expectedSize } = parseMinidump(reading(cut));
    assert.deepEqual([stacks.get(4).end, expectedSize], [SP + 0x180n, cut.length]);
  });

  it('names the system that wrote it, if that is not Windows', () => {
    assert.equal(parseMinidump(reading(nullWrite('x64', { platform: 0x8201 }))).foreignSystem, 'Linux');
  });
});

describe('a minidump that the tests write, in the real engine', () => {
  const triage = useTriager();
  function triageBytes(bytes) {
    const path = join(temporary(), 'made-up.dmp');
    writeFileSync(path, bytes);
    return triage(path);
  }

  for (const arch of ['x64', 'x86', 'arm64']) {
    it(`${arch}: has its crash and its exact stack`, async () => {
      const report = await triageBytes(nullWrite(arch));
      assertHas(report, { arch, summary: 'Write through a null pointer in app.exe+0x1234.', thread: { id: 4, name: 'Größe' } });
      assertStack(report.frames, ['app.exe+0x1234', 'app.exe+0x2344', 'app.exe+0x3454']);
    });
  }

  it("is explained by Breakpad's assertion stream", async () => {
    const streams = { [MD_ASSERTION_INFO_STREAM]: MDRawAssertionInfo.encode({ expression: 'size > 0', type: 1 }) };
    assertHas(await triageBytes(nullWrite('x64', { streams })), { category: 'invalid-parameter', exception: { message: 'size > 0' } });
  });
});
