// What an image imports from DLLs, and what it exports.
import { IMAGE_EXPORT_DIRECTORY, IMAGE_IMPORT_BY_NAME, IMAGE_IMPORT_DESCRIPTOR } from '../../common/image-layouts';
import { pointerOf, u32 } from '../../common/layout';
import { cString, parsed, type ReadBytes } from './bytes';
import { Directory, sectionAt, type Image } from './pe';

/** A function's name, or its ordinal. */
export type Export = string | number;

export interface ImportedDll {
  name: string;
  /** `slot` is the RVA of the pointer that the loader fills in. */
  functions: { wanted: Export; slot: number }[];
}

/** MSVC cuts a decorated name off at this length. */
const LONGEST_NAME = 4096;
/** Ordinals have 16 bits, so no table is longer, whatever a damaged file says. */
const MOST_ENTRIES = 0x10000;
const MACHINES_WITH_32_BIT_POINTERS = [0x14c, 0x1c0, 0x1c4];

/** Reads by RVA from an image's file. */
export function readingByRva(readFile: ReadBytes, { sections }: Image): ReadBytes {
  return (rva, size) => {
    const section = sectionAt(sections, rva);
    return section ? readFile(rva - section.rva + section.fileOffset, size) : Buffer.alloc(0);
  };
}

function importedFunctions(read: ReadBytes, pointerSize: number, names: number, slots: number): ImportedDll['functions'] {
  const functions: ImportedDll['functions'] = [];
  const byOrdinal = 1n << BigInt(8 * pointerSize - 1);
  for (let offset = 0; functions.length < MOST_ENTRIES; offset += pointerSize) {
    const thunk = pointerOf(pointerSize)(0).read(read(names + offset, pointerSize));
    if (!thunk) break;
    const wanted = thunk & byOrdinal ? Number(thunk & 0xffffn) : cString(read(Number(thunk) + IMAGE_IMPORT_BY_NAME.size, LONGEST_NAME));
    functions.push({ wanted, slot: slots + offset });
  }
  return functions;
}

/** Those that the loader binds at the start; delay-loaded ones are not among them. `read` takes RVAs. */
export function parseImports(read: ReadBytes, image: Image): ImportedDll[] | undefined {
  const pointerSize = MACHINES_WITH_32_BIT_POINTERS.includes(image.machine) ? 4 : 8;
  return parsed(() => {
    const { rva } = image.directory(Directory.import);
    const dlls: ImportedDll[] = [];
    for (let at = rva; rva && dlls.length < MOST_ENTRIES; at += IMAGE_IMPORT_DESCRIPTOR.size) {
      const { Name, OriginalFirstThunk, FirstThunk } = IMAGE_IMPORT_DESCRIPTOR.decode(read(at, IMAGE_IMPORT_DESCRIPTOR.size));
      if (!Name) break;
      const functions = importedFunctions(read, pointerSize, OriginalFirstThunk || FirstThunk, FirstThunk);
      dlls.push({ name: cString(read(Name, LONGEST_NAME)), functions });
    }
    return dlls;
  });
}

/** `read` takes RVAs. */
export function parseExports(read: ReadBytes, image: Image): Set<Export> | undefined {
  function table(rva: number, count: number): number[] {
    const length = Math.min(count, MOST_ENTRIES);
    const bytes = read(rva, 4 * length);
    return Array.from({ length }, (_, index) => u32(4 * index).read(bytes));
  }

  return parsed(() => {
    const { rva } = image.directory(Directory.export);
    if (!rva) return new Set<Export>();
    const directory = IMAGE_EXPORT_DIRECTORY.decode(read(rva, IMAGE_EXPORT_DIRECTORY.size));
    const names = table(directory.AddressOfNames, directory.NumberOfNames).map((name) => cString(read(name, LONGEST_NAME)));
    const addresses = table(directory.AddressOfFunctions, directory.NumberOfFunctions);
    const ordinals = addresses.flatMap((address, index) => (address ? [directory.Base + index] : []));
    return new Set<Export>([...names, ...ordinals]);
  });
}
