import assert from 'node:assert/strict';
import { bugcheckFault, bugcheckPointers, describeBugcheck } from '../../analysis/codes/bugchecks';
import { parseSmbios, RawSMBIOSData } from '../../analysis/formats/smbios';
import { processNameIn } from '../../analysis/kernel/process-name';
import { renderPage } from '../../reports/page/page';
import { renderText } from '../../reports/text';
import { assertHas } from '../support/match';
import { useTriager } from '../support/triager';
import { smallDump } from './small-dump';

const SMBIOS_TAG = Buffer.from('8f005cbc3a1ed744988d86f6884c6758', 'hex');

const structure = (type, fields, strings) =>
  Buffer.concat([Buffer.from([type, 4 + fields.length, 0, 0, ...fields]), Buffer.from(`${strings.join('\0')}\0\0`)]);

function smbios(maker, product) {
  const table = Buffer.concat([
    structure(0, [1, 2, 0, 0, 3], ['Firmware Inc.', '1.12', '01/30/2024']),
    structure(1, [1, 2, 0, 3], [maker, product, 'SERIAL-123']),
    structure(2, [1, 2], ['Boards Ltd.', 'B550']),
    structure(127, [], []),
  ]);
  return Buffer.concat([RawSMBIOSData.encode({ SMBIOSMajorVersion: 3, Length: table.length }), table]);
}

describe("a bug check's words", () => {
  const described = (code, ...parameters) =>
    describeBugcheck(
      code,
      [0, 1, 2, 3].map((index) => BigInt(parameters[index] ?? 0)),
    );

  it('give the subtype, and the parameters of that subtype', () => {
    assertHas(described(0x9f, 4, 300), { detail: /Plug and Play/, parameter_meanings: [/kind/, 'time limit in seconds'] });
    assertHas(described(0xc2, 0xa, 0x1000, 0x74736554), { detail: /wrong tag/, parameter_meanings: ['pool tag: Test'] });
    assert.match(described(0xc4, 0x62).detail, /leak/);
    assert.match(described(0xc4, 0x20004).detail, /DDI compliance/);
    assert.match(described(0x124, 4).detail, /PCI Express/);
    assert.match(described(0x133, 0).detail, /single DPC/);
    assert.match(described(0x139, 3).detail, /linked list/);
    assert.match(described(0x50, 0x1000, 0x11, 0x1000, 2).detail, /protection/);
    assert.match(described(0x10000050, 0x1000, 0, 0, 4).detail, /not canonical/);
  });

  it('say nothing more of a subtype that is not documented', () => {
    assertHas(described(0x1a, 0x12345), { detail: 'the memory manager found corruption' });
  });

  it('suspect the RAM for one wrong bit, and not for more', () => {
    assert.match(described(0x1a, 0x41792, 0x1000, 0x400000000000).detail, /PTE.*faulty RAM/);
    assert.doesNotMatch(described(0x1a, 0x41792, 0x1000, 0x600000000000).detail, /RAM/);
  });

  it("follow a parameter only where the subtype makes it a driver's", () => {
    assert.equal(bugcheckPointers(0xc4, [0x62n, 0x5000n, 0n, 1n]).driverName, 0x5000n);
    assert.equal(bugcheckPointers(0xc4, [0x60n, 0x5000n, 0n, 1n]).driverName, undefined);
    assert.equal(bugcheckPointers(0x9f, [7n, 0n, 0n, 0x5000n]).irp, undefined);
  });

  it('read the kind of access as each code has it', () => {
    const pageFault = (kind) => bugcheckFault(0x50, [0x1000n, kind, 0n, 0n]).access;
    const atIrql = (kind) => bugcheckFault(0xd1, [0x1000n, 2n, kind, 0n]).access;
    assert.deepEqual([0n, 1n, 2n, 0x10n, 0x77n].map(pageFault), ['read', 'write', 'write', 'execute', undefined]);
    assert.deepEqual([0n, 1n, 2n, 8n].map(atIrql), ['read', 'write', 'execute', 'execute']);
    assert.equal(bugcheckFault(0x133, [0n, 0n, 0n, 0n]), undefined);
  });
});

describe('the computer of a kernel dump', () => {
  const triage = useTriager();
  const KERNEL = 0xfffff80001000000n;
  const dump = (rest) =>
    smallDump('x64', {
      code: 0x50,
      parameters: [0xffff800000001000n, 2n, 0n, 2n],
      modules: [{ path: '\\SystemRoot\\system32\\ntoskrnl.exe', base: KERNEL }],
      registers: { ip: KERNEL + 0x5000n, sp: KERNEL + 0x3000000n },
      ...rest,
    });

  it('has a model, processors, an uptime and a running process', async () => {
    const tagged = [[SMBIOS_TAG, smbios('Acme', 'Tower 9')]];
    const report = await triage(dump({ processorCount: 12, process: 'game.exe', uptime: 7200, tagged }));
    assertHas(report, {
      process: { name: 'game.exe' },
      machine: { model: 'Acme Tower 9', firmware: '1.12 of 01/30/2024', processors: 12, uptime_seconds: 7200 },
      exception: { access: 'write', accessed_address: '0xffff800000001000' },
    });
    assert.match(renderText(report), /12 processors/);
    assert.doesNotMatch(renderText(report), /thread\b|SERIAL/);
  });

  it('keeps hostile text as text, and warns of damaged tables', async () => {
    const data = smbios('<script>', '\x1b[2JTower');
    const report = await triage(dump({ tagged: [[SMBIOS_TAG, data.subarray(0, -12)]] }));
    assertHas(report, { process: undefined, machine: { model: /Tower/ }, warnings: [{ message: /SMBIOS/ }] });
    assert.ok(!renderText(report).includes('\x1b'));
    assert.match(renderPage(report), /&#60;script&#62; Tower/);
  });

  it("goes by the main board where the system's own strings are placeholders", () => {
    assertHas(parseSmbios(smbios('System manufacturer', 'System Product Name')), { model: 'Boards Ltd. B550', isDamaged: false });
  });

  it('names no process where two places could be its name', () => {
    const field = (name) => Buffer.from(`${name.padEnd(15, '\0')}\x02`, 'latin1');
    assert.equal(processNameIn(Buffer.concat([Buffer.alloc(24), field('MicrosoftEdgeU')]), 8), 'MicrosoftEdgeU');
    assert.equal(processNameIn(Buffer.concat([field('one.exe'), field('two.exe')]), 8), undefined);
  });
});
