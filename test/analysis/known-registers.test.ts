import assert from 'node:assert/strict';
import { CONTEXT_ARM64, CONTEXT_X64, CONTEXT_X86 } from '../../analysis/formats/context';
import { Context } from '../../analysis/stack/context';
import { KnownRegisters } from '../../analysis/stack/known-registers';

const LAYOUTS = { x64: CONTEXT_X64, x86: CONTEXT_X86, arm64: CONTEXT_ARM64 };
const context = (arch, values = {}) => (LAYOUTS[arch] ? new Context(arch, LAYOUTS[arch].encode(values)) : Context.blank(arch));

/** The registers of a caller, in whose context the unwinder has changed `restored`. */
const caller = (arch, unwinding, restored = {}, callee = KnownRegisters.all(arch)) =>
  callee.inCaller(context(arch), context(arch, restored), unwinding);

function assertKnown(registers, known, lost) {
  const names = `${known} ${lost}`.trim().split(' ');
  assert.equal(names.filter((name) => registers.has(name)).join(' '), known);
}

describe("a frame's known registers", () => {
  it('are all of them in the innermost frame', () => {
    assertKnown(KnownRegisters.all('x64'), 'rax rbx xmm0 ymm6 efl', '');
    assert.ok(KnownRegisters.all('x64').areAll);
  });

  const PRESERVED = {
    x64: ['rip rsp cs rbx bl ebp sil rdi r12d r15 xmm6 xmm15/0', 'rax ecx dl r8d r11 xmm0 xmm5 xmm16 ymm6 efl st0'],
    x86: ['eip esp ebx ebp si edi', 'eax ecx dx xmm6 efl st0'],
    arm64: ['pc sp fp x18 x19 w28 d8 s15', 'x0 w1 x17 lr d7 d16 q8 v8 psr'],
    arm: ['pc sp r4 r11 d8 d15 s16 q4', 'r0 r3 r12 lr d7 d16 s15 psr'],
  };
  for (const [arch, [known, lost]] of Object.entries(PRESERVED)) {
    it(`are the preserved ones in a caller on ${arch}`, () => assertKnown(caller(arch, 'complete'), known, lost));
  }

  it('are only those that recovery has set, in a recovered frame', () => {
    assertKnown(caller('x64', 'recovered'), 'rip rsp', 'rbp rbx xmm6');
    assertKnown(caller('x64', 'recovered, same frame pointer'), 'rip rsp rbp', 'rbx xmm6');
    assertKnown(caller('arm64', 'recovered', { Fp: 0x1000n }), 'pc sp fp', 'x19 d8');
  });

  it('stay lost further up, until a function is found to have saved them', () => {
    assertKnown(caller('x64', 'complete', { Rsi: 5n }, caller('x64', 'recovered')), 'rsi', 'rbx rdi');
  });

  it('on x86 are those of the frame alone, unless the engine has shown that it has frame data', () => {
    assertKnown(caller('x86', 'x86', { Ebp: 0x1000n }), 'esp ebp', 'ebx esi edi');
    assertKnown(caller('x86', 'x86', { Esi: 5n }), 'esp ebp ebx esi edi', 'eax');
  });

  it('of a trap frame are the volatile ones and the frame pointer', () => {
    assertKnown(KnownRegisters.ofTrapFrame('x64'), 'rax rcx xmm0 rbp', 'rbx rsi r12 xmm6');
    assertKnown(KnownRegisters.ofTrapFrame('x86'), 'eax ebx esi ebp', '');
  });

  it('keep their values when the others are scrambled', () => {
    const values = { Rcx: 1n, R9: 2n, Rbx: 3n, Rsp: 4n, Rip: 5n };
    const after = CONTEXT_X64.decode(caller('x64', 'complete').scramble(context('x64', values)).bytes);
    const kept = Object.keys(values).filter((name) => after[name] === values[name]);
    assert.deepEqual(kept, ['Rbx', 'Rsp', 'Rip']);
  });
});
