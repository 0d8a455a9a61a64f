import { MEMORY_BASIC_INFORMATION64 as REGION, USERMODE_CRASHDUMP_HEADER64 as HEADER } from '../../analysis/formats/user-dump';

/** The header and the memory of a USERDU64 dump, with two regions. The engine would not open it. */
export function userDump() {
  const sizes = [0x100, 0x200];
  const table = Buffer.concat(sizes.map((size) => REGION.encode({ RegionSize: BigInt(size) })));
  const header = HEADER.encode({
    MemoryRegionCount: sizes.length,
    MemoryRegionOffset: BigInt(HEADER.size),
    DataOffset: BigInt(HEADER.size + table.length),
  });
  header.write('USERDU64');
  return Buffer.concat([header, table, ...sizes.map((size) => Buffer.alloc(size))]);
}
