// One managed object's fields, elements or text.
import { PRINTED_STRUCTURES } from '../../analysis/dotnet/values';
import { hex } from '../../common/hex';
import { shorten } from '../../common/text';
import type { ManagedObject, ManagedValue } from '../../protocol';
import type { Clr } from '../target/clr/clr';
import { FIELDS_OFFSET, lengthOf, sizeOf, stringAt, typeOfObject } from '../target/clr/objects';
import { DacpObjectData } from '../target/clr/structures';
import { enumMember, instanceFields, typeOf, type ManagedField, type ManagedType } from '../target/clr/types';

type Slot = Pick<ManagedField, 'name' | 'elementType' | 'methodTable'>;
type Scalar = string | number | boolean;

// Choices that keep a result for an ordinary object within 8 KiB.
const MOST_ELEMENTS = 20;
const DEEPEST_STRUCTURE = 3;
const LONGEST_TEXT = 4000;
const LONGEST_FIELD_TEXT = 200;
const LONGEST_NAME = 180;

/** JSON has no room for these as numbers. */
const integer = (value: bigint): Scalar => (Number.isSafeInteger(Number(value)) ? Number(value) : String(value));
const float = (value: number): Scalar => (Number.isFinite(value) ? value : String(value));
const POINTER: [number, (bytes: Buffer) => Scalar] = [8, (bytes) => hex(bytes.readBigUInt64LE())];

const ELEMENT_TYPE_VALUETYPE = 0x11;
/** By CorElementType: the size, and how to read one. Any other but a structure is a reference. */
const PRIMITIVES: Record<number, [size: number, read: (bytes: Buffer) => Scalar] | undefined> = {
  0x02: [1, (bytes) => bytes[0] !== 0],
  0x03: [2, (bytes) => bytes.toString('utf16le')],
  0x04: [1, (bytes) => bytes.readInt8()],
  0x05: [1, (bytes) => bytes.readUInt8()],
  0x06: [2, (bytes) => bytes.readInt16LE()],
  0x07: [2, (bytes) => bytes.readUInt16LE()],
  0x08: [4, (bytes) => bytes.readInt32LE()],
  0x09: [4, (bytes) => bytes.readUInt32LE()],
  0x0a: [8, (bytes) => integer(bytes.readBigInt64LE())],
  0x0b: [8, (bytes) => integer(bytes.readBigUInt64LE())],
  0x0c: [4, (bytes) => float(Number(bytes.readFloatLE().toPrecision(7)))],
  0x0d: [8, (bytes) => float(bytes.readDoubleLE())],
  0x0f: POINTER,
  0x18: POINTER,
  0x19: POINTER,
  0x1b: POINTER,
};

const nameOf = (type: ManagedType | undefined): string | undefined => type && shorten(type.name, LONGEST_NAME);
const isEnum = (clr: Clr, { parent }: ManagedType): boolean => typeOf(clr, parent)?.name === 'System.Enum';

function referenceAt(clr: Clr, address: bigint, declared: ManagedType | undefined): Omit<ManagedValue, 'name'> {
  const object = clr.pointer(address);
  if (!object) return { type: nameOf(declared), value: object === 0n ? null : undefined };
  return { type: nameOf(typeOfObject(clr, object)), address: hex(object), value: stringAt(clr, object, LONGEST_FIELD_TEXT) };
}

function printedAt(clr: Clr, address: bigint, type: ManagedType | undefined): string | undefined {
  const structure = type && PRINTED_STRUCTURES.get(type.name);
  const bytes = structure && clr.target.memory.exact(address, structure.size);
  return bytes && structure.format(bytes);
}

function valueAt(clr: Clr, address: bigint, { name, elementType, methodTable }: Slot, depth: number): ManagedValue {
  const type = typeOf(clr, methodTable);
  const [size, read] = PRIMITIVES[elementType] ?? [];
  if (size && read) {
    const bytes = clr.target.memory.exact(address, size);
    const member = bytes && type && isEnum(clr, type) ? enumMember(clr, type, bytes) : undefined;
    return { name, type: nameOf(type), value: member ?? (bytes && read(bytes)) };
  }
  if (elementType !== ELEMENT_TYPE_VALUETYPE) return { name, ...referenceAt(clr, address, type) };
  const value = printedAt(clr, address, type);
  if (value !== undefined) return { name, type: nameOf(type), value };
  return { name, type: nameOf(type), fields: type && depth < DEEPEST_STRUCTURE ? fieldsAt(clr, address, type, depth + 1) : undefined };
}

const fieldsAt = (clr: Clr, start: bigint, type: ManagedType, depth: number): ManagedValue[] =>
  instanceFields(clr, type).map((field) => valueAt(clr, start + BigInt(field.offset), field, depth));

const arrayData = ({ dac }: Clr, array: bigint): ReturnType<typeof DacpObjectData.decode> | undefined =>
  dac.struct(DacpObjectData, (data) => dac.sos.GetObjectData(array, data));

function elementsOf(clr: Clr, array: bigint, limit: number): ManagedValue[] | undefined {
  const data = arrayData(clr, array);
  if (!data) return undefined;
  return Array.from({ length: Math.min(limit, Number(data.dwNumComponents)) }, (_, index) => {
    const slot = { name: `[${index}]`, elementType: data.ElementType, methodTable: data.ElementTypeHandle };
    return valueAt(clr, data.ArrayDataPtr + BigInt(index) * data.dwComponentSize, slot, 0);
  });
}

/** `object` must be one. */
export function objectSummary(clr: Clr, object: bigint, longestText: number): Omit<ManagedObject, 'fields'> {
  const type = typeOfObject(clr, object)!;
  const length = type.componentSize ? lengthOf(clr, object) : undefined;
  return { address: hex(object), type: nameOf(type)!, bytes: sizeOf(clr, object, type), length, value: stringAt(clr, object, longestText) };
}

export function describeObject(clr: Clr, object: bigint, elementLimit = MOST_ELEMENTS): ManagedObject {
  const summary = objectSummary(clr, object, LONGEST_TEXT);
  if (summary.value !== undefined) return summary;
  const isArray = summary.length !== undefined;
  const fields = isArray ? elementsOf(clr, object, elementLimit) : fieldsAt(clr, object + FIELDS_OFFSET, typeOfObject(clr, object)!, 0);
  return { ...summary, fields };
}

/** The field or the element at an offset in an object. */
export function memberAt(clr: Clr, object: bigint, offset: number): string | undefined {
  const type = typeOfObject(clr, object)!;
  const data = type.componentSize ? arrayData(clr, object) : undefined;
  if (data) return `[${(object + BigInt(offset) - data.ArrayDataPtr) / BigInt(type.componentSize)}]`;
  const fields = instanceFields(clr, type).toSorted((a, b) => a.offset - b.offset);
  return fields.findLast((field) => field.offset + Number(FIELDS_OFFSET) <= offset)?.name;
}
