// What the engine does not tell about a minidump: damage, the writer's system, Breakpad's streams and PDB identities.
import { cString, parses, wideString, type ReadBytes } from './bytes';
import { parseExceptionRecord, type ExceptionRecord } from './exception-record';
import { FunctionTables, FunctionTableStream } from './function-tables';
import * as L from './minidump-layouts';
import { parseCodeView, type PdbReference } from './pe';

/** By PlatformId. Breakpad and Crashpad write the same format on these systems. */
const FOREIGN_SYSTEMS: Record<number, string> = {
  0x8000: 'Unix',
  0x8101: 'macOS',
  0x8102: 'iOS',
  0x8201: 'Linux',
  0x8202: 'Solaris',
  0x8203: 'Android',
  0x8204: 'PS3',
  0x8205: 'NaCl',
  0x8206: 'Fuchsia',
};
/** By the `type` of Breakpad's assertion stream. */
const ASSERTION_KINDS = [undefined, 'invalid-parameter', 'pure-call'] as const;

// These bound what a damaged size can make us read. Each is well above what writers produce.
const LARGEST_STREAM = 16 << 20;
const LARGEST_CONTEXT = 64 << 10;
const LARGEST_CODEVIEW = 4096;
const LONGEST_THREAD_NAME = 256;
const PADDED_COUNT = 8;
/** A writer may align what follows to a page. */
const LARGEST_GAP = 4096;

/**
 * The comments of the dumps that we write. The format has no field for an exception's chance, and at a stop that is no exception
 * the engine writes an earlier one's record.
 */
export const DUMP_COMMENTS = {
  firstChance: 'Written at a first-chance exception.',
  noException: "Written at a debugger's stop, with no exception.",
};

const GIVING_UP = /^Written at a debugger's stop, as the program called (\w{1,64})\.$/;

/** For a stop at the start of `abort` or the like. Whoever opens the dump may lack the DLL, and could not name that function. */
export const givingUpComment = (name: string): string => `Written at a debugger's stop, as the program called ${name}.`;

export const givingUpIn = (comment = ''): string | undefined => GIVING_UP.exec(comment)?.[1];

export interface Assertion {
  expression: string;
  function: string;
  file: string;
  line: number;
  kind?: 'invalid-parameter' | 'pure-call';
}

export interface Minidump {
  /** It says how memory is protected. Otherwise the engine calls whatever the dump holds plain data. */
  hasRegions?: boolean;
  /** Set when it was not written on Windows. */
  foreignSystem?: string;
  /** How long the file should be, at least. */
  expectedSize: number;
  /** What the engine cannot do without. */
  missing: string[];
  /** The names of the streams that are too short for what they say that they hold, or that point outside a whole file. */
  damaged: string[];
  time: number;
  /** A 64-bit dump of a 32-bit process may list its program twice. */
  moduleBases: Set<bigint>;
  comment?: string;
  pid?: number;
  processStart?: number;
  exception?: ExceptionRecord & { thread: number; context: Buffer };
  assertion?: Assertion;
  /** Breakpad's: the thread that asked for the dump. */
  requestingThread?: number;
  /** The base of the first module, which is the program. */
  mainModule?: bigint;
  functionTables?: FunctionTables;
  pdbs: Map<bigint, PdbReference>;
  threadNames: Map<number, string>;
  stacks: Map<number, { start: bigint; end: bigint }>;
}

/** The file, with a note of the furthest byte that anything in it refers to. */
class DumpFile {
  expectedSize = L.MINIDUMP_HEADER.size;
  /** The name of what is being read. */
  part = 'stream directory';
  /** The parts that refer to something past the end. */
  readonly pointingOutside = new Set<string>();
  private hasLastBytes = false;
  private lacksNextBytes = false;

  constructor(
    readonly read: ReadBytes,
    private readonly size: number,
  ) {}

  /** A file that was cut seldom ends just where something in it does, and then the next thing starts there. */
  get isOfFullLength(): boolean {
    return this.hasLastBytes && !this.lacksNextBytes;
  }

  expect({ Rva, DataSize }: L.Location): void {
    if (!DataSize) return;
    const end = Rva + DataSize;
    this.expectedSize = Math.max(this.expectedSize, end);
    this.hasLastBytes ||= end === this.size;
    this.lacksNextBytes ||= Rva >= this.size && Rva <= this.size + LARGEST_GAP;
    if (end > this.size) this.pointingOutside.add(this.part);
  }

  contents(location: L.Location, limit: number): Buffer {
    this.expect(location);
    return this.read(location.Rva, Math.min(limit, location.DataSize));
  }
}

/** A stream that is a count and as many entries. Some writers pad the count to eight bytes. */
function* listIn<T>(bytes: Buffer, entry: { size: number; decodeAll(bytes: Buffer, count: number, base: number): T[] }): Generator<T> {
  const count = L.LIST_COUNT.read(bytes);
  const start = bytes.length === PADDED_COUNT + count * entry.size ? PADDED_COUNT : L.LIST_COUNT.size;
  const entries = entry.decodeAll(bytes, count, start);
  yield* entries;
  const spare = bytes.length - start - count * entry.size;
  const isCutByUs = bytes.length === LARGEST_STREAM;
  // A writer may reserve room for more entries than it gets, but not for some and then write none.
  if ((spare < 0 && !isCutByUs) || (count === 0 && spare >= entry.size)) throw new RangeError('The count does not fit the stream.');
}

interface StreamParser {
  type: number;
  /** Of a stream whose damage changes a report. */
  name?: string;
  /** The engine cannot do without it. */
  isVital?: boolean;
  parse(bytes: Buffer, dump: Minidump, file: DumpFile): void;
}

const STREAM_PARSERS: StreamParser[] = [
  {
    type: L.SystemInfoStream,
    name: 'system information',
    isVital: true,
    parse(bytes, dump) {
      dump.foreignSystem = FOREIGN_SYSTEMS[L.MINIDUMP_SYSTEM_INFO.PlatformId.read(bytes)];
    },
  },
  {
    type: L.ThreadListStream,
    name: 'thread list',
    isVital: true,
    parse(bytes, dump, file) {
      for (const { ThreadId, Stack, ThreadContext } of listIn(bytes, L.MINIDUMP_THREAD)) {
        const start = Stack.StartOfMemoryRange;
        dump.stacks.set(ThreadId, { start, end: start + BigInt(Stack.Memory.DataSize) });
        file.expect(ThreadContext);
      }
    },
  },
  {
    type: L.ModuleListStream,
    name: 'module list',
    isVital: true,
    parse(bytes, dump, file) {
      for (const { BaseOfImage, CvRecord } of listIn(bytes, L.MINIDUMP_MODULE)) {
        dump.mainModule ??= BaseOfImage;
        dump.moduleBases.add(BaseOfImage);
        const pdb = parseCodeView(file.contents(CvRecord, LARGEST_CODEVIEW));
        if (pdb) dump.pdbs.set(BaseOfImage, pdb);
      }
    },
  },
  {
    type: L.MemoryListStream,
    name: 'memory list',
    parse(bytes, _dump, file) {
      for (const { Memory } of listIn(bytes, L.MINIDUMP_MEMORY_DESCRIPTOR)) file.expect(Memory);
    },
  },
  {
    type: L.Memory64ListStream,
    name: 'memory list',
    parse(bytes, _dump, file) {
      const { NumberOfMemoryRanges, BaseRva } = L.MINIDUMP_MEMORY64_LIST.decode(bytes);
      const ranges = L.MINIDUMP_MEMORY_DESCRIPTOR64.decodeAll(bytes, Number(NumberOfMemoryRanges), L.MINIDUMP_MEMORY64_LIST.size);
      file.expect({ Rva: Number(BaseRva), DataSize: ranges.reduce((sum, { DataSize }) => sum + Number(DataSize), 0) });
    },
  },
  {
    type: L.ExceptionStream,
    name: 'exception',
    parse(bytes, dump, file) {
      const { ThreadId, ExceptionRecord, ThreadContext } = L.MINIDUMP_EXCEPTION_STREAM.decode(bytes);
      const record = parseExceptionRecord(ExceptionRecord, 8);
      dump.exception = record && { ...record, thread: ThreadId, context: file.contents(ThreadContext, LARGEST_CONTEXT) };
    },
  },
  {
    type: L.CommentStreamA,
    parse(bytes, dump) {
      dump.comment = cString(bytes);
    },
  },
  {
    type: L.CommentStreamW,
    parse(bytes, dump) {
      dump.comment = wideString(bytes);
    },
  },
  {
    type: FunctionTableStream,
    parse(bytes, dump) {
      dump.functionTables = new FunctionTables(bytes);
    },
  },
  {
    type: L.MiscInfoStream,
    parse(bytes, dump) {
      const { Flags1, ProcessId, ProcessCreateTime } = L.MINIDUMP_MISC_INFO.decode(bytes);
      if (Flags1 & L.MINIDUMP_MISC1_PROCESS_ID) dump.pid = ProcessId;
      if (Flags1 & L.MINIDUMP_MISC1_PROCESS_TIMES) dump.processStart = ProcessCreateTime;
    },
  },
  {
    type: L.ThreadNamesStream,
    parse(bytes, dump, file) {
      for (const { ThreadId, RvaOfThreadName } of listIn(bytes, L.MINIDUMP_THREAD_NAME)) {
        const text = file.read(RvaOfThreadName, L.MINIDUMP_STRING.size + 2 * LONGEST_THREAD_NAME);
        dump.threadNames.set(ThreadId, wideString(text, L.MINIDUMP_STRING.size, L.MINIDUMP_STRING.Length.read(text)));
      }
    },
  },
  {
    type: L.MD_BREAKPAD_INFO_STREAM,
    parse(bytes, dump) {
      const { validity, requesting_thread_id } = L.MDRawBreakpadInfo.decode(bytes);
      if (validity & L.MD_BREAKPAD_INFO_VALID_REQUESTING_THREAD_ID) dump.requestingThread = requesting_thread_id;
    },
  },
  {
    type: L.MD_ASSERTION_INFO_STREAM,
    parse(bytes, dump) {
      const { type, ...place } = L.MDRawAssertionInfo.decode(bytes);
      dump.assertion = { ...place, kind: ASSERTION_KINDS[type] };
    },
  },
];

export function parseMinidump(read: ReadBytes, fileSize = Infinity): Minidump | undefined {
  if (!L.isMinidump(read)) return undefined;
  const file = new DumpFile(read, fileSize);
  const dump: Minidump = {
    expectedSize: file.expectedSize,
    missing: [],
    damaged: [],
    moduleBases: new Set(),
    time: 0,
    pdbs: new Map(),
    threadNames: new Map(),
    stacks: new Map(),
  };
  const index = L.readDirectory(read);
  if (!index) return { ...dump, missing: ['header'] };

  file.expect(index.location);
  for (const { Location } of index.streams) file.expect(Location);
  dump.time = index.header.TimeDateStamp;
  dump.hasRegions = index.streams.some(({ StreamType }) => StreamType === L.MemoryInfoListStream);
  for (const parser of STREAM_PARSERS) {
    const stream = index.streams.find(({ StreamType }) => StreamType === parser.type);
    const bytes = stream && file.read(stream.Location.Rva, Math.min(LARGEST_STREAM, stream.Location.DataSize));
    file.part = parser.name ?? `stream ${parser.type}`;
    const isWhole = !bytes || parses(() => parser.parse(bytes, dump, file));
    if (parser.isVital && !bytes?.length) dump.missing.push(parser.name!);
    else if (parser.name && !isWhole) dump.damaged.push(parser.name);
  }
  if (!file.isOfFullLength) return { ...dump, expectedSize: file.expectedSize };
  return { ...dump, expectedSize: fileSize, damaged: [...new Set([...dump.damaged, ...file.pointingOutside])] };
}
