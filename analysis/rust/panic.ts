// A panic's message and place. The standard library ships with no variables in its symbols, so they are found by their layouts.
import { isUtf8 } from 'node:buffer';
import { layout, u32 } from '../../common/layout';
import { CPP_EXCEPTION, FAST_FAIL_FATAL_APP_EXIT, STACK_BUFFER_OVERRUN } from '../diagnosis/exceptions';
import type { Panic } from '../diagnosis/facts';
import type { ExceptionRecord } from '../formats/exception-record';
import { pointerIn, type Context } from '../stack/context';
import { pointerSizeOf, readPointer, readStructure, type TargetReader } from '../target-reader';
import { isPanicFunction, isRustSource } from './names';

/** The name in the TypeDescriptor of the C++ exception by which a panic unwinds. */
const THROWN_NAME = 'rust_panic\0';
/** In a `Location`, these follow the two words of the file's name. */
const LINE_AND_COLUMN = layout(8, { line: u32(0), col: u32(4) });

// Choices that bound the work.
/** In bytes. `assert_eq!` prints both sides, which can be long. */
const LONGEST_MESSAGE = 2000;
const LONGEST_PATH = 1000n;
/** Room for a panic hook of the program's own, with its helpers, above the runtime's frames. */
const MOST_FRAMES = 16;
/** The runtime's frames take about 600 bytes. */
const SEARCHED_BYTES = 2048;

/** As many as can be read. In a small dump, constants are only in the image file. */
function wordsAt(reader: TargetReader, address: bigint, count: number): bigint[] {
  const size = pointerSizeOf(reader);
  const bytes = reader.readCode(address, count * size);
  return Array.from({ length: Math.floor(bytes.length / size) }, (_, index) => pointerIn(bytes, index * size, size));
}

function textAt(reader: TargetReader, address: bigint, length: bigint): string | undefined {
  const wanted = Math.min(Number(length), LONGEST_MESSAGE);
  const bytes = reader.readCode(address, wanted);
  if (wanted === 0 || bytes.length < wanted) return undefined;
  if (wanted < length) return `${bytes.toString().replace(/\ufffd$/, '')}…`;
  return isUtf8(bytes) ? bytes.toString() : undefined;
}

/** A `String` ends with its length. Its capacity and its pointer have changed places between releases. */
function stringAt(reader: TargetReader, address: bigint): string | undefined {
  const [first = 0n, second = 0n, length = 0n] = wordsAt(reader, address, 3);
  const [capacity, text] = first < second ? [first, second] : [second, first];
  return length <= capacity ? textAt(reader, text, length) : undefined;
}

/** The table of a `dyn Any` has the destructor, the size, the alignment and `type_id`. */
function isAnyTable(reader: TargetReader, vtable: bigint): boolean {
  if (!reader.moduleAt(vtable)) return false;
  const [, , alignment = 0n, typeId = 0n] = wordsAt(reader, vtable, 4);
  return alignment > 0n && alignment <= 16n && reader.moduleAt(typeId) !== undefined;
}

/** `panic!` gives a `&str` or a `String` as its `dyn Any`. `panic_any` may give anything, which is no message. */
function messageOf(reader: TargetReader, payload: bigint, vtable: bigint): string | undefined {
  const [destructor, size, , typeId] = wordsAt(reader, vtable, 4);
  if (!size || !typeId) return undefined;
  const type = /::type_id<(.+?) ?>$/.exec(reader.placeOf(typeId).function ?? '')?.[1];
  if (type && type !== 'alloc::string::String' && type !== 'ref$<str$>') return undefined;
  const words = Number(size) / pointerSizeOf(reader);
  if (words === 3 && destructor) return stringAt(reader, payload);
  const [text = 0n, length = 0n] = wordsAt(reader, payload, 2);
  return words === 2 && reader.moduleAt(text) ? textAt(reader, text, length) : undefined;
}

function locationAt(reader: TargetReader, address: bigint): Pick<Panic, 'file' | 'line'> | undefined {
  if (!reader.moduleAt(address)) return undefined;
  const [name = 0n, length = 0n] = wordsAt(reader, address, 2);
  const file = length <= LONGEST_PATH && reader.moduleAt(name) ? textAt(reader, name, length) : undefined;
  const line = readStructure(reader, address + BigInt(2 * pointerSizeOf(reader)), LINE_AND_COLUMN)?.line;
  return isRustSource(file) && line ? { file, line } : undefined;
}

/** The `PanicHookInfo` that the runtime made for the panic hook: a `&dyn Any` of a value on the stack, beside a `&Location`. */
function hookInfoOnStack(reader: TargetReader, sp: bigint): Panic | undefined {
  const words = wordsAt(reader, sp, SEARCHED_BYTES / pointerSizeOf(reader));
  for (const [index, payload] of words.entries()) {
    const vtable = words[index + 1] ?? 0n;
    if (payload < sp || payload >= sp + BigInt(SEARCHED_BYTES) || !isAnyTable(reader, vtable)) continue;
    const location = locationAt(reader, words[index + 2] ?? 0n) ?? locationAt(reader, words[index - 1] ?? 0n);
    if (location) return { ...location, message: messageOf(reader, payload, vtable) };
  }
  return undefined;
}

/** The thrown object starts with the address of its own TypeDescriptor, whose name follows two words. */
export function isUnwindingPanic(reader: TargetReader, { code, parameters: [, object] }: ExceptionRecord): boolean {
  const descriptor = code === CPP_EXCEPTION && object ? readPointer(reader, object) : undefined;
  if (!descriptor || !reader.moduleAt(descriptor)) return false;
  return reader.readCode(descriptor + BigInt(2 * pointerSizeOf(reader)), THROWN_NAME.length).toString('latin1') === THROWN_NAME;
}

/** `data` is a module's writable data, where the runtime keeps that TypeDescriptor. A module without it cannot unwind a panic. */
export const hasPanicType = (data: Buffer): boolean => data.includes(THROWN_NAME);

function unwindingPanic(reader: TargetReader, object: bigint): Panic {
  const [, payload = 0n, vtable = 0n] = wordsAt(reader, object, 3);
  // The hook's payload has been moved into the thrown object.
  return { ...hookInfoOnStack(reader, object), message: messageOf(reader, payload, vtable) };
}

/** `std::process::abort` ends in the same fast fail, so there must be a panic's frame on the stack, or with no symbols its data. */
function abortingPanic(reader: TargetReader, context: Context): Panic | undefined {
  if (reader.moduleAt(context.ip)?.system !== false) return undefined;
  reader.fetchSymbols(context.ip);
  const { file } = reader.placeOf(context.ip);
  if (!file) return hookInfoOnStack(reader, context.sp);
  if (!isRustSource(file)) return undefined;
  const frames = reader.canUnwind(context.ip) ? reader.unwind(context, MOST_FRAMES) : [{ context }];
  const panicking = frames.find((frame) => isPanicFunction(reader.placeOf(frame.context.ip - 1n).function));
  return panicking && (hookInfoOnStack(reader, panicking.context.sp) ?? {});
}

/** `undefined` for an exception that is not a panic's. */
export function panicOf(reader: TargetReader, record: ExceptionRecord, context: Context | undefined): Panic | undefined {
  if (isUnwindingPanic(reader, record)) return unwindingPanic(reader, record.parameters[1]!);
  const isAbort = record.code === STACK_BUFFER_OVERRUN && record.parameters[0] === FAST_FAIL_FATAL_APP_EXIT;
  return isAbort && context ? abortingPanic(reader, context) : undefined;
}
