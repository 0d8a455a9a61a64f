import { CONTEXTS, pointerIn } from '../../analysis/stack/context';
import { attempt } from '../com/call';
import { MEMORY_BASIC_INFORMATION64 } from '../com/structures';
import { MemoryBlocks } from './memory-blocks';
import { CodePatches } from './code-patches';
import type { TargetState } from './state';

const PAGE_SIZE = 0x1000n;
/** Windows allocates memory at multiples of this, so such a block seldom starts with pages that cannot be read. */
const ALLOCATION_GRANULARITY = 0x10000;
/** PAGE_EXECUTE, and its three variants that also read or write. */
const PAGE_EXECUTE_ANY = 0xf0;

const bytesToPageEnd = (address: bigint): number => Number(PAGE_SIZE - (address % PAGE_SIZE));

/** The target's memory. Addresses are plain here; the engine wants 32-bit ones sign-extended. */
export class Memory {
  readonly patches: CodePatches;
  /** While `inBlocks` or `inPages` runs. */
  private blocks?: MemoryBlocks;

  constructor(private readonly target: TargetState) {
    this.patches = new CodePatches(target);
  }

  get pointerSize(): 4 | 8 {
    return CONTEXTS[this.target.arch].pointerSize;
  }

  toEngine(address: bigint): bigint {
    return BigInt.asUintN(64, this.target.narrow ? BigInt.asIntN(32, address) : address);
  }

  fromEngine(address: bigint): bigint {
    const isSignExtended = this.pointerSize === 4 && address >= 0xffffffff_80000000n && address <= 0xffffffff_ffffffffn;
    return isSignExtended ? BigInt.asUintN(32, address) : address;
  }

  private isAddress(address: bigint): boolean {
    return address === BigInt.asUintN(this.target.narrow ? 32 : 64, address);
  }

  /** Returns how many bytes were read. */
  private readInto(bytes: Buffer, address: bigint): number {
    return attempt(() => this.target.engine.data.ReadVirtual(this.toEngine(address), bytes, bytes.length)) ?? 0;
  }

  /** The same, up to the first page that cannot be read. */
  private readPagesInto(bytes: Buffer, address: bigint): number {
    let done = 0;
    while (done < bytes.length) {
      const next = address + BigInt(done);
      const piece = bytes.subarray(done, done + bytesToPageEnd(next));
      const count = this.readInto(piece, next);
      done += count;
      if (count < piece.length) break;
    }
    return done;
  }

  /** As many bytes as can be read from `address` on. */
  read(address: bigint, size: number): Buffer {
    if (size === 0 || !this.isAddress(address)) return Buffer.alloc(0);
    const bytes = Buffer.allocUnsafe(size);
    let count = this.readInto(bytes, address);
    // A live read fails whole when one of its pages does.
    if (count === 0 && size > bytesToPageEnd(address)) count = this.readPagesInto(bytes, address);
    const read = bytes.subarray(0, count);
    this.patches.hide(read, address);
    return read;
  }

  private readingAhead<T>(blockSize: number, work: () => T): T {
    // A kernel's link may be a serial line, where every byte counts.
    if (this.target.isKernel && this.target.isLive) return work();
    const outer = this.blocks;
    this.blocks = new MemoryBlocks((address, size) => this.read(address, size), blockSize);
    try {
      return work();
    } finally {
      this.blocks = outer;
    }
  }

  /** Runs `walk`, which follows very many pointers and writes nothing, with small reads served from large ones. */
  inBlocks<T>(walk: () => T): T {
    return this.readingAhead(ALLOCATION_GRANULARITY, walk);
  }

  /** The same for `work` that reads a few hundred values. A page of a live process costs about what one of them does. */
  inPages<T>(work: () => T): T {
    return this.target.isLive ? this.readingAhead(Number(PAGE_SIZE), work) : work();
  }

  /** All of the bytes, or nothing. */
  exact(address: bigint, size: number): Buffer | undefined {
    const bytes = this.blocks?.exact(address, size) ?? this.read(address, size);
    return bytes.length === size ? bytes : undefined;
  }

  pointer(address: bigint): bigint | undefined {
    const known = this.blocks?.pointer(address, this.pointerSize);
    if (known !== undefined) return known;
    const bytes = this.exact(address, this.pointerSize);
    return bytes && pointerIn(bytes, 0, bytes.length);
  }

  uint32(address: bigint): number | undefined {
    return this.exact(address, 4)?.readUInt32LE();
  }

  /** The next address after `address` at which reading might succeed. */
  nextReadable(address: bigint): bigint {
    const rest = bytesToPageEnd(address);
    const pageEnd = address + BigInt(rest);
    // A dump may hold only part of a page.
    const [base, size] = attempt(() => this.target.engine.data.GetValidRegionVirtual(this.toEngine(address), rest)) ?? [0n, 0];
    const next = size ? this.fromEngine(base) : pageEnd;
    return next > address && next < pageEnd ? next : pageEnd;
  }

  write(address: bigint, bytes: Buffer): number {
    this.target.changed();
    this.patches.lift(address, bytes.length);
    return this.target.engine.data.WriteVirtual(this.toEngine(address), bytes, bytes.length);
  }

  /** `undefined` where the target does not say. */
  isExecutable(address: bigint): boolean | undefined {
    const { engine, minidump, isKernel } = this.target;
    // With no list of regions, the engine calls whatever memory it can read plain data. A kernel has no such list.
    if (isKernel || (minidump && !minidump.hasRegions)) return undefined;
    const bytes = MEMORY_BASIC_INFORMATION64.encode();
    if (attempt(() => engine.data.QueryVirtual(this.toEngine(address), bytes)) === undefined) return undefined;
    const { BaseAddress, RegionSize, Protect } = MEMORY_BASIC_INFORMATION64.decode(bytes);
    const base = this.fromEngine(BaseAddress);
    if (address < base || address >= base + RegionSize) return undefined;
    return (Protect & PAGE_EXECUTE_ANY) !== 0;
  }
}
