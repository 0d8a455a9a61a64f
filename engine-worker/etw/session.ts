// Trace sessions belong to the system and outlive their process, so ours carry their worker's id in their names.
import koffi from 'koffi';
import { wideString } from '../../analysis/formats/bytes';
import { pointerArray } from '../com/call';
import { closeHandle, kernel32, openProcess } from '../win32/library';
import { controlTrace, queryAllTraces, startTrace } from './api';
import { hasEtw } from './libraries';
import { EVENT_TRACE_PROPERTIES } from './structures';

export const SESSION_NAME = `FirstChance-${process.pid}`;

const EVENT_TRACE_CONTROL_QUERY = 0;
const EVENT_TRACE_CONTROL_STOP = 1;
const EVENT_TRACE_REAL_TIME_MODE = 0x100;
const WNODE_FLAG_TRACED_GUID = 0x20000;
const QUERY_PERFORMANCE_COUNTER = 1;
const SYNCHRONIZE = 0x100000;
/** A session's name, or its file's, has at most 1,024 characters. */
const NAME_SIZE = 2048;
/** Windows' own limit, unless the registry raises it. */
const MOST_SESSIONS = 64;

const waitFor = kernel32('uint32 WaitForSingleObject(void *, uint32)');

/** The properties of a real-time session, followed by room for the names that ETW writes there. */
function properties({ withFileName = true } = {}): Buffer {
  const { size } = EVENT_TRACE_PROPERTIES;
  const total = size + 2 * NAME_SIZE;
  const fixedPart = EVENT_TRACE_PROPERTIES.encode({
    Wnode: { BufferSize: total, ClientContext: QUERY_PERFORMANCE_COUNTER, Flags: WNODE_FLAG_TRACED_GUID },
    LogFileMode: EVENT_TRACE_REAL_TIME_MODE,
    // In seconds: the least that there is.
    FlushTimer: 1,
    LoggerNameOffset: size,
    LogFileNameOffset: withFileName ? size + NAME_SIZE : 0,
  });
  const block = Buffer.alloc(total);
  fixedPart.copy(block);
  return block;
}

/** Starts this worker's session. `error` is a Win32 error, or 0. */
export function startSession(): { error: number; handle: bigint } {
  const handle = Buffer.alloc(8);
  const error = startTrace(handle, SESSION_NAME, properties({ withFileName: false }));
  return { error, handle: handle.readBigUInt64LE() };
}

export function stopSession(name = SESSION_NAME): boolean {
  return controlTrace(0, name, properties(), EVENT_TRACE_CONTROL_STOP) === 0;
}

/** How many events ETW itself has had to drop. */
export function eventsLost(): number {
  const state = properties();
  controlTrace(0, SESSION_NAME, state, EVENT_TRACE_CONTROL_QUERY);
  return EVENT_TRACE_PROPERTIES.EventsLost.read(state);
}

function isRunning(pid: number): boolean {
  const handle = openProcess(SYNCHRONIZE, 0, pid);
  const running = handle !== null && waitFor(handle, 0) !== 0;
  closeHandle(handle);
  return running;
}

function sessionNames(): string[] {
  const blocks = Array.from({ length: MOST_SESSIONS }, () => properties());
  const count = Buffer.alloc(4);
  queryAllTraces(pointerArray(blocks.map((block) => koffi.address(block))), blocks.length, count);
  return blocks.slice(0, count.readUInt32LE()).map((block) => wideString(block, EVENT_TRACE_PROPERTIES.size, NAME_SIZE));
}

function isLeftOver(name: string): boolean {
  const pid = /^FirstChance-(\d+)$/.exec(name)?.[1];
  // One under our own name is from an earlier process that had our id.
  return pid !== undefined && (name === SESSION_NAME || !isRunning(Number(pid)));
}

/** Stops the sessions of workers that have died, and returns how many there were. */
export function sweepTraces(): number {
  const leftOver = hasEtw() ? sessionNames().filter(isLeftOver) : [];
  return leftOver.filter((name) => stopSession(name)).length;
}
