// The headers of a program, a DLL or a driver.
import {
  IMAGE_DATA_DIRECTORY,
  IMAGE_DEBUG_DIRECTORY,
  IMAGE_DEBUG_TYPE_CODEVIEW,
  IMAGE_DOS_HEADER,
  IMAGE_NT_HEADERS,
  IMAGE_NT_OPTIONAL_HDR64_MAGIC,
  IMAGE_NT_SIGNATURE,
  IMAGE_OPTIONAL_HEADER32,
  IMAGE_OPTIONAL_HEADER64,
  IMAGE_SCN_MEM_EXECUTE,
  IMAGE_SCN_MEM_WRITE,
  IMAGE_SECTION_HEADER,
} from '../../common/image-layouts';
import { chars, layout, raw, u32 } from '../../common/layout';
import { cString, guidDigits, parsed, type ReadBytes } from './bytes';

/** An image's note of its PDB, whose path follows. The older form is from before Visual C++ 7. */
export const CV_INFO_PDB70 = layout(24, { CvSignature: chars(0, 4), Signature: raw(4, 16), Age: u32(20) });
const CV_INFO_PDB20 = layout(16, { CvSignature: chars(0, 4), Signature: u32(8), Age: u32(12) });

/** One page holds the headers of an image with up to 95 sections, and any PDB's path. */
const LARGEST_READ = 4096;

export interface PdbReference {
  /** As the linker recorded it. */
  path: string;
  /** GUID and age, as a symbol store's folder is named. */
  key: string;
}

export interface Section {
  rva: number;
  size: number;
  executable: boolean;
  writable: boolean;
  fileOffset: number;
  fileSize: number;
}

export interface Image {
  machine: number;
  /** Timestamp and size, as a symbol store's folder is named. */
  key: string;
  entry: number;
  sections: Section[];
  directory(index: number): { rva: number; size: number };
  pdb?: PdbReference;
  /** The record that names the PDB. */
  codeView?: Buffer;
}

/** Values of IMAGE_DIRECTORY_ENTRY_*. */
export const Directory = { export: 0, import: 1, exception: 3, debug: 6, loadConfig: 10, importAddresses: 12 };

export const imageKey = (timestamp: number, size: number): string =>
  timestamp.toString(16).toUpperCase().padStart(8, '0') + size.toString(16);

export function parseCodeView(record: Buffer): PdbReference | undefined {
  const digits = (value: number): string => value.toString(16).toUpperCase();
  return parsed(() => {
    const form = CV_INFO_PDB70.CvSignature.read(record);
    if (form === 'RSDS') {
      const { Signature, Age } = CV_INFO_PDB70.decode(record);
      return { path: cString(record, CV_INFO_PDB70.size), key: guidDigits(Signature, 0) + digits(Age) };
    }
    if (form !== 'NB10') return undefined;
    const { Signature, Age } = CV_INFO_PDB20.decode(record);
    return { path: cString(record, CV_INFO_PDB20.size), key: digits(Signature).padStart(8, '0') + digits(Age) };
  });
}

export function parseSections(table: Buffer, count = Infinity): Section[] {
  return IMAGE_SECTION_HEADER.decodeAll(table, count).map((header) => ({
    rva: header.VirtualAddress,
    size: header.VirtualSize,
    fileOffset: header.PointerToRawData,
    fileSize: header.SizeOfRawData,
    executable: (header.Characteristics & IMAGE_SCN_MEM_EXECUTE) !== 0,
    writable: (header.Characteristics & IMAGE_SCN_MEM_WRITE) !== 0,
  }));
}

export const sectionAt = (sections: Section[], rva: number): Section | undefined =>
  sections.find((section) => rva >= section.rva && rva < section.rva + section.size);

/** `source` says whether offsets given to `read` are those of the file or of the loaded image. */
export function parseImage(read: ReadBytes, source: 'file' | 'memory'): Image | undefined {
  return parsed(() => {
    const { e_magic, e_lfanew } = IMAGE_DOS_HEADER.decode(read(0, IMAGE_DOS_HEADER.size));
    if (e_magic !== 'MZ') return undefined;
    const headers = read(e_lfanew, LARGEST_READ);
    const { Signature, FileHeader } = IMAGE_NT_HEADERS.decode(headers);
    if (Signature !== IMAGE_NT_SIGNATURE) return undefined;

    const optional = headers.subarray(IMAGE_NT_HEADERS.size);
    const isWide = IMAGE_OPTIONAL_HEADER32.Magic.read(optional) === IMAGE_NT_OPTIONAL_HDR64_MAGIC;
    const optionalHeader = isWide ? IMAGE_OPTIONAL_HEADER64 : IMAGE_OPTIONAL_HEADER32;
    const directory: Image['directory'] = (index) => {
      const { VirtualAddress, Size } = IMAGE_DATA_DIRECTORY.decode(optional, optionalHeader.size + index * IMAGE_DATA_DIRECTORY.size);
      return { rva: VirtualAddress, size: Size };
    };
    const sections = parseSections(optional.subarray(FileHeader.SizeOfOptionalHeader), FileHeader.NumberOfSections);

    const readAt: ReadBytes = (rva, size) => {
      const section = source === 'file' ? sectionAt(sections, rva) : undefined;
      return read(section ? rva - section.rva + section.fileOffset : rva, Math.min(size, LARGEST_READ));
    };
    const debug = directory(Directory.debug);
    const codeView = IMAGE_DEBUG_DIRECTORY.decodeAll(readAt(debug.rva, debug.size)).find(({ Type }) => Type === IMAGE_DEBUG_TYPE_CODEVIEW);
    const record = codeView && readAt(codeView.AddressOfRawData, codeView.SizeOfData);
    return {
      machine: FileHeader.Machine,
      key: imageKey(FileHeader.TimeDateStamp, optionalHeader.SizeOfImage.read(optional)),
      entry: optionalHeader.AddressOfEntryPoint.read(optional),
      sections,
      directory,
      pdb: record && parseCodeView(record),
      codeView: record,
    };
  });
}
