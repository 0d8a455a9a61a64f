// The functions through which the runtime and the system report a failure. One on the stack explains a vague exception.
import type { Category } from '../../reports/schema';
import type { FactFrame } from './facts';
import { HANDLER_NAMES, isConventional, partsOf, undecorated } from './function-names';
import { isOwn, isProgram } from './ownership';

export interface FailureCall {
  /** Of its rule. */
  name: string;
  category: Category;
  what: string;
  /** Whole names, as `undecorated` gives them. */
  functions: string[];
  /** What programs call their handlers for it. */
  handlers?: string[];
  /** It counts only when this is its caller, where the failure then lies. */
  calledBy?: string[];
  /** The runtime calls it in a healthy program too. */
  routine?: boolean;
}

const THROW_FUNCTIONS = ['CxxThrowException', 'cxa_throw', 'cxa_rethrow'];
const RETHROW_FUNCTIONS = ['cxa_rethrow', 'std::rethrow_exception'];

/** These say why the program gave up. */
export const REASON_CALLS: FailureCall[] = [
  {
    name: 'in-purecall',
    category: 'pure-call',
    what: 'A pure virtual function was called',
    functions: ['purecall', 'cxa_pure_virtual', 'cxa_deleted_virtual'],
    handlers: HANDLER_NAMES.pureCall,
  },
  {
    name: 'in-invalid-parameter',
    category: 'invalid-parameter',
    what: 'An invalid parameter was passed to the C runtime',
    functions: [
      'invalid_parameter',
      'invalid_parameter_internal',
      'invalid_parameter_noinfo',
      'invalid_parameter_noinfo_noreturn',
      'invoke_watson',
    ],
    handlers: HANDLER_NAMES.invalidParameter,
  },
  {
    name: 'in-new-handler',
    category: 'out-of-memory',
    what: 'Out of memory',
    functions: ['callnewh', 'scrt_throw_std_bad_alloc', 'std::__throw_bad_alloc', 'std::_Xbad_alloc'],
    handlers: HANDLER_NAMES.outOfMemory,
  },
  {
    name: 'in-heap-check',
    category: 'heap-corruption',
    what: 'Heap corruption was detected',
    functions: ['RtlpHeapHandleError', 'RtlpLogHeapFailure', 'RtlpHpHeapHandleError', 'RtlpBreakPointHeap', 'RtlReportCriticalFailure'],
  },
  {
    name: 'in-verifier',
    category: 'verifier-stop',
    what: 'Application Verifier stopped the program',
    functions: [
      'VerifierStopMessage',
      'VerifierStopMessageEx',
      'VerifierCaptureContextAndReportStop',
      'VerifierBreakin',
      'RtlApplicationVerifierStop',
    ],
  },
  {
    name: 'in-assert',
    category: 'assertion',
    what: 'An assertion failed',
    functions: ['assert', 'wassert', 'CrtDbgReport', 'CrtDbgReportW', 'assert_fail', 'std::__glibcxx_assert_fail'],
  },
  { name: 'in-stack-check', category: 'fast-fail', what: 'A stack buffer was overrun', functions: ['report_gsfailure', 'stack_chk_fail'] },
  {
    // libstdc++'s operator new throws by itself.
    name: 'in-throw-from-new',
    category: 'out-of-memory',
    what: 'Out of memory',
    functions: THROW_FUNCTIONS,
    calledBy: ['operator new', 'operator new[]'],
    routine: true,
  },
  // The destructors that a throw runs on its way to a catch block run on top of it.
  { name: 'in-throw', category: 'cpp-exception', what: 'Unhandled C++ exception', functions: THROW_FUNCTIONS, routine: true },
];

/** These say only that it gave up. Most of the calls above go on to one of them. */
export const ENDING_CALLS: FailureCall[] = [
  {
    name: 'in-terminate',
    category: 'abort',
    what: 'std::terminate was called',
    functions: ['terminate', 'std::terminate', 'std_terminate', 'cxxabiv1::__terminate', 'clang_call_terminate'],
    handlers: HANDLER_NAMES.terminate,
  },
  { name: 'in-abort', category: 'abort', what: 'abort() was called', functions: ['abort'], handlers: HANDLER_NAMES.abort },
];

export const TERMINATE_CALLS = ENDING_CALLS.filter(({ name }) => name === 'in-terminate');
export const FAILURE_CALLS = [...REASON_CALLS, ...ENDING_CALLS];
export const FATAL_CALLS = FAILURE_CALLS.filter(({ routine }) => !routine);

/** A choice: room for a throw, the system's dispatch, terminate, abort and a handler. A call deeper than that is old business. */
const DEEPEST = 32;
/** A choice: room for a handler of the program's own, with a few helpers, between the call and the exception that it raised. */
const MOST_OWN_FRAMES_ABOVE = 4;

function topOf(frames: FactFrame[]): FactFrame[] {
  const top = frames.slice(0, DEEPEST);
  // A frame in no module is generated code, or rubbish; neither is the runtime's.
  const own = top.flatMap((frame, index) => (frame.module === undefined || isOwn(frame) ? [index] : []));
  return top.slice(0, own[MOST_OWN_FRAMES_ABOVE]);
}

const isCallOf = ({ functions }: FailureCall, frame: FactFrame): boolean =>
  functions.includes(undecorated(frame.function ?? '')) && !isProgram(frame);

const isHandlerFor = ({ handlers = [] }: FailureCall, frame: FactFrame): boolean =>
  isConventional(partsOf(frame.function ?? '').at(-1)!, handlers);

export const isRethrowCall = (frame: FactFrame): boolean => RETHROW_FUNCTIONS.includes(undecorated(frame.function ?? ''));

export interface FoundCall {
  call: FailureCall;
  /** The deepest frame that belongs to the reporting of the failure; its cause lies below. */
  frame: number;
}

/** The first of `calls` that is near the top of the stack. With `handlers`, the names of the program's own handlers count too. */
export function findCall(calls: FailureCall[], frames: FactFrame[], { handlers = false } = {}): FoundCall | undefined {
  const top = topOf(frames);
  for (const call of calls) {
    const frame = top.findLastIndex((candidate) => isCallOf(call, candidate) || (handlers && isHandlerFor(call, candidate)));
    if (frame < 0) continue;
    if (!call.calledBy) return { call, frame };
    if (call.calledBy.includes(top[frame + 1]?.function ?? '')) return { call, frame: frame + 1 };
  }
  return undefined;
}
