// Turns the generated slot tables into objects with ordinary methods.
//
// A table has one code for each parameter. Lower case is passed in; upper case is an output, which the method returns.
//   u i q b   ULONG, LONG, ULONG64, bool         U I Q B   the same
//   w a       wide and narrow text               W A       the same, as a buffer, its size and the size needed
//   l         a Location                         L         the same
//   p         any pointer                        S         a BSTR
//                                                O<name>   an interface
//                                                E<name>   an interface, which may be an error object when the call fails
import koffi from 'koffi';
import { GUID, LOCATION } from './structures';
import { slots, type Interfaces } from './tables';
import type { ComObject, Location, Pointer } from './types';

type NativeFunction = (...args: unknown[]) => number;
type Method = (this: Reference, ...args: unknown[]) => unknown;

/** A failed call. Not an `Error`: enumerators end this way, and a stack trace costs more than the call. */
export class ComError {
  /** The message of the data model's error object. */
  detail?: string;

  constructor(
    readonly method: string,
    readonly hresult: number,
  ) {}
}

export const E_BOUNDS = 0x8000000b;
export const E_ABORT = 0x80004004;

/** The worker is always a 64-bit process. */
export const POINTER_SIZE = 8;

/** The result of `call`, or `undefined` where the engine refuses. */
export function attempt<T>(call: () => T): T | undefined {
  try {
    return call();
  } catch (error) {
    if (error instanceof ComError) return undefined;
    throw error;
  }
}

/** From the worker's own memory. */
export const readPointer = (address: bigint): bigint => BigInt(koffi.decode.uint64(address));

export function guid(text: string): Buffer {
  // The text has each field's most significant byte first.
  const digits = Buffer.from(text.replace(/[{}-]/g, ''), 'hex');
  return GUID.encode({
    Data1: digits.readUInt32BE(GUID.Data1.offset),
    Data2: digits.readUInt16BE(GUID.Data2.offset),
    Data3: digits.readUInt16BE(GUID.Data3.offset),
    Data4: GUID.Data4.read(digits),
  });
}

const iids = new Map<string, Buffer>();

export function iidOf(name: keyof Interfaces): Buffer {
  const [text] = slots[name];
  if (!iids.has(name)) iids.set(name, guid(text));
  return iids.get(name)!;
}

/** The methods that an interface adds to its base. */
export function methodsOf(name: keyof Interfaces): { name: string; slot: number; codes: string[] }[] {
  const [, , entries] = slots[name];
  return entries
    .split(' ')
    .filter(Boolean)
    .map((entry) => {
      const [method, slot, codes] = entry.split(':');
      return { name: method!, slot: Number(slot), codes: codes ? codes.split(',') : [] };
    });
}

let sysFreeString: ((text: bigint) => void) | undefined;

/** Reads a BSTR and frees it. */
export function takeString(pointer: bigint): string | undefined {
  if (!pointer) return undefined;
  const text = koffi.decode.string16(pointer);
  sysFreeString ??= koffi.load('oleaut32.dll').func('void SysFreeString(void *)') as (text: bigint) => void;
  sysFreeString(pointer);
  return text;
}

export const wide = (text: string): Buffer => Buffer.from(`${text}\0`, 'utf16le');

/** Text up to its terminator. */
export function textIn(buffer: Buffer, encoding: 'utf16le' | 'latin1' = 'utf16le'): string {
  const step = encoding === 'latin1' ? 1 : 2;
  let end = 0;
  while (end + step <= buffer.length && (buffer[end] || buffer[end + step - 1])) end += step;
  return buffer.toString(encoding, 0, end);
}

/** Gives the function in one slot of an object's vtable. Each vtable is looked at once. */
function slotOf(slot: number, parameterTypes: string[]): (self: Reference) => NativeFunction {
  const prototype = koffi.proto('int32', ['void *', ...parameterTypes]);
  const byVtable = new Map<bigint, NativeFunction>();
  return ({ vtable }) => {
    let found = byVtable.get(vtable);
    if (!found) {
      found = koffi.decode(readPointer(vtable + BigInt(slot * POINTER_SIZE)), prototype) as NativeFunction;
      byVtable.set(vtable, found);
    }
    return found;
  };
}

const queryInterfaceOf = slotOf(0, ['void *', 'void *']);
const releaseOf = slotOf(2, []);

class Reference implements ComObject {
  readonly vtable: bigint;
  released = false;

  constructor(readonly pointer: bigint) {
    this.vtable = readPointer(pointer);
  }

  release(): void {
    if (!this.released) releaseOf(this)(this.pointer);
    this.released = true;
  }

  [Symbol.dispose](): void {
    this.release();
  }
}

/** Any other code is one pointer. */
const NATIVE_TYPES: Record<string, string[]> = {
  u: ['uint32'],
  i: ['int32'],
  q: ['uint64'],
  b: ['bool'],
  a: ['str'],
  W: ['void *', 'uint32', 'void *'],
  A: ['void *', 'uint32', 'void *'],
};

function toNative(code: string, value: unknown): unknown {
  if (value instanceof Reference) return value.pointer;
  if (code === 'w' && typeof value === 'string') return wide(value);
  if (code !== 'l') return value;
  // Location has a copy constructor, so C++ passes it as a pointer to a copy. Declared as a plain structure of 16 bytes,
  // it would go in two registers on ARM64.
  const { hostDefined, offset } = value as Location;
  return LOCATION.encode({ HostDefined: hostDefined, Offset: offset });
}

/** Most names and paths fit; a longer one costs a second call. */
const FIRST_TEXT_BYTES = 2048;

/** The memory that one output parameter is written to. */
class Output {
  /** For text, the size that it needs. A Location is the largest output. */
  private readonly cell = Buffer.alloc(LOCATION.size);
  private text?: Buffer;

  constructor(private readonly code: string) {
    if (code === 'W' || code === 'A') this.text = Buffer.alloc(FIRST_TEXT_BYTES);
  }

  /** Clears it, and adds it to a call's arguments. */
  pushTo(args: unknown[]): void {
    if (this.text) args.push(this.text.fill(0, 0, 2), this.text.length / 2);
    args.push(this.cell.fill(0));
  }

  /** The engine cuts a text that does not fit, and says nothing. True when that happened, and there now is room. */
  growIfCut(): boolean {
    const needed = this.cell.readUInt32LE();
    if (!this.text || needed <= this.text.length / 2) return false;
    this.text = Buffer.alloc((needed + 1) * 2);
    return true;
  }

  /** After a failed call. */
  get errorObject(): bigint {
    return this.code[0] === 'E' ? this.cell.readBigUInt64LE() : 0n;
  }

  read(): unknown {
    const { code, cell } = this;
    switch (code[0]) {
      case 'U':
        return cell.readUInt32LE();
      case 'I':
        return cell.readInt32LE();
      case 'Q':
        return cell.readBigUInt64LE();
      case 'B':
        return cell[0] !== 0;
      case 'S':
        return takeString(cell.readBigUInt64LE());
      case 'L':
        return { hostDefined: LOCATION.HostDefined.read(cell), offset: LOCATION.Offset.read(cell) } satisfies Location;
      case 'W':
        return textIn(this.text!);
      case 'A':
        return textIn(this.text!, 'latin1');
      default: {
        const pointer = cell.readBigUInt64LE();
        return pointer ? wrap(code.slice(1) as keyof Interfaces, pointer) : undefined;
      }
    }
  }
}

function errorText(pointer: bigint): string | undefined {
  using error = wrap('IModelObject', pointer);
  const out = Buffer.alloc(POINTER_SIZE);
  return attempt(() => {
    error.GetConcept(iidOf('IStringDisplayableConcept'), out)?.release();
    using concept = wrap('IStringDisplayableConcept', out.readBigUInt64LE());
    return concept.ToDisplayString(error, null);
  });
}

function failure(name: string, hresult: number, outputs: Output[]): ComError {
  const error = new ComError(name, hresult >>> 0);
  const errorObject = outputs.find((output) => output.errorObject)?.errorObject;
  if (errorObject) error.detail = errorText(errorObject);
  return error;
}

/** The method returns its one output, an array of several, or else the success code. */
function bindMethod(name: string, slot: number, codes: string[]): Method {
  const nativeTypes = codes.flatMap((code) => NATIVE_TYPES[code] ?? ['void *']);
  const functionOf = slotOf(slot, nativeTypes);
  // Outputs are shared between calls: our callbacks never call the method that they are inside of.
  const parameters = codes.map((code) => (/^[A-Z]/.test(code) ? new Output(code) : code));
  const outputs = parameters.filter((parameter) => parameter instanceof Output);

  return function call(...args): unknown {
    if (this.released) throw new Error(`${name} was called on a released object`);
    const nativeArgs: unknown[] = [this.pointer];
    let given = 0;
    for (const parameter of parameters) {
      if (parameter instanceof Output) parameter.pushTo(nativeArgs);
      else nativeArgs.push(toNative(parameter, args[given++]));
    }
    const hresult = functionOf(this)(...nativeArgs);
    if (hresult < 0) throw failure(name, hresult, outputs);
    if (outputs.some((output) => output.growIfCut())) return call.apply(this, args);
    if (outputs.length > 1) return outputs.map((output) => output.read());
    return outputs[0] ? outputs[0].read() : hresult;
  };
}

const classes = new Map<string, typeof Reference>([['IUnknown', Reference]]);

function classOf(name: keyof Interfaces): typeof Reference {
  const known = classes.get(name);
  if (known) return known;
  const [, base] = slots[name];
  const created = class extends classOf(base as keyof Interfaces) {};
  const prototype = created.prototype as unknown as Record<string, Method>;
  for (const method of methodsOf(name)) {
    // Bound at the first call: a session uses a small part of the table.
    prototype[method.name] = function (...args) {
      const bound = bindMethod(method.name, method.slot, method.codes);
      prototype[method.name] = bound;
      return bound.apply(this, args);
    };
  }
  classes.set(name, created);
  return created;
}

/** Takes over one reference. */
export function wrap<Name extends keyof Interfaces>(name: Name, pointer: bigint): Interfaces[Name] {
  return new (classOf(name))(pointer) as unknown as Interfaces[Name];
}

export function query<Name extends keyof Interfaces>(object: ComObject, name: Name): Interfaces[Name] {
  const out = Buffer.alloc(POINTER_SIZE);
  const hresult = queryInterfaceOf(object as Reference)(object.pointer, iidOf(name), out);
  if (hresult < 0) throw new ComError(`QueryInterface(${name})`, hresult >>> 0);
  return wrap(name, out.readBigUInt64LE());
}

/** An array of pointers, as methods that take several objects want it. */
export function pointerArray(items: Exclude<Pointer, Buffer | null>[]): Buffer {
  return Buffer.from(BigUint64Array.from(items, (item) => (typeof item === 'bigint' ? item : item.pointer)).buffer);
}
