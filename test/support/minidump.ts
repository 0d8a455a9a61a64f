// Writes a minidump from a description, and takes one apart. The real engine opens what it writes.
import { alignUp } from '../../analysis/formats/bytes';
import { EXCEPTION_RECORD } from '../../analysis/formats/exception-record';
import * as L from '../../analysis/formats/minidump-layouts';
import { CV_INFO_PDB70 } from '../../analysis/formats/pe';
import { MadeUpTarget } from './made-up-target';

const PROCESSOR_ARCHITECTURE = { x86: 0, arm: 5, x64: 9, arm64: 12 };
const MINIDUMP_VERSION = 0xa793;
const MOST_STREAMS = 32;
const VER_PLATFORM_WIN32_NT = 2;
const VER_NT_WORKSTATION = 1;

/** For the parsers, which read a file a piece at a time. */
export const reading = (bytes) => (offset, size) => bytes.subarray(offset, offset + size);

/** Where a stream lies. */
export const streamIn = (bytes, type) => L.readDirectory(reading(bytes)).streams.find(({ StreamType }) => StreamType === type).Location;

export function exceptionRecord({ code, address, parameters = [] }, pointerSize = 8) {
  const structure = EXCEPTION_RECORD[pointerSize];
  const bytes = structure.encode({ ExceptionCode: code, ExceptionAddress: address, NumberParameters: parameters.length });
  parameters.forEach((value, index) => structure.ExceptionInformation.write(bytes, value, index * pointerSize));
  return bytes;
}

function codeView({ name, key }) {
  const Signature = Buffer.from(key.slice(0, 32), 'hex');
  // A GUID's first three fields are little-endian.
  Signature.subarray(0, 4).swap32();
  Signature.subarray(4, 8).swap16();
  return Buffer.concat([
    CV_INFO_PDB70.encode({ CvSignature: 'RSDS', Signature, Age: parseInt(key.slice(32), 16) }),
    Buffer.from(`${name}\0`),
  ]);
}

function list(entries) {
  const count = Buffer.alloc(L.LIST_COUNT.size);
  L.LIST_COUNT.write(count, entries.length);
  return Buffer.concat([count, ...entries]);
}

/**
 * - `threads`: `{ id, registers, stack, name? }`, where `stack` is the bytes from `registers.sp` up.
 * - `modules`: `{ path, base, size, pdb? }`, the program first. `pdb` is `{ name, key }`.
 * - `exception`: `{ thread, code, address, parameters, registers? }`.
 * - `memory`: `[address, bytes]`.
 * - `streams`: further streams, as bytes by type.
 */
export function minidump({
  arch = 'x64',
  threads,
  modules,
  exception = undefined,
  memory = [],
  streams = {},
  platform = VER_PLATFORM_WIN32_NT,
}) {
  const parts = [];
  // The engine wants the directory before every stream.
  const directory = Buffer.alloc(MOST_STREAMS * L.MINIDUMP_DIRECTORY.size);
  let end = L.MINIDUMP_HEADER.size + directory.length;
  function add(bytes) {
    const location = { Rva: end, DataSize: bytes.length };
    parts.push(Buffer.concat([bytes], alignUp(bytes.length, 4)));
    end += parts.at(-1).length;
    return location;
  }
  const addString = (text) =>
    add(Buffer.concat([L.MINIDUMP_STRING.encode({ Length: 2 * text.length }), Buffer.from(`${text}\0`, 'utf16le')])).Rva;
  const addContext = (registers) => add(new MadeUpTarget(arch).context(registers).bytes);

  // As in a real dump, memory comes last, so that a cut file loses it first. Its lists are filled in once it has its place.
  const contexts = threads.map(({ registers }) => addContext(registers));
  const blocks = [...threads.map(({ registers, stack }) => [registers.sp, stack]), ...memory];
  const contents = {
    [L.SystemInfoStream]: L.MINIDUMP_SYSTEM_INFO.encode({
      ProcessorArchitecture: PROCESSOR_ARCHITECTURE[arch],
      NumberOfProcessors: 1,
      ProductType: VER_NT_WORKSTATION,
      MajorVersion: 10,
      BuildNumber: 19041,
      PlatformId: platform,
      CSDVersionRva: addString(''),
    }),
    [L.ThreadListStream]: list(threads.map(() => L.MINIDUMP_THREAD.encode())),
    [L.MemoryListStream]: list(blocks.map(() => L.MINIDUMP_MEMORY_DESCRIPTOR.encode())),
    [L.ModuleListStream]: list(
      modules.map(({ path, base, size, pdb }) =>
        L.MINIDUMP_MODULE.encode({
          BaseOfImage: base,
          SizeOfImage: size,
          TimeDateStamp: 1,
          ModuleNameRva: addString(path),
          CvRecord: pdb && add(codeView(pdb)),
        }),
      ),
    ),
    [L.ThreadNamesStream]: list(
      threads
        .filter(({ name }) => name)
        .map(({ id, name }) => L.MINIDUMP_THREAD_NAME.encode({ ThreadId: id, RvaOfThreadName: addString(name) })),
    ),
    ...streams,
  };
  if (exception) {
    contents[L.ExceptionStream] = L.MINIDUMP_EXCEPTION_STREAM.encode({
      ThreadId: exception.thread,
      ExceptionRecord: exceptionRecord(exception),
      ThreadContext: addContext(exception.registers ?? threads.find(({ id }) => id === exception.thread).registers),
    });
  }
  const entries = Object.entries(contents).map(([type, bytes]) =>
    L.MINIDUMP_DIRECTORY.encode({ StreamType: Number(type), Location: add(bytes) }),
  );
  Buffer.concat(entries).copy(directory);
  const header = L.MINIDUMP_HEADER.encode({
    Signature: L.MINIDUMP_SIGNATURE,
    Version: MINIDUMP_VERSION,
    NumberOfStreams: entries.length,
    StreamDirectoryRva: L.MINIDUMP_HEADER.size,
    TimeDateStamp: 1_700_000_000,
  });
  const ranges = blocks.map(([address, bytes]) => ({ StartOfMemoryRange: address, Memory: add(bytes) }));

  const file = Buffer.concat([header, directory, ...parts]);
  const threadList = list(
    threads.map(({ id }, index) => L.MINIDUMP_THREAD.encode({ ThreadId: id, Stack: ranges[index], ThreadContext: contexts[index] })),
  );
  threadList.copy(file, streamIn(file, L.ThreadListStream).Rva);
  list(ranges.map((range) => L.MINIDUMP_MEMORY_DESCRIPTOR.encode(range))).copy(file, streamIn(file, L.MemoryListStream).Rva);
  return file;
}
