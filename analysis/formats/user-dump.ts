// The full user-mode dump that came before the minidump, which `.dump /f` still writes. From the SDK's ntiodump.h.
import { layout, pointer32, u32, u64 } from '../../common/layout';
import type { ReadBytes } from './bytes';

const USERMODE_CRASHDUMP_HEADER32 = layout(64, {
  MemoryRegionCount: u32(28),
  DataOffset: pointer32(40),
  MemoryRegionOffset: pointer32(44),
  VersionInfoOffset: pointer32(56),
});

export const USERMODE_CRASHDUMP_HEADER64 = layout(96, {
  MemoryRegionCount: u32(28),
  DataOffset: u64(48),
  MemoryRegionOffset: u64(56),
  VersionInfoOffset: u64(80),
});

const MEMORY_BASIC_INFORMATION32 = layout(28, { RegionSize: pointer32(12) });
export const MEMORY_BASIC_INFORMATION64 = layout(48, { RegionSize: u64(24) });

const FORMATS = new Map([
  ['USERDUMP', { header: USERMODE_CRASHDUMP_HEADER32, region: MEMORY_BASIC_INFORMATION32 }],
  ['USERDU64', { header: USERMODE_CRASHDUMP_HEADER64, region: MEMORY_BASIC_INFORMATION64 }],
]);

/** Bounds what a damaged count can make us read. A large process has tens of thousands. */
const MOST_REGIONS = 500_000;

/** How long such a dump should be, at least. `undefined` for a file of another format. */
export function userDumpSize(read: ReadBytes): number | undefined {
  const format = FORMATS.get(read(0, 8).toString('latin1'));
  if (!format) return undefined;
  const [header] = format.header.decodeAll(read(0, format.header.size));
  if (!header) return format.header.size;
  const table = read(Number(header.MemoryRegionOffset), Math.min(header.MemoryRegionCount, MOST_REGIONS) * format.region.size);
  // The regions' contents follow each other. Newer writers put the version after them.
  const dataEnd = format.region.decodeAll(table).reduce((end, { RegionSize }) => end + RegionSize, header.DataOffset);
  return Math.max(Number(dataEnd), Number(header.VersionInfoOffset));
}
