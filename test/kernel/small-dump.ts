// Writes a small kernel dump, as Windows leaves in its Minidump folder. Tests say what is in it; the real engine reads it.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { alignUp } from '../../analysis/formats/bytes';
import { CONTEXT_FLAGS, CONTEXT_X64, CONTEXT_X86 } from '../../analysis/formats/context';
import { DUMP_FILL, DUMP_HEADER32, DUMP_HEADER64, DUMP_TYPE_TRIAGE, TRIAGE_DUMP } from '../../analysis/formats/kernel-dump';
import { CONTEXTS } from '../../analysis/stack/context';
import { KGDT64_R0_CODE, KGDT64_R0_DATA, KGDT_R0_CODE } from '../../analysis/stack/trap-frames';
import { chars, layout, pointer32, pointerOf, raw, u16, u32, u64, u8 } from '../../common/layout';
import { temporary } from '../support/product';

const IMAGE_FILE_MACHINE = { x86: 0x14c, x64: 0x8664, arm64: 0xaa64 };
const KGDT_R0_DATA = 0x10;
const FREE_BUILD = 15;
const WINDOWS_10 = 19041;
/** MiniDumpFields: which parts the dump has. */
const ALL_PARTS = 0xdff;
const STACK_SIZE = 0x2000;

/** The offsets in it count from the start of the file. `tail` is where the fields that differ by pointer size end. */
const triageDump = (pointerSize, tail) =>
  layout(0x100, {
    SizeOfDump: TRIAGE_DUMP.SizeOfDump,
    ValidOffset: u32(0x8),
    ContextOffset: u32(0xc),
    ExceptionOffset: u32(0x10),
    MmOffset: u32(0x14),
    UnloadedDriversOffset: u32(0x18),
    PrcbOffset: u32(0x1c),
    ProcessOffset: u32(0x20),
    ThreadOffset: u32(0x24),
    CallStackOffset: u32(0x28),
    SizeOfCallStack: u32(0x2c),
    DriverListOffset: u32(0x30),
    DriverCount: u32(0x34),
    StringPoolOffset: u32(0x38),
    StringPoolSize: u32(0x3c),
    TriageOptions: u32(0x44),
    TopOfStack: pointerOf(pointerSize)(0x48),
    DebuggerDataOffset: u32(tail),
    DebuggerDataSize: u32(tail + 4),
    DataBlocksOffset: u32(tail + 8),
    DataBlocksCount: u32(tail + 12),
  });

/** By pointer size. */
const FORMATS = {
  4: {
    header: DUMP_HEADER32,
    validDump: 'DUMP',
    triage: triageDump(4, 0x58),
    driver: layout(0x4c, { DriverNameOffset: u32(0), DllBase: pointer32(0x1c), SizeOfImage: u32(0x24), TimeDateStamp: u32(0x48) }),
  },
  8: {
    header: DUMP_HEADER64,
    validDump: 'DU64',
    triage: triageDump(8, 0x70),
    driver: layout(0x90, { DriverNameOffset: u32(0), DllBase: u64(0x38), SizeOfImage: u32(0x48), TimeDateStamp: u32(0x88) }),
  },
};

const TRIAGE_DATA_BLOCK = layout(16, { Address: u64(0), Offset: u32(8), Size: u32(12) });

/** From wdbgexts.h. Its addresses have 64 bits on every machine. */
const KDDEBUGGER_DATA64 = layout(0x368, {
  OwnerTag: chars(0x10, 4),
  Size: u32(0x14),
  KernBase: u64(0x18),
  PsLoadedModuleList: u64(0x48),
  MmPageSize: u64(0x138),
  KiProcessorBlock: u64(0x218),
  OffsetKThreadApcProcess: u16(0x2a0),
  SizeEProcess: u16(0x2a8),
  SizePrcb: u16(0x2b0),
  OffsetPrcbCurrentThread: u16(0x2b4),
  OffsetPrcbProcStateContext: u16(0x2bc),
  SizeEThread: u16(0x2c0),
  OffsetPrcbProcStateSpecialReg: u16(0x2f2),
  OffsetPrcbContext: u16(0x338),
});

/** A processor's control block. The engine takes its layout from the debugger data, so this one is our own. */
const KPRCB = layout(0x1000, { CurrentThread: u64(8), Context: u64(0x80), Cr0: u32(0x100), ContextFrame: raw(0x400, CONTEXT_X64.size) });
const KTHREAD = layout(0x400, { Process: u64(0x40) });
const EPROCESS = layout(0x400, { ImageFileName: chars(0x2e0, 15), PriorityClass: u8(0x2ef) });
const NORMAL_PRIORITY = 2;
/** The header's times are in units of 100 ns. */
const TICKS_PER_SECOND = 10_000_000n;

/** What drivers add follows the dump itself: one file header, then a header and data for each tag. */
const DUMP_BLOB_FILE_HEADER = layout(16, { Signature: chars(0, 8), HeaderSize: u32(8), BuildNumber: u32(12) });
const DUMP_BLOB_HEADER = layout(32, { HeaderSize: u32(0), Tag: raw(4, 16), DataSize: u32(20) });

function secondaryData(blobs) {
  if (blobs.length === 0) return [];
  const header = DUMP_BLOB_FILE_HEADER.encode({ Signature: 'DumpBlob', HeaderSize: DUMP_BLOB_FILE_HEADER.size, BuildNumber: WINDOWS_10 });
  const encode = ([Tag, data]) => [DUMP_BLOB_HEADER.encode({ HeaderSize: DUMP_BLOB_HEADER.size, Tag, DataSize: data.length }), data];
  return [header, ...blobs.flatMap(encode)];
}

/** Protected mode, with paging. */
const CR0 = 0x80050031;

/** Memory from `{ offset: value }`, where a value is a pointer or a buffer. */
export function placed(arch, size, values) {
  const bytes = Buffer.alloc(size);
  for (const [offset, value] of Object.entries(values)) {
    if (Buffer.isBuffer(value)) value.copy(bytes, Number(offset));
    else pointerOf(CONTEXTS[arch].pointerSize)(Number(offset)).write(bytes, value);
  }
  return bytes;
}

/** A CONTEXT in kernel mode. */
export function context(arch, registers) {
  const fields = CONTEXTS[arch];
  const bytes = Buffer.alloc(fields.size);
  if (arch === 'x86') CONTEXT_X86.encode({ SegCs: KGDT_R0_CODE, SegSs: KGDT_R0_DATA }).copy(bytes);
  if (arch === 'x64') CONTEXT_X64.encode({ SegCs: KGDT64_R0_CODE, SegSs: KGDT64_R0_DATA }).copy(bytes);
  const { CONTROL, INTEGER, SEGMENTS, FLOATING_POINT } = CONTEXT_FLAGS[arch];
  fields.ContextFlags.write(bytes, CONTROL | INTEGER | (SEGMENTS ?? FLOATING_POINT));
  for (const [name, value] of Object.entries(registers)) (fields.registers[name] ?? fields[name]).write(bytes, value);
  return bytes;
}

/** A count of characters, the characters, and a NUL. */
function dumpString(text) {
  const bytes = Buffer.from(`..${text}\0`, 'utf16le');
  bytes.writeUInt32LE(text.length);
  return bytes;
}

/**
 * `stack` is as `placed` takes it, from the stack pointer on. `memory` is a list of `[address, bytes]`.
 * The first of `modules` is the kernel. `tagged` is a list of `[GUID's bytes, data]`.
 */
export function smallDump(
  arch,
  { code, parameters, registers, stack = {}, memory = [], modules, processorCount = 1, process = '', uptime = 0, tagged = [] },
  folder = temporary(),
) {
  const { pointerSize } = CONTEXTS[arch];
  const format = FORMATS[pointerSize];
  const signExtended = (address) => BigInt.asIntN(pointerSize * 8, address);
  const kernel = modules[0].base;
  const globals = kernel - 0x100000n;
  const debuggerData = globals + 0x100n;
  const moduleList = globals + 0x500n;
  const processorList = globals + 0x600n;
  const prcb = globals + 0x700n;
  const thread = globals + 0x2000n;
  const eprocess = globals + 0x3000n;

  const parts = {};
  let end = format.header.size + format.triage.size;
  /** Returns its offset in the file. */
  function add(bytes) {
    const offset = end;
    parts[offset] = bytes;
    end += alignUp(bytes.length, 8);
    return offset;
  }

  const zeros = add(Buffer.alloc(0x1000));
  const CallStackOffset = add(placed(arch, STACK_SIZE, stack));
  // The engine takes the registers from the processor's control block, not from the header.
  const processor = KPRCB.encode({
    CurrentThread: thread,
    Context: prcb + BigInt(KPRCB.ContextFrame.offset),
    Cr0: CR0,
    ContextFrame: context(arch, registers),
  });
  const PrcbOffset = add(processor);
  const ThreadOffset = add(KTHREAD.encode({ Process: eprocess }));
  const ProcessOffset = add(EPROCESS.encode({ ImageFileName: process, PriorityClass: NORMAL_PRIORITY }));
  const DebuggerDataOffset = add(
    KDDEBUGGER_DATA64.encode({
      OwnerTag: 'KDBG',
      Size: KDDEBUGGER_DATA64.size,
      KernBase: signExtended(kernel),
      PsLoadedModuleList: signExtended(moduleList),
      MmPageSize: 0x1000n,
      KiProcessorBlock: signExtended(processorList),
      SizeEProcess: EPROCESS.size,
      SizeEThread: KTHREAD.size,
      OffsetKThreadApcProcess: KTHREAD.Process.offset,
      OffsetPrcbCurrentThread: KPRCB.CurrentThread.offset,
      SizePrcb: KPRCB.size,
      OffsetPrcbProcStateContext: KPRCB.ContextFrame.offset,
      OffsetPrcbProcStateSpecialReg: KPRCB.Cr0.offset,
      OffsetPrcbContext: KPRCB.Context.offset,
    }),
  );
  const names = modules.map(({ path }) => add(dumpString(path)));
  const StringPoolSize = end - names[0];
  const drivers = modules.map(({ base, size = 0x40000, time = 1 }, index) =>
    format.driver.encode({ DriverNameOffset: names[index], DllBase: base, SizeOfImage: size, TimeDateStamp: time }),
  );
  const DriverListOffset = add(Buffer.concat(drivers));
  const blocks = [[prcb, processor], ...memory].map(([address, bytes]) =>
    TRIAGE_DATA_BLOCK.encode({ Address: signExtended(address), Offset: add(bytes), Size: bytes.length }),
  );
  const DataBlocksOffset = add(Buffer.concat(blocks));
  const endMark = Buffer.from('TRGD');
  const ValidOffset = add(endMark);
  const SizeOfDump = ValidOffset + endMark.length;

  const header = Buffer.alloc(format.header.size, DUMP_FILL);
  format.header.at(0).write(header, {
    ValidDump: format.validDump,
    MajorVersion: FREE_BUILD,
    MinorVersion: WINDOWS_10,
    PsLoadedModuleList: moduleList,
    MachineImageType: IMAGE_FILE_MACHINE[arch],
    NumberProcessors: processorCount,
    BugCheckCode: code,
    BugCheckParameters: parameters,
    KdDebuggerDataBlock: debuggerData,
    ContextRecord: context(arch, registers),
    DumpType: DUMP_TYPE_TRIAGE,
    MiniDumpFields: ALL_PARTS,
    SystemUpTime: BigInt(uptime) * TICKS_PER_SECOND,
  });
  const triage = format.triage.encode({
    SizeOfDump,
    ValidOffset,
    ContextOffset: format.header.ContextRecord.offset,
    ExceptionOffset: format.header.Exception.offset,
    MmOffset: zeros,
    UnloadedDriversOffset: zeros,
    PrcbOffset,
    ProcessOffset,
    ThreadOffset,
    CallStackOffset,
    SizeOfCallStack: STACK_SIZE,
    DriverListOffset,
    DriverCount: modules.length,
    StringPoolOffset: names[0],
    StringPoolSize,
    TriageOptions: 0x41,
    TopOfStack: registers.sp,
    DebuggerDataOffset,
    DebuggerDataSize: KDDEBUGGER_DATA64.size,
    DataBlocksOffset,
    DataBlocksCount: blocks.length,
  });
  const path = join(folder, `bugcheck-${code.toString(16)}.dmp`);
  const dump = placed(arch, SizeOfDump, { 0: header, [header.length]: triage, ...parts });
  writeFileSync(path, Buffer.concat([dump, ...secondaryData(tagged)]));
  return path;
}
