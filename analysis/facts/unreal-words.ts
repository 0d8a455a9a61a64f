// What Unreal's crash context says happened.
import { hex } from '../../common/hex';
import { isProcessorFault } from '../cause/find-cause';
import type { LastWords } from '../diagnosis/facts';
import type { ExceptionRecord } from '../formats/exception-record';
import type { UnrealContext } from '../formats/unreal';
import type { TargetReader } from '../target-reader';

/** By CrashType. For `Crash`, the exception itself says more. */
const TYPES = new Map<string, Pick<LastWords, 'kind' | 'survived'>>([
  ['Assert', { kind: 'unreal-assert' }],
  ['Ensure', { kind: 'unreal-ensure', survived: true }],
  ['OutOfMemory', { kind: 'unreal-memory' }],
  ['Stall', { kind: 'unreal-hang', survived: true }],
  ['Hang', { kind: 'unreal-hang' }],
  ['GPUCrash', { kind: 'unreal-gpu' }],
]);

/** Unreal puts this into each assertion's message. A shipping build gives the file as `Unknown`. */
const PLACE = /\[File:(?<file>[^\]]{0,400})\] ?\[Line: ?(?<line>\d{1,7})\]/;

function typeOf({ type, message }: UnrealContext): ReturnType<typeof TYPES.get> {
  // Some versions call a fatal log line a crash.
  return TYPES.get(type) ?? (PLACE.test(message) ? TYPES.get('Assert') : undefined);
}

/** A context that lies beside a dump may be another program's, or that of an ensure before this crash. */
export function isAboutException(reader: TargetReader, context: UnrealContext, record: ExceptionRecord | undefined): boolean {
  const named = context.stack.filter(({ module }) => module);
  if (named.length > 0 && !named.some(({ module }) => reader.moduleNamed(module))) return false;
  // An ensure is reported through a raised exception, never through a fault.
  return !(record && isProcessorFault(record) && typeOf(context)?.survived);
}

export function unrealWords(context: UnrealContext, culprit: bigint | undefined): LastWords | undefined {
  const type = typeOf(context);
  if (!type) return undefined;
  const message = context.message || context.type;
  const { file, line } = PLACE.exec(message)?.groups ?? {};
  const gist = message.replace(PLACE, '').replace(/^(Assertion failed|Ensure condition failed|Fatal error|LowLevelFatalError):?/, '');
  return {
    ...type,
    text: gist.trim() || message,
    message,
    ...(file && file !== 'Unknown' && { file, line: Number(line) }),
    culprit: culprit === undefined ? undefined : hex(culprit),
  };
}
