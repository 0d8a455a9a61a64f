// The header of a kernel dump, from the driver kit's mindumpdef.h.
import { array, chars, layout, pointer32, raw, u32, u64 } from '../../common/layout';
import type { ReadBytes } from './bytes';

/** Fields that are not in use are filled with this, which is also the signature. */
export const DUMP_FILL = 'PAGE';
export const DUMP_TYPE_TRIAGE = 4;

export const DUMP_HEADER32 = layout(0x1000, {
  Signature: chars(0, 4),
  ValidDump: chars(4, 4),
  MajorVersion: u32(0x8),
  MinorVersion: u32(0xc),
  PsLoadedModuleList: pointer32(0x18),
  MachineImageType: u32(0x20),
  NumberProcessors: u32(0x24),
  BugCheckCode: u32(0x28),
  BugCheckParameters: array(0x2c, 4, pointer32),
  KdDebuggerDataBlock: pointer32(0x60),
  ContextRecord: raw(0x320, 1200),
  Exception: raw(0x7d0, 80),
  DumpType: u32(0xf88),
  MiniDumpFields: u32(0xf8c),
  RequiredDumpSpace: u64(0xfa0),
  SystemUpTime: u64(0xfb8),
});

export const DUMP_HEADER64 = layout(0x2000, {
  Signature: chars(0, 4),
  ValidDump: chars(4, 4),
  MajorVersion: u32(0x8),
  MinorVersion: u32(0xc),
  PsLoadedModuleList: u64(0x20),
  MachineImageType: u32(0x30),
  NumberProcessors: u32(0x34),
  BugCheckCode: u32(0x38),
  BugCheckParameters: array(0x40, 4, u64),
  KdDebuggerDataBlock: u64(0x80),
  ContextRecord: raw(0x348, 3000),
  Exception: raw(0xf00, 152),
  DumpType: u32(0xf98),
  RequiredDumpSpace: u64(0xfa0),
  SystemUpTime: u64(0x1030),
  MiniDumpFields: u32(0x1038),
});

/** Follows the header of a small dump. It starts alike for both pointer sizes. */
export const TRIAGE_DUMP = layout(8, { ServicePackBuild: u32(0), SizeOfDump: u32(4) });

const HEADERS = new Map<string, typeof DUMP_HEADER64>([
  ['PAGEDUMP', DUMP_HEADER32],
  ['PAGEDU64', DUMP_HEADER64],
]);

/** How long a kernel dump should be, where its header says so. */
export function kernelDumpSize(read: ReadBytes): number | undefined {
  const header = HEADERS.get(read(0, 8).toString('latin1'));
  if (!header) return undefined;
  const leastSize = header.size + TRIAGE_DUMP.size;
  const bytes = read(0, leastSize);
  if (bytes.length < leastSize) return leastSize;
  if (header.DumpType.read(bytes) === DUMP_TYPE_TRIAGE) return TRIAGE_DUMP.SizeOfDump.read(bytes, header.size);
  const isUnset = chars(header.RequiredDumpSpace.offset, DUMP_FILL.length).read(bytes) === DUMP_FILL;
  return isUnset ? undefined : Number(header.RequiredDumpSpace.read(bytes));
}
