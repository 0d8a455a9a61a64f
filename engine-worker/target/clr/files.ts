// The files that managed code needs and the engine does not read: the DAC, assemblies' images, and their portable PDBs.
import { win32 } from 'node:path';
import { asPortable, assemblySymbols } from '../../../analysis/dotnet/assembly';
import { LARGEST_PORTABLE_PDB, PortablePdb } from '../../../analysis/dotnet/portable-pdb';
import type { ReadBytes } from '../../../analysis/formats/bytes';
import { parseImage, sectionAt, type Image, type PdbReference } from '../../../analysis/formats/pe';
import { hex } from '../../../common/hex';
import { openFile } from '../../../common/open-file';
import { baseName } from '../../../common/text';
import type { DacIdentity, FilesFound, ModuleIdentity, SoughtFile, SymbolAnswer } from '../../../protocol';
import { link } from '../../io/link';
import type { LoadedModule } from '../modules';
import { LONGEST_FETCH } from '../symbol-files';
import { isOnLocalDisk } from '../symbol-path';
import type { TargetWithSymbols } from '../with-symbols';

/** An assembly's image in the target. One that was loaded from bytes or from a bundle is no module, and may lie as its file does. */
export interface AssemblyImage {
  base: bigint;
  metadata: bigint;
}

const IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR = 14;
/** IMAGE_COR20_HEADER.MetaData. */
const METADATA_RVA_OFFSET = 8;

/** No bytes where the file has gone or is larger than `size` allows. */
function readFile(path: string, offset: number, size: number): Buffer {
  try {
    using file = openFile(path);
    return file.read(offset, size);
  } catch {
    return Buffer.alloc(0);
  }
}

/** Reads a file's bytes by their offsets in the loaded image. A writable section's would be stale. */
function asLoaded(image: Image, read: ReadBytes): ReadBytes {
  return (rva, size) => {
    if (rva < (image.sections[0]?.rva ?? 0)) return read(rva, size);
    const section = sectionAt(image.sections, rva);
    if (!section || section.writable) return Buffer.alloc(0);
    const offset = rva - section.rva;
    return read(section.fileOffset + offset, Math.max(0, Math.min(size, section.fileSize - offset)));
  };
}

export class ManagedFiles {
  /** By name and key. What is here stays found; what is missed is asked for again when the symbol path or the modules change. */
  private readonly found = new Map<string, unknown>();
  private readonly sought = new Map<string, SoughtFile>();
  /** Its folder usually has the runtime's own images too. */
  dacPath?: string;

  /** How many reads have found nothing. */
  missedReads = 0;

  constructor(private readonly target: TargetWithSymbols) {}

  get soughtFiles(): SoughtFile[] {
    return [...this.sought.values()];
  }

  private once<T>(file: Omit<SoughtFile, 'state'>, find: () => T | undefined): T | undefined {
    const id = `managed ${file.kind} ${file.name} ${file.key}`;
    const value = (this.found.get(id) as T | undefined) ?? this.target.whileLoaded(id, find);
    const lacking = this.target.symbolFiles.canFetch ? 'asked-for' : 'lacking';
    this.found.set(id, value);
    this.sought.set(id, { ...file, state: value === undefined ? lacking : 'had' });
    return value;
  }

  private ask(wanted: Partial<ModuleIdentity>): FilesFound | undefined {
    const module = { base: hex(0), image: '', imageKey: '', needsImage: false, isManaged: true, ...wanted };
    const answer = link.ask<SymbolAnswer>({ wanted: [module] }, LONGEST_FETCH);
    link.checkCancelled();
    return answer?.[module.base];
  }

  dac(dac: DacIdentity): string | undefined {
    this.dacPath = this.once({ kind: 'dac', name: dac.name, key: dac.key, dac }, () => this.ask({ dac })?.dac);
    return this.dacPath;
  }

  private imageFile({ name, key, path: recorded }: LoadedModule): ReadBytes | undefined {
    const file = { kind: 'image', name, key, recorded_path: isOnLocalDisk(recorded) ? recorded : undefined } as const;
    return this.once(file, () => {
      const nearby = [file.recorded_path, this.dacPath && win32.join(win32.dirname(this.dacPath), name)];
      const open = (path: string | undefined): ReadBytes | undefined => {
        const read: ReadBytes = (offset, size) => readFile(path ?? '', offset, size);
        const image = parseImage(read, 'file');
        return image?.key === key ? asLoaded(image, read) : undefined;
      };
      return nearby.map(open).find(Boolean) ?? open(this.ask({ image: name, imageKey: key, needsImage: true })?.image);
    });
  }

  /** The target's memory; and what a small dump lacks of an image, from its file. */
  read(address: bigint, size: number): Buffer {
    const { memory, modules, isLive } = this.target;
    const held = memory.read(address, size);
    const module = held.length < size && !isLive ? modules.at(address) : undefined;
    const fromFile = module && !module.unloaded ? this.imageFile(module)?.(Number(address - module.base), size) : undefined;
    const bytes = fromFile && fromFile.length > held.length ? Buffer.concat([held, fromFile.subarray(held.length)]) : held;
    if (bytes.length === 0) this.missedReads++;
    return bytes;
  }

  private pdbFile({ path: recorded, key }: PdbReference, module: LoadedModule | undefined): PortablePdb | undefined {
    const name = baseName(recorded);
    const [recordedPath, besideImage] = [recorded, win32.join(win32.dirname(module?.path ?? ''), name)].map((path) =>
      isOnLocalDisk(path) ? path : undefined,
    );
    const open = (path: string | undefined): PortablePdb | undefined => {
      const pdb = PortablePdb.parse(readFile(path ?? '', 0, LARGEST_PORTABLE_PDB));
      return pdb?.key === key ? pdb : undefined;
    };
    return this.once(
      { kind: 'pdb', name, key, recorded_path: recordedPath, beside_image_path: besideImage },
      () => open(besideImage) ?? open(recordedPath) ?? open(this.ask({ pdb: { name, key } })?.pdb),
    );
  }

  private loadedImage({ base, metadata }: AssemblyImage): { image: Image; read: ReadBytes } | undefined {
    const read: ReadBytes = (offset, size) => this.read(base + BigInt(offset), size);
    const image = parseImage(read, 'memory');
    if (!image) return undefined;
    const header = read(image.directory(IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR).rva + METADATA_RVA_OFFSET, 4);
    const isMapped =
      this.target.modules.at(base)?.base === base || (header.length === 4 && base + BigInt(header.readUInt32LE()) === metadata);
    return { image, read: isMapped ? read : asLoaded(image, read) };
  }

  pdbOf(assembly: AssemblyImage): PortablePdb | undefined {
    return this.target.whileLoaded(`portable pdb ${assembly.base}`, () => {
      const { modules, minidump, symbolFiles } = this.target;
      const holder = modules.at(assembly.base);
      if (holder && symbolFiles.isFilteredOut(holder)) return undefined;
      const loaded = this.loadedImage(assembly);
      const recorded = minidump?.pdbs.get(assembly.base);
      const { embedded, reference = recorded && asPortable(recorded) } = loaded ? assemblySymbols(loaded.image, loaded.read) : {};
      return embedded ?? (reference && this.pdbFile(reference, holder));
    });
  }
}
