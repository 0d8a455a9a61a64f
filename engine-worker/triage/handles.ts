// What the system says about a process's handles: from a dump's handle data stream, or by asking about a live one.
import { KINDS_OF_OBJECT, type HandleFacts } from '../../analysis/waits/handles';
import { layout, pointerOf } from '../../common/layout';
import { attempt, textIn } from '../com/call';
import * as C from '../com/constants.generated';
import { processOf } from '../target/summary';
import type { Target } from '../target/target';
import { closeHandle, imported, kernel32, openProcess, type Handle } from '../win32/library';

const clientId = (pointerSize: number) =>
  layout(2 * pointerSize, { UniqueProcess: pointerOf(pointerSize)(0), UniqueThread: pointerOf(pointerSize)(pointerSize) });

/** The record of each kind of object that names a thread. A dump has them in its writer's pointer size, which their length tells. */
const RECORDS = {
  // THREAD_BASIC_INFORMATION
  thread: {
    dataType: C.DEBUG_HANDLE_DATA_TYPE_MINI_THREAD_1,
    narrow: layout(28, { ClientId: clientId(4).at(8) }),
    wide: layout(48, { ClientId: clientId(8).at(16) }),
    query: imported('ntdll.dll', 'int32 NtQueryInformationThread(void *, uint32, void *, uint32, void *)'),
    informationClass: 0,
  },
  // MUTANT_OWNER_INFORMATION
  mutex: {
    dataType: C.DEBUG_HANDLE_DATA_TYPE_MINI_MUTANT_2,
    narrow: layout(8, { ClientId: clientId(4).at(0) }),
    wide: layout(16, { ClientId: clientId(8).at(0) }),
    query: imported('ntdll.dll', 'int32 NtQueryMutant(void *, uint32, void *, uint32, void *)'),
    informationClass: 1,
  },
};
type OwnerRecord = (typeof RECORDS)[keyof typeof RECORDS];

const PROCESS_DUP_HANDLE = 0x40;
const DUPLICATE_SAME_ACCESS = 2;
const duplicateHandle = kernel32('int DuplicateHandle(void *, uintptr, intptr, _Out_ void **, uint32, int, uint32)');
const CURRENT_PROCESS = -1;

function handleData({ engine }: Target, handle: bigint, type: number): Buffer | undefined {
  const bytes = Buffer.alloc(256);
  const size = attempt(() => engine.data.ReadHandleData(handle, type, bytes, bytes.length));
  return size ? bytes.subarray(0, size) : undefined;
}

function liveRecord(processId: number, handle: bigint, { wide, query, informationClass }: OwnerRecord): Buffer | undefined {
  const process = openProcess(PROCESS_DUP_HANDLE, 0, processId);
  if (!process) return undefined;
  const copy: Handle[] = [null];
  try {
    if (!duplicateHandle(process, handle, CURRENT_PROCESS, copy, 0, 0, DUPLICATE_SAME_ACCESS)) return undefined;
    const bytes = Buffer.alloc(wide.size);
    return query(copy[0], informationClass, bytes, bytes.length, null) === 0 ? bytes : undefined;
  } finally {
    if (copy[0]) closeHandle(copy[0]);
    closeHandle(process);
  }
}

export function readHandle(target: Target, handle: bigint): HandleFacts | undefined {
  const type = handleData(target, handle, C.DEBUG_HANDLE_DATA_TYPE_TYPE_NAME_WIDE);
  const typeName = type ? textIn(type) : '';
  const kind = Object.hasOwn(KINDS_OF_OBJECT, typeName) ? KINDS_OF_OBJECT[typeName] : undefined;
  if (kind !== 'thread' && kind !== 'mutex') return kind && { kind };

  const record = RECORDS[kind];
  const processId = processOf(target)?.id;
  const isHere = target.isLive && !target.isRemote && !target.isRemoteClient && processId !== undefined;
  const bytes = isHere ? liveRecord(processId, handle, record) : handleData(target, handle, record.dataType);
  const ids = bytes && (bytes.length < record.wide.size ? record.narrow : record.wide).decodeAll(bytes, 1)[0]?.ClientId;
  if (!ids?.UniqueThread) return { kind };
  const isForeign = processId !== undefined && Number(ids.UniqueProcess) !== processId;
  return { kind, thread: Number(ids.UniqueThread), process: isForeign ? Number(ids.UniqueProcess) : undefined };
}
