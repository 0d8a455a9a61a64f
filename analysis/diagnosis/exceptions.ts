// What an exception record means by itself.
import { hex } from '../../common/hex';
import { FAST_FAIL, VERIFIER_STOPS } from '../codes/fast-fail';
import { exceptionName, nameIn } from '../codes/names';
import type { ExceptionRecord } from '../formats/minidump';
import type { Category, ReportException } from '../../reports/schema';

export const ACCESS_VIOLATION = 0xc0000005;
export const BREAKPOINT = 0x80000003;
export const STACK_OVERFLOW = 0xc00000fd;
export const WOW64_BREAKPOINT = 0x4000001f;
export const CPP_EXCEPTION = 0xe06d7363;
export const GCC_EXCEPTION = 0x20474343;
const FAST_FAIL_CODE = 0xc0000409;
const FATAL_APP_EXIT = 7n;

export interface Thrown {
  /** The thrown type, then its bases. */
  types: string[];
  message?: string;
}

export interface ExceptionFacts {
  record: ExceptionRecord;
  pointerSize: number;
  sp?: bigint;
  thrown?: Thrown;
  /** What the faulting instruction really touched, where the record does not say. */
  operand?: { address: bigint; access: 'read' | 'write' | 'execute' };
}

export interface Verdict {
  category: Category;
  /** Starts the summary: "Write through a null pointer". */
  what: string;
  exception?: ReportException;
}

/** Written by a debugger or a dump tool, perhaps; the stack tells a program's own breakpoint from it. */
export function isBreakIn({ code }: ExceptionRecord): boolean {
  return [0, BREAKPOINT, WOW64_BREAKPOINT, 0x80000004, 0x80000007, 0xcfffffff, 0x0517a7ed].includes(code);
}

/** The ways in which handlers and filters end a process over an earlier exception. */
export function isSecondary({ code, parameters }: ExceptionRecord): boolean {
  return (
    [0xc000041d, 0x40000015, 0xc0000025, 0xc0000144].includes(code) ||
    (code === FAST_FAIL_CODE && parameters[0] === FATAL_APP_EXIT) ||
    (code === CPP_EXCEPTION && parameters[2] === 0n)
  );
}

const FILLS: [pattern: number, category: Category, meaning: string][] = [
  [0xdddddddd, 'use-after-free', 'memory freed by the debug runtime'],
  [0xfeeefeee, 'use-after-free', 'memory freed by the debug heap'],
  [0xf0f0f0f0, 'use-after-free', 'memory freed under page heap'],
  [0xe5e5e5e5, 'use-after-free', 'memory freed by jemalloc'],
  [0xcdcdcdcd, 'uninitialized-memory', 'uninitialised heap memory'],
  [0xbaadf00d, 'uninitialized-memory', 'uninitialised heap memory'],
  [0xc0c0c0c0, 'uninitialized-memory', 'uninitialised memory under page heap'],
  [0xcccccccc, 'uninitialized-memory', 'uninitialised stack memory'],
  [0xfdfdfdfd, 'bad-pointer', 'the guard bytes beyond a heap block'],
  [0xabababab, 'bad-pointer', 'the guard bytes beyond a heap block'],
];
/** The system never maps the first 64 KiB, so a field of a null object lies there. */
const NULL_RANGE = 0x10000n;

function accessViolation({ record, operand, pointerSize }: ExceptionFacts, exception: ReportException): Verdict {
  const address = operand?.address ?? record.parameters[1];
  if (address === undefined) return { category: 'bad-pointer', what: 'Access violation', exception };
  const access =
    operand?.access ??
    (record.parameters[0] === 8n || address === record.address ? 'execute' : record.parameters[0] === 1n ? 'write' : 'read');
  const verb = { read: 'Read', write: 'Write', execute: 'Call' }[access];
  const verdict = (category: Category, what: string, detail?: string): Verdict => ({
    category,
    what,
    exception: { ...exception, access, accessed_address: hex(address), detail },
  });
  const unknown = !operand && address === 2n ** 64n - 1n;
  if (address < NULL_RANGE)
    return verdict('null-dereference', `${verb} through a null pointer`, address ? `null plus offset ${hex(address)}` : undefined);
  for (const [pattern, category, meaning] of FILLS) {
    const distance = address - (pointerSize === 8 ? BigInt(pattern) * 0x100000001n : BigInt(pattern));
    if (distance > -0x1000n && distance < 0x1000n)
      return verdict(category, `${verb} through a pointer taken from ${meaning}`, `${hex(pattern)} fills ${meaning}`);
  }
  if (access === 'execute')
    return verdict(
      'bad-pointer',
      `Execution of data, or of unmapped memory, at ${hex(address)}`,
      'a function pointer, a virtual table or a return address is wrong',
    );
  if (unknown)
    return {
      category: 'bad-pointer',
      what: 'Access through a non-canonical or misaligned pointer',
      exception: { ...exception, detail: 'the system does not report the address, and the instruction is not in the dump' },
    };
  return verdict(
    'bad-pointer',
    `${verb} ${access === 'read' ? 'from' : 'to'} the invalid address ${hex(address)}`,
    operand && 'the address is taken from the instruction: the system reports -1 for a non-canonical or misaligned one',
  );
}

function cppException({ thrown }: ExceptionFacts, exception: ReportException): Verdict {
  const [type, message] = [thrown?.types[0], thrown?.message];
  const detail = type && (message ? `${type}: ${message}` : type);
  const category = thrown?.types.some((name) => /^(std::bad_alloc|CMemoryException \*)$/.test(name)) ? 'out-of-memory' : 'cpp-exception';
  return {
    category,
    what: `Unhandled C++ exception${type ? ` ${type}` : ''}${message ? ` (${JSON.stringify(message)})` : ''}`,
    exception: { ...exception, type, message, detail },
  };
}

function fastFail({ record }: ExceptionFacts, exception: ReportException): Verdict {
  const [code] = record.parameters;
  // Before Windows 8 the code had one meaning, and no parameter.
  const [name, meaning] = FAST_FAIL[Number(code ?? 2n)] ?? [`fast-fail code ${code}`];
  return {
    category: code === 5n ? 'invalid-parameter' : 'fast-fail',
    what: `Fast fail (${meaning ?? name})`,
    exception: { ...exception, detail: meaning ? `${name}: ${meaning}` : name },
  };
}

const SIMPLE: [codes: number[], category: Category, what: string][] = [
  [[STACK_OVERFLOW], 'stack-overflow', 'Stack overflow'],
  [[0xc0000374], 'heap-corruption', 'Heap corruption was detected'],
  [[0xc000000d, 0xc0000417], 'invalid-parameter', 'An invalid parameter was passed to the C runtime'],
  [[0x40000015], 'abort', 'abort() was called'],
  [[0xc0000017, 0xc000009a, 0xc000012d, 0xc00001ad, 0xe0000008, 0x8007000e], 'out-of-memory', 'Out of memory'],
  [[0xc0000094, 0xc000008e], 'divide-by-zero', 'Division by zero'],
  [
    [0xc0000095, 0xc000008c, 0xc000008d, 0xc000008f, 0xc0000090, 0xc0000091, 0xc0000092, 0xc0000093, 0xc00002b4, 0xc00002b5],
    'arithmetic',
    'Arithmetic fault',
  ],
  [[0xc000001d, 0xc0000096], 'illegal-instruction', 'Illegal instruction'],
  [[0xc0000420], 'assertion', 'An assertion failed'],
  [[0xc0000602], 'fast-fail', 'Fast fail (RaiseFailFastException)'],
  [[0xc0000135, 0xc0000138, 0xc0000139, 0xc06d007e, 0xc06d007f], 'missing-dependency', 'A DLL or one of its functions is missing'],
  [[0xe0434352, 0xe0434f4d], 'managed-exception', 'Unhandled .NET exception'],
  [[BREAKPOINT, WOW64_BREAKPOINT], 'breakpoint', 'A breakpoint instruction was hit'],
  [[0xc0000194], 'deadlock', 'A wait for a critical section timed out'],
];

export function judgeException(facts: ExceptionFacts): Verdict {
  const { code, address, parameters } = facts.record;
  const exception: ReportException = { code: hex(code), name: exceptionName(code), address: hex(address) };
  if (code === ACCESS_VIOLATION) return accessViolation(facts, exception);
  if (facts.thrown) return cppException(facts, exception);
  if (code === FAST_FAIL_CODE) return fastFail(facts, exception);
  if (code === 0xc0000006) {
    const status = nameIn('ntstatus', Number(BigInt.asUintN(32, parameters[2] ?? 0n)));
    return {
      category: 'in-page-error',
      what: 'A mapped file or the page file could not be read',
      exception: { ...accessViolation(facts, exception).exception!, detail: status },
    };
  }
  if (parameters.length) exception.parameters = parameters.map(hex);
  if (code === 0xc0000421) {
    // Some versions put a marker before the stop code.
    const stop = Number(parameters[parameters[0] === 0xabcdaaaan ? 1 : 0] ?? 0n) & 0xfffffff;
    const detail = `stop ${hex(stop)}${VERIFIER_STOPS[stop] ? `: ${VERIFIER_STOPS[stop]}` : ''}`;
    return { category: 'verifier-stop', what: `Application Verifier ${detail}`, exception: { ...exception, detail } };
  }
  const [, category, what] = SIMPLE.find(([codes]) => codes.includes(code)) ?? [
    [],
    'exception' as const,
    `Unhandled exception ${exception.name ?? exception.code}`,
  ];
  return { category, what, exception };
}
