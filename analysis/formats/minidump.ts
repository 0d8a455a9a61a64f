// What the engine does not tell about a minidump: damage, the writer's system, Breakpad's streams and PDB identities.
import { parsed, records, wideString, type ReadBytes } from './bytes';
import { parseExceptionRecord, type ExceptionRecord } from './exception-record';
import { parseCodeView, type PdbReference } from './pe';

const Stream = {
  threads: 3,
  modules: 4,
  memory: 5,
  exception: 6,
  system: 7,
  memory64: 9,
  regions: 16,
  misc: 15,
  threadNames: 24,
  breakpad: 0x47670001,
  assertion: 0x47670002,
};
const FOREIGN: Record<number, string> = {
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
const LARGEST_STREAM = 16 << 20;

export { parseExceptionRecord, type ExceptionRecord };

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
  time: number;
  pid?: number;
  processStart?: number;
  exception?: ExceptionRecord & { thread: number; context: Buffer };
  assertion?: Assertion;
  /** Breakpad's: the thread that asked for the dump. */
  requestingThread?: number;
  /** The base of the first module, which is the program. */
  mainModule?: bigint;
  pdbs: Map<bigint, PdbReference>;
  threadNames: Map<number, string>;
  stacks: Map<number, { start: bigint; end: bigint }>;
}

export function parseMinidump(read: ReadBytes): Minidump | undefined {
  const header = read(0, 32);
  if (header.toString('latin1', 0, 4) !== 'MDMP') return undefined;
  const dump: Minidump = { expectedSize: 32, missing: [], time: 0, pdbs: new Map(), threadNames: new Map(), stacks: new Map() };
  if (header.length < 32) return { ...dump, missing: ['header'] };
  const reach = (offset: number, size: number): void => void (dump.expectedSize = Math.max(dump.expectedSize, size && offset + size));
  /** Follows a location descriptor. */
  const at = (record: Buffer, offset: number, limit = LARGEST_STREAM): Buffer => {
    reach(record.readUInt32LE(offset + 4), record.readUInt32LE(offset));
    return read(record.readUInt32LE(offset + 4), Math.min(limit, record.readUInt32LE(offset)));
  };
  const streamCount = Math.min(1024, header.readUInt32LE(8));
  reach(header.readUInt32LE(12), streamCount * 12);
  const directory = [...records(read(header.readUInt32LE(12), streamCount * 12), 0, streamCount, 12)];
  for (const entry of directory) at(entry, 4, 0);
  const stream = (type: number, use: (bytes: Buffer) => void, vital?: string): void => {
    const entry = directory.find((candidate) => candidate.readUInt32LE(0) === type);
    const bytes = entry && at(entry, 4);
    if (vital && !bytes?.length) dump.missing.push(vital);
    if (bytes) parsed(() => use(bytes));
  };
  /** Some writers pad a list's count to eight bytes. */
  const list = (bytes: Buffer, size: number): Buffer[] => [
    ...records(bytes, bytes.length === 8 + bytes.readUInt32LE(0) * size ? 8 : 4, bytes.readUInt32LE(0), size),
  ];

  dump.time = header.readUInt32LE(20);
  dump.hasRegions = directory.some((entry) => entry.readUInt32LE(0) === Stream.regions);
  stream(Stream.system, (bytes) => (dump.foreignSystem = FOREIGN[bytes.readUInt32LE(20)]), 'system information');
  stream(
    Stream.threads,
    (bytes) => {
      for (const thread of list(bytes, 48)) {
        const start = thread.readBigUInt64LE(24);
        dump.stacks.set(thread.readUInt32LE(0), { start, end: start + BigInt(thread.readUInt32LE(32)) });
        at(thread, 40, 0);
      }
    },
    'thread list',
  );
  stream(
    Stream.modules,
    (bytes) => {
      for (const module of list(bytes, 108)) {
        dump.mainModule ??= module.readBigUInt64LE(0);
        const pdb = parseCodeView(at(module, 76, 4096));
        if (pdb) dump.pdbs.set(module.readBigUInt64LE(0), pdb);
      }
    },
    'module list',
  );
  stream(Stream.memory, (bytes) => list(bytes, 16).forEach((range) => reach(range.readUInt32LE(12), range.readUInt32LE(8))));
  stream(Stream.memory64, (bytes) =>
    reach(
      Number(bytes.readBigUInt64LE(8)),
      [...records(bytes, 16, bytes.readUInt32LE(0), 16)].reduce((sum, range) => sum + Number(range.readBigUInt64LE(8)), 0),
    ),
  );
  stream(Stream.exception, (bytes) => {
    const record = parseExceptionRecord(bytes.subarray(8), 8);
    dump.exception = record && { ...record, thread: bytes.readUInt32LE(0), context: at(bytes, 160, 65536) };
  });
  stream(Stream.misc, (bytes) => {
    if (bytes.readUInt32LE(4) & 1) dump.pid = bytes.readUInt32LE(8);
    if (bytes.readUInt32LE(4) & 2) dump.processStart = bytes.readUInt32LE(12);
  });
  stream(Stream.threadNames, (bytes) => {
    for (const entry of list(bytes, 12)) {
      const text = read(entry.readUInt32LE(4), 516);
      dump.threadNames.set(entry.readUInt32LE(0), wideString(text, 4, text.readUInt32LE(0)));
    }
  });
  stream(Stream.breakpad, (bytes) => (dump.requestingThread = bytes.readUInt32LE(0) & 2 ? bytes.readUInt32LE(8) : undefined));
  stream(Stream.assertion, (bytes) => {
    const kind = ([undefined, 'invalid-parameter', 'pure-call'] as const)[bytes.readUInt32LE(772)];
    dump.assertion = {
      expression: wideString(bytes, 0, 256),
      function: wideString(bytes, 256, 256),
      file: wideString(bytes, 512, 256),
      line: bytes.readUInt32LE(768),
      kind,
    };
  });
  return dump;
}

/** How long a kernel dump should be, where its header says so. */
export function kernelDumpSize(read: ReadBytes): number | undefined {
  const SMALL = 4;
  return parsed(() => {
    const wide = read(0, 8).toString('latin1') === 'PAGEDU64';
    if (!wide && read(0, 8).toString('latin1') !== 'PAGEDUMP') return undefined;
    const headerSize = wide ? 0x2000 : 0x1000;
    if (read(headerSize, 8).length < 8) return headerSize + 8;
    if (read(wide ? 0xf98 : 0xf88, 4).readUInt32LE() === SMALL) return read(headerSize + 4, 4).readUInt32LE();
    const required = read(0xfa0, 8);
    return required.toString('latin1', 0, 4) === 'PAGE' ? undefined : Number(required.readBigUInt64LE());
  });
}
