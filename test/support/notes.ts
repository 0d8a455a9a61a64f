// Writes what crash reporters add to a minidump.
import * as C from '../../analysis/formats/crashpad';
import { MINIDUMP_DIRECTORY, readDirectory } from '../../analysis/formats/minidump-layouts';
import { minidump, reading, streamIn } from './minidump';

export const APP = 0x7ff635e80000n;
export const KERNELBASE = 0x7ff8e2030000n;
export const SP = 0x100000n;

/** A dump of one thread that raised `code`. */
export const raisedDump = (code, { stack = Buffer.alloc(256), streams = {}, ip = KERNELBASE + 0x100n, parameters = [0n] } = {}) =>
  minidump({
    threads: [{ id: 4, registers: { ip, sp: SP, rcx: 0x2an }, stack }],
    modules: [
      { path: 'C:\\game\\My Game.exe', base: APP, size: 0x100000 },
      { path: 'C:\\Windows\\System32\\KERNELBASE.dll', base: KERNELBASE, size: 0x100000 },
    ],
    exception: { thread: 4, code, address: ip, parameters },
    streams,
  });

function count(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32LE(value);
  return bytes;
}

/** A dump with Crashpad's stream. Each set of annotations is an object; `objects` are a module's typed ones. */
export function crashpadDump(code, { process = {}, module = {}, objects = {} }, options = {}) {
  const type = C.kMinidumpStreamTypeCrashpadInfo;
  const dump = raisedDump(code, { ...options, streams: { [type]: C.MinidumpCrashpadInfo.encode() } });
  const parts = [dump];
  let end = dump.length;
  function add(...pieces) {
    const bytes = Buffer.concat(pieces);
    parts.push(bytes);
    end += bytes.length;
    return { Rva: end - bytes.length, DataSize: bytes.length };
  }
  const text = (value) => add(count(Buffer.byteLength(value)), Buffer.from(`${value}\0`)).Rva;
  const list = (entries) => add(count(entries.length), ...entries);
  const dictionary = (pairs) =>
    list(Object.entries(pairs).map(([key, value]) => C.MinidumpSimpleStringDictionaryEntry.encode({ key: text(key), value: text(value) })));
  const typed = Object.entries(objects).map(([name, value]) =>
    C.MinidumpAnnotation.encode({ name: text(name), type: C.kString, value: text(value) }),
  );
  const info = add(C.MinidumpModuleCrashpadInfo.encode({ simple_annotations: dictionary(module), annotation_objects: list(typed) }));
  const module_list = list([C.MinidumpModuleCrashpadInfoLink.encode({ location: info })]);
  C.MinidumpCrashpadInfo.encode({ version: 1, simple_annotations: dictionary(process), module_list }).copy(dump, streamIn(dump, type).Rva);
  return Buffer.concat(parts);
}

/** Makes a stream's entry in the directory say that it is longer than the file. */
export function overstated(dump, type) {
  const { location, streams } = readDirectory(reading(dump));
  const index = streams.findIndex(({ StreamType }) => StreamType === type);
  const Location = { ...streams[index].Location, DataSize: 2 * dump.length };
  MINIDUMP_DIRECTORY.Location.write(dump, Location, location.Rva + index * MINIDUMP_DIRECTORY.size);
  return dump;
}

/** As Unreal 4.24 writes a frame, with half of its module's base. */
export function unrealFrame(address) {
  const [name, base] = address >= KERNELBASE ? ['KERNELBASE', KERNELBASE] : ['My Game', APP];
  return `${name}   0x${BigInt.asUintN(32, base).toString(16).padStart(16, '0')} + ${(address - base).toString(16)}  `;
}

export function unrealXml(properties) {
  const elements = Object.entries(properties).map(([name, value]) => `<${name}>${value}</${name}>`);
  const lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<FGenericCrashContext>', '<RuntimeProperties>', ...elements];
  return [...lines, '</RuntimeProperties>', '</FGenericCrashContext>', ''].join('\r\n');
}

export const unrealStream = (properties) => Buffer.from(`${unrealXml(properties)}\0\0\0\0`, 'utf16le');
