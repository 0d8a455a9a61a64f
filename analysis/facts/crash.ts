// Which thread, exception and registers a dump or a stop is about.
import { isBreakIn, isSecondary } from '../diagnosis/exceptions';
import { narrowed, type ExceptionRecord } from '../formats/exception-record';
import type { Minidump } from '../formats/minidump';
import { Context } from '../stack/context';
import type { RecordedStack } from '../stack/recorded';
import { storedExceptions, type StoredException } from '../stack/stored-exceptions';
import { pointerSizeOf, readExact, type TargetReader } from '../target-reader';

/** The event that a dump was written for. */
export interface Crash {
  thread: number;
  record?: ExceptionRecord;
  context?: Context;
  /** `context` has only the registers that a kernel's trap frame keeps. */
  fromTrapFrame?: boolean;
  /** The exception was found on the stack; this is the one that the dump records. */
  outer?: ExceptionRecord;
  /** The callers of `context`, as the program's crash reporter found them. */
  recorded?: RecordedStack;
}

// Choices that bound the time it takes to open a dump. A handler and its dialog use a few KiB of stack.
const MOST_THREADS_SEARCHED = 512;
const DEEPEST_SEARCH = 128 << 10;
const SEARCH_WITHOUT_STACK_END = 16n << 10n;

/** The first digit of a code. The system's errors start with C, and by convention languages' exceptions with E. */
const isSystemError = (code: number): boolean => code >>> 28 === 0xc;
const isLanguageException = (code: number): boolean => code >>> 28 === 0xe;

/** In a 64-bit dump of a 32-bit process, the stored context can be the other architecture's. */
export function isPlausible(reader: TargetReader, { sp, ip }: Context): boolean {
  return sp !== 0n && (readExact(reader, sp, 4) !== undefined || reader.moduleAt(ip) !== undefined);
}

/** What a minidump says that it was written for. A damaged one may name a thread that it lacks; `otherwise` is then taken. */
export function recordedCrash(reader: TargetReader, { exception, requestingThread }: Minidump, otherwise: number): Crash | undefined {
  const exists = (thread: number | undefined): thread is number => thread !== undefined && reader.threadIds().includes(thread);
  if (!exception) return exists(requestingThread) ? { thread: requestingThread } : undefined;
  const context = Context.checked(reader.arch, exception.context);
  return {
    thread: exists(exception.thread) ? exception.thread : otherwise,
    record: narrowed(exception, pointerSizeOf(reader)),
    context: context && isPlausible(reader, context) ? context : undefined,
  };
}

function exceptionsOnStack(reader: TargetReader, thread: number, from = reader.contextOf(thread)): StoredException[] {
  const sp = from?.sp;
  if (!sp) return [];
  const end = reader.stackEnd(thread, sp) ?? sp + SEARCH_WITHOUT_STACK_END;
  return storedExceptions(reader.arch, sp, reader.read(sp, Math.min(DEEPEST_SEARCH, Number(end - sp))));
}

/**
 * A dump taken while a handler or a crash dialog ran records a break-in, or the handler's own way of ending the process.
 * The exception that matters is then still on a stack.
 */
export function underlyingCrash(reader: TargetReader, recorded: Crash | undefined): Crash | undefined {
  const outer = recorded?.record;
  const wasEnding = outer !== undefined && isSecondary(outer);
  if (outer && !wasEnding && !isBreakIn(outer)) return undefined;
  for (const thread of wasEnding ? [recorded!.thread] : reader.threadIds().slice(0, MOST_THREADS_SEARCHED)) {
    const stored = exceptionsOnStack(reader, thread, thread === recorded?.thread ? recorded.context : undefined);
    // A C++ exception on a stack may be one that is being caught, so it counts only when the process was ending.
    const inner = stored.find(
      ({ record }) => !isSecondary(record) && (isSystemError(record.code) || (wasEnding && isLanguageException(record.code))),
    );
    if (inner) return { thread, record: inner.record, context: inner.context, outer };
  }
  return undefined;
}
