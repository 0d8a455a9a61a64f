// Which thread, exception and registers a dump is about.
import { isBreakIn, isSecondary } from '../../analysis/diagnosis/exceptions';
import { parseExceptionRecord, type ExceptionRecord } from '../../analysis/formats/minidump';
import { Context } from '../../analysis/stack/context';
import { storedExceptions, type StoredException } from '../../analysis/stack/stored-exceptions';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import type { Crash } from '../target/state';
import type { Target } from '../target/target';
import { bugcheckCrash } from './bugcheck';

const MOST_THREADS_SEARCHED = 512;
const DEEPEST_SEARCH = 128 << 10;

export function plainRecord({ memory }: Target, record: ExceptionRecord): ExceptionRecord {
  // 32-bit writers leave rubbish in the upper halves.
  const plain = (value: bigint): bigint => BigInt.asUintN(memory.pointerSize * 8, value);
  return { code: record.code, address: plain(record.address), parameters: record.parameters.map(plain) };
}

/** In a 64-bit dump of a 32-bit process, the stored context can be the other architecture's. */
function isSane({ memory, modules }: Target, context: Context): boolean {
  return context.sp !== 0n && (memory.exact(context.sp, 4) !== undefined || modules.at(context.ip) !== undefined);
}

function recordedCrash(target: Target): Crash | undefined {
  const { minidump, engine, threads, arch } = target;
  const stored = minidump?.exception;
  if (stored) {
    const context = Context.checked(arch, stored.context);
    const known = threads.all.some(({ id }) => id === stored.thread);
    return {
      thread: known ? stored.thread : threads.current.id,
      record: plainRecord(target, stored),
      context: context && isSane(target, context) ? context : undefined,
    };
  }
  if (minidump) return threads.all.some(({ id }) => id === minidump.requestingThread) ? { thread: minidump.requestingThread! } : undefined;
  const information = Buffer.alloc(160);
  const [type] = attempt(() => engine.control.GetLastEventInformationWide(information, information.length, null, 0)) ?? [];
  const record = type === C.DEBUG_EVENT_EXCEPTION ? parseExceptionRecord(information, 8) : undefined;
  return record && { thread: threads.current.id, record: plainRecord(target, record) };
}

function exceptionsOnStack(target: Target, thread: number, from?: Context): StoredException[] {
  target.threads.select(thread);
  const sp = (from ?? attempt(() => target.threads.context()))?.sp;
  if (!sp) return [];
  const size = Math.min(DEEPEST_SEARCH, Number((target.threads.stackEnd(sp) ?? sp + 0x4000n) - sp));
  return storedExceptions(target.arch, sp, target.memory.read(sp, size));
}

/**
 * A dump taken while a handler or a crash dialog ran records a break-in, or the handler's own way of ending the process.
 * The exception that matters is then still on a stack.
 */
export function findCrash(target: Target): Crash | undefined {
  if (target.isKernel) {
    const crash = bugcheckCrash(target);
    return crash?.context && !isSane(target, crash.context) ? { ...crash, context: undefined } : crash;
  }
  const recorded = recordedCrash(target);
  const outer = recorded?.record;
  if (target.minidump?.assertion || (outer && !isSecondary(outer) && !isBreakIn(outer))) return recorded;
  const wholeProcess = !outer || isBreakIn(outer);
  for (const thread of wholeProcess ? target.threads.all.slice(0, MOST_THREADS_SEARCHED).map(({ id }) => id) : [recorded!.thread]) {
    const candidates = exceptionsOnStack(target, thread, thread === recorded?.thread ? recorded.context : undefined);
    // A C++ exception on a stack may be one that is being caught, so it counts only when the process was ending.
    const inner = candidates.find(
      ({ record }) => !isSecondary(record) && (record.code >>> 28 === 0xc || (!wholeProcess && record.code >>> 28 === 0xe)),
    );
    if (inner) return { thread, record: inner.record, context: inner.context, outer };
  }
  return recorded;
}
