// A local process's memory, read without the engine, whose cache would only slow a copy of all of it.
import type { Region } from '../../analysis/history/moment';
import { layout, u32, u64 } from '../../common/layout';
import { kernel32, readProcessMemory, virtualQuery } from '../win32/library';

const moduleFileName = kernel32('uint32 K32GetModuleFileNameExW(uint64, uint64, void *, uint32)');
const mappedFileName = kernel32('uint32 K32GetMappedFileNameW(uint64, uint64, void *, uint32)');

const MEMORY_BASIC_INFORMATION = layout(48, {
  BaseAddress: u64(0),
  AllocationBase: u64(8),
  RegionSize: u64(24),
  State: u32(32),
  Protect: u32(36),
  Type: u32(40),
});
const MEM_COMMIT = 0x1000;
export const MEM_MAPPED = 0x40000;
/** PAGE_NOACCESS, and PAGE_GUARD: a read would use a guard page up. PAGE_NOCACHE and PAGE_WRITECOMBINE mark a device's memory. */
const NOT_TO_BE_READ = 0x1 | 0x100 | 0x200 | 0x400;
/** PAGE_READWRITE, PAGE_WRITECOPY, and both with execution. */
const WRITABLE = 0x4 | 0x8 | 0x40 | 0x80;
const LONGEST_PATH = 1024;

export const isWritable = ({ protect }: Region): boolean => (protect & WRITABLE) !== 0;

export class ProcessMemory {
  private readonly information = MEMORY_BASIC_INFORMATION.encode();

  /** The handle stays the engine's. */
  constructor(private readonly handle: bigint) {}

  /** The region at `address` if it can be read, and where the next one starts. `undefined` past the end of user space. */
  query(address: number): { region?: Region; next: number } | undefined {
    if (!virtualQuery(this.handle, address, this.information, this.information.length)) return undefined;
    const { BaseAddress, AllocationBase, RegionSize, State, Protect, Type } = MEMORY_BASIC_INFORMATION.decode(this.information);
    const region = {
      base: Number(BaseAddress),
      size: Number(RegionSize),
      allocationBase: Number(AllocationBase),
      protect: Protect,
      type: Type,
    };
    const isReadable = State === MEM_COMMIT && Protect !== 0 && (Protect & NOT_TO_BE_READ) === 0;
    return { region: isReadable ? region : undefined, next: region.base + region.size };
  }

  readInto(bytes: Buffer, address: number): boolean {
    return readProcessMemory(this.handle, address, bytes, bytes.length, null) !== 0;
  }

  /** Empty if the loader does not list it. */
  modulePath(base: bigint): string {
    const name = Buffer.alloc(2 * LONGEST_PATH);
    return name.toString('utf16le', 0, 2 * moduleFileName(this.handle, base, name, LONGEST_PATH));
  }

  /** Empty for memory that no file backs. */
  fileAt(address: number): string {
    const name = Buffer.alloc(2 * LONGEST_PATH);
    return name.toString('utf16le', 0, 2 * mappedFileName(this.handle, address, name, LONGEST_PATH));
  }
}
