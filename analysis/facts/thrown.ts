// The type and message of a C++ exception, as far as the target's memory allows.
import { layout, u32, type Field } from '../../common/layout';
import { CPP_EXCEPTION, GCC_EXCEPTION } from '../diagnosis/exceptions';
import type { Thrown } from '../diagnosis/facts';
import { cString } from '../formats/bytes';
import type { ExceptionRecord } from '../formats/exception-record';
import { pointerSizeOf, readField, readPointer, type TargetReader } from '../target-reader';
import { gccThrown, gccThrownObject } from './gcc-thrown';

// These bound what damaged tables can make us read.
const LONGEST_TEXT = 512;
const MOST_TYPES = 32;

// Microsoft's tables, from ehdata.h. On 64-bit systems their pointers are offsets from the image's base.
const ThrowInfo = layout(16, { pCatchableTypeArray: u32(12) });
const CatchableTypeArray = layout(8, { nCatchableTypes: u32(0), arrayOfCatchableTypes: u32(4) });
const CatchableType = layout(28, { pType: u32(4), mdisp: u32(8) });
/** In a TypeDescriptor, the name follows a virtual table's pointer and a spare one. */
const POINTERS_BEFORE_TYPE_NAME = 2;

/** The second is STATUS_GCC_THROW with the severity of a warning. */
const GCC_CODES = [GCC_EXCEPTION, GCC_EXCEPTION + 0x60000000];

function textAt(reader: TargetReader, address: bigint | undefined): string | undefined {
  return (address && cString(reader.read(address, LONGEST_TEXT))) || undefined;
}

/** Each type that the object can be caught as, with where that part of it starts. */
function catchableTypes(reader: TargetReader, throwInfo: bigint, imageBase: bigint): { type: string; offset: bigint }[] {
  const follow = (address: bigint, field: Field<number>): bigint | undefined => {
    const offset = readField(reader, address, field);
    return offset ? imageBase + BigInt(offset) : undefined;
  };
  const list = follow(throwInfo, ThrowInfo.pCatchableTypeArray);
  if (!list) return [];
  const { nCatchableTypes, arrayOfCatchableTypes } = CatchableTypeArray;
  const count = Math.min(MOST_TYPES, readField(reader, list, nCatchableTypes) ?? 0);
  const found = [];
  for (let index = 0; index < count; index++) {
    const entry = follow(list + BigInt(index * arrayOfCatchableTypes.size), arrayOfCatchableTypes);
    const descriptor = entry && follow(entry, CatchableType.pType);
    const name = descriptor && textAt(reader, descriptor + BigInt(POINTERS_BEFORE_TYPE_NAME * pointerSizeOf(reader)));
    if (!entry || !name) continue;
    // The name starts with a dot.
    found.push({ type: reader.undecorateType(name.slice(1)), offset: BigInt(readField(reader, entry, CatchableType.mdisp) ?? 0) });
  }
  return found;
}

/** With no image, the name that the linker gave the table still holds the type. */
function typesByName(reader: TargetReader, throwInfo: bigint): string[] {
  const { function: symbol = '', displacement } = reader.placeOf(throwInfo);
  const decorated = displacement === 0n ? /^_*TI[CVU]*\d+(.+)$/.exec(symbol)?.[1] : undefined;
  return decorated ? [reader.undecorateType(decorated)] : [];
}

function microsoftThrown(reader: TargetReader, [_magic, object, throwInfo, imageBase = 0n]: bigint[]): Thrown {
  if (!throwInfo) return { types: [] };
  reader.fetchSymbols(throwInfo);
  // Looking the name up also maps the image, which has the tables.
  const named = typesByName(reader, throwInfo);
  const catchable = catchableTypes(reader, throwInfo, imageBase);
  const types = catchable.length ? catchable.map(({ type }) => type) : named;
  const [type = ''] = types;
  if (!object) return { types };

  const standard = catchable.find((candidate) => candidate.type === 'std::exception');
  // std::exception points at its text just after its virtual table's pointer.
  if (standard || type.startsWith('std::')) {
    const what = object + (standard?.offset ?? 0n) + BigInt(pointerSizeOf(reader));
    return { types, message: textAt(reader, readPointer(reader, what)) };
  }
  return /^char (const )?\*$/.test(type) ? { types, message: textAt(reader, readPointer(reader, object)) } : { types };
}

/** The address of the thrown object. */
export function thrownObject(reader: TargetReader, { code, parameters: [first, second] }: ExceptionRecord): bigint | undefined {
  if (code === CPP_EXCEPTION) return second;
  return first && GCC_CODES.includes(code) ? gccThrownObject(reader, first) : undefined;
}

/** `undefined` for an exception that is not C++'s. */
export function thrownBy(reader: TargetReader, { code, parameters }: ExceptionRecord): Thrown | undefined {
  if (code === CPP_EXCEPTION) return microsoftThrown(reader, parameters);
  return GCC_CODES.includes(code) ? gccThrown(reader, parameters[0]) : undefined;
}
