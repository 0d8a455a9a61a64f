// The engine reads natvis by handing UTF-16 to XmlLite. Past 16 KiB of that, Wine's XmlLite reports a false syntax error or
// writes outside its buffer. It reads UTF-8 of any length, so the text is converted on its way there.
import koffi from 'koffi';
import { POINTER_SIZE, readPointer } from './com/call';
import { imported } from './win32/library';

const CREATE_INPUT = 'int32 CreateXmlReaderInputWithEncodingName(void *, void *, str16, int, void *, void *)';
const createInput = imported('xmllite.dll', CREATE_INPUT);
const createMemoryStream = imported<bigint>('shlwapi.dll', 'void *SHCreateMemStream(void *, uint32)');

/** Slots of ISequentialStream, with their prototypes. */
const Release = { slot: 2, type: koffi.proto('uint32', ['void *']) };
const Read = { slot: 3, type: koffi.proto('int32', ['void *', 'void *', 'uint32', 'void *']) };
const CHUNK_SIZE = 1 << 16;

function invoke({ slot, type }: typeof Read, stream: bigint, ...args: unknown[]): number {
  return koffi.call(readPointer(readPointer(stream) + BigInt(slot * POINTER_SIZE)), type, stream, ...args) as number;
}

function readAll(stream: bigint): Buffer {
  const chunks: Buffer[] = [];
  for (;;) {
    const chunk = Buffer.alloc(CHUNK_SIZE);
    const count = Buffer.alloc(4);
    invoke(Read, stream, chunk, chunk.length, count);
    chunks.push(chunk.subarray(0, count.readUInt32LE()));
    if (count.readUInt32LE() < CHUNK_SIZE) return Buffer.concat(chunks);
  }
}

/** Wine also splits a character of several bytes between two reads, so each is written as a reference. */
function asAscii(utf16: Buffer): Buffer {
  const text = utf16.toString('utf16le').replace(/^\ufeff?(<\?xml[^>]*\?>)?|\0+$/g, '');
  const escaped = text.replace(/[^\t-~]/g, (unit) => `&#${unit.charCodeAt(0)};`);
  return Buffer.from(`<?xml version="1.0" encoding="utf-8"?>${escaped}`);
}

function createConvertedInput(
  stream: bigint,
  malloc: unknown,
  encoding: string | null,
  isHint: number,
  uri: unknown,
  out: unknown,
): number {
  if (!/^utf-16/i.test(encoding ?? '')) return createInput(stream, malloc, encoding, isHint, uri, out);
  const bytes = asAscii(readAll(stream));
  const converted = createMemoryStream(bytes, bytes.length);
  const result = createInput(converted, malloc, 'utf-8', 0, uri, out);
  invoke(Release, converted);
  return result;
}

/** The address of a function to stand in for CreateXmlReaderInputWithEncodingName. It runs on the thread that calls this. */
export function convertingXmlInput(): bigint {
  return koffi.register(
    createConvertedInput,
    koffi.pointer(koffi.proto('int32', ['void *', 'void *', 'str16', 'int', 'void *', 'void *'])),
  );
}
