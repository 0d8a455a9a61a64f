// Lays out a moment as a minidump, which is how the engine is shown it.
// A minidump's memory may lie anywhere in its file. So one file can show moment after moment: each adds the pages that the file
// lacks and new lists, and the header is pointed at those.
import { alignUp } from '../formats/bytes';
import { EXCEPTION_RECORD, type ExceptionRecord } from '../formats/exception-record';
import * as L from '../formats/minidump-layouts';
import type { ProcessCopy, Region } from './moment';
import { BLOCK_PAGES, PAGE_SIZE, ZERO_PAGE } from './pages';

const MEM_COMMIT = 0x1000;

/** After the header's page comes a block of zeros, which every run of zero pages points into. */
const ZEROS: L.Location = { Rva: PAGE_SIZE, DataSize: BLOCK_PAGES * PAGE_SIZE };

interface Range {
  StartOfMemoryRange: bigint;
  Memory: L.Location;
}

/** What to write to the file. */
export interface Additions {
  /** For its start. */
  header: Buffer;
  /** Where `parts` go, one after another. */
  offset: number;
  parts: Buffer[];
}

function list(entries: Buffer[]): Buffer {
  const count = Buffer.alloc(L.LIST_COUNT.size);
  L.LIST_COUNT.write(count, entries.length);
  return Buffer.concat([count, ...entries]);
}

function encodeException({ code, address, parameters }: ExceptionRecord): Buffer {
  const structure = EXCEPTION_RECORD[8];
  const bytes = structure.encode({ ExceptionCode: code, ExceptionAddress: address, NumberParameters: parameters.length });
  parameters.forEach((value, index) => structure.ExceptionInformation.write(bytes, value, index * structure.ExceptionInformation.size));
  return bytes;
}

function memoryInfoList(regions: Region[]): Buffer {
  const { MINIDUMP_MEMORY_INFO_LIST: header, MINIDUMP_MEMORY_INFO: entry } = L;
  const entries = regions.map(({ base, size, allocationBase, protect, type }) =>
    entry.encode({
      BaseAddress: BigInt(base),
      AllocationBase: BigInt(allocationBase),
      RegionSize: BigInt(size),
      State: MEM_COMMIT,
      Protect: protect,
      Type: type,
    }),
  );
  return Buffer.concat([
    header.encode({ SizeOfHeader: header.size, SizeOfEntry: entry.size, NumberOfEntries: BigInt(entries.length) }),
    ...entries,
  ]);
}

const endOf = ({ StartOfMemoryRange, Memory }: Range): bigint => StartOfMemoryRange + BigInt(Memory.DataSize);

export class MomentDump {
  /** Of the file, once all additions are written. */
  size = ZEROS.Rva + ZEROS.DataSize;
  private readonly pageOffsets = new WeakMap<Buffer, number>();
  private parts: Buffer[] = [];

  private append(bytes: Buffer): L.Location {
    const location = { Rva: this.size, DataSize: bytes.length };
    const padded = bytes.length % 8 ? Buffer.concat([bytes], alignUp(bytes.length, 8)) : bytes;
    this.parts.push(padded);
    this.size += padded.length;
    return location;
  }

  private appendString(text: string): number {
    return this.append(Buffer.concat([L.MINIDUMP_STRING.encode({ Length: 2 * text.length }), Buffer.from(`${text}\0`, 'utf16le')])).Rva;
  }

  /** `following` is where the page would have to be to continue the range before it. */
  private offsetOf(page: Buffer, following: number | undefined): number {
    if (page === ZERO_PAGE) return following !== undefined && following < ZEROS.Rva + ZEROS.DataSize ? following : ZEROS.Rva;
    if (!this.pageOffsets.has(page)) this.pageOffsets.set(page, this.append(page).Rva);
    return this.pageOffsets.get(page)!;
  }

  private appendMemory({ memory }: ProcessCopy): Range[] {
    const ranges: Range[] = [];
    let nextAddress = 0;
    for (const [address, page] of memory.pages()) {
      const last = address === nextAddress ? ranges.at(-1)?.Memory : undefined;
      const following = last && last.Rva + last.DataSize;
      const Rva = this.offsetOf(page, following);
      if (last && Rva === following) last.DataSize += PAGE_SIZE;
      else ranges.push({ StartOfMemoryRange: BigInt(address), Memory: { Rva, DataSize: PAGE_SIZE } });
      nextAddress = address + PAGE_SIZE;
    }
    return ranges;
  }

  private streamsOf(copy: ProcessCopy): [type: number, bytes: Buffer][] {
    const { arch, pid, system, threads, modules, regions, exception } = copy;
    const [MajorVersion, MinorVersion, BuildNumber] = system;
    const ranges = this.appendMemory(copy);
    const contexts = new Map(threads.map(({ id, context }) => [id, this.append(context)]));
    const systemInfo = L.MINIDUMP_SYSTEM_INFO.encode({
      ProcessorArchitecture: L.PROCESSOR_ARCHITECTURE[arch],
      NumberOfProcessors: 1,
      ProductType: L.VER_NT_WORKSTATION,
      PlatformId: L.VER_PLATFORM_WIN32_NT,
      MajorVersion,
      MinorVersion,
      BuildNumber,
      CSDVersionRva: this.appendString(''),
    });
    const threadEntries = threads.map(({ id, teb, sp }) => {
      const Stack = ranges.find((range) => range.StartOfMemoryRange <= sp && sp < endOf(range));
      return L.MINIDUMP_THREAD.encode({ ThreadId: id, Teb: teb, Stack, ThreadContext: contexts.get(id) });
    });
    const nameEntries = threads.flatMap(({ id, name }) =>
      name ? [L.MINIDUMP_THREAD_NAME.encode({ ThreadId: id, RvaOfThreadName: this.appendString(name) })] : [],
    );
    const moduleEntries = modules.map(({ path, base, size, timestamp, codeView }) =>
      L.MINIDUMP_MODULE.encode({
        BaseOfImage: base,
        SizeOfImage: size,
        TimeDateStamp: timestamp,
        ModuleNameRva: this.appendString(path),
        CvRecord: codeView && this.append(codeView),
      }),
    );
    const miscInfo = L.MINIDUMP_MISC_INFO.encode({
      SizeOfInfo: L.MINIDUMP_MISC_INFO.size,
      Flags1: L.MINIDUMP_MISC1_PROCESS_ID,
      ProcessId: pid,
    });
    const streams: [number, Buffer][] = [
      [L.SystemInfoStream, systemInfo],
      [L.MiscInfoStream, miscInfo],
      [L.ThreadListStream, list(threadEntries)],
      [L.ThreadNamesStream, list(nameEntries)],
      [L.ModuleListStream, list(moduleEntries)],
      [L.MemoryListStream, list(ranges.map((range) => L.MINIDUMP_MEMORY_DESCRIPTOR.encode(range)))],
      [L.MemoryInfoListStream, memoryInfoList(regions)],
    ];
    if (!exception) return streams;
    const { thread, record } = exception;
    const fields = { ThreadId: thread, ExceptionRecord: encodeException(record), ThreadContext: contexts.get(thread) };
    return [...streams, [L.ExceptionStream, L.MINIDUMP_EXCEPTION_STREAM.encode(fields)]];
  }

  /** Makes the file a dump of this copy. */
  show(copy: ProcessCopy, comment: string | null): Additions {
    const offset = this.size;
    this.parts = [];
    const streams = this.streamsOf(copy);
    if (comment) streams.push([L.CommentStreamW, Buffer.from(`${comment}\0`, 'utf16le')]);
    const directory = streams.map(([StreamType, bytes]) => L.MINIDUMP_DIRECTORY.encode({ StreamType, Location: this.append(bytes) }));
    const header = L.MINIDUMP_HEADER.encode({
      Signature: L.MINIDUMP_SIGNATURE,
      Version: L.MINIDUMP_VERSION,
      NumberOfStreams: directory.length,
      // The engine wants the directory before every stream.
      StreamDirectoryRva: L.MINIDUMP_HEADER.size,
      TimeDateStamp: copy.time,
    });
    return { header: Buffer.concat([header, ...directory]), offset, parts: this.parts.splice(0) };
  }
}
