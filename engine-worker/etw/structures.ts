// What evntrace.h, evntcons.h and tdh.h declare, for a 64-bit process.
import { layout, raw, u16, u32, u64, u8 } from '../../common/layout';

const WNODE_HEADER = layout(48, { BufferSize: u32(0), ClientContext: u32(40), Flags: u32(44) });

export const EVENT_TRACE_PROPERTIES = layout(120, {
  Wnode: WNODE_HEADER.at(0),
  LogFileMode: u32(64),
  FlushTimer: u32(68),
  EventsLost: u32(88),
  LogFileNameOffset: u32(112),
  LoggerNameOffset: u32(116),
});

export const EVENT_TRACE_LOGFILEW = layout(448, { LoggerName: u64(8), ProcessTraceMode: u32(28), EventRecordCallback: u64(424) });

const EVENT_DESCRIPTOR = layout(16, { Id: u16(0), Level: u8(4) });

const EVENT_HEADER = layout(80, {
  Flags: u16(4),
  ThreadId: u32(8),
  ProcessId: u32(12),
  TimeStamp: u64(16),
  ProviderId: raw(24, 16),
  EventDescriptor: EVENT_DESCRIPTOR.at(40),
});

export const EVENT_RECORD = layout(112, { EventHeader: EVENT_HEADER.at(0), UserDataLength: u16(86), UserData: u64(96) });

/** An array of EVENT_PROPERTY_INFO follows. Each offset counts from the start of this structure, and 0 means none. */
export const TRACE_EVENT_INFO = layout(112, {
  ProviderNameOffset: u32(52),
  TaskNameOffset: u32(68),
  OpcodeNameOffset: u32(72),
  PropertyCount: u32(100),
  TopLevelPropertyCount: u32(104),
});

/** The fields that share an offset are unions; `Flags` says which is meant. */
export const EVENT_PROPERTY_INFO = layout(24, {
  Flags: u32(0),
  NameOffset: u32(4),
  InType: u16(8),
  OutType: u16(10),
  StructStartIndex: u16(8),
  NumOfStructMembers: u16(10),
  count: u16(16),
  countPropertyIndex: u16(16),
  length: u16(18),
  lengthPropertyIndex: u16(18),
});

/** An array of TRACE_PROVIDER_INFO follows. */
export const PROVIDER_ENUMERATION_INFO = layout(8, { NumberOfProviders: u32(0) });

export const TRACE_PROVIDER_INFO = layout(24, { ProviderGuid: raw(0, 16), ProviderNameOffset: u32(20) });
