import assert from 'node:assert/strict';
import { CONTEXTS } from '../../analysis/stack/context';
import { foldRecursion } from '../../analysis/stack/fold';
import { examine } from '../../analysis/stack/return-address';
import { hex } from '../../common/hex';
import { MONO_UNWIND_INFO } from '../support/games';
import { MadeUpTarget } from '../support/made-up-target';
import { exceptionRecord } from '../support/minidump';
import { callersOf } from '../support/stacks';

const APP = 0x400000n;
const NTDLL = 0x70000000n;
const SP = 0x200000n;
/** Functions of the program, 256 bytes each. */
const LEAF = APP + 0x2000n;
const MIDDLE = APP + 0x2100n;
const MAIN = APP + 0x2200n;
const OTHER = APP + 0x2300n;
/** Return addresses. */
const IN_MIDDLE = MIDDLE + 0x25n;
const IN_MAIN = MAIN + 0x25n;
const IN_OTHER = OTHER + 0x25n;

/** `slots` has the stack's pointers, by their offsets from the stack pointer. */
function program(arch, slots) {
  const target = new MadeUpTarget(arch).module('app.exe', APP, 0x10000).module('ntdll.dll', NTDLL, 0x100000, { system: true });
  target.memory(SP, Buffer.alloc(0x1000));
  for (const [offset, value] of Object.entries(slots)) target.pointers(SP + BigInt(offset), [value]);
  return target;
}

const withCode = (target) => target.memory(LEAF, Buffer.alloc(0x400, 0x90), { executable: true });

function addCall(target, returnAddress, callee) {
  const call = Buffer.from([0xe8, 0, 0, 0, 0]);
  call.writeInt32LE(Number(callee - returnAddress), 1);
  target.memory(returnAddress - 5n, call);
}

const walk = (target, registers = {}, others = []) => callersOf(target, { ip: LEAF + 0x11n, sp: SP, ...registers }, others);
const found = (trust, ...addresses) => addresses.map((address) => `${hex(address)} ${trust}`);

describe('stack recovery', () => {
  it("steps over leftovers by the PDB's frame sizes", () => {
    const target = program('x64', { 0x18: IN_OTHER, 0x48: IN_MIDDLE, 0x78: IN_OTHER, 0x98: IN_MAIN })
      .symbol('leaf', LEAF, 0x100, { frameSize: 0x48, bodyStart: 4 })
      .symbol('middle', MIDDLE, 0x100, { frameSize: 0x38, savedRegisters: 0x10 })
      .symbol('main', MAIN, 0x100, { frameSize: 0x28 })
      .symbol('other', OTHER, 0x100, { frameSize: 0x28 });
    assert.deepEqual(walk(target), found('unwind', IN_MIDDLE, IN_MAIN));
  });

  it('knows that a function stopped in its prologue has no frame yet', () => {
    const target = program('x64', { 8: IN_MIDDLE, 0x48: IN_OTHER, 0x98: IN_MAIN })
      .symbol('leaf', LEAF, 0x100, { frameSize: 0x40, bodyStart: 8 })
      .symbol('middle', MIDDLE, 0x100, { frameSize: 0x88 });
    assert.deepEqual(walk(target, { ip: LEAF, sp: SP + 8n }), found('unwind', IN_MIDDLE, IN_MAIN));
  });

  it('finds the caller of a function that calls alloca from rbp', () => {
    const target = program('x64', { 0x38: IN_OTHER, 0x218: IN_MAIN }).symbol('leaf', LEAF, 0x100, { frameSize: 0x18, dynamic: true });
    assert.deepEqual(walk(target, { fp: SP + 0x200n }), found('frame-pointer', IN_MAIN));
  });

  it('scans past a value that no call precedes, and past a call of another function', () => {
    const target = withCode(program('x64', { 0x8: MAIN + 0x55n, 0x18: IN_OTHER, 0x28: IN_MIDDLE }))
      .symbol('leaf', LEAF, 0x100)
      .symbol('main', MAIN, 0x100);
    addCall(target, IN_OTHER, MAIN);
    addCall(target, IN_MIDDLE, LEAF);
    assert.deepEqual(walk(target), found('scan', IN_MIDDLE));
  });

  it('with no files, passes over pointers to functions and to data, and slots that no call could have filled', () => {
    const data = APP + 0xc008n;
    assert.deepEqual(walk(program('x64', { 0x8: data, 0x20: IN_OTHER, 0x38: IN_MIDDLE, 0x238: OTHER })), found('scan', IN_MIDDLE));
  });

  it("takes a lone address of the system's for a leftover, and a chain of them for a callback", () => {
    const inSystem = NTDLL + 0x5005n;
    assert.deepEqual(walk(program('x64', { 0x8: inSystem, 0x48: IN_MAIN })), found('scan', IN_MAIN));
    const chain = [inSystem, inSystem + 0x100n, inSystem + 0x200n];
    assert.deepEqual(
      walk(program('x64', { 0x8: chain[0], 0x48: chain[1], 0x88: chain[2], 0xc8: IN_MAIN })),
      found('scan', ...chain, IN_MAIN),
    );
  });

  it('gives a return address the frame size that it has on other threads', () => {
    const slots = { 0x8: IN_MIDDLE, 0x38: IN_OTHER, 0x98: IN_MAIN };
    assert.deepEqual(walk(program('x64', slots)), found('scan', IN_MIDDLE, IN_OTHER, IN_MAIN));
    const others = [0x300000n, 0x400000_0000n].map((start) => ({ start, end: start + 0x100n }));
    const target = program('x64', slots);
    for (const { start } of others)
      target
        .memory(start, Buffer.alloc(0x100))
        .pointers(start + 0x18n, [IN_MIDDLE])
        .pointers(start + 0xa8n, [IN_MAIN]);
    assert.deepEqual(walk(target, {}, others), found('scan', IN_MIDDLE, IN_MAIN));
  });

  it('steps over the leftovers in a frame whose security cookie shows its extent', () => {
    const cookie = 0x2b99_2ddf_a232n;
    const slots = { 0x8: IN_MIDDLE, 0x88: IN_OTHER + 0x100n, 0x108: IN_MAIN, 0x208: IN_OTHER };
    const cookies = { 0xf0: cookie ^ (SP + 0x10n), 0x1f0: cookie ^ (SP + 0x110n) };
    const large = (values) => new MadeUpTarget('x64').module('app.exe', APP, 0x100000).memory(SP, program('x64', values).read(SP, 0x1000));
    assert.equal(walk(large(slots)).length, 4);
    assert.deepEqual(walk(large({ ...slots, ...cookies })), found('scan', IN_MIDDLE, IN_MAIN, IN_OTHER));
  });

  it('keeps every turn of a runaway recursion, however large its frames', () => {
    const turns = 700;
    const target = new MadeUpTarget('x64').module('app.exe', APP, 0x10000).memory(SP, Buffer.alloc(0x500 * turns));
    for (let turn = 0; turn < turns; turn++) target.pointers(SP + BigInt(0x500 * turn + 8), [IN_MIDDLE]);
    assert.deepEqual(walk(target), found('scan', ...Array(turns).fill(IN_MIDDLE)));
  });

  it('finds the rbp of generated code where a native function saved it', () => {
    const JIT = 0x1e0_0000_0000n;
    const slots = { 0x20: SP + 0x100n, 0x28: JIT + 0x25n, 0x78: IN_OTHER, 0x100: SP + 0x200n, 0x108: JIT + 0x45n, 0x208: IN_MAIN };
    const target = program('x64', slots).memory(JIT + 0x100n, MONO_UNWIND_INFO);
    const isGenerated = (address) => address >= JIT && address < JIT + 0x80n;
    target.generatedFunctionAt = (address) => (isGenerated(address) ? { start: JIT, base: JIT, unwindInfo: JIT + 0x100n } : undefined);
    target.isExecutable = (address) => isGenerated(address) || undefined;
    assert.deepEqual(walk(target), [...found('scan', JIT + 0x25n), ...found('frame-pointer', JIT + 0x45n), ...found('unwind', IN_MAIN)]);
  });

  it('finds who called a null pointer', () => {
    assert.deepEqual(walk(program('x86', { 0: IN_MIDDLE }), { ip: 0n }), found('scan', IN_MIDDLE));
    assert.deepEqual(walk(program('arm64', {}), { ip: 0n, lr: MIDDLE + 0x24n }), found('scan', MIDDLE + 0x24n));
  });

  it('follows frame pointers on x86, and ends at a chain that loops', () => {
    const target = program('x86', { 0x8: IN_OTHER, 0x20: SP + 0x40n, 0x24: IN_MIDDLE, 0x40: SP + 0x20n, 0x44: IN_MAIN });
    assert.deepEqual(walk(target, { fp: SP + 0x20n }), found('frame-pointer', IN_MIDDLE, IN_MAIN));
  });

  it("removes the signature from ARM64's return addresses", () => {
    const target = program('arm64', { 0x28: (0x2a3fn << 48n) | (MIDDLE + 0x24n) });
    assert.deepEqual(walk(target, { fp: SP + 0x20n }), found('frame-pointer', MIDDLE + 0x24n));
  });

  it('crosses an exception that is being dispatched, to the instruction that raised it', () => {
    const fault = OTHER + 0x30n;
    const target = program('x64', { 0x908: IN_MAIN });
    target.memory(SP + 0x100n, target.context({ ip: fault, sp: SP + 0x900n }).bytes);
    target.memory(SP + 0x120n + BigInt(CONTEXTS.x64.size), exceptionRecord({ code: 0xc0000005, address: fault }));
    assert.deepEqual(walk(target), [...found('context', fault), ...found('scan', IN_MAIN)]);
  });

  it("finds the stack above the guard page that an overflow's dump leaves out", () => {
    assert.deepEqual(walk(program('x64', { 0x28: IN_MAIN }), { sp: SP - 0x1800n }), found('scan', IN_MAIN));
  });

  it('does not end at a guessed frame that unwinds to nothing', () => {
    const target = program('x64', { 0x8: IN_MIDDLE, 0x38: IN_MAIN });
    target.canUnwind = (address) => address === IN_MIDDLE;
    assert.deepEqual(walk(target), found('scan', IN_MIDDLE, IN_MAIN));
  });

  it('believes the engine only while it leads to code', () => {
    const target = program('x64', { 0x78: IN_MAIN });
    const frame = (ip, offset) => ({ trust: 'unwind', context: target.context({ ip, sp: SP + offset }) });
    target.canUnwind = (address) => address < MAIN;
    target.unwind = (context) => [{ context }, frame(IN_MIDDLE, 0x30n), frame(0x4141414141414141n, 0x60n), frame(IN_OTHER, 0x90n)];
    assert.deepEqual(walk(target), [...found('unwind', IN_MIDDLE), ...found('scan', IN_MAIN)]);
  });
});

describe('a return address', () => {
  function after(arch, instruction) {
    const address = MIDDLE + 0x20n;
    return examine(withCode(program(arch, {})).memory(address - BigInt(instruction.length / 2), instruction), address);
  }

  it('follows a call of any form, and nothing else', () => {
    const calls = ['ffd0', '41ffd3', 'ff10', 'ff5008', 'ff542420', 'ff9000010000', 'ff1500100000', 'ff14c500100000', 'ff942400010000'];
    for (const call of calls) assert.deepEqual(after('x64', call), { kind: 'call' }, call);
    for (const other of ['ffe0', 'ff2500100000', 'ffd090', 'c3', 'e800000050']) assert.equal(after('x86', other), undefined, other);
    assert.deepEqual(after('x64', 'e8e0ffffff'), { kind: 'call', target: MIDDLE });
  });

  it("follows a driver's call of the retpoline stubs past its image", () => {
    const driver = 0xffff_f800_0000_0000n;
    const target = new MadeUpTarget().module('my.sys', driver, 0x3000).memory(driver + 0x2000n, '909090 e898120000');
    assert.deepEqual(examine(target, driver + 0x2008n), { kind: 'call' });
  });

  it('follows BL or BLR on ARM64', () => {
    assert.deepEqual(after('arm64', 'f9ffff97'), { kind: 'call', target: MIDDLE });
    assert.deepEqual(after('arm64', '00013fd6'), { kind: 'call' });
    assert.equal(after('arm64', '00011fd6'), undefined);
  });
});

describe('folding', () => {
  it('shows a cycle once, and leaves two turns alone', () => {
    assert.deepEqual(foldRecursion([...'xabababy']), [
      { index: 0 },
      { index: 1, recursion: { frames: 2, times: 3 } },
      { index: 2 },
      { index: 7 },
    ]);
    assert.equal(foldRecursion([...'xababy']).length, 6);
  });
});
