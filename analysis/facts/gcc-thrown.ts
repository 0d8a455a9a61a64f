// The type and message of an exception of libstdc++. The structures are those of the Itanium C++ ABI, for x64 Windows.
import { hex } from '../../common/hex';
import { i32, i64, layout, u32, u64 } from '../../common/layout';
import { resultOfGetter } from '../code/getter';
import type { ExceptionInHand, Thrown } from '../diagnosis/facts';
import { demangleClass } from '../expression/demangle';
import { cString } from '../formats/bytes';
import { readField, readPointer, readStructure, type PhysicalFrame, type TargetReader } from '../target-reader';

/** The thrown object follows it. In one that rethrow_exception has made, the first field points at another's object instead. */
const CxaException = layout(144, { exceptionType: u64(0), terminateHandler: u64(24), handlerCount: i32(40), exception_class: u64(80) });
/** It precedes a `CxaException`, other than one that rethrow_exception has made. */
const RefcountedException = layout(16, { referenceCount: i32(0) });
/** What precedes the address that an object's pointer to its virtual table holds. */
const VTABLE_PREFIX = layout(16, { offset_to_top: i64(0), type_info: u64(8) });
const UNWIND_HEADER = BigInt(CxaException.exception_class.offset);
/** "GNUCC++", then 0, or 1 for one that rethrow_exception has made. */
const PRIMARY_CLASS = 0x474e5543432b2b00n;
const DEPENDENT_CLASS = PRIMARY_CLASS + 1n;
const EXCEPTION_ALIGNMENT = 16n;

const TypeInfo = layout(16, { vtable: u64(0), __type_name: u64(8) });
const SiClassTypeInfo = layout(24, { __base_type: u64(16) });
/** The bases follow. */
const VmiClassTypeInfo = layout(24, { __base_count: u32(20) });
const BaseClassTypeInfo = layout(16, { __base_type: u64(0), __offset_flags: i64(8) });
const VIRTUAL_MASK = 1n;
const OFFSET_SHIFT = 8n;
/** From where an object points into its virtual table: its type_info lies before, and what() follows two destructors. */
const VTABLE_TYPE_INFO = -8n;
const VTABLE_WHAT = 16n;
/** runtime_error and logic_error point at their text just after their virtual table's pointer. */
const TEXT_POINTER = 8n;

// These bound what damaged tables can make us read.
const LONGEST_TEXT = 512;
const MOST_TYPES = 32;
/** A choice: a larger count is part of a pointer that the heap has written into a freed block. */
const MOST_REFERENCES = 4096;
/** A choice: the frames of abort, terminate and the throw hold a few dozen pointers into the heap. */
const MOST_CANDIDATES = 400;
/** A choice: room for abort, raise and a handler for the signal. */
const DEEPEST_HANDLER = 8;
/** Below the handler lie __terminate, std::terminate and __cxa_throw. */
const FRAMES_TO_THROWER = 4;
const LOWEST_ADDRESS = 0x10000n;
const HIGHEST_ADDRESS = 1n << 47n;

const textAt = (reader: TargetReader, address: bigint | undefined): string | undefined =>
  (address && cString(reader.readCode(address, LONGEST_TEXT))) || undefined;
const nameOf = (reader: TargetReader, info: bigint | undefined): string | undefined =>
  info ? textAt(reader, readField(reader, info, TypeInfo.__type_name)) : undefined;

/** A type, and where that part of the object starts. */
interface Part {
  info: bigint;
  address?: bigint;
}

function basesOf(reader: TargetReader, { info, address }: Part): Part[] {
  const vtable = readField(reader, info, TypeInfo.vtable);
  // With no image of the runtime the kind is unknown. Most have one base, and a wrong guess leads to no name.
  const kind = nameOf(reader, vtable && readPointer(reader, vtable + VTABLE_TYPE_INFO)) ?? '__si_class';
  if (kind.includes('__si_class')) return [{ info: readField(reader, info, SiClassTypeInfo.__base_type) ?? 0n, address }];
  if (!kind.includes('__vmi_class')) return [];
  const count = Math.min(MOST_TYPES, readField(reader, info, VmiClassTypeInfo.__base_count) ?? 0);
  const bases = BaseClassTypeInfo.decodeAll(reader.read(info + BigInt(VmiClassTypeInfo.size), count * BaseClassTypeInfo.size));
  return bases.map(({ __base_type, __offset_flags }) => {
    const stated = __offset_flags >> OFFSET_SHIFT;
    // For a virtual base, that is where the object's virtual table keeps the offset.
    const table = address && __offset_flags & VIRTUAL_MASK ? readPointer(reader, address) : undefined;
    const offset = __offset_flags & VIRTUAL_MASK ? table && readField(reader, BigInt.asUintN(64, table + stated), i64(0)) : stated;
    return { info: __base_type, address: address && offset !== undefined ? BigInt.asUintN(64, address + offset) : undefined };
  });
}

/** The thrown type, then its bases. */
function partsOf(reader: TargetReader, thrown: Part): Map<string, bigint | undefined> {
  const parts = new Map<string, bigint | undefined>();
  const pending = [thrown];
  for (let count = 0; pending.length && count < MOST_TYPES; count++) {
    const part = pending.shift()!;
    const name = nameOf(reader, part.info);
    if (!name || !/^\*?\w+$/.test(name)) continue;
    const type = demangleClass(name);
    parts.set(type, part.address);
    if (type !== 'std::exception') pending.push(...basesOf(reader, part));
  }
  return parts;
}

function messageOf(reader: TargetReader, parts: Map<string, bigint | undefined>): string | undefined {
  // A std::string starts with the address of its text.
  const literal = parts.get('char const *') ?? parts.get('std::string');
  if (literal) return textAt(reader, readPointer(reader, literal));
  const standard = parts.get('std::exception');
  const vtable = standard && readPointer(reader, standard);
  const error = parts.get('std::runtime_error') ?? parts.get('std::logic_error');
  const what = vtable && readPointer(reader, vtable + VTABLE_WHAT);
  const isInherited = what && /^(_ZNKSt1[13]|std::)(runtime|logic)_error/.test(reader.placeOf(what).function ?? '');
  const returned = what && !isInherited ? textAt(reader, resultOfGetter(reader, what, standard)) : undefined;
  const message = returned ?? (error && textAt(reader, readPointer(reader, error + TEXT_POINTER)));
  // The library's own what() only repeats the type's name.
  return message && !parts.has(message) ? message : undefined;
}

export function gccThrown(reader: TargetReader, unwindHeader: bigint | undefined): Thrown {
  const header = unwindHeader && unwindHeader > UNWIND_HEADER ? unwindHeader - UNWIND_HEADER : undefined;
  const exception = header && readStructure(reader, header, CxaException);
  const first = header && readField(reader, header, CxaException.exceptionType);
  if (!header || !first) return { types: [] };
  const size = BigInt(CxaException.size);
  const isDependent = exception && exception.exception_class === DEPENDENT_CLASS && first > size;
  const info = isDependent ? readField(reader, first - size, CxaException.exceptionType) : first;
  const parts = partsOf(reader, { info: info ?? 0n, address: isDependent ? first : header + size });
  const message = messageOf(reader, parts);
  return { types: [...parts.keys()], ...(message && { message }) };
}

/** True also where the dump lacks the count. */
function hasReferences(reader: TargetReader, header: bigint): boolean {
  const object = gccThrownObject(reader, header + UNWIND_HEADER) ?? 0n;
  const start = object - BigInt(CxaException.size + RefcountedException.size);
  if (start <= 0n) return false;
  const references = readField(reader, start, RefcountedException.referenceCount) ?? 1;
  return references > 0 && references < MOST_REFERENCES;
}

/**
 * The runtime counts an exception as caught before it calls terminate, and `throw;` negates the count.
 * One that is over and done with keeps its last count, and shows only in having no references left.
 */
function isBeingHandled(reader: TargetReader, header: bigint): boolean {
  const kind = readField(reader, header, CxaException.exception_class);
  if (kind !== PRIMARY_CLASS && kind !== DEPENDENT_CLASS) return false;
  const count = readField(reader, header, CxaException.handlerCount) ?? 0;
  return count !== 0 && Math.abs(count) < MOST_TYPES && hasReferences(reader, header);
}

/** An exception notes the terminate handler of the time of its throw. */
function terminationIn(reader: TargetReader, frames: PhysicalFrame[], header: bigint): Omit<ExceptionInHand, keyof Thrown> {
  const handler = readField(reader, header, CxaException.terminateHandler);
  const at = frames.slice(0, DEEPEST_HANDLER).findIndex(({ context }) => handler && reader.functionStart(context.ip - 1n) === handler);
  if (at < 0) return {};
  const chain = frames.slice(at + 1, at + 1 + FRAMES_TO_THROWER);
  const thrower = chain.every(({ trust }) => trust === 'unwind') ? chain[FRAMES_TO_THROWER - 1] : undefined;
  return { isTerminating: true, culprit: thrower && hex(thrower.context.ip) };
}

/**
 * The exception that a thread is handling. The runtime keeps it in thread-local storage that has no fixed place,
 * but the functions that are ending the program have pointers to it, in their registers or on `stack`.
 */
export function exceptionInHand(reader: TargetReader, frames: PhysicalFrame[], stack: Buffer): ExceptionInHand | undefined {
  const { context } = frames[0]!;
  if (reader.arch !== 'x64') return undefined;
  const slots = Array.from({ length: Math.floor(stack.length / 8) }, (_, slot) => stack.readBigUInt64LE(8 * slot));
  const isInStack = (value: bigint): boolean => value >= context.sp && value < context.sp + BigInt(stack.length);
  const candidates = [...new Set([...context.general.values(), ...slots])].filter(
    (value) =>
      value % EXCEPTION_ALIGNMENT === 0n &&
      value > LOWEST_ADDRESS &&
      value < HIGHEST_ADDRESS &&
      !isInStack(value) &&
      !reader.moduleAt(value),
  );
  for (const pointer of candidates.slice(0, MOST_CANDIDATES)) {
    // It may point at the unwind header, at the start or at the object.
    const header = [pointer - UNWIND_HEADER, pointer, pointer - BigInt(CxaException.size)].find((at) => isBeingHandled(reader, at));
    const thrown = header && gccThrown(reader, header + UNWIND_HEADER);
    if (thrown && thrown.types.length) return { ...thrown, ...terminationIn(reader, frames, header) };
  }
  return undefined;
}

/** It follows the exception's header, unless that is a dependent one, which points to it. */
export function gccThrownObject(reader: TargetReader, unwindHeader: bigint): bigint | undefined {
  const header = unwindHeader - UNWIND_HEADER;
  const isDependent = readField(reader, header, CxaException.exception_class) === DEPENDENT_CLASS;
  return isDependent ? readField(reader, header, CxaException.exceptionType) : header + BigInt(CxaException.size);
}

/** What `what()` returns, for an object of a class that derives from `std::exception`. Its virtual table leads to its type. */
export function gccExceptionMessage(reader: TargetReader, object: bigint): string | undefined {
  const vtable = readPointer(reader, object);
  const info =
    vtable && vtable > VTABLE_PREFIX.size ? readStructure(reader, vtable - BigInt(VTABLE_PREFIX.size), VTABLE_PREFIX) : undefined;
  return info && messageOf(reader, partsOf(reader, { info: info.type_info, address: object + BigInt(info.offset_to_top) }));
}
