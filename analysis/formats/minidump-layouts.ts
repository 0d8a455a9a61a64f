// The structures of a minidump, from minidumpapiset.h and Breakpad's minidump_format.h.
import { chars, layout, raw, u16, u32, u64, u8, wideChars, type Decoded } from '../../common/layout';
import { parsed, type ReadBytes } from './bytes';
import { EXCEPTION_RECORD } from './exception-record';

export const ThreadListStream = 3;
export const ModuleListStream = 4;
export const MemoryListStream = 5;
export const ExceptionStream = 6;
export const SystemInfoStream = 7;
export const Memory64ListStream = 9;
export const CommentStreamA = 10;
export const CommentStreamW = 11;
export const MiscInfoStream = 15;
export const MemoryInfoListStream = 16;
export const ThreadNamesStream = 24;
export const MD_BREAKPAD_INFO_STREAM = 0x47670001;
export const MD_ASSERTION_INFO_STREAM = 0x47670002;

export const MINIDUMP_SIGNATURE = 'MDMP';
export const MINIDUMP_VERSION = 0xa793;
export const MINIDUMP_HEADER = layout(32, {
  Signature: chars(0, 4),
  Version: u32(4),
  NumberOfStreams: u32(8),
  StreamDirectoryRva: u32(12),
  TimeDateStamp: u32(20),
});

/** An RVA is an offset into the file. */
export const MINIDUMP_LOCATION_DESCRIPTOR = layout(8, { DataSize: u32(0), Rva: u32(4) });
export type Location = Decoded<typeof MINIDUMP_LOCATION_DESCRIPTOR>;
const location = MINIDUMP_LOCATION_DESCRIPTOR.at;

export const MINIDUMP_DIRECTORY = layout(12, { StreamType: u32(0), Location: location(4) });

/** Starts the lists of threads, modules, memory ranges and thread names. */
export const LIST_COUNT = u32(0);
/** UTF-16 follows. `Length` is in bytes. */
export const MINIDUMP_STRING = layout(4, { Length: u32(0) });

export const MINIDUMP_MEMORY_DESCRIPTOR = layout(16, { StartOfMemoryRange: u64(0), Memory: location(8) });
export const MINIDUMP_MEMORY64_LIST = layout(16, { NumberOfMemoryRanges: u64(0), BaseRva: u64(8) });
export const MINIDUMP_MEMORY_DESCRIPTOR64 = layout(16, { StartOfMemoryRange: u64(0), DataSize: u64(8) });

export const MINIDUMP_THREAD = layout(48, {
  ThreadId: u32(0),
  Teb: u64(16),
  Stack: MINIDUMP_MEMORY_DESCRIPTOR.at(24),
  ThreadContext: location(40),
});
/** The RVA has 64 bits, but names lie before the memory, within the first 4 GiB. */
export const MINIDUMP_THREAD_NAME = layout(12, { ThreadId: u32(0), RvaOfThreadName: u32(4) });

export const MINIDUMP_MODULE = layout(108, {
  BaseOfImage: u64(0),
  SizeOfImage: u32(8),
  TimeDateStamp: u32(16),
  ModuleNameRva: u32(20),
  CvRecord: location(76),
});

export const MINIDUMP_EXCEPTION_STREAM = layout(168, {
  ThreadId: u32(0),
  ExceptionRecord: raw(8, EXCEPTION_RECORD[8].size),
  ThreadContext: location(160),
});

export const MINIDUMP_MEMORY_INFO_LIST = layout(16, { SizeOfHeader: u32(0), SizeOfEntry: u32(4), NumberOfEntries: u64(8) });
export const MINIDUMP_MEMORY_INFO = layout(48, {
  BaseAddress: u64(0),
  AllocationBase: u64(8),
  RegionSize: u64(24),
  State: u32(32),
  Protect: u32(36),
  Type: u32(40),
});

export const PROCESSOR_ARCHITECTURE = { x86: 0, arm: 5, x64: 9, arm64: 12 };
export const VER_PLATFORM_WIN32_NT = 2;
export const VER_NT_WORKSTATION = 1;
export const MINIDUMP_SYSTEM_INFO = layout(56, {
  ProcessorArchitecture: u16(0),
  NumberOfProcessors: u8(6),
  ProductType: u8(7),
  MajorVersion: u32(8),
  MinorVersion: u32(12),
  BuildNumber: u32(16),
  PlatformId: u32(20),
  CSDVersionRva: u32(24),
});

export const MINIDUMP_MISC_INFO = layout(24, { SizeOfInfo: u32(0), Flags1: u32(4), ProcessId: u32(8), ProcessCreateTime: u32(12) });
export const MINIDUMP_MISC1_PROCESS_ID = 1;
export const MINIDUMP_MISC1_PROCESS_TIMES = 2;

export const MDRawBreakpadInfo = layout(12, { validity: u32(0), dump_thread_id: u32(4), requesting_thread_id: u32(8) });
export const MD_BREAKPAD_INFO_VALID_REQUESTING_THREAD_ID = 2;

export const MDRawAssertionInfo = layout(776, {
  expression: wideChars(0, 128),
  function: wideChars(256, 128),
  file: wideChars(512, 128),
  line: u32(768),
  type: u32(772),
});

/** Writers produce a few dozen; a larger count is damage. */
const MOST_STREAMS = 1024;

export const isMinidump = (read: ReadBytes): boolean =>
  parsed(() => MINIDUMP_HEADER.Signature.read(read(0, MINIDUMP_HEADER.size))) === MINIDUMP_SIGNATURE;

export interface Directory {
  header: Decoded<typeof MINIDUMP_HEADER>;
  /** Of the directory itself. */
  location: Location;
  streams: Decoded<typeof MINIDUMP_DIRECTORY>[];
}

/** `undefined` when the file ends inside its header. */
export function readDirectory(read: ReadBytes): Directory | undefined {
  const [header] = MINIDUMP_HEADER.decodeAll(read(0, MINIDUMP_HEADER.size));
  if (!header) return undefined;
  const Rva = header.StreamDirectoryRva;
  const DataSize = Math.min(MOST_STREAMS, header.NumberOfStreams) * MINIDUMP_DIRECTORY.size;
  return { header, location: { Rva, DataSize }, streams: MINIDUMP_DIRECTORY.decodeAll(read(Rva, DataSize)) };
}
