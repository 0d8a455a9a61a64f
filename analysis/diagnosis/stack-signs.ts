// What the functions on a stack say about a crash whose exception says little.
import type { Category } from '../../reports/schema';
import type { FactFrame } from './facts';
import { isCrashHandler, isRuntime } from './ownership';

export interface Sign {
  category: Category;
  what: string;
  /** The deepest frame that belongs to the reporting of the failure; its cause lies below. */
  frame: number;
}

/** The more specific first: a pure call goes on to call abort. */
const SIGNS: [runtime: RegExp, handler: RegExp | undefined, category: Category, what: string][] = [
  [/^_*(purecall|cxa_(pure|deleted)_virtual)$/, /pure_?(virtual_?)?call/i, 'pure-call', 'A pure virtual function was called'],
  [/^_*(invalid_parameter\w*|invoke_watson)$/, /invalid_?param/i, 'invalid-parameter', 'An invalid parameter was passed to the C runtime'],
  [
    /^(_*callnewh|_*scrt_throw_std_bad_alloc|std::(__throw_bad_alloc|_Xbad_alloc))$/,
    /new_?handler|out_?of_?memory|OnNoMemory/i,
    'out-of-memory',
    'Out of memory',
  ],
  [
    /^(RtlpHeapHandleError|RtlpLogHeapFailure|RtlpHpHeapHandleError|RtlpBreakPointHeap|RtlReportCriticalFailure)$/,
    undefined,
    'heap-corruption',
    'Heap corruption was detected',
  ],
  [
    /^(VerifierStopMessage\w*|VerifierCaptureContextAndReportStop|VerifierBreakin|RtlApplicationVerifierStop)$/,
    undefined,
    'verifier-stop',
    'Application Verifier stopped the program',
  ],
  [/^_*(w?assert|CrtDbgReportW?|assert_fail)$|^std::__glibcxx_assert_fail$/, undefined, 'assertion', 'An assertion failed'],
  [/^_*(report_gsfailure|stack_chk_fail)$/, undefined, 'fast-fail', 'A stack buffer was overrun'],
  [/^_*(CxxThrowException|cxa_(re)?throw)$/, undefined, 'cpp-exception', 'Unhandled C++ exception'],
  [
    /^(std::|__std_|_*)terminate$|^__cxxabiv1::__terminate$|^__clang_call_terminate$/,
    /(terminate|unexpected)_?handler/i,
    'abort',
    'std::terminate was called',
  ],
  [/^_*abort$/, /(sigabrt|abort)_?handler|on_?abort/i, 'abort', 'abort() was called'],
];
const DEEPEST = 32;
/** A handler of the program's own may stand between the runtime's frames and the exception that it raised. */
const MOST_OWN_FRAMES_ABOVE = 4;

export function signOn(frames: FactFrame[]): Sign | undefined {
  let own = 0;
  const top = frames
    .slice(0, DEEPEST)
    .filter((frame) => (own += Number(!frame.system && !isRuntime(frame) && !isCrashHandler(frame))) <= MOST_OWN_FRAMES_ABOVE);
  for (const [runtime, handler, category, what] of SIGNS) {
    const frame = top.findLastIndex(
      ({ function: name = '' }) => runtime.test(name) || (handler?.test(name) && /handle|(^|::)on|hook|callback/i.test(name)),
    );
    if (frame < 0) continue;
    // libstdc++'s operator new throws by itself.
    if (category === 'cpp-exception' && top[frame + 1]?.function?.startsWith('operator new'))
      return { category: 'out-of-memory', what: 'Out of memory', frame: frame + 1 };
    return { category, what, frame };
  }
  return undefined;
}
