// What an exception means by itself, with no look at the stack. rules.ts puts these groups in order.
import { CLR_EXCEPTIONS } from '../dotnet/codes';
import { hex } from '../../common/hex';
import { shorten } from '../../common/text';
import type { Category, ReportException } from '../../reports/schema';
import { FAST_FAIL, VERIFIER_STOPS } from '../codes/fast-fail';
import { exceptionName } from '../codes/names';
import * as X from './exceptions';
import type { ExceptionFacts, Thrown } from './facts';
import { MEMORY_FAULTS } from './memory-faults';
import { firstAnswer, type Rule, type Verdict } from './rule';

export type ExceptionRule = Rule<ExceptionFacts, Verdict>;

const OUT_OF_MEMORY_TYPES = ['std::bad_alloc', 'CMemoryException *'];
/** A choice: the summary has the gist, and the message the rest. */
const LONGEST_PANIC_GIST = 200;
const FAST_FAIL_STACK_COOKIE_CHECK_FAILURE = 2;
/** Some versions of Application Verifier put this before the stop code. */
const VERIFIER_MARKER = '0xabcdaaaa';
/** The bits above these are flags, such as "may continue". */
const VERIFIER_STOP_MASK = 0xfffffff;

const codeEvidence = (code: number): string => `The exception's code is ${exceptionName(code) ?? hex(code)}.`;
const withParameters = ({ parameters }: ExceptionFacts): Partial<ReportException> => (parameters.length ? { parameters } : {});

/** The keys of `codes` are for the reader. */
function byCode(category: Category, what: string, codes: Record<string, number>, name: string = category): ExceptionRule {
  const values = Object.values(codes);
  return {
    name,
    apply(exception: ExceptionFacts): Verdict | undefined {
      if (!values.includes(exception.code)) return undefined;
      return { category, what, evidence: codeEvidence(exception.code), exception: withParameters(exception) };
    },
  };
}

/** An exception is unhandled only once the program's handlers have had their chance. */
const thrownOrUnhandled = ({ firstChance }: ExceptionFacts, subject: string): string =>
  firstChance ? `${subject[0]!.toUpperCase()}${subject.slice(1)} was thrown` : `Unhandled ${subject}`;

/** Its `what` names the exception, and says nothing yet of what became of it. */
export function thrownVerdict({ types, message }: Thrown): Verdict {
  const [type] = types;
  return {
    category: types.some((name) => OUT_OF_MEMORY_TYPES.includes(name)) ? 'out-of-memory' : 'cpp-exception',
    what: ['C++ exception', type, message && `(${JSON.stringify(message)})`].filter(Boolean).join(' '),
    evidence: type ? `The thrown object is a ${type}.` : "The exception's code is that of a C++ throw.",
    exception: { type, message, detail: type && message ? `${type}: ${message}` : type },
  };
}

function fastFail({ code, parameters: [parameter] }: ExceptionFacts): (Verdict & { reason: bigint }) | undefined {
  if (code !== X.STACK_BUFFER_OVERRUN) return undefined;
  // Before Windows 8 the code had one meaning, and no parameter.
  const reason = BigInt(parameter ?? FAST_FAIL_STACK_COOKIE_CHECK_FAILURE);
  const [name, meaning] = FAST_FAIL[Number(reason)] ?? [`fast-fail code ${reason}`];
  return {
    reason,
    category: reason === X.FAST_FAIL_INVALID_ARG ? 'invalid-parameter' : 'fast-fail',
    what: `Fast fail (${meaning ?? name})`,
    evidence: `The process ended itself with ${name}.`,
    exception: { detail: meaning ? `${name}: ${meaning}` : name },
  };
}

const quotientOverflow: ExceptionRule = {
  name: 'quotient-overflow',
  apply({ quotientOverflowed }: ExceptionFacts): Verdict | undefined {
    if (!quotientOverflowed) return undefined;
    return { category: 'arithmetic', what: 'Quotient overflow', evidence: 'The divisor is -1, and the quotient does not fit.' };
  },
};

/** The processor raised these at the very instruction that went wrong. */
export const HARDWARE_FAULTS: ExceptionRule[] = [
  ...MEMORY_FAULTS,
  byCode('stack-overflow', 'Stack overflow', { STACK_OVERFLOW: X.STACK_OVERFLOW }),
  quotientOverflow,
  byCode('divide-by-zero', 'Division by zero', { INTEGER_DIVIDE_BY_ZERO: 0xc0000094, FLOAT_DIVIDE_BY_ZERO: 0xc000008e }),
  byCode('arithmetic', 'Arithmetic fault', {
    INTEGER_OVERFLOW: 0xc0000095,
    ARRAY_BOUNDS_EXCEEDED: 0xc000008c,
    FLOAT_DENORMAL_OPERAND: 0xc000008d,
    FLOAT_INEXACT_RESULT: 0xc000008f,
    FLOAT_INVALID_OPERATION: 0xc0000090,
    FLOAT_OVERFLOW: 0xc0000091,
    FLOAT_STACK_CHECK: 0xc0000092,
    FLOAT_UNDERFLOW: 0xc0000093,
    FLOAT_MULTIPLE_FAULTS: 0xc00002b4,
    FLOAT_MULTIPLE_TRAPS: 0xc00002b5,
  }),
];

/** A panic unwinds as a C++ exception and aborts as a fast fail, so it comes before both. */
export const PANIC_RULE: ExceptionRule = {
  name: 'panic',
  apply({ panic, code }) {
    if (!panic) return undefined;
    const { message, file, line } = panic;
    return {
      category: 'panic',
      what: message ? `Panic ("${shorten(message.replace(/\s+/g, ' '), LONGEST_PANIC_GIST)}")` : 'Panic',
      evidence: code === X.CPP_EXCEPTION ? 'The thrown object is a Rust panic.' : "Rust's panic runtime aborted the process.",
      exception: {
        type: 'panic',
        message,
        detail: [file && `panicked at ${file}:${line}`, message].filter(Boolean).join(': ') || undefined,
      },
    };
  },
};

/** Software raised these, and their code or parameters say why. */
export const SPECIFIC_EXCEPTIONS: ExceptionRule[] = [
  {
    name: 'cpp-exception',
    apply(exception: ExceptionFacts): Verdict | undefined {
      if (!exception.thrown) return undefined;
      const verdict = thrownVerdict(exception.thrown);
      return { ...verdict, what: thrownOrUnhandled(exception, verdict.what) };
    },
  },
  {
    name: 'managed-exception',
    apply(exception: ExceptionFacts): Verdict | undefined {
      if (!CLR_EXCEPTIONS.includes(exception.code)) return undefined;
      const what = thrownOrUnhandled(exception, '.NET exception');
      return { category: 'managed-exception', what, evidence: codeEvidence(exception.code), exception: withParameters(exception) };
    },
  },
  {
    name: 'fast-fail',
    apply(exception: ExceptionFacts): Verdict | undefined {
      const verdict = fastFail(exception);
      return verdict?.reason === X.FAST_FAIL_FATAL_APP_EXIT ? undefined : verdict;
    },
  },
  {
    name: 'verifier-stop',
    apply(exception: ExceptionFacts): Verdict | undefined {
      if (exception.code !== X.VERIFIER_STOP) return undefined;
      const [first, second] = exception.parameters;
      const stop = Number((first === VERIFIER_MARKER ? second : first) ?? 0) & VERIFIER_STOP_MASK;
      const detail = [`stop ${hex(stop)}`, VERIFIER_STOPS[stop]].filter(Boolean).join(': ');
      return {
        category: 'verifier-stop',
        what: `Application Verifier ${detail}`,
        evidence: codeEvidence(exception.code),
        exception: { ...withParameters(exception), detail },
      };
    },
  },
  byCode('fast-fail', 'Fast fail (RaiseFailFastException)', { FAIL_FAST_EXCEPTION: 0xc0000602 }, 'fail-fast-exception'),
  byCode('heap-corruption', 'Heap corruption was detected', { HEAP_CORRUPTION: 0xc0000374 }),
  byCode('invalid-parameter', 'An invalid parameter was passed to the C runtime', {
    INVALID_PARAMETER: 0xc000000d,
    INVALID_CRUNTIME_PARAMETER: 0xc0000417,
  }),
  byCode('out-of-memory', 'Out of memory', {
    NO_MEMORY: 0xc0000017,
    INSUFFICIENT_RESOURCES: 0xc000009a,
    COMMITMENT_LIMIT: 0xc000012d,
    FATAL_MEMORY_EXHAUSTION: 0xc00001ad,
    CHROMIUM_OUT_OF_MEMORY: 0xe0000008,
    E_OUTOFMEMORY: 0x8007000e,
  }),
  byCode('assertion', 'An assertion failed', { ASSERTION_FAILURE: 0xc0000420 }),
  byCode('missing-dependency', 'A DLL or one of its functions is missing', {
    DLL_NOT_FOUND: 0xc0000135,
    ORDINAL_NOT_FOUND: 0xc0000138,
    ENTRYPOINT_NOT_FOUND: 0xc0000139,
    DELAY_LOAD_MODULE_NOT_FOUND: 0xc06d007e,
    DELAY_LOAD_PROCEDURE_NOT_FOUND: 0xc06d007f,
  }),
  byCode('deadlock', 'A wait for a critical section timed out', { POSSIBLE_DEADLOCK: 0xc0000194 }, 'lock-timeout'),
];

/** The fast fail by which abort() ends a process. */
export const FATAL_APP_EXIT_RULE: ExceptionRule = {
  name: 'fatal-app-exit',
  apply(exception) {
    const verdict = fastFail(exception);
    return verdict?.reason === X.FAST_FAIL_FATAL_APP_EXIT ? verdict : undefined;
  },
};

/** These say how the process ended, not why. The last one takes any exception. */
export const VAGUE_EXCEPTIONS: ExceptionRule[] = [
  byCode('abort', 'abort() was called', { FATAL_APP_EXIT: X.FATAL_APP_EXIT }),
  // Compilers end a failed check with an instruction that is illegal on purpose.
  byCode('illegal-instruction', 'Illegal instruction', { ILLEGAL_INSTRUCTION: 0xc000001d, PRIVILEGED_INSTRUCTION: 0xc0000096 }),
  byCode('breakpoint', 'A breakpoint instruction was hit', { BREAKPOINT: X.BREAKPOINT, WOW64_BREAKPOINT: X.WOW64_BREAKPOINT }),
  // One that gets this far has no address, so a crash handler made it up.
  byCode('bad-pointer', 'Access violation', { ACCESS_VIOLATION: X.ACCESS_VIOLATION }, 'bare-access-violation'),
  byCode('exception', 'A crash handler reported a fatal error with no exception code', { NO_CODE: 0 }, 'no-code'),
  {
    name: 'other-exception',
    apply: (exception) => ({
      category: 'exception',
      what: thrownOrUnhandled(exception, `exception ${exceptionName(exception.code) ?? hex(exception.code)}`),
      evidence: codeEvidence(exception.code),
      exception: withParameters(exception),
    }),
  },
];

const ALL = [PANIC_RULE, ...HARDWARE_FAULTS, ...SPECIFIC_EXCEPTIONS, FATAL_APP_EXIT_RULE, ...VAGUE_EXCEPTIONS];

export const judgeException = (exception: ExceptionFacts): Verdict => firstAnswer(ALL, exception)!;

export function describeException(exception: ExceptionFacts, verdict = judgeException(exception)): ReportException {
  const { code, address, instruction } = exception;
  return { code: hex(code), name: exceptionName(code), address, ...(instruction && { instruction }), ...verdict.exception };
}
