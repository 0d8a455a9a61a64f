import assert from 'node:assert/strict';
import { withoutSignature } from '../../analysis/breakpad/names';
import { symKey } from '../../analysis/breakpad/sym-index';
import { hex } from '../../common/hex';
import { MadeUpTarget } from '../support/made-up-target';
import { reading } from '../support/minidump';
import { callersOf } from '../support/stacks';
import { SYM_KEY, symFile, X64_SYM } from '../support/sym';

const APP = 0x400000n;
const SP = 0x200000n;

const labels = (sym, rva) => sym.placesAt(rva).map((place) => [place.function, place.file, place.line].filter(Boolean).join(' '));
const INLINED = ['ui::Widget::width C:\\src\\my widget.h 7', 'ui::clip C:\\src\\my widget.h 30', 'ui::draw C:\\src\\größe.cpp 12'];

/** `slots` has the stack's pointers, by their offsets from the stack pointer. */
function walk(arch, text, registers, slots) {
  const sym = symFile(text);
  const target = new MadeUpTarget(arch).module('app.exe', APP, 0x10000).memory(SP, Buffer.alloc(0x1000));
  for (const [offset, value] of Object.entries(slots)) target.pointers(SP + BigInt(offset), [value]);
  target.unwindRulesAt = (address) => sym.rulesAt(Number(address - APP));
  target.parameterSizeAt = (address) => sym.parameterSizeAt(Number(address - APP));
  return callersOf(target, { sp: SP, ...registers });
}

const unwound = (...offsets) => offsets.map((offset) => `${hex(APP + offset)} unwind`);

describe('a Breakpad symbol file', () => {
  it('gives functions, inlined functions and lines', () => {
    const sym = symFile(X64_SYM);
    assert.deepEqual(labels(sym, 0x2019), INLINED);
    assert.deepEqual(labels(sym, 0x2040), ['ui::draw C:\\src\\größe.cpp 13']);
    assert.deepEqual(labels(sym, 0x2304), ['leaf']);
    assert.deepEqual(labels(sym, 0x2410), ['in_assembly']);
    for (const between of [0x1000, 0x2090, 0x9000]) assert.deepEqual(labels(sym, between), []);
    assert.deepEqual(
      [0x2040, 0x2090, 0x9000].map((rva) => sym.isCode(rva)),
      [true, undefined, false],
    );
  });

  it('is the same however Windows saved it', () => {
    const windows = `\ufeff${X64_SYM.replaceAll('\n', '\r\n')}`;
    for (const bytes of [Buffer.from(windows), Buffer.from(windows, 'utf16le'), Buffer.from(windows, 'utf16le').swap16()]) {
      assert.equal(symKey(reading(bytes)), SYM_KEY);
      assert.deepEqual(labels(symFile(bytes), 0x2019), INLINED);
    }
    assert.equal(symKey(reading(Buffer.from('<html>Not found</html>'))), undefined);
  });

  it('is the same with no-break spaces or colour codes in any line', () => {
    const readingOf = (bytes) => {
      const sym = symFile(bytes);
      const rvas = [0x2002, 0x2019, 0x2040, 0x2110, 0x2210, 0x2304, 0x2410];
      return [symKey(reading(bytes)), rvas.map((rva) => [sym.placesAt(rva), sym.rulesAt(rva)])];
    };
    const changes = [
      (line) => line.replaceAll(' ', '\u00a0'),
      (line) => line.replace(' ', '\u00a0'),
      (line) => `\x1b[32m${line}\x1b[0m`,
      (line) => line.replace(/\d+/, '\x1b[01;31m\x1b[K$&\x1b[m\x1b[K'),
    ];
    const expected = readingOf(Buffer.from(X64_SYM));
    const lines = X64_SYM.split('\n');
    for (const changed of changes.flatMap((change) => lines.map((line, index) => lines.with(index, change(line))))) {
      for (const encoding of ['utf8', 'utf16le'] as const) {
        assert.deepEqual(readingOf(Buffer.from(`\ufeff${changed.join('\n')}`, encoding)), expected);
      }
    }
  });

  it('keeps a no-break space that is part of a path', () => {
    const sym = symFile(X64_SYM.replace('my widget', 'voilà\u00a0widget'));
    assert.equal(sym.placesAt(0x2019)[0].file, 'C:\\src\\voilà\u00a0widget.h');
  });

  it('loses no record where a large file is cut into pieces', () => {
    const count = 60_000;
    const name = (index) => `function_${index}_${'é'.repeat(40)}`;
    const records = Array.from({ length: count }, (_, index) => `FUNC ${(16 * index).toString(16)} 10 0 ${name(index)}\r\n`);
    const sym = symFile(records.reverse().join(''));
    for (let index = 0; index < count; index++) assert.equal(sym.functionAt(16 * index + 1)?.rva, 16 * index);
    assert.deepEqual(labels(sym, 5), [name(0)]);
  });

  it('names functions as a PDB does', () => {
    const names = {
      'static bool a::B<int, void (*)(int)>::run(void (*)(int)) const': 'a::B<int, void (*)(int)>::run',
      'class std::vector<int> * make(int)': 'make',
      "`anonymous namespace'::crash()": "`anonymous namespace'::crash",
      '(anonymous namespace)::crash(int)': '(anonymous namespace)::crash',
      'a::B::operator()(int) const': 'a::B::operator()',
      'a::B::operator()': 'a::B::operator()',
      'operator<<(std::ostream&, int)': 'operator<<',
      'void * operator new[](unsigned int)': 'operator new[]',
      "B::`scalar deleting destructor'": "B::`scalar deleting destructor'",
    };
    for (const [full, short] of Object.entries(names)) assert.equal(withoutSignature(full), short);
  });

  it('unwinds x64 past leftovers: a leaf, a fixed frame, and one in rbp', () => {
    const slots = {
      0x8: APP + 0x2040n,
      0x38: APP + 0x2225n,
      0x80: SP + 0x200n,
      0x88: APP + 0x2125n,
      0xb8: APP + 0x2045n,
      0x208: APP + 0x2235n,
    };
    assert.deepEqual(walk('x64', X64_SYM, { ip: APP + 0x2304n, sp: SP + 8n }, slots), unwound(0x2040n, 0x2125n, 0x2235n));
  });

  it('takes the rule that holds within a prologue', () => {
    assert.deepEqual(walk('x64', X64_SYM, { ip: APP + 0x2002n }, { 0x8: APP + 0x2235n }), unwound(0x2235n));
  });

  it('unwinds ARM64, and removes the signature', () => {
    const rules = 'STACK CFI INIT 2000 80 .cfa: sp 0 + .ra: x30\nSTACK CFI INIT 2100 80 .cfa: x29 32 + .ra: .cfa -24 + ^ x29: .cfa -32 + ^';
    const registers = { ip: APP + 0x2010n, lr: APP + 0x2124n, fp: SP + 0x40n };
    assert.deepEqual(walk('arm64', rules, registers, { 0x48: (0x2an << 48n) | (APP + 0x2234n) }), unwound(0x2124n, 0x2234n));
  });

  it("unwinds x86 by programs and by sizes, past each callee's arguments", () => {
    const rules = [
      'STACK WIN 4 2000 80 0 0 8 4 10 0 1 $T0 .raSearch = $eip $T0 ^ = $esp $T0 4 + =',
      'STACK WIN 0 2100 80 0 0 4 8 20 0 0 1',
      'STACK WIN 4 2200 80 0 0 0 0 0 0 1 $T0 $ebp = $eip $T0 4 + ^ = $ebp $T0 ^ = $esp $T0 8 + =',
    ].join('\n');
    const slots = {
      0x4: APP + 0x2215n,
      0x14: APP + 0x2125n,
      0x20: SP + 0x100n,
      0x40: APP + 0x2215n,
      0x48: APP + 0x2225n,
      0x104: APP + 0x2335n,
    };
    assert.deepEqual(walk('x86', rules, { ip: APP + 0x2010n }, slots), unwound(0x2125n, 0x2225n, 0x2335n));
  });
});
