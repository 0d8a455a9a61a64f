// Serves very many small reads from a few large ones. Each read of a live process is a system call.
import type { MemoryReader } from '../../analysis/target-reader';

/** 128 MB of the largest. */
const MOST_BLOCKS = 2048;

/** Its reads give `undefined` where the block around the address does not have all of the bytes. */
export class MemoryBlocks {
  private readonly blocks = new Map<bigint, DataView>();
  private readonly mask: bigint;

  /** `blockSize` is a power of two. */
  constructor(
    private readonly read: MemoryReader['read'],
    private readonly blockSize: number,
  ) {
    this.mask = BigInt(blockSize - 1);
  }

  private blockAt(start: bigint): DataView {
    let block = this.blocks.get(start);
    if (!block) {
      if (this.blocks.size === MOST_BLOCKS) this.blocks.clear();
      const bytes = this.read(start, this.blockSize);
      block = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
      this.blocks.set(start, block);
    }
    return block;
  }

  exact(address: bigint, size: number): Buffer | undefined {
    const offset = Number(address & this.mask);
    const block = this.blockAt(address & ~this.mask);
    return offset + size <= block.byteLength ? Buffer.from(block.buffer, block.byteOffset + offset, size) : undefined;
  }

  pointer(address: bigint, size: 4 | 8): bigint | undefined {
    const offset = Number(address & this.mask);
    const block = this.blockAt(address & ~this.mask);
    if (offset + size > block.byteLength) return undefined;
    return size === 8 ? block.getBigUint64(offset, true) : BigInt(block.getUint32(offset, true));
  }
}
