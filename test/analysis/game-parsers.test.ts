import assert from 'node:assert/strict';
import { unwindByCfi, unwindByWin } from '../../analysis/breakpad/unwind';
import { FunctionTables } from '../../analysis/formats/function-tables';
import { parseUnityLog } from '../../analysis/formats/unity-log';
import { frameShape } from '../../analysis/stack/unwind-info';
import { functionTableStream, MONO_UNWIND_INFO, playerLog, unityFrames } from '../support/games';
import { MadeUpTarget } from '../support/made-up-target';
import { seeded } from '../support/random';
import { symFile, X64_SYM } from '../support/sym';

const JIT = 0x1e0_0000_0000n;
const STREAM = functionTableStream([
  { base: JIT + 0x10000n, size: 0x1000, functions: [[0x100, 0x180, 0x200]] },
  {
    base: JIT,
    size: 0x1000,
    functions: [
      [0x300, 0x380, 0x400],
      [0, 0x80, 0x100],
    ],
  },
]);
const LOG = playerLog([
  [0x7ff900001000n, '(Default Windows desktop 64-bit) operator new'],
  [JIT + 1n, '(Mono JIT Code) (wrapper managed-to-native) string:Concat (object[])'],
  [JIT + 2n, '(Mono JIT Code) [Door.cs:43] Game.Door/<Open>d__2:MoveNext ()'],
  [0x7ff900002000n, '(UnityPlayer) (function-name not available)'],
]);

const shapeOf = (info, offset = 0x40n) =>
  frameShape(new MadeUpTarget().memory(JIT + 0x100n, info), { start: JIT, base: JIT, unwindInfo: JIT + 0x100n }, JIT + offset);

describe('the function table stream', () => {
  it('finds the function that holds an address, in tables of any order', () => {
    const tables = new FunctionTables(STREAM);
    assert.deepEqual(tables.functionAt(JIT + 0x7fn), { start: JIT, base: JIT, unwindInfo: JIT + 0x100n });
    assert.equal(tables.functionAt(JIT + 0x10100n).start, JIT + 0x10100n);
    for (const outside of [JIT - 1n, JIT + 0x80n, JIT + 0x2000n]) assert.equal(tables.functionAt(outside), undefined);
  });

  it("gives a frame's shape, also within its prologue and through a chain", () => {
    assert.deepEqual(shapeOf(MONO_UNWIND_INFO), { size: 8, fromFramePointer: 8, fromSavedFramePointer: 8 });
    assert.deepEqual(shapeOf(MONO_UNWIND_INFO, 1n), { size: 8, fromFramePointer: undefined, fromSavedFramePointer: 8 });
    // push rbx; sub rsp, 0x1000
    assert.equal(shapeOf('01080300 08010002 0130').size, 0x1008);
    // sub rsp, 0x20, in a piece of a function that has pushed rbx
    assert.equal(shapeOf('21040100 0432 0000 00000000 10000000 14010000 01010100 0130').size, 0x28);
    assert.equal(shapeOf('21000000 00000000 10000000 00010000'), undefined);
  });
});

describe("Unity's log", () => {
  it('gives the stack of the crash, and no other', () => {
    assert.deepEqual(parseUnityLog(LOG), [
      {
        frames: [
          { address: '0x7ff900001000', function: 'operator new' },
          { address: '0x1e000000001', isJit: true, function: 'System.String.Concat' },
          { address: '0x1e000000002', isJit: true, function: 'Game.Door/<Open>d__2.MoveNext', isExact: true, file: 'Door.cs', line: 43 },
          { address: '0x7ff900002000' },
        ],
      },
    ]);
  });

  it("gives each thread's stack from the crash handler's report", () => {
    const report = [
      'Stack Trace of Crashed Thread 7:',
      "ERROR: SymGetSymFromAddr64, GetLastError: 'x' (Address: 0000000000000019)",
      ...unityFrames([
        [0x19n, '((<unknown>)) (function-name not available)'],
        [JIT, '(mscorlib) System.String.Concat()'],
      ]),
      'Call Stack for Thread 8:',
      ...unityFrames([[0x7ff900001000n, '(ntdll) NtWaitForSingleObject']]),
    ];
    assert.deepEqual(parseUnityLog(report.join('\n')), [
      { thread: 7, frames: [{ address: '0x19' }, { address: '0x1e000000000', function: 'System.String.Concat' }] },
      { thread: 8, frames: [{ address: '0x7ff900001000', function: 'NtWaitForSingleObject' }] },
    ]);
  });
});

describe('damaged function tables, logs and symbol files', () => {
  const ROUNDS = 1500;
  /** Far above what the rounds take, and far below what a runaway would. Processor time, so that a busy machine does not matter. */
  const MOST_SECONDS = 20;
  const MOST_MEGABYTES = 500;

  function mutated(bytes, random) {
    let result = Buffer.from(bytes);
    for (let count = 1 + random(6); count > 0 && result.length > 0; count--) {
      const at = random(result.length);
      const piece = result.subarray(at, at + 1 + random(12));
      const kind = random(12);
      if (kind === 0) result = result.subarray(0, at);
      else if (kind === 1) result = Buffer.concat([result.subarray(0, at), ...Array(random(2000)).fill(piece), result.subarray(at)]);
      else if (kind < 5) piece.subarray(0, 4).fill([0, 0xff, 0x20, 0x66][random(4)]);
      else result[at] = kind < 9 ? result[random(result.length)] : random(256);
    }
    return result;
  }

  function fuzz(sample, use) {
    const random = seeded(13);
    const before = { cpu: process.cpuUsage(), memory: process.memoryUsage.rss() };
    let results = 0;
    for (let round = 0; round < ROUNDS; round++) if (use(mutated(sample, random))) results++;
    assert.ok(results > 0 && results < ROUNDS, `${results} of ${ROUNDS} were read`);
    assert.ok(process.cpuUsage(before.cpu).user < MOST_SECONDS * 1e6);
    assert.ok(process.memoryUsage.rss() - before.memory < MOST_MEGABYTES * 2 ** 20);
  }

  it('never break the reading of function tables', () => {
    fuzz(STREAM, (bytes) => new FunctionTables(bytes).functionAt(JIT + 0x10n));
    fuzz(Buffer.from('210803000801000201300000000000001000000018010000010402050403 0150'.replace(' ', ''), 'hex'), shapeOf);
  });

  it('never break the reading of a log', () => {
    fuzz(Buffer.from(LOG), (bytes) => parseUnityLog(bytes.toString()).length > 0);
  });

  it('never break the reading of a symbol file, or its rules', () => {
    const target = new MadeUpTarget('x86').memory(0n, Buffer.alloc(0x1000, 1));
    const context = target.context({ sp: 0x100n, fp: 0x200n });
    const win = 'STACK WIN 4 2300 10 0 0 8 4 10 0 1 $T0 .raSearch 8 @ 2 / = $eip $T0 ^ = $esp $T0 4 + =\n';
    fuzz(Buffer.from(X64_SYM + win), (bytes) => {
      const sym = symFile(bytes);
      for (const rva of [0x2019, 0x2110, 0x2304, 0x2410]) {
        const rules = sym.rulesAt(rva);
        if (rules?.kind === 'cfi') unwindByCfi(target, rules, context);
        if (rules?.kind === 'win') unwindByWin(target, rules, context, sym.parameterSizeAt(rva));
        sym.isCode(rva);
      }
      return sym.placesAt(0x2019).length === 3;
    });
  });
});
