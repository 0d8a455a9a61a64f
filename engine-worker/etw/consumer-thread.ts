// Blocks in ProcessTrace until the session stops, decoding each event as it comes.
import { workerData, type MessagePort } from 'node:worker_threads';
import koffi from 'koffi';
import { pointerArray, wide } from '../com/call';
import { lastError } from '../win32/library';
import { prepareThread } from '../wine';
import { openTrace, processTrace } from './api';
import { Counter } from './counters';
import { decodeEvent } from './decode';
import { EVENT_TRACE_LOGFILEW } from './structures';

export interface ConsumerData {
  name: string;
  events: MessagePort;
  counters: Int32Array;
}

/** Bounds the memory that unread events take, to some tens of megabytes. */
const MOST_HELD = 20_000;
const PROCESS_TRACE_MODE_REAL_TIME = 0x100;
const PROCESS_TRACE_MODE_EVENT_RECORD = 0x10000000;
const INVALID_PROCESSTRACE_HANDLE = 2n ** 64n - 1n;
const ERROR_INVALID_FUNCTION = 1;

const { name, events, counters } = workerData as ConsumerData;
/** ETW keeps the pointer to this. */
const loggerName = wide(name);

function hold(record: bigint): boolean {
  if (Atomics.load(counters, Counter.held) >= MOST_HELD) return false;
  try {
    events.postMessage(decodeEvent(record));
    return true;
  } catch {
    // The event does not match its own description.
    return false;
  }
}

function onEvent(record: bigint): void {
  Atomics.add(counters, hold(record) ? Counter.held : Counter.dropped, 1);
}

function reportStart(error: number): void {
  Atomics.store(counters, Counter.started, 1 + error);
  Atomics.notify(counters, Counter.started);
}

prepareThread();
const logfile = EVENT_TRACE_LOGFILEW.encode({
  LoggerName: koffi.address(loggerName),
  ProcessTraceMode: PROCESS_TRACE_MODE_REAL_TIME | PROCESS_TRACE_MODE_EVENT_RECORD,
  EventRecordCallback: koffi.register(onEvent, koffi.pointer(koffi.proto('void', ['void *']))),
});
// The first call looks the function up, which would overwrite the error that is wanted.
lastError();
const handle = BigInt(openTrace(logfile));
if (handle === INVALID_PROCESSTRACE_HANDLE) {
  reportStart(lastError() || ERROR_INVALID_FUNCTION);
} else {
  reportStart(0);
  processTrace(pointerArray([handle]), 1, null, null);
}
