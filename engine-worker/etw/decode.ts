// Turns an EVENT_RECORD into an event with named values, as Microsoft's "Using TdhFormatProperty to Consume Event Data" lays down.
import { guidDigits, wideString } from '../../analysis/formats/bytes';
import type { Decoded } from '../../common/layout';
import type { EtwEvent } from '../../protocol';
import { textIn } from '../com/call';
import { copyFrom } from '../com/implement';
import { formatProperty, getEventInformation, sized } from './api';
import { EVENT_PROPERTY_INFO, EVENT_RECORD, TRACE_EVENT_INFO } from './structures';

type Property = Decoded<typeof EVENT_PROPERTY_INFO>;

const EVENT_HEADER_FLAG_32_BIT_HEADER = 0x20;
const PropertyFlag = { Struct: 0x1, ParamLength: 0x2, ParamCount: 0x4, ParamFixedLength: 0x10 };
const TDH_INTYPE_NULL = 0;
const TDH_INTYPE_UNICODESTRING = 1;
const TDH_INTYPE_ANSISTRING = 2;
const TDH_INTYPE_BINARY = 14;
const TDH_OUTTYPE_IPV6 = 24;
const SIZEOF_IN6_ADDR = 16;
/** 1 January 1970 as a FILETIME, which counts in units of 100 ns. */
const UNIX_EPOCH = 116444736000000000n;

// These keep a typical event well within the 8 KiB of a result. Names and data are in bytes, values in characters.
const LONGEST_NAME = 512;
const LONGEST_VALUE = 1000;
const LONGEST_RAW_DATA = 512;
const MOST_ARRAY_ITEMS = 64;

/** Reads an event's values in order. Only formatting one tells how many bytes it took, and so where the next begins. */
class PropertyReader {
  /** An array has several values. */
  readonly values = new Map<string, string[]>();
  private readonly properties: Property[];
  /** The values so far as numbers, by index, cut to the 16 bits that TDH allows: a later property may take its count or length from one. */
  private readonly numbers: number[] = [];
  /** A value was missing or could not be decoded, so nothing is known of those after it. */
  private ended = false;

  constructor(
    private readonly info: Buffer,
    private rest: Buffer,
    private readonly pointerSize: number,
  ) {
    this.properties = EVENT_PROPERTY_INFO.decodeAll(info, TRACE_EVENT_INFO.PropertyCount.read(info), TRACE_EVENT_INFO.size);
  }

  read(index: number, prefix = ''): void {
    if (this.ended) return;
    const property = this.properties[index]!;
    const name = prefix + wideString(this.info, property.NameOffset, LONGEST_NAME);
    const count = property.Flags & PropertyFlag.ParamCount ? (this.numbers[property.countPropertyIndex] ?? 0) : property.count;
    for (let item = 0; item < count; item++) {
      if (property.Flags & PropertyFlag.Struct) {
        for (let member = 0; member < property.NumOfStructMembers; member++) this.read(property.StructStartIndex + member, `${name}.`);
      } else {
        this.readValue(index, name);
      }
      if (this.ended) return;
    }
  }

  /** The length to give TdhFormatProperty, which takes 0 to mean "find the end". `undefined` for a value that takes no bytes. */
  private lengthOf({ Flags, InType, OutType, length, lengthPropertyIndex }: Property): number | undefined {
    if (InType === TDH_INTYPE_NULL) return undefined;
    if (Flags & (PropertyFlag.ParamLength | PropertyFlag.ParamFixedLength)) {
      const given = Flags & PropertyFlag.ParamLength ? (this.numbers[lengthPropertyIndex] ?? 0) : length;
      return given === 0 && [TDH_INTYPE_UNICODESTRING, TDH_INTYPE_ANSISTRING, TDH_INTYPE_BINARY].includes(InType) ? undefined : given;
    }
    return InType === TDH_INTYPE_BINARY && OutType === TDH_OUTTYPE_IPV6 && length === 0 ? SIZEOF_IN6_ADDR : length;
  }

  private readValue(index: number, name: string): void {
    const { info, rest, pointerSize } = this;
    const property = this.properties[index]!;
    const length = this.lengthOf(property);
    if (length === undefined) return this.add(name, '');
    // An event of an older version ends before its last properties.
    this.ended = rest.length === 0;
    if (this.ended) return;
    const consumed = Buffer.alloc(2);
    const text = sized((buffer, size) =>
      formatProperty(info, null, pointerSize, property.InType, property.OutType, length, rest.length, rest, size, buffer, consumed),
    );
    if (!text) {
      this.ended = true;
      return this.add(name, '<cannot be decoded>');
    }
    const size = consumed.readUInt16LE();
    this.numbers[index] = size ? rest.readUIntLE(0, Math.min(2, size)) : 0;
    this.rest = rest.subarray(size);
    this.add(name, textIn(text).slice(0, LONGEST_VALUE));
  }

  private add(name: string, value: string): void {
    const values = this.values.get(name) ?? [];
    if (values.length < MOST_ARRAY_ITEMS) values.push(value);
    this.values.set(name, values);
  }
}

function decodeProperties(info: Buffer, data: Buffer, pointerSize: number): EtwEvent['properties'] {
  const reader = new PropertyReader(info, data, pointerSize);
  for (let index = 0; index < TRACE_EVENT_INFO.TopLevelPropertyCount.read(info); index++) reader.read(index);
  return Object.fromEntries([...reader.values].map(([name, values]) => [name, values.length === 1 ? values[0]! : values]));
}

export function decodeEvent(record: bigint): EtwEvent {
  const { EventHeader: header, UserData, UserDataLength } = EVENT_RECORD.decode(copyFrom(record, EVENT_RECORD.size));
  const data = UserDataLength ? copyFrom(UserData, UserDataLength) : Buffer.alloc(0);
  const event: EtwEvent = {
    time: new Date(Number((header.TimeStamp - UNIX_EPOCH) / 10_000n)).toISOString(),
    provider: guidDigits(header.ProviderId, 0).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
    id: header.EventDescriptor.Id,
    level: header.EventDescriptor.Level,
    pid: header.ProcessId,
    tid: header.ThreadId,
  };
  const info = sized((buffer, size) => getEventInformation(record, 0, null, buffer, size));
  if (!info) return { ...event, data: data.toString('hex', 0, LONGEST_RAW_DATA) };
  const { ProviderNameOffset, TaskNameOffset, OpcodeNameOffset } = TRACE_EVENT_INFO.decode(info);
  const nameAt = (offset: number): string => (offset ? wideString(info, offset, LONGEST_NAME).trim() : '');
  return {
    ...event,
    provider: nameAt(ProviderNameOffset) || event.provider,
    name: [nameAt(TaskNameOffset), nameAt(OpcodeNameOffset)].filter(Boolean).join('/') || undefined,
    properties: decodeProperties(info, data, header.Flags & EVENT_HEADER_FLAG_32_BIT_HEADER ? 4 : 8),
  };
}
