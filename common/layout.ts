// Declares a little-endian binary structure once, under the field names of its header or specification:
//
//   const THREADENTRY32 = layout(28, { dwSize: u32(0), th32ThreadID: u32(8), th32OwnerProcessID: u32(12) });
//
//   THREADENTRY32.th32ThreadID.read(bytes);                  // one field
//   THREADENTRY32.decode(bytes).th32ThreadID;                // every field
//   THREADENTRY32.encode({ dwSize: THREADENTRY32.size });    // a new buffer
//
// Only the fields that are used need declaring. A read or write past the end of the buffer throws a RangeError.

/** `base` is where the structure starts in `bytes`. */
export interface Field<T> {
  readonly offset: number;
  readonly size: number;
  read(bytes: Buffer, base?: number): T;
  write(bytes: Buffer, value: T, base?: number): void;
}

/** Places a field of some type at an offset. */
export type FieldType<T> = (offset: number) => Field<T>;

function fieldType<T>(
  size: number,
  read: (bytes: Buffer, at: number) => T,
  write: (bytes: Buffer, value: T, at: number) => void,
): FieldType<T> {
  return (offset) => ({
    offset,
    size,
    read: (bytes, base = 0) => read(bytes, base + offset),
    write: (bytes, value, base = 0) => write(bytes, value, base + offset),
  });
}

const unsigned = (size: number): FieldType<number> =>
  fieldType(
    size,
    (bytes, at) => bytes.readUIntLE(at, size),
    (bytes, value, at) => bytes.writeUIntLE(value, at, size),
  );

const signed = (size: number): FieldType<number> =>
  fieldType(
    size,
    (bytes, at) => bytes.readIntLE(at, size),
    (bytes, value, at) => bytes.writeIntLE(value, at, size),
  );

export const u8 = unsigned(1);
export const u16 = unsigned(2);
export const u32 = unsigned(4);
export const i8 = signed(1);
export const i16 = signed(2);
export const i32 = signed(4);

export const u64 = fieldType<bigint>(
  8,
  (bytes, at) => bytes.readBigUInt64LE(at),
  (bytes, value, at) => bytes.writeBigUInt64LE(BigInt.asUintN(64, value), at),
);

export const i64 = fieldType<bigint>(
  8,
  (bytes, at) => bytes.readBigInt64LE(at),
  (bytes, value, at) => bytes.writeBigInt64LE(value, at),
);

/** A 32-bit address or register. It is a bigint, as every address is. */
export const pointer32 = fieldType<bigint>(
  4,
  (bytes, at) => BigInt(bytes.readUInt32LE(at)),
  (bytes, value, at) => bytes.writeUInt32LE(Number(BigInt.asUintN(32, value)), at),
);

/** For a structure that is declared once for both pointer sizes. */
export const pointerOf = (pointerSize: number): FieldType<bigint> => (pointerSize === 8 ? u64 : pointer32);

function slice(bytes: Buffer, at: number, size: number): Buffer {
  if (at < 0 || at + size > bytes.length) throw new RangeError(`${size} bytes at offset ${at} lie outside a buffer of ${bytes.length}.`);
  return bytes.subarray(at, at + size);
}

/** Raw bytes. Reading gives a view, not a copy. */
export const raw = (offset: number, size: number): Field<Buffer> =>
  fieldType<Buffer>(
    size,
    (bytes, at) => slice(bytes, at, size),
    (bytes, value, at) => value.copy(slice(bytes, at, size).fill(0)),
  )(offset);

function text(offset: number, size: number, encoding: BufferEncoding): Field<string> {
  return fieldType<string>(
    size,
    (bytes, at) => slice(bytes, at, size).toString(encoding).split('\0', 1)[0]!,
    (bytes, value, at) => slice(bytes, at, size).fill(0).write(value, encoding),
  )(offset);
}

/** `CHAR name[length]`, up to its first NUL. */
export const chars = (offset: number, length: number): Field<string> => text(offset, length, 'latin1');

/** `WCHAR name[length]`, up to its first NUL. */
export const wideChars = (offset: number, length: number): Field<string> => text(offset, 2 * length, 'utf16le');

/** `TYPE name[count]`. */
export function array<T>(offset: number, count: number, type: FieldType<T>): Field<T[]> {
  const item = type(0);
  return fieldType<T[]>(
    count * item.size,
    (bytes, at) => Array.from({ length: count }, (_, index) => item.read(bytes, at + index * item.size)),
    (bytes, values, at) => values.slice(0, count).forEach((value, index) => item.write(bytes, value, at + index * item.size)),
  )(offset);
}

type Fields = Record<string, Field<unknown>>;
type Values<F extends Fields> = { [Name in keyof F]: ReturnType<F[Name]['read']> };

interface Structure<T> {
  /** `sizeof`, or the size of the fixed part where the structure ends in an array. */
  readonly size: number;
  decode(bytes: Buffer, base?: number): T;
  /** A new structure, zero but for the fields given. */
  encode(values?: Partial<T>): Buffer;
  /** An array of these. It ends early where the bytes do, so a count from a damaged file does no harm. */
  decodeAll(bytes: Buffer, count?: number, base?: number): T[];
  /** This structure as a field of another. */
  at: FieldType<T>;
}

export type Layout<F extends Fields> = F & Structure<Values<F>>;

/** What a layout decodes to: `Decoded<typeof THREADENTRY32>`. */
export type Decoded<L extends { decode(bytes: Buffer): unknown }> = ReturnType<L['decode']>;

export function layout<F extends Fields & { [Name in keyof Structure<unknown>]?: never }>(size: number, fields: F): Layout<F> {
  const entries = Object.entries<Field<unknown>>(fields);
  for (const [name, field] of entries) {
    if (field.offset + field.size > size) throw new Error(`The field ${name} ends past its structure's ${size} bytes.`);
  }

  function decode(bytes: Buffer, base = 0): Values<F> {
    const values: Record<string, unknown> = {};
    for (const [name, field] of entries) values[name] = field.read(bytes, base);
    return values as Values<F>;
  }

  function write(bytes: Buffer, values: Partial<Values<F>>, base: number): void {
    for (const [name, field] of entries) if (values[name] !== undefined) field.write(bytes, values[name], base);
  }

  function encode(values: Partial<Values<F>> = {}): Buffer {
    const bytes = Buffer.alloc(size);
    write(bytes, values, 0);
    return bytes;
  }

  function decodeAll(bytes: Buffer, count = Infinity, base = 0): Values<F>[] {
    const length = Math.min(count, Math.floor((bytes.length - base) / size));
    return Array.from({ length }, (_, index) => decode(bytes, base + index * size));
  }

  return { ...fields, size, decode, encode, decodeAll, at: fieldType<Values<F>>(size, decode, write) };
}
