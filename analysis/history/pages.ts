// Copies of a process's memory that share every page that has not changed between them.
// Addresses are numbers here: a user-mode one fits, and a bigint for each page would be slow.

export const PAGE_SIZE = 4096;
/** Pages are listed in blocks, so that a copy costs one reference for 256 KiB of unchanged memory, and not 64. */
export const BLOCK_PAGES = 64;
const BLOCK_SIZE = BLOCK_PAGES * PAGE_SIZE;

/** Stands for every page of zeros, which most of a stack and a young heap are. */
export const ZERO_PAGE = Buffer.alloc(PAGE_SIZE);

type Block = (Buffer | undefined)[];

const blockOf = (address: number): number => Math.floor(address / BLOCK_SIZE);
const slotOf = (address: number): number => Math.floor((address % BLOCK_SIZE) / PAGE_SIZE);

function copyOf(page: Buffer): Buffer {
  if (page.equals(ZERO_PAGE)) return ZERO_PAGE;
  // Not from Node's pool, where one page would keep its neighbours alive.
  const copy = Buffer.allocUnsafeSlow(PAGE_SIZE);
  page.copy(copy);
  return copy;
}

export class MemoryCopy {
  private readonly blocks = new Map<number, Block>();

  private pageAt(address: number): Buffer | undefined {
    return this.blocks.get(blockOf(address))?.[slotOf(address)];
  }

  has(address: number): boolean {
    return this.pageAt(address) !== undefined;
  }

  private setPage(address: number, page: Buffer | undefined): void {
    const index = blockOf(address);
    if (!this.blocks.has(index)) this.blocks.set(index, new Array<Buffer | undefined>(BLOCK_PAGES));
    this.blocks.get(index)![slotOf(address)] = page;
  }

  /** Adds whole pages. `bytes` may be reused afterwards. */
  add(address: number, bytes: Buffer, earlier?: MemoryCopy): void {
    for (let offset = 0; offset + PAGE_SIZE <= bytes.length; offset += PAGE_SIZE) {
      const page = bytes.subarray(offset, offset + PAGE_SIZE);
      const known = earlier?.pageAt(address + offset);
      this.setPage(address + offset, known?.equals(page) ? known : copyOf(page));
    }
  }

  /** Adds pages that cannot have changed. */
  addUnchanged(address: number, size: number, earlier: MemoryCopy): void {
    for (let at = address; at < address + size; at += PAGE_SIZE) this.setPage(at, earlier.pageAt(at));
  }

  /** When the copy is complete: takes the earlier copy's blocks in place of equal ones. */
  shareBlocksWith(earlier: MemoryCopy): void {
    for (const [index, block] of this.blocks) {
      const known = earlier.blocks.get(index);
      if (known && [...block].every((page, slot) => page === known[slot])) this.blocks.set(index, known);
    }
  }

  /** The size of the pages that this copy holds, and `other` does not. */
  bytesNotIn(other?: MemoryCopy): number {
    let count = 0;
    for (const [index, block] of this.blocks) {
      const known = other?.blocks.get(index);
      if (known !== block) count += block.filter((page, slot) => page && page !== ZERO_PAGE && page !== known?.[slot]).length;
    }
    return count * PAGE_SIZE;
  }

  /** All of the bytes, or nothing. */
  read(address: number, size: number): Buffer | undefined {
    const first = address - (address % PAGE_SIZE);
    const pages = [];
    for (let at = first; at < address + size; at += PAGE_SIZE) {
      const page = this.pageAt(at);
      if (!page) return undefined;
      pages.push(page);
    }
    return Buffer.concat(pages).subarray(address - first, address - first + size);
  }

  /** By rising address. */
  *pages(): Generator<[address: number, page: Buffer]> {
    for (const [index, block] of [...this.blocks].sort(([a], [b]) => a - b)) {
      for (const [slot, page] of block.entries()) if (page) yield [index * BLOCK_SIZE + slot * PAGE_SIZE, page];
    }
  }
}
