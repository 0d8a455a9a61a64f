// Whether a .NET thread has failed, and of what. The runtime's own dumps record no exception, so that is read off the threads.
import { ACCESS_VIOLATION, isBreakIn } from '../../analysis/diagnosis/exceptions';
import { CLR_EXCEPTIONS, COR_E_FAILFAST } from '../../analysis/dotnet/codes';
import type { ManagedFrame } from '../../analysis/dotnet/mixed-walk';
import type { Crash } from '../../analysis/facts/crash';
import type { ExceptionRecord } from '../../analysis/formats/exception-record';
import { clrOf, type Clr } from '../target/clr/clr';
import { hasExceptionInFlight, lastThrown, type ExceptionObject } from '../target/clr/exceptions';
import { isStubMethod, methodAt, nameOfMethod } from '../target/clr/methods';
import { CHARACTERS_OFFSET, stackReferences, stringAt, type StackReference } from '../target/clr/objects';
import { managedFrames } from '../target/clr/walk';
import type { Target } from '../target/target';

export type ManagedFailure =
  | { kind: 'exception'; exception: ExceptionObject }
  /** `exception` is the one that was passed to FailFast. */
  | { kind: 'fail-fast' | 'assertion'; message?: string; exception?: ExceptionObject };

/** From .NET 9 on, exceptions are dispatched by managed code. */
const DISPATCHER = /^System\.Runtime\.(EH|StackFrameIterator|ExceptionServices\.InternalCalls)\./;
const FAIL_FAST = 'System.Environment.FailFast';
const ASSERT = /^System\.Diagnostics\.(DebugProvider|Debug|TraceInternal|DefaultTraceListener)\.Fail/;
const LONGEST_MESSAGE = 1000;
const FAULT_TYPES = /^System\.(NullReference|DivideByZero|Overflow)Exception$/;
const NULL_AREA = 0x10000n;
/** STATUS_INTEGER_DIVIDE_BY_ZERO and STATUS_INTEGER_OVERFLOW. */
const ARITHMETIC_FAULTS = [0xc0000094, 0xc0000095];

function programFrames(clr: Clr, thread: number): ManagedFrame[] {
  const frames = managedFrames(clr, thread);
  return frames.filter(({ method }) => !DISPATCHER.test(nameOfMethod(clr, method) ?? '') && !isStubMethod(clr, method));
}

/** The frames of FailFast hold its message, or from .NET 9 on a pointer to its first character. */
function failFastMessage(clr: Clr, references: StackReference[]): string | undefined {
  const texts = references.map(({ object, isInterior }) =>
    stringAt(clr, isInterior ? object - CHARACTERS_OFFSET : object, LONGEST_MESSAGE),
  );
  // An assertion also passes a heading, and puts its stack after its message.
  const message = texts.find((text) => text && !/^Assertion failed\.?$/i.test(text));
  return message?.replace(/(^|\n) {3}at .*/s, '').trim() || undefined;
}

function failFastOn(clr: Clr, thread: number): ManagedFailure | undefined {
  const frames = programFrames(clr, thread);
  const isFailFast = (method: bigint | undefined): boolean => nameOfMethod(clr, method) === FAIL_FAST;
  // Before .NET 9 it is native code, with no frame of its own.
  const last = frames.findLastIndex(({ method, callee }) => isFailFast(method) || isFailFast(callee?.method));
  if (last < 0) return undefined;
  const callers = frames.slice(isFailFast(frames[last]!.method) ? last + 1 : last);
  const references = stackReferences(clr, thread).filter(({ sp, ip }) => ip === undefined || sp < (callers[0]?.context.sp ?? 0n));
  const message = failFastMessage(clr, references);
  const passed = lastThrown(clr, thread);
  const exception = references.some(({ object }) => object === passed?.address) ? passed : undefined;
  return { kind: ASSERT.test(nameOfMethod(clr, callers[0]?.method) ?? '') ? 'assertion' : 'fail-fast', message, exception };
}

/** The search for a handler has passed every frame, and no catch or finally block is running. An UnhandledException handler may be. */
function unhandledOn(clr: Clr, thread: number): ExceptionObject | undefined {
  const exception = hasExceptionInFlight(clr, thread) ? lastThrown(clr, thread) : undefined;
  if (!exception) return undefined;
  const frames = programFrames(clr, thread);
  const passed = exception.trace.map(({ method }) => method).filter((method) => !isStubMethod(clr, method));
  if (passed.at(-1) !== frames.at(-1)?.method) return undefined;
  // A throw is a call to a helper of the runtime's. A catch or finally block runs above it, as a frame of its method.
  const thrower = frames.findIndex(({ callee }) => callee?.isHelper);
  return thrower >= 0 && !frames.slice(0, thrower).some(({ method }) => passed.includes(method)) ? exception : undefined;
}

/** The exception that the runtime has raised, or has made of a hardware fault. */
function exceptionBehind(clr: Clr, thread: number, { code, parameters }: ExceptionRecord): ExceptionObject | undefined {
  const exception = lastThrown(clr, thread);
  if (CLR_EXCEPTIONS.includes(code)) {
    const isSame = !parameters.length || Number(BigInt.asUintN(32, parameters[0]!)) === exception?.hresult;
    return isSame ? exception : undefined;
  }
  const [origin] = exception?.trace ?? [];
  const isSame = origin && programFrames(clr, thread)[0]?.context.ip === origin.address;
  return isSame && hasExceptionInFlight(clr, thread) ? exception : undefined;
}

/** `record` is the exception that the thread is known to have, if any. */
export function failureOn(clr: Clr, thread: number, record: ExceptionRecord | undefined): ManagedFailure | undefined {
  const failFast = failFastOn(clr, thread);
  if (failFast || record?.code === COR_E_FAILFAST) return failFast ?? { kind: 'fail-fast' };
  const exception = (record && !isBreakIn(record) ? exceptionBehind(clr, thread, record) : undefined) ?? unhandledOn(clr, thread);
  return exception && { kind: 'exception', exception };
}

/** The runtime makes an exception of a null reference or a division by zero. The fault's record stays on the stack, caught or not. */
export function isCaughtByClr(target: Target, { thread, record, context }: Crash): boolean {
  const isNull = record?.code === ACCESS_VIOLATION && (record.parameters[1] ?? NULL_AREA) < NULL_AREA;
  const clr = isNull || ARITHMETIC_FAULTS.includes(record?.code ?? 0) ? clrOf(target) : undefined;
  if (!clr || !context) return false;
  // The runtime raises the fault again, so the record may be that of its call to RaiseException.
  const isRaisedAgain =
    /^kernelbase\./i.test(target.modules.at(context.ip)?.name ?? '') && FAULT_TYPES.test(lastThrown(clr, thread)?.type ?? '');
  return (isRaisedAgain || methodAt(clr, context.ip) !== undefined) && !unhandledOn(clr, thread);
}

/** For a target that records no exception: the thread that is ending the process. */
export function failedManagedThread(target: Target): number | undefined {
  const clr = clrOf(target);
  return clr?.threads.find(({ osThreadId }) => osThreadId && failureOn(clr, osThreadId, undefined))?.osThreadId;
}
