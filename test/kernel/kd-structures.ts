// What a debugger and an x64 kernel exchange, under the names of windbgkd.h and wdbgexts.h.
import { layout, u16, u32, u64, u8 } from '../../common/layout';

export const KD_PACKET = layout(16, { PacketLeader: u32(0), PacketType: u16(4), ByteCount: u16(6), PacketId: u32(8), Checksum: u32(12) });

export const StateChange = { Exception: 0x3030, LoadSymbols: 0x3031 };

export const DBGKD_ANY_WAIT_STATE_CHANGE = layout(0xf0, {
  NewState: u32(0),
  Processor: u16(6),
  NumberProcessors: u32(8),
  Thread: u64(16),
  ProgramCounter: u64(24),
  // For an exception
  ExceptionCode: u32(32),
  ExceptionAddress: u64(48),
  NumberParameters: u32(56),
  FirstChance: u32(184),
  // For a module
  PathNameLength: u32(32),
  BaseOfDll: u64(40),
  SizeOfImage: u32(60),
  UnloadSymbols: u8(64),
  // The control report
  Dr6: u64(192),
  EFlags: u32(208),
  ReportFlags: u16(214),
  SegCs: u16(232),
});

export const Api = {
  ReadVirtualMemory: 0x3130,
  WriteVirtualMemory: 0x3131,
  GetContext: 0x3132,
  SetContext: 0x3133,
  WriteBreakPoint: 0x3134,
  RestoreBreakPoint: 0x3135,
  Continue: 0x3136,
  ReadControlSpace: 0x3137,
  WriteControlSpace: 0x3138,
  Continue2: 0x313c,
  GetVersion: 0x3146,
  SwitchProcessor: 0x3150,
  ClearAllInternalBreakpoints: 0x315a,
  QueryMemory: 0x315c,
};

/** From offset 16 on it is a union, of which `ApiNumber` picks a member. */
export const DBGKD_MANIPULATE_STATE64 = layout(56, {
  ApiNumber: u32(0),
  Processor: u16(6),
  ReturnStatus: u32(8),
  // Reading and writing
  TargetBaseAddress: u64(16),
  TransferCount: u32(24),
  ActualBytes: u32(28),
  // Breakpoints
  BreakPointAddress: u64(16),
  NewBreakPointHandle: u32(24),
  OldBreakPointHandle: u32(16),
  // Continue2
  TraceFlag: u32(20),
  // QueryMemory
  AddressSpace: u32(32),
  Flags: u32(36),
  // GetVersion
  MajorVersion: u16(16),
  MinorVersion: u16(18),
  ProtocolVersion: u8(20),
  KdSecondaryVersion: u8(21),
  VersionFlags: u16(22),
  MachineType: u16(24),
  MaxPacketType: u8(26),
  MaxStateChange: u8(27),
  MaxManipulate: u8(28),
  KernBase: u64(32),
  PsLoadedModuleList: u64(40),
  DebuggerDataList: u64(48),
});

/** The addresses that ReadControlSpace takes. */
export const ControlSpace = { Kpcr: 0n, Kprcb: 1n, SpecialRegisters: 2n, Kthread: 3n };

export const KSPECIAL_REGISTERS = layout(0xe0, { Cr0: u64(0), Cr4: u64(0x18), GdtrLimit: u16(0x56), GdtrBase: u64(0x58) });

export const DBGKD_DEBUG_IO = layout(16, { ApiNumber: u32(0), LengthOfString: u32(8) });
export const PRINT_STRING_API = 0x3230;

export const DBGKD_FILE_IO = layout(64, {
  ApiNumber: u32(0),
  Status: u32(4),
  DesiredAccess: u32(8),
  FileAttributes: u32(12),
  ShareAccess: u32(16),
  CreateDisposition: u32(20),
  Length: u32(40),
});
export const CREATE_FILE_API = 0x3430;

export const LIST_ENTRY = layout(16, { Flink: u64(0), Blink: u64(8) });

export const KDDEBUGGER_DATA64 = layout(0x368, {
  List: LIST_ENTRY.at(0),
  OwnerTag: u32(16),
  Size: u32(20),
  KernBase: u64(24),
  BreakpointWithStatus: u64(32),
  PsLoadedModuleList: u64(72),
  MmPageSize: u64(0x138),
  KiProcessorBlock: u64(0x218),
  OffsetPrcbCurrentThread: u16(0x2b4),
});

export const KPRCB = layout(16, { CurrentThread: u64(8) });

const UNICODE_STRING = layout(16, { Length: u16(0), MaximumLength: u16(2), Buffer: u64(8) });

export const KLDR_DATA_TABLE_ENTRY = layout(0x100, {
  DllBase: u64(0x30),
  SizeOfImage: u32(0x40),
  FullDllName: UNICODE_STRING.at(0x48),
  BaseDllName: UNICODE_STRING.at(0x58),
  TimeDateStamp: u32(0x80),
});
