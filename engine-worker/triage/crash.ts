// Which thread, exception and registers a dump is about.
import { nameIn } from '../../analysis/codes/names';
import { ACCESS_VIOLATION, isBreakIn } from '../../analysis/diagnosis/exceptions';
import { recordedCrash, underlyingCrash, type Crash } from '../../analysis/facts/crash';
import { EXCEPTION_RECORD, narrowed, parseExceptionRecord } from '../../analysis/formats/exception-record';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { runtimeOf } from '../target/clr/clr';
import { readerOf } from '../target/reader';
import type { Target } from '../target/target';
import { kernelCrash } from './bugcheck';
import { failedManagedThread, isCaughtByClr } from './managed-crash';

/** For a dump whose format only the engine reads. */
function lastEventCrash(target: Target): Crash | undefined {
  // The record comes first in the engine's description of an exception, and a flag follows it.
  const information = Buffer.alloc(EXCEPTION_RECORD[8].size + 8);
  const [type] = attempt(() => target.engine.control.GetLastEventInformationWide(information, information.length, null, 0)) ?? [];
  const record = type === C.DEBUG_EVENT_EXCEPTION ? parseExceptionRecord(information, 8) : undefined;
  return record && { thread: target.threads.current.id, record: narrowed(record, target.memory.pointerSize) };
}

/** The failure that a thread's stack shows, where what was recorded is only a break-in or the way that the process ended. */
export function crashOnStack(target: Target, recorded: Crash | undefined): Crash | undefined {
  const native = underlyingCrash(readerOf(target), recorded);
  if (native && !isCaughtByClr(target, native)) return native;
  const thread = !recorded?.record || isBreakIn(recorded.record) ? failedManagedThread(target) : undefined;
  return thread === undefined ? undefined : { thread };
}

/** The createdump of .NET 8 sometimes writes a record of stray bytes. Only an access violation can be at address 0. */
const isStrayRecord = (target: Target, { record }: Crash): boolean =>
  record?.address === 0n && record.code !== ACCESS_VIOLATION && !nameIn('ntstatus', record.code) && runtimeOf(target) !== undefined;

export function findCrash(target: Target): Crash | undefined {
  if (target.isKernel) return kernelCrash(target);
  const { minidump, threads } = target;
  const reader = readerOf(target);
  const written = minidump ? recordedCrash(reader, minidump, threads.current.id) : lastEventCrash(target);
  const recorded = written && isStrayRecord(target, written) ? undefined : written;
  // Breakpad's assertion stream says what happened, whatever is on the stacks.
  return minidump?.assertion ? recorded : (crashOnStack(target, recorded) ?? recorded);
}
