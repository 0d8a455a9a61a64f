// What an assembly's image says of its portable PDB: the PDB's name, or the PDB itself.
import { inflateRawSync } from 'node:zlib';
import { IMAGE_DEBUG_TYPE_CODEVIEW } from '../../common/image-layouts';
import { chars, layout, u16, u32 } from '../../common/layout';
import { parsed, type ReadBytes } from '../formats/bytes';
import { Directory, parseCodeView, type Image, type PdbReference } from '../formats/pe';
import { LARGEST_PORTABLE_PDB, PORTABLE_AGE, PortablePdb } from './portable-pdb';

const IMAGE_DEBUG_DIRECTORY = layout(28, { MinorVersion: u16(10), Type: u32(12), SizeOfData: u32(16), AddressOfRawData: u32(20) });
const IMAGE_DEBUG_TYPE_EMBEDDED_PORTABLE_PDB = 17;
/** "PM", in a CodeView entry that names a portable PDB. */
const PORTABLE_MINOR_VERSION = 0x504d;
/** The deflated PDB follows. */
const EMBEDDED_PDB = layout(8, { Signature: chars(0, 4), UncompressedSize: u32(4) });
const GUID_DIGITS = 32;
/** A page holds far more entries than compilers write, and any PDB's path. */
const PAGE_SIZE = 4096;

export interface AssemblySymbols {
  embedded?: PortablePdb;
  reference?: PdbReference;
}

export const asPortable = ({ path, key }: PdbReference): PdbReference => ({ path, key: key.slice(0, GUID_DIGITS) + PORTABLE_AGE });

export function inflatePdb(record: Buffer): PortablePdb | undefined {
  try {
    const { Signature, UncompressedSize } = EMBEDDED_PDB.decode(record);
    if (Signature !== 'MPDB' || UncompressedSize > LARGEST_PORTABLE_PDB) return undefined;
    return PortablePdb.parse(inflateRawSync(record.subarray(EMBEDDED_PDB.size), { maxOutputLength: UncompressedSize }));
  } catch {
    return undefined;
  }
}

/** `read` takes offsets from the image's base, as it is loaded. */
export function assemblySymbols(image: Image, read: ReadBytes): AssemblySymbols {
  const directory = parsed(() => image.directory(Directory.debug));
  const entries = directory ? IMAGE_DEBUG_DIRECTORY.decodeAll(read(directory.rva, Math.min(directory.size, PAGE_SIZE))) : [];
  const embedded = entries.find(({ Type }) => Type === IMAGE_DEBUG_TYPE_EMBEDDED_PORTABLE_PDB);
  // A precompiled assembly first names a Windows PDB, for its native code.
  const codeView = entries.find(({ Type, MinorVersion }) => Type === IMAGE_DEBUG_TYPE_CODEVIEW && MinorVersion === PORTABLE_MINOR_VERSION);
  const reference = codeView && parseCodeView(read(codeView.AddressOfRawData, Math.min(codeView.SizeOfData, PAGE_SIZE)));
  return {
    embedded: embedded && inflatePdb(read(embedded.AddressOfRawData, Math.min(embedded.SizeOfData, LARGEST_PORTABLE_PDB))),
    reference: reference && asPortable(reference),
  };
}
