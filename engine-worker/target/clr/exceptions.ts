// Exception objects, and the one that a thread is throwing.
import { layout, u32, u64 } from '../../../common/layout';
import { attempt, POINTER_SIZE } from '../../com/call';
import type { Clr } from './clr';
import { elementsOf, lengthOf, referenceIn, stringAt, typeOfObject } from './objects';
import { DacpExceptionObjectData } from './structures';

/** A frame that the exception has passed through. */
export interface TraceFrame {
  address: bigint;
  /** Inside the instruction that the frame was at. */
  site: bigint;
  method: bigint;
}

export interface ExceptionObject {
  address: bigint;
  type: string;
  message?: string;
  hresult: number;
  /** For an inner exception: how many others are around it. */
  depth?: number;
  /** From the throw outwards, through any `await`. */
  trace: TraceFrame[];
}

/** The runtime keeps a trace in an array of bytes: this header, then the elements. From clrex.h and object.h. */
const StackTraceHeader = layout(16, { m_size: u32(0) });
const StackTraceElement = layout(32, { ip: u64(0), pFunc: u64(16), flags: u32(24) });
/** `ip` is one byte before a return address. */
const STEF_IP_ADJUSTED = 2;
// Choices that bound a report.
const LONGEST_MESSAGE = 1000;
const MOST_INNER = 8;
const DEEPEST_TRACE = 10_000;

function dataOf({ dac }: Clr, object: bigint): ReturnType<typeof DacpExceptionObjectData.decode> | undefined {
  using sos = dac.optional('ISOSDacInterface2');
  return dac.struct(DacpExceptionObjectData, (data) => sos?.GetObjectExceptionData(object, data));
}

function traceIn(clr: Clr, holder: bigint): TraceFrame[] {
  const { memory } = clr.target;
  // With dynamic methods on the stack, .NET 9 and later hold the bytes in the first element of an array of objects.
  const isWrapped = typeOfObject(clr, holder)?.componentSize === POINTER_SIZE;
  const array = isWrapped ? clr.pointer(elementsOf(holder)) : holder;
  if (!array) return [];
  const bytes = memory.read(elementsOf(array), Math.min(lengthOf(clr, array), DEEPEST_TRACE * StackTraceElement.size));
  if (bytes.length < StackTraceHeader.size) return [];
  return StackTraceElement.decodeAll(bytes, StackTraceHeader.m_size.read(bytes), StackTraceHeader.size).map(({ ip, pFunc, flags }) => ({
    address: flags & STEF_IP_ADJUSTED ? ip + 1n : ip,
    site: ip,
    method: pFunc,
  }));
}

export function exceptionAt(clr: Clr, address: bigint): ExceptionObject | undefined {
  const type = typeOfObject(clr, address);
  const data = type && dataOf(clr, address);
  if (!data) return undefined;
  const text = stringAt(clr, data.Message, LONGEST_MESSAGE);
  const parameter = stringAt(clr, referenceIn(clr, address, '_paramName'), LONGEST_MESSAGE);
  const message = text && parameter ? `${text} (Parameter '${parameter}')` : text;
  return { address, type: type.name, message, hresult: data.HResult, trace: traceIn(clr, data.StackTrace) };
}

/** An AggregateException has several. */
function innerOf(clr: Clr, exception: bigint): bigint[] {
  const several = referenceIn(clr, exception, '_innerExceptions');
  const isArray = several && typeOfObject(clr, several)?.componentSize === POINTER_SIZE;
  if (!isArray) return [dataOf(clr, exception)?.InnerException ?? 0n];
  const length = Math.min(MOST_INNER, lengthOf(clr, several));
  return Array.from({ length }, (_, index) => clr.pointer(elementsOf(several) + BigInt(index * POINTER_SIZE)) ?? 0n);
}

/** Each is followed by its own inner exceptions, as .NET prints them. Those directly inside `outer` have depth 1. */
export function innerExceptions(clr: Clr, outer: bigint): ExceptionObject[] {
  const depths = new Map([[outer, 0]]);
  const visit = (address: bigint, depth: number): void => {
    for (const inner of innerOf(clr, address)) {
      if (!inner || depths.has(inner) || depths.size > MOST_INNER) continue;
      depths.set(inner, depth);
      visit(inner, depth + 1);
    }
  };
  visit(outer, 1);
  return [...depths].slice(1).flatMap(([address, depth]) => {
    const exception = exceptionAt(clr, address);
    return exception ? [{ ...exception, depth }] : [];
  });
}

/** It stays on the thread's record after it has been caught. */
export function lastThrown(clr: Clr, thread: number): ExceptionObject | undefined {
  const handle = clr.threads.find(({ osThreadId }) => osThreadId === thread)?.lastThrownObjectHandle;
  const address = handle && clr.pointer(handle);
  return address ? exceptionAt(clr, address) : undefined;
}

/** An exception is on its way to a handler, or its catch block has not ended. */
export function hasExceptionInFlight({ dac }: Clr, thread: number): boolean {
  using task = attempt(() => dac.process.GetTaskByOSThreadID(thread));
  using state = attempt(() => task?.GetCurrentExceptionState());
  return state !== undefined;
}
