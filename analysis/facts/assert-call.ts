// The expression of a failed assert, from the arguments that the program passed to the runtime.
import { hex } from '../../common/hex';
import { Callees } from '../cause/callees';
import { decodeAll, type Instruction, type Operand, type X86 } from '../cause/instruction';
import { decodeStep } from '../code/decode';
import type { LastWords } from '../diagnosis/facts';
import { undecorated } from '../diagnosis/function-names';
import { cString, wideString } from '../formats/bytes';
import { pointerIn, type Context } from '../stack/context';
import { pointerSizeOf, readPointer, type PhysicalFrame, type TargetReader } from '../target-reader';

/** Which argument is which. */
interface Signature {
  expression: number;
  file: number;
  line: number;
  isWide?: boolean;
}

const WASSERT: Signature = { expression: 0, file: 1, line: 2, isWide: true };
const SIGNATURES = new Map<string, Signature>([
  ['wassert', WASSERT],
  ['assert', { expression: 0, file: 1, line: 2 }],
  ['std::__glibcxx_assert_fail', { file: 0, line: 1, expression: 3 }],
]);
const signatureOf = (name = ''): Signature | undefined => SIGNATURES.get(undecorated(name));
export const isAssertFunction = (name: string | undefined): boolean => signatureOf(name) !== undefined;

const X64_ARGUMENTS = ['rcx', 'rdx', 'r8', 'r9'];
const SOURCE_FILE = /\.(c|cc|cpp|cxx|h|hh|hpp|hxx|inl|ipp|ixx|cu)$/i;

// Choices. The first allows for the runtime's frames, where it is linked into the program, and for stale ones that a scan found.
const MOST_CALLS_TRIED = 12;
/** Loading four arguments takes eight instructions at most, with a jump or two between them. */
const LONGEST_PATH = 10;
const MOST_PATHS = 64;
/** How much code on each side of the call is searched for jumps to it. */
const CODE_AROUND = 1024;
/** x86 code that is decoded from a wrong byte falls into step within a few instructions. */
const MOST_STARTS = 16;
/** Of a direct call, and of one through the import table. */
const CALL_LENGTHS = [5, 6];
const LONGEST_TEXT = 1024;

type Arguments = (bigint | undefined)[];

/** The instructions around a return address, and which of them is the call. */
function codeAround(reader: TargetReader, returnAddress: bigint): { code: Instruction[]; call: number } | undefined {
  const near = BigInt.asUintN(64, returnAddress - BigInt(CODE_AROUND));
  const functionStart = reader.functionStart(returnAddress - 1n);
  const first = functionStart !== undefined && functionStart > near && functionStart < returnAddress ? functionStart : near;
  for (let start = first; start < first + BigInt(MOST_STARTS) && start < returnAddress; start++) {
    const code = decodeAll(reader.readCode(start, Number(returnAddress - start) + CODE_AROUND), start, reader.arch as X86);
    const call = code.findIndex(({ next, flow }) => next === returnAddress && flow === 'call');
    if (call >= 0) return { code, call };
  }
  return undefined;
}

/** The straight runs of code that lead to an instruction. An optimiser gives several asserts one call, so there may be several. */
function pathsTo(code: Instruction[], index: number, length = LONGEST_PATH): Instruction[][] {
  if (length === 0) return [[]];
  const { address } = code[index]!;
  const sources = code.flatMap(({ flow, target }, at) => (target === address && flow !== 'call' ? [at] : []));
  const before = code[index - 1];
  if (before?.flow === 'next' || before?.flow === 'branch') sources.push(index - 1);
  if (sources.length === 0) return [[]];
  const paths: Instruction[][] = [];
  for (const source of sources) {
    // What came before the test of the condition is not the assert's.
    const earlier = code[source]!.flow === 'branch' ? [[]] : pathsTo(code, source, length - 1);
    paths.push(...earlier.map((path) => [...path, code[source]!]));
    if (paths.length > MOST_PATHS) return [[]];
  }
  return paths;
}

/** The constants that a run of code leaves as the arguments of a call. */
function argumentsAfter(path: Instruction[], arch: X86): Arguments {
  const registers = new Map<string, bigint | undefined>();
  const stack: Arguments = [];
  const valueOf = (operand?: Operand): bigint | undefined => {
    if (operand?.kind === 'immediate') return BigInt.asUintN(arch === 'x86' ? 32 : 64, operand.value);
    return operand?.kind === 'register' ? registers.get(operand.name) : undefined;
  };
  for (const { mnemonic, operands, writes } of path) {
    const [first, second] = operands;
    let value = mnemonic === 'Mov' ? valueOf(second) : undefined;
    if (mnemonic === 'Lea' && second?.kind === 'memory' && !second.base && !second.index)
      value = valueOf({ kind: 'immediate', value: second.displacement });
    if (mnemonic === 'Push') stack.unshift(valueOf(first));
    const isArgumentSlot = first?.kind === 'memory' && first.base === 'rsp' && first.displacement >= 0n && first.displacement < 16n;
    if (mnemonic === 'Mov' && isArgumentSlot) stack[Number(first.displacement / 4n)] = value;
    for (const register of writes) registers.set(register, value);
  }
  return arch === 'x86' ? stack : X64_ARGUMENTS.map((register) => registers.get(register));
}

/** For a thread that is at the first instruction of the function. */
function argumentsAtEntry(reader: TargetReader, context: Context): Arguments {
  const { general, sp, arch } = context;
  if (arch === 'x86') return [1n, 2n, 3n, 4n].map((slot) => readPointer(reader, sp + 4n * slot));
  const names = arch === 'x64' ? X64_ARGUMENTS : [...general.keys()];
  return names.map((name) => general.get(name));
}

function wordsIn(reader: TargetReader, values: Arguments, signature: Signature): LastWords | undefined {
  const textAt = (address: bigint | undefined): string | undefined => {
    const bytes = address ? reader.readCode(address, LONGEST_TEXT) : Buffer.alloc(0);
    return (signature.isWide ? wideString(bytes) : cString(bytes)) || undefined;
  };
  const text = textAt(values[signature.expression]);
  const line = values[signature.line];
  if (!text) return undefined;
  return { kind: 'assert', text, file: textAt(values[signature.file]), line: line ? Number(BigInt.asUintN(32, line)) : undefined };
}

/** Of several asserts that share a call, the one whose expression the runtime has put on its stack. */
function passedOne(reader: TargetReader, candidates: Arguments[], signature: Signature, callees: Buffer): Arguments | undefined {
  const distinct = [...new Map(candidates.map((values) => [values[signature.expression], values])).values()];
  if (distinct.length === 1) return distinct[0];
  const size = pointerSizeOf(reader);
  const slots = new Set(Array.from({ length: Math.floor(callees.length / size) }, (_, slot) => pointerIn(callees, slot * size, size)));
  const passed = distinct.filter((values) => slots.has(values[signature.expression] || -1n));
  return passed.length === 1 ? passed[0] : undefined;
}

/** A frame that was unwound to has the callee above it. After a scan, only the call instruction can be believed. */
function calleeName(reader: TargetReader, above: PhysicalFrame, { context: { ip }, trust }: PhysicalFrame): string | undefined {
  const unwound = trust === 'unwind' ? reader.placeOf(above.context.ip - BigInt(above.trust !== 'context')).function : undefined;
  if (unwound && !reader.moduleAt(above.context.ip)?.system) return unwound;
  for (const length of CALL_LENGTHS) {
    const start = BigInt.asUintN(64, ip - BigInt(length));
    const step = decodeStep(reader.readCode(start, length), start, reader.arch);
    if (step?.flow === 'call' && step.next === ip) return new Callees(reader).of(step).name ?? unwound;
  }
  return unwound;
}

/** `stack` has the bytes from the innermost frame's stack pointer on. */
function wordsAtCall(reader: TargetReader, frames: PhysicalFrame[], index: number, stack: Buffer): LastWords | undefined {
  const { ip, sp } = frames[index]!.context;
  const name = calleeName(reader, frames[index - 1]!, frames[index]!);
  // With no name, the form of the arguments has to tell: two wide strings, of which the second names a source file.
  const signature = name ? signatureOf(name) : WASSERT;
  const around = signature && reader.readCode(ip - 1n, 1).length > 0 ? codeAround(reader, ip) : undefined;
  if (!signature || !around) return undefined;
  const candidates = pathsTo(around.code, around.call).map((path) => argumentsAfter(path, reader.arch as X86));
  // A callee may spill its arguments just above its return address, and on x86 that is where they are passed.
  const used = Number(sp - frames[0]!.context.sp) + X64_ARGUMENTS.length * pointerSizeOf(reader);
  const values = passedOne(reader, candidates, signature, stack.subarray(0, used));
  const words = values && wordsIn(reader, values, signature);
  return words && (name || SOURCE_FILE.test(words.file ?? '')) ? { ...words, culprit: hex(ip) } : undefined;
}

/** `frames` are those of a thread that is ending, innermost first. */
export function failedAssert(reader: TargetReader, frames: PhysicalFrame[], stack: Buffer): LastWords | undefined {
  const top = frames[0]?.context;
  if (!top) return undefined;
  const { function: name, displacement } = reader.placeOf(top.ip);
  const entered = displacement === 0n ? signatureOf(name) : undefined;
  if (entered) return wordsIn(reader, argumentsAtEntry(reader, top), entered);
  if (reader.arch !== 'x86' && reader.arch !== 'x64') return undefined;
  const callers = [...frames.keys()].filter((index) => index > 0 && reader.moduleAt(frames[index]!.context.ip)?.system === false);
  for (const index of callers.slice(0, MOST_CALLS_TRIED)) {
    const words = wordsAtCall(reader, frames, index, stack);
    if (words) return words;
  }
  return undefined;
}
