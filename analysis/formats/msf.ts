// The container of a PDB: numbered streams, each scattered over blocks of the file.
// Microsoft declares it in no header. The names are those of LLVM's "The PDB File Format".
import { array, chars, i32, layout, u32 } from '../../common/layout';
import { parsed, type ReadBytes } from './bytes';

export const SuperBlock = layout(52, { FileMagic: chars(0, 24), BlockSize: u32(32), NumBlocks: u32(40), NumDirectoryBytes: u32(44) });
export const MSF_MAGIC = 'Microsoft C/C++ MSF 7.00';
const SMALLEST_BLOCK = 512;
const LARGEST_BLOCK = 1 << 16;
/** Bounds what a damaged header can make us read. At 4 bytes for each 4 KiB block, it serves a PDB of 64 GiB. */
const LARGEST_DIRECTORY = 1 << 26;

const BlockNumber = u32(0);
const NumStreams = u32(0);

/** Reads part of a stream. One that does not exist is empty. */
export type ReadStream = (index: number, offset?: number, size?: number) => Buffer;

export function openMsf(read: ReadBytes): ReadStream | undefined {
  return parsed(() => {
    const firstBlock = read(0, SMALLEST_BLOCK);
    const { FileMagic, BlockSize, NumDirectoryBytes } = SuperBlock.decode(firstBlock);
    if (FileMagic !== MSF_MAGIC || BlockSize < SMALLEST_BLOCK || BlockSize > LARGEST_BLOCK) return undefined;

    const blockCount = (size: number): number => Math.ceil(size / BlockSize);
    const blockListSize = (size: number): number => blockCount(size) * BlockNumber.size;
    const readBlocks = (blockList: Buffer, offset: number, size: number): Buffer => {
      // Linkers write most of a stream's blocks in a row, and one read of them all costs little more than a read of one.
      const runs: { first: number; count: number }[] = [];
      for (let position = Math.floor(offset / BlockSize); position < blockCount(offset + size); position++) {
        const block = BlockNumber.read(blockList, position * BlockNumber.size);
        const last = runs.at(-1);
        if (last && block === last.first + last.count) last.count++;
        else runs.push({ first: block, count: 1 });
      }
      const blocks = runs.map(({ first, count }) => read(first * BlockSize, count * BlockSize));
      const start = offset % BlockSize;
      return Buffer.concat(blocks).subarray(start, start + size);
    };

    // After the super block come the numbers of the blocks that list the directory's blocks.
    const directorySize = Math.min(NumDirectoryBytes, LARGEST_DIRECTORY);
    const directoryBlocks = readBlocks(firstBlock.subarray(SuperBlock.size), 0, blockListSize(directorySize));
    const directory = readBlocks(directoryBlocks, 0, directorySize);

    // The directory has the number of streams, then every stream's size, then every stream's blocks.
    const count = Math.min(NumStreams.read(directory), Math.floor((directory.length - NumStreams.size) / BlockNumber.size));
    const StreamSizes = array(NumStreams.size, count, i32);
    let next = StreamSizes.offset + StreamSizes.size;
    const streams = StreamSizes.read(directory).map((recorded) => {
      // A deleted stream's size is -1.
      const size = Math.max(0, recorded);
      const blockList = directory.subarray(next, next + blockListSize(size));
      next += blockList.length;
      return { size, blockList };
    });

    return (index, offset = 0, size = Infinity) => {
      const stream = streams[index];
      return stream ? readBlocks(stream.blockList, offset, Math.max(0, Math.min(size, stream.size - offset))) : Buffer.alloc(0);
    };
  });
}
