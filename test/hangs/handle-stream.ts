// Gives a minidump the handle data stream that Windows writes and Wine does not. From minidumpapiset.h.
import * as L from '../../analysis/formats/minidump-layouts';
import { layout, u32, u64 } from '../../common/layout';
import { reading } from '../support/minidump';

const UnusedStream = 0;
const HandleDataStream = 12;
const MINIDUMP_HANDLE_DATA_STREAM = layout(16, { SizeOfHeader: u32(0), SizeOfDescriptor: u32(4), NumberOfDescriptors: u32(8) });
const MINIDUMP_HANDLE_DESCRIPTOR_2 = layout(40, { Handle: u64(0), TypeNameRva: u32(8), ObjectInfoRva: u32(32) });
const MINIDUMP_HANDLE_OBJECT_INFORMATION = layout(12, { NextInfoRva: u32(0), InfoType: u32(4), SizeOfInfo: u32(8) });

/** MiniThreadInformation1 and MiniMutantInformation2, as a 64-bit process writes them. */
const KINDS = {
  thread: { typeName: 'Thread', InfoType: 1, info: layout(48, { UniqueProcess: u64(16), UniqueThread: u64(24) }) },
  mutex: { typeName: 'Mutant', InfoType: 3, info: layout(16, { UniqueProcess: u64(0), UniqueThread: u64(8) }) },
};

export function withHandles(dump, objects) {
  let bytes = dump;
  /** Returns the RVA. */
  function append(...parts) {
    const at = bytes.length;
    bytes = Buffer.concat([bytes, ...parts]);
    return at;
  }

  const descriptors = objects.map(({ kind, handle, thread, process }) => {
    const { typeName, InfoType, info } = KINDS[kind];
    const TypeNameRva = append(L.MINIDUMP_STRING.encode({ Length: 2 * typeName.length }), Buffer.from(`${typeName}\0\0`, 'utf16le'));
    const ObjectInfoRva = append(
      MINIDUMP_HANDLE_OBJECT_INFORMATION.encode({ InfoType, SizeOfInfo: info.size }),
      info.encode({ UniqueProcess: BigInt(process), UniqueThread: BigInt(thread) }),
    );
    return MINIDUMP_HANDLE_DESCRIPTOR_2.encode({ Handle: handle, TypeNameRva, ObjectInfoRva });
  });
  const header = MINIDUMP_HANDLE_DATA_STREAM.encode({
    SizeOfHeader: MINIDUMP_HANDLE_DATA_STREAM.size,
    SizeOfDescriptor: MINIDUMP_HANDLE_DESCRIPTOR_2.size,
    NumberOfDescriptors: objects.length,
  });
  const Rva = append(header, ...descriptors);
  // The engine wants the directory before every stream, and leaves spare entries at its end.
  const { location, streams } = L.readDirectory(reading(dump));
  const index = streams.findIndex(({ StreamType }) => StreamType === HandleDataStream || StreamType === UnusedStream);
  const entry = L.MINIDUMP_DIRECTORY.encode({ StreamType: HandleDataStream, Location: { Rva, DataSize: bytes.length - Rva } });
  entry.copy(bytes, location.Rva + index * entry.length);
  return bytes;
}
