// The headers of a PE image, from winnt.h. They are here because both analysis/ and host/ read them.
import { chars, layout, u16, u32 } from './layout';

export const IMAGE_DOS_HEADER = layout(64, { e_magic: chars(0, 2), e_lfanew: u32(60) });

export const IMAGE_FILE_HEADER = layout(20, {
  Machine: u16(0),
  NumberOfSections: u16(2),
  TimeDateStamp: u32(4),
  SizeOfOptionalHeader: u16(16),
  Characteristics: u16(18),
});

/** The optional header follows it, then the section headers. */
export const IMAGE_NT_HEADERS = layout(24, { Signature: u32(0), FileHeader: IMAGE_FILE_HEADER.at(4) });
export const IMAGE_NT_SIGNATURE = 0x4550;

const optionalFields = {
  Magic: u16(0),
  AddressOfEntryPoint: u32(16),
  SectionAlignment: u32(32),
  FileAlignment: u32(36),
  SizeOfImage: u32(56),
  SizeOfHeaders: u32(60),
  CheckSum: u32(64),
  Subsystem: u16(68),
};
/** The data directories follow it. */
export const IMAGE_OPTIONAL_HEADER32 = layout(96, optionalFields);
export const IMAGE_OPTIONAL_HEADER64 = layout(112, optionalFields);
export const IMAGE_NT_OPTIONAL_HDR64_MAGIC = 0x20b;

export const IMAGE_DATA_DIRECTORY = layout(8, { VirtualAddress: u32(0), Size: u32(4) });

export const IMAGE_SECTION_HEADER = layout(40, {
  VirtualSize: u32(8),
  VirtualAddress: u32(12),
  SizeOfRawData: u32(16),
  PointerToRawData: u32(20),
  Characteristics: u32(36),
});
export const IMAGE_SCN_MEM_EXECUTE = 0x20000000;
export const IMAGE_SCN_MEM_WRITE = 0x80000000;

export const IMAGE_DEBUG_DIRECTORY = layout(28, { Type: u32(12), SizeOfData: u32(16), AddressOfRawData: u32(20) });
export const IMAGE_DEBUG_TYPE_CODEVIEW = 2;

export const IMAGE_IMPORT_DESCRIPTOR = layout(20, { OriginalFirstThunk: u32(0), Name: u32(12), FirstThunk: u32(16) });

/** The name follows. */
export const IMAGE_IMPORT_BY_NAME = layout(2, { Hint: u16(0) });

export const IMAGE_EXPORT_DIRECTORY = layout(40, {
  Base: u32(16),
  NumberOfFunctions: u32(20),
  NumberOfNames: u32(24),
  AddressOfFunctions: u32(28),
  AddressOfNames: u32(32),
});
