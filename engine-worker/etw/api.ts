// The ETW and TDH functions. Each returns a Win32 error, or 0.
import { imported } from '../win32/library';
import { CONTROL_LIBRARY as control, DECODING_LIBRARY as decoding } from './libraries';

export const startTrace = imported(control, 'uint32 StartTraceW(void *, str16, void *)');
export const controlTrace = imported(control, 'uint32 ControlTraceW(uint64, str16, void *, uint32)');
export const queryAllTraces = imported(control, 'uint32 QueryAllTracesW(void *, uint32, void *)');
export const enableTrace = imported(control, 'uint32 EnableTraceEx2(uint64, void *, uint32, uint8, uint64, uint64, uint32, void *)');
/** This one returns a handle. */
export const openTrace = imported<bigint | number>(control, 'uint64 OpenTraceW(void *)');
export const processTrace = imported(control, 'uint32 ProcessTrace(void *, uint32, void *, void *)');
export const enumerateProviders = imported(decoding, 'uint32 TdhEnumerateProviders(void *, void *)');
export const getEventInformation = imported(decoding, 'uint32 TdhGetEventInformation(void *, uint32, void *, void *, void *)');
export const formatProperty = imported(
  decoding,
  'uint32 TdhFormatProperty(void *, void *, uint32, uint16, uint16, uint16, uint16, void *, void *, void *, void *)',
);

const ERROR_INSUFFICIENT_BUFFER = 122;
/** A guess that spares most events and values a second call. */
const FIRST_SIZE = 2048;
/** The size that is needed can grow between calls, as providers register. */
const MOST_CALLS = 4;

/** For the functions that say how large a buffer they need. */
export function sized(call: (buffer: Buffer, size: Buffer) => number): Buffer | undefined {
  const size = Buffer.alloc(4);
  size.writeUInt32LE(FIRST_SIZE);
  for (let calls = 0; calls < MOST_CALLS; calls++) {
    const buffer = Buffer.alloc(size.readUInt32LE());
    const status = call(buffer, size);
    if (status !== ERROR_INSUFFICIENT_BUFFER) return status === 0 ? buffer : undefined;
  }
  return undefined;
}
