// The parts of a PDB that the engine does not offer: frame sizes, source checksums and named streams.
import { array, u16, u32 } from '../../common/layout';
import { alignUp, cString, floorOf, guidDigits, parsed, type ReadBytes } from './bytes';
import { openMsf, type ReadStream } from './msf';
import * as L from './pdb-layouts';
import { parseSections, type Section } from './pe';

const PROCEDURE_RECORDS = [L.S_LPROC32, L.S_GPROC32, L.S_LPROC32_ID, L.S_GPROC32_ID];
/** By ChecksumKind. */
const ALGORITHMS = [undefined, 'md5', 'sha1', 'sha256'] as const;
const Count = u32(0);

/** Of S_FRAMEPROC's two-bit codes for a base register. */
const ENCODED_STACK_POINTER = 1;

export interface Procedure {
  rva: number;
  size: number;
  /** The offset at which its prologue ends; 0 where the compiler does not say. */
  bodyStart: number;
  /** Bytes below the return address. Microsoft's x64 compiler leaves pushed registers out. */
  frameSize?: number;
  savedRegisters?: number;
  /** It moves the stack pointer at run time. */
  dynamic?: boolean;
  optimized?: boolean;
  /** It addresses its variables from the stack pointer, not from a frame pointer. */
  localsOnStackPointer?: boolean;
}

export interface Checksum {
  algorithm: 'md5' | 'sha1' | 'sha256';
  value: string;
}

/** A compilation unit. Its stream has its symbols, then its lines. */
export interface Unit {
  stream: number;
  /** The size of its symbols. */
  symbols: number;
  lines: [start: number, size: number];
}

function once<T>(compute: () => T): () => T {
  let result: [T] | undefined;
  return () => {
    result ??= [compute()];
    return result[0];
  };
}

function parseUnits(list: Buffer): Unit[] {
  const units: Unit[] = [];
  for (let at = 0; at + L.ModInfo.size < list.length;) {
    const { ModuleSymStream, SymByteSize, C11ByteSize, C13ByteSize } = L.ModInfo.decode(list, at);
    units.push({ stream: ModuleSymStream, symbols: SymByteSize, lines: [SymByteSize + C11ByteSize, C13ByteSize] });
    const moduleNameEnd = list.indexOf(0, at + L.ModInfo.size);
    const objectNameEnd = moduleNameEnd < 0 ? -1 : list.indexOf(0, moduleNameEnd + 1);
    if (objectNameEnd < 0) break;
    at = alignUp(objectNameEnd + 1, 4);
  }
  return units;
}

/** Where each unit's pieces of code start, in order. */
function parseCodeRanges(bytes: Buffer, sections: Section[]): { rva: number; unit: number }[] {
  const entry = L.SectionContribHeader.Version.read(bytes) === L.SECTION_CONTRIB_V2 ? L.SectionContribEntry2 : L.SectionContribEntry;
  const ranges: { rva: number; unit: number }[] = [];
  // A large program has millions, so no object is made for those that are data.
  for (let at = L.SectionContribHeader.size; at + entry.size <= bytes.length; at += entry.size) {
    const section = sections[entry.Section.read(bytes, at) - 1];
    if (section?.executable) ranges.push({ rva: section.rva + entry.Offset.read(bytes, at), unit: entry.ModuleIndex.read(bytes, at) });
  }
  return ranges.sort((a, b) => a.rva - b.rva);
}

function parseStreamNames(info: Buffer): Map<string, number> {
  const namesStart = L.PdbStreamHeader.size + Count.size;
  const names = info.subarray(namesStart, namesStart + Count.read(info, L.PdbStreamHeader.size));
  const table = namesStart + names.length;
  // Two bit vectors say which slots are present and which deleted. Each starts with its length in words.
  const pastBitVector = (at: number): number => at + Count.size + Count.read(info, at) * 4;
  const entries = pastBitVector(pastBitVector(table + L.HashTableHeader.size));
  const found = L.NamedStreamEntry.decodeAll(info, L.HashTableHeader.Size.read(info, table), entries);
  return new Map(found.map(({ NameOffset, Stream }) => [cString(names, NameOffset), Stream]));
}

function parseSourceFiles(bytes: Buffer): string[] {
  // Before the names lie two numbers for each unit, of which the second counts its files, and an offset for each file.
  const unitCount = L.FileInfoHeader.NumModules.read(bytes);
  const ModIndices = array(L.FileInfoHeader.size, unitCount, u16);
  const ModFileCounts = array(ModIndices.offset + ModIndices.size, unitCount, u16);
  const fileCount = ModFileCounts.read(bytes).reduce((sum, count) => sum + count, 0);
  const FileNameOffsets = array(ModFileCounts.offset + ModFileCounts.size, fileCount, u32);
  const names = bytes.toString('utf8', FileNameOffsets.offset + FileNameOffsets.size).split('\0');
  return [...new Set(names.filter(Boolean))];
}

function* fileChecksums(lines: Buffer): Generator<{ nameOffset: number; kind: number; value: Buffer }> {
  for (let at = 0; at < lines.length;) {
    const { type, cbLen } = L.CV_DebugSSubsectionHeader.decode(lines, at);
    const start = at + L.CV_DebugSSubsectionHeader.size;
    at = start + alignUp(cbLen, 4);
    if (type !== L.DEBUG_S_FILECHKSMS) continue;
    for (let entry = start; entry < start + cbLen;) {
      const { FileNameOffset, ChecksumSize, ChecksumKind } = L.FileChecksumEntry.decode(lines, entry);
      const value = entry + L.FileChecksumEntry.size;
      yield { nameOffset: FileNameOffset, kind: ChecksumKind, value: lines.subarray(value, value + ChecksumSize) };
      entry = alignUp(value + ChecksumSize, 4);
    }
  }
}

export class Pdb {
  private readonly procedures = new Map<number, Procedure[]>();

  private constructor(readonly stream: ReadStream) {}

  static open(read: ReadBytes): Pdb | undefined {
    const stream = openMsf(read);
    return stream && new Pdb(stream);
  }

  /** GUID and age. The age that images refer to is the debug stream's; indexing for a source server raises the other. */
  get key(): string | undefined {
    return parsed(() => {
      const info = L.PdbStreamHeader.decode(this.stream(L.INFO_STREAM, 0, L.PdbStreamHeader.size));
      const dbi = this.stream(L.DBI_STREAM, 0, L.DbiStreamHeader.size);
      const age = dbi.length ? L.DbiStreamHeader.Age.read(dbi) : info.Age;
      return guidDigits(info.Guid, 0) + age.toString(16).toUpperCase();
    });
  }

  private readonly streamNames = once(() => parsed(() => parseStreamNames(this.stream(L.INFO_STREAM))) ?? new Map<string, number>());

  namedStreamsWithNames(pattern: RegExp): [name: string, bytes: Buffer][] {
    const matching = [...this.streamNames()].filter(([name]) => pattern.test(name));
    return matching.flatMap(([name, index]) => parsed((): [string, Buffer][] => [[name, this.stream(index)]]) ?? []);
  }

  namedStreams(pattern: RegExp): Buffer[] {
    return this.namedStreamsWithNames(pattern).map(([, bytes]) => bytes);
  }

  /** A part of the DBI stream, by the header's field for its size. */
  private substream(sizeField: (typeof L.DBI_SUBSTREAMS)[number]): Buffer {
    const header = L.DbiStreamHeader.decode(this.stream(L.DBI_STREAM, 0, L.DbiStreamHeader.size));
    const before = L.DBI_SUBSTREAMS.slice(0, L.DBI_SUBSTREAMS.indexOf(sizeField));
    const start = before.reduce((offset, field) => offset + header[field], L.DbiStreamHeader.size);
    return this.stream(L.DBI_STREAM, start, header[sizeField]);
  }

  private readonly optionalStreams = once(() => parsed(() => L.OptionalDbgHeader.decode(this.substream('OptionalDbgHeaderSize'))));
  private readonly parsedUnits = once(() => parsed(() => parseUnits(this.substream('ModInfoSize'))) ?? []);
  private readonly parsedSections = once(
    () => parsed(() => parseSections(this.stream(this.optionalStreams()?.SectionHdr ?? L.NO_STREAM))) ?? [],
  );
  private readonly codeRanges = once(() => parsed(() => parseCodeRanges(this.substream('SectionContributionSize'), this.sections)) ?? []);
  readonly sourceFiles = once(() => parsed(() => parseSourceFiles(this.substream('SourceInfoSize'))) ?? []);

  get units(): Unit[] {
    return this.parsedUnits();
  }

  get sections(): Section[] {
    return this.parsedSections();
  }

  /** The records of every global and public symbol. */
  globalSymbols(): Buffer {
    return this.stream(L.DbiStreamHeader.SymRecordStream.read(this.stream(L.DBI_STREAM, 0, L.DbiStreamHeader.size)));
  }

  /** Records give an address as a section's number, from 1, and an offset into it. */
  rvaOf(section: number, offset: number): number {
    return (this.sections[section - 1]?.rva ?? 0) + offset;
  }

  /** An index into `units`. */
  unitAt(rva: number): number | undefined {
    // Code that was reordered after linking has an address map, and is no longer where the records say.
    if (this.optionalStreams()?.OmapToSrc !== L.NO_STREAM) return undefined;
    return floorOf(this.codeRanges(), rva, (range) => range.rva)?.unit;
  }

  private readProcedures({ stream, symbols }: Unit): Procedure[] {
    const found: Procedure[] = [];
    // What lies before a damaged record is kept.
    parsed(() => {
      const bytes = this.stream(stream, 0, symbols);
      const { reclen, rectyp } = L.SYMTYPE;
      for (let at = L.CV_SIGNATURE_SIZE; at + L.SYMTYPE.size <= bytes.length; at += reclen.size + reclen.read(bytes, at)) {
        const kind = rectyp.read(bytes, at);
        const last = found.at(-1);
        if (PROCEDURE_RECORDS.includes(kind)) {
          const { seg, off, len, DbgStart } = L.PROCSYM32.decode(bytes, at);
          found.push({ rva: this.rvaOf(seg, off), size: len, bodyStart: DbgStart });
        } else if (kind === L.S_FRAMEPROC && last && last.frameSize === undefined) {
          const { cbFrame, cbSaveRegs, flags } = L.FRAMEPROCSYM.decode(bytes, at);
          last.frameSize = cbFrame;
          last.savedRegisters = cbSaveRegs;
          last.dynamic = (flags & L.FRAMEPROC_FLAGS.fHasAlloca) !== 0;
          last.localsOnStackPointer = ((flags >> L.FRAMEPROC_FLAGS.localBaseShift) & 3) === ENCODED_STACK_POINTER;
          last.optimized = (flags & L.FRAMEPROC_FLAGS.fOptSpeed) !== 0;
        }
      }
    });
    return found.sort((a, b) => a.rva - b.rva);
  }

  procedureAt(rva: number): Procedure | undefined {
    const index = this.unitAt(rva) ?? -1;
    const unit = this.units[index];
    if (!unit) return undefined;
    const procedures = this.procedures.get(index) ?? this.readProcedures(unit);
    this.procedures.set(index, procedures);
    const found = floorOf(procedures, rva, (procedure) => procedure.rva);
    return found && rva < found.rva + found.size ? found : undefined;
  }

  /** The checksum of a source file, as the unit that holds `rva` was compiled from it. */
  checksum(rva: number, file: string): Checksum | undefined {
    const unit = this.units[this.unitAt(rva) ?? -1];
    const [strings] = this.namedStreams(/^\/names$/);
    if (!unit || !strings) return undefined;
    return parsed(() => {
      for (const { nameOffset, kind, value } of fileChecksums(this.stream(unit.stream, ...unit.lines))) {
        const algorithm = ALGORITHMS[kind];
        const name = cString(strings, L.StringTableHeader.size + nameOffset);
        if (algorithm && name.toLowerCase() === file.toLowerCase()) return { algorithm, value: value.toString('hex') };
      }
      return undefined;
    });
  }
}
