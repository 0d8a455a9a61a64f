// Which thread, exception and registers a dump is about.
import { recordedCrash, underlyingCrash, type Crash } from '../../analysis/facts/crash';
import { EXCEPTION_RECORD, narrowed, parseExceptionRecord } from '../../analysis/formats/exception-record';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { readerOf } from '../target/reader';
import type { Target } from '../target/target';
import { kernelCrash } from './bugcheck';

/** For a dump whose format only the engine reads. */
function lastEventCrash(target: Target): Crash | undefined {
  // The record comes first in the engine's description of an exception, and a flag follows it.
  const information = Buffer.alloc(EXCEPTION_RECORD[8].size + 8);
  const [type] = attempt(() => target.engine.control.GetLastEventInformationWide(information, information.length, null, 0)) ?? [];
  const record = type === C.DEBUG_EVENT_EXCEPTION ? parseExceptionRecord(information, 8) : undefined;
  return record && { thread: target.threads.current.id, record: narrowed(record, target.memory.pointerSize) };
}

export function findCrash(target: Target): Crash | undefined {
  if (target.isKernel) return kernelCrash(target);
  const { minidump, threads } = target;
  const reader = readerOf(target);
  const recorded = minidump ? recordedCrash(reader, minidump, threads.current.id) : lastEventCrash(target);
  // Breakpad's assertion stream says what happened, whatever is on the stacks.
  return minidump?.assertion ? recorded : (underlyingCrash(reader, recorded) ?? recorded);
}
