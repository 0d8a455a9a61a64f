import assert from 'node:assert/strict';
import { underlyingCrash } from '../../analysis/facts/crash';
import { exceptionFacts } from '../../analysis/facts/exception';
import { thrownBy } from '../../analysis/facts/thrown';
import { MadeUpTarget } from '../support/made-up-target';
import { exceptionRecord } from '../support/minidump';

const APP = 0x400000n;
const NTDLL = 0x70000000n;
const KERNELBASE = 0x71000000n;
const SP = 0x200000n;
const CODE = APP + 0x1000n;

const program = (arch = 'x64') =>
  new MadeUpTarget(arch)
    .module('app.exe', APP, 0x10000)
    .module('ntdll.dll', NTDLL, 0x10000, { system: true })
    .module('KERNELBASE.dll', KERNELBASE, 0x10000, { system: true })
    .memory(APP, Buffer.alloc(0x10000))
    .memory(SP, Buffer.alloc(0x1000));
const record = (code, ...parameters) => ({ code, address: CODE, parameters });

describe('the facts of an exception', () => {
  it('hold the address that a `ret` could not go to, and not that of its stack slot', () => {
    const target = program().memory(CODE, Buffer.of(0xc3)).pointers(SP, [0x6161616161616161n]);
    const { operand } = exceptionFacts(target, record(0xc0000005, 0n, 2n ** 64n - 1n), target.context({ ip: CODE, sp: SP }));
    assert.deepEqual(operand, { address: '0x6161616161616161', access: 'execute', isReturn: true });
  });

  it("hold the types and the text of Microsoft's C++ exception", () => {
    const at = (offset) => APP + BigInt(offset);
    // On x86 the tables hold plain pointers. The ThrowInfo, its list, two entries, their descriptors, the object and its text.
    const target = program('x86')
      .pointers(at(0x100), [0n, 0n, 0n, at(0x200)])
      .pointers(at(0x200), [2n, at(0x300), at(0x340)])
      .pointers(at(0x300), [0n, at(0x400), 0n])
      .pointers(at(0x340), [0n, at(0x440), 8n])
      .memory(at(0x408), Buffer.from('.DiskError'))
      .memory(at(0x448), Buffer.from('.std::exception'))
      .pointers(at(0x500), [0n, 0n, 0n, at(0x600)])
      .memory(at(0x600), Buffer.from('disk full'));
    assert.deepEqual(thrownBy(target, record(0xe06d7363, 0x19930520n, at(0x500), at(0x100))), {
      types: ['DiskError', 'std::exception'],
      message: 'disk full',
    });
    assert.deepEqual(thrownBy(target, record(0xe06d7363, 0x19930520n, 0x999999n, 0x888888n)), { types: [] });
  });

  it('take a non-canonical address from the instruction', () => {
    // mov [rcx+8], eax
    const target = program().memory(CODE, '89 41 08');
    const facts = exceptionFacts(target, record(0xc0000005, 0n, 2n ** 64n - 1n), target.context({ ip: CODE, rcx: 0x4141414141414141n }));
    assert.deepEqual(JSON.parse(JSON.stringify(facts)).operand, { address: '0x4141414141414149', access: 'write' });
  });

  it("tell a debugger's breakpoint from the program's own", () => {
    const planted = (target, breakpoint) => exceptionFacts(target, breakpoint, target.context({ ip: CODE })).planted;
    const trap = record(0x80000003, 0n);
    assert.equal(planted(program().memory(CODE - 1n, 'cc 55'), trap), true);
    assert.equal(planted(program(), { ...trap, address: NTDLL + 0x1000n }), true);
    assert.equal(planted(program().memory(CODE, 'cc'), trap), undefined);
    assert.equal(planted(program().memory(CODE - 1n, 'cd 03'), trap), undefined);
    assert.equal(planted(program(), record(0x80000003)), undefined);
    assert.equal(planted(new MadeUpTarget(), trap), undefined);
  });
});

describe('an exception that is still on a stack', () => {
  function beneath(outer, code) {
    const target = program().thread(4, { sp: 0x300000n }).thread(8, { sp: SP });
    target.memory(SP + 0x100n, target.context({ ip: CODE, sp: SP + 0x900n }).bytes);
    target.memory(SP + 0x600n, exceptionRecord({ code, address: CODE, parameters: [1n, 2n, 3n] }));
    const crash = underlyingCrash(target, outer);
    return crash && [crash.thread, crash.record.code];
  }
  const breakIn = { thread: 4, record: record(0x80000003) };
  const abort = { thread: 8, record: record(0xc0000409, 7n) };

  it('is the crash, beneath a break-in or an abort', () => {
    assert.deepEqual(beneath(breakIn, 0xc0000005), [8, 0xc0000005]);
    assert.deepEqual(beneath(abort, 0xe06d7363), [8, 0xe06d7363]);
  });

  it('is not, if it may be being caught, or a fault has followed it', () => {
    assert.equal(beneath(breakIn, 0xe06d7363), undefined);
    assert.equal(beneath({ thread: 8, record: record(0xc0000094) }, 0xc0000005), undefined);
  });
});
