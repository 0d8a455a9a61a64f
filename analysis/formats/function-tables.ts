// A minidump's function table stream: the unwind tables that just-in-time compilers have registered for their code.
import { layout, u32, u64 } from '../../common/layout';
import { floorOf, parsed } from './bytes';

export const FunctionTableStream = 13;

export const MINIDUMP_FUNCTION_TABLE_STREAM = layout(24, {
  SizeOfHeader: u32(0),
  SizeOfDescriptor: u32(4),
  SizeOfNativeDescriptor: u32(8),
  SizeOfFunctionEntry: u32(12),
  NumberOfDescriptors: u32(16),
  SizeOfAlignPad: u32(20),
});

/** The system's own descriptor follows it, then the entries, then the padding. */
export const MINIDUMP_FUNCTION_TABLE_DESCRIPTOR = layout(32, {
  MinimumAddress: u64(0),
  MaximumAddress: u64(8),
  BaseAddress: u64(16),
  EntryCount: u32(24),
  SizeOfAlignPad: u32(28),
});

/** x64's. Each field is an offset from the table's base. */
export const RUNTIME_FUNCTION = layout(12, { BeginAddress: u32(0), EndAddress: u32(4), UnwindData: u32(8) });

export interface GeneratedFunction {
  start: bigint;
  /** What the offsets in its unwind information are from. */
  base: bigint;
  unwindInfo: bigint;
}

interface Table {
  lowest: bigint;
  highest: bigint;
  base: bigint;
  entries: Buffer;
}

function tablesIn(stream: Buffer): Table[] {
  const header = parsed(() => MINIDUMP_FUNCTION_TABLE_STREAM.decode(stream));
  const descriptor = MINIDUMP_FUNCTION_TABLE_DESCRIPTOR;
  if (header?.SizeOfFunctionEntry !== RUNTIME_FUNCTION.size || header.SizeOfDescriptor < descriptor.size) return [];
  const tables: Table[] = [];
  let at = header.SizeOfHeader + header.SizeOfAlignPad;
  while (tables.length < header.NumberOfDescriptors && at + descriptor.size <= stream.length) {
    const { MinimumAddress, MaximumAddress, BaseAddress, EntryCount, SizeOfAlignPad } = descriptor.decode(stream, at);
    const start = at + header.SizeOfDescriptor + header.SizeOfNativeDescriptor;
    const end = start + EntryCount * RUNTIME_FUNCTION.size;
    tables.push({ lowest: MinimumAddress, highest: MaximumAddress, base: BaseAddress, entries: stream.subarray(start, end) });
    at = end + SizeOfAlignPad;
  }
  return tables.sort((a, b) => (a.lowest < b.lowest ? -1 : 1));
}

/** A game has thousands of tables, so the stream is parsed only when it is first asked about. */
export class FunctionTables {
  private tables?: Table[];

  constructor(private readonly stream: Buffer) {}

  functionAt(address: bigint): GeneratedFunction | undefined {
    this.tables ??= tablesIn(this.stream);
    const table = floorOf(this.tables, address, ({ lowest }) => lowest);
    if (!table || address >= table.highest) return undefined;
    const { base, entries } = table;
    const { BeginAddress, EndAddress, UnwindData, size } = RUNTIME_FUNCTION;
    const offset = Number(address - base);
    // Not every table is sorted.
    for (let at = 0; at + size <= entries.length; at += size) {
      if (offset < BeginAddress.read(entries, at) || offset >= EndAddress.read(entries, at)) continue;
      return { start: base + BigInt(BeginAddress.read(entries, at)), base, unwindInfo: base + BigInt(UnwindData.read(entries, at)) };
    }
    return undefined;
  }
}
