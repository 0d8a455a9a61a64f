// Structures inside a PDB's streams. Symbol records have the names of Microsoft's cvinfo.h,
// and the rest those of LLVM's "The PDB File Format".
import { layout, raw, u16, u32, u8 } from '../../common/layout';

export const INFO_STREAM = 1;
export const DBI_STREAM = 3;
/** In place of a stream's number, where there is no such stream. */
export const NO_STREAM = 0xffff;

/** Starts the info stream. The names of the named streams follow it, then a hash table from each name to its stream. */
export const PdbStreamHeader = layout(28, { Age: u32(8), Guid: raw(12, 16) });
export const HashTableHeader = layout(8, { Size: u32(0), Capacity: u32(4) });
export const NamedStreamEntry = layout(8, { NameOffset: u32(0), Stream: u32(4) });
/** Starts the stream `/names`. */
export const StringTableHeader = layout(12, { Signature: u32(0), ByteSize: u32(8) });

export const DbiStreamHeader = layout(64, {
  Age: u32(8),
  SymRecordStream: u16(20),
  ModInfoSize: u32(24),
  SectionContributionSize: u32(28),
  SectionMapSize: u32(32),
  SourceInfoSize: u32(36),
  TypeServerMapSize: u32(40),
  OptionalDbgHeaderSize: u32(48),
  ECSubstreamSize: u32(52),
});

/** The parts of the DBI stream in the order in which they lie, which is not that of their sizes in the header. */
export const DBI_SUBSTREAMS = [
  'ModInfoSize',
  'SectionContributionSize',
  'SectionMapSize',
  'SourceInfoSize',
  'TypeServerMapSize',
  'ECSubstreamSize',
  'OptionalDbgHeaderSize',
] as const;

/** One compilation unit. Two strings follow it. */
export const ModInfo = layout(64, { ModuleSymStream: u16(34), SymByteSize: u32(36), C11ByteSize: u32(40), C13ByteSize: u32(44) });

const contribution = { Section: u16(0), Offset: u32(4), ModuleIndex: u16(16) };
export const SectionContribEntry = layout(28, contribution);
export const SectionContribEntry2 = layout(32, contribution);
export const SectionContribHeader = layout(4, { Version: u32(0) });
export const SECTION_CONTRIB_V2 = 0xf13151e4;

export const FileInfoHeader = layout(4, { NumModules: u16(0) });

/** The numbers of streams that hold copies of the image's own tables. */
export const OptionalDbgHeader = layout(12, { OmapToSrc: u16(6), SectionHdr: u16(10) });

/** A unit's symbols start with a version number. */
export const CV_SIGNATURE_SIZE = 4;
/** Starts every symbol record. `reclen` does not count itself. */
export const SYMTYPE = layout(4, { reclen: u16(0), rectyp: u16(2) });
export const PROCSYM32 = layout(39, {
  pEnd: u32(8),
  len: u32(16),
  DbgStart: u32(20),
  typind: u32(28),
  off: u32(32),
  seg: u16(36),
  flags: u8(38),
});
export const FRAMEPROCSYM = layout(30, { cbFrame: u32(4), cbSaveRegs: u32(16), flags: u32(26) });
export const FRAMEPROC_FLAGS = { fHasAlloca: 1, localBaseShift: 14, parameterBaseShift: 16, fOptSpeed: 1 << 20 };

export const S_FRAMEPROC = 0x1012;
export const S_LPROC32 = 0x110f;
export const S_GPROC32 = 0x1110;
export const S_LPROC32_ID = 0x1146;
export const S_GPROC32_ID = 0x1147;

export const CV_DebugSSubsectionHeader = layout(8, { type: u32(0), cbLen: u32(4) });
export const DEBUG_S_FILECHKSMS = 0xf4;
/** The checksum follows it. */
export const FileChecksumEntry = layout(6, { FileNameOffset: u32(0), ChecksumSize: u8(4), ChecksumKind: u8(5) });
