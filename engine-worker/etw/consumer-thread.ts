// Blocks in ProcessTrace until the session stops, decoding each event as it comes.
import { workerData, type MessagePort } from 'node:worker_threads';
import koffi from 'koffi';
import { guidDigits, records, wideString } from '../../analysis/formats/bytes';
import { pointerArray, textIn, wide } from '../com/call';
import { copyFrom } from '../com/implement';
import type { EtwEvent } from '../../protocol';
import { lastError } from '../win32/library';
import { prepareThread } from '../wine';
import { formatProperty, getEventInformation, openTrace, processTrace, sized } from './api';
import { Counter } from './counters';

export interface ConsumerData {
  name: string;
  events: MessagePort;
  counters: Int32Array;
}

const MOST_HELD = 20_000;
const [RECORD_SIZE, LOGFILE_SIZE, PROPERTIES_AT, PROPERTY_SIZE] = [112, 448, 112, 24];
const [REAL_TIME, EVENT_RECORD, HEADER_32_BIT] = [0x100, 0x10000000, 0x20];
const Property = { structure: 1, lengthIsIndex: 2, countIsIndex: 4 };
const UNIX_EPOCH = 116444736000000000n;

/** Each value's text says how many bytes it took, which is the only way to the next. */
function decodeProperties(info: Buffer, data: Buffer, pointerSize: number): NonNullable<EtwEvent['properties']> {
  const descriptions = [...records(info, PROPERTIES_AT, info.readUInt32LE(100), PROPERTY_SIZE)];
  const [found, numbers, consumed] = [{} as Record<string, string[]>, [] as number[], Buffer.alloc(2)];
  let rest = data;
  const read = (index: number, prefix: string): void => {
    const property = descriptions[index]!;
    const [flags, name] = [property.readUInt32LE(), prefix + wideString(info, property.readUInt32LE(4), 512)];
    const [count = 0, length = 0] = (
      [
        [16, Property.countIsIndex],
        [18, Property.lengthIsIndex],
      ] as const
    ).map(([offset, flag]) => (flags & flag ? numbers[property.readUInt16LE(offset)] : property.readUInt16LE(offset)));
    for (let item = 0; item < count && rest.length && !(flags & Property.lengthIsIndex && length === 0); item++) {
      if (flags & Property.structure) {
        for (let member = 0; member < property.readUInt16LE(10); member++) read(property.readUInt16LE(8) + member, `${name}.`);
        continue;
      }
      const text = sized((buffer, size) =>
        formatProperty(
          info,
          null,
          pointerSize,
          property.readUInt16LE(8),
          property.readUInt16LE(10),
          length,
          rest.length,
          rest,
          size,
          buffer,
          consumed,
        ),
      );
      numbers[index] = text && consumed.readUInt16LE() ? rest.readUIntLE(0, Math.min(4, consumed.readUInt16LE())) : 0;
      rest = rest.subarray(text ? consumed.readUInt16LE() : rest.length);
      (found[name] ??= []).push(text ? textIn(text).slice(0, 1000) : '<cannot be decoded>');
    }
  };
  for (let index = 0; index < info.readUInt32LE(104); index++) read(index, '');
  return Object.fromEntries(Object.entries(found).map(([name, values]) => [name, values.length === 1 ? values[0]! : values.slice(0, 64)]));
}

function decode(pointer: bigint): EtwEvent {
  const record = copyFrom(pointer, RECORD_SIZE);
  const data = record.readUInt16LE(86) ? copyFrom(record.readBigUInt64LE(96), record.readUInt16LE(86)) : Buffer.alloc(0);
  const info = sized((buffer, size) => getEventInformation(pointer, 0, null, buffer, size));
  const text = (offset: number): string | undefined =>
    info?.readUInt32LE(offset) ? wideString(info, info.readUInt32LE(offset), 512).trim() : undefined;
  return {
    time: new Date(Number((record.readBigUInt64LE(16) - UNIX_EPOCH) / 10_000n)).toISOString(),
    provider: text(52) ?? guidDigits(record, 24).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
    id: record.readUInt16LE(40),
    name: [text(68), text(72)].filter(Boolean).join('/') || undefined,
    level: record.readUInt8(44),
    pid: record.readUInt32LE(12),
    tid: record.readUInt32LE(8),
    ...(info
      ? { properties: decodeProperties(info, data, record.readUInt16LE(4) & HEADER_32_BIT ? 4 : 8) }
      : { data: data.toString('hex', 0, 512) }),
  };
}

const { name, events, counters } = workerData as ConsumerData;

function onEvent(record: bigint): void {
  try {
    if (Atomics.load(counters, Counter.held) >= MOST_HELD) throw new RangeError('Nobody is reading.');
    events.postMessage(decode(record));
    Atomics.add(counters, Counter.held, 1);
  } catch {
    Atomics.add(counters, Counter.dropped, 1);
  }
}

prepareThread();
const [logger, logfile] = [wide(name), Buffer.alloc(LOGFILE_SIZE)];
logfile.writeBigUInt64LE(koffi.address(logger), 8);
logfile.writeUInt32LE(REAL_TIME | EVENT_RECORD, 28);
logfile.writeBigUInt64LE(koffi.register(onEvent, koffi.pointer(koffi.proto('void', ['void *']))), 424);
lastError();
const handle = BigInt(openTrace(logfile));
const failed = handle === 2n ** 64n - 1n;
Atomics.store(counters, Counter.started, 1 + (failed ? lastError() || 1 : 0));
Atomics.notify(counters, Counter.started);
if (!failed) processTrace(pointerArray([handle]), 1, null, null);
