// Managed objects: their types, sizes, fields and text.
import { POINTER_SIZE } from '../../com/call';
import type { Clr } from './clr';
import { SOSStackRefData } from './structures';
import { instanceFields, typeOf, type ManagedType } from './types';

/** An object starts with its method table's address. A string or an array goes on with its length. */
export const FIELDS_OFFSET = BigInt(POINTER_SIZE);
export const CHARACTERS_OFFSET = 12n;
/** The collector marks an object in these bits of that address. */
const MARK_BITS = 7n;
/** SOSRefFlags: the reference may point into an object, or outside the heap. */
const SOS_REF_INTERIOR = 1;
/** For damaged dumps. */
const MOST_STACK_REFERENCES = 1_000_000;

export function typeOfObject(clr: Clr, object: bigint): ManagedType | undefined {
  const methodTable = clr.pointer(object);
  return methodTable ? typeOf(clr, methodTable & ~MARK_BITS) : undefined;
}

export const lengthOf = (clr: Clr, object: bigint): number => clr.target.memory.uint32(object + FIELDS_OFFSET) ?? 0;

export const sizeOf = (clr: Clr, object: bigint, { baseSize, componentSize }: ManagedType): number =>
  baseSize + (componentSize && componentSize * lengthOf(clr, object));

/** `undefined` for what is no string. One that is cut ends in an ellipsis. */
export function stringAt(clr: Clr, object: bigint | undefined, longest: number): string | undefined {
  if (!object || typeOfObject(clr, object)?.name !== 'System.String') return undefined;
  const length = lengthOf(clr, object);
  const text = clr.target.memory.read(object + CHARACTERS_OFFSET, 2 * Math.min(length, longest)).toString('utf16le');
  return text.length < length ? `${text}…` : text;
}

export function fieldAddress(clr: Clr, object: bigint, name: string): bigint | undefined {
  const type = typeOfObject(clr, object);
  const field = type && instanceFields(clr, type).find((each) => each.name === name);
  return field && object + FIELDS_OFFSET + BigInt(field.offset);
}

/** The object that a field refers to. */
export function referenceIn(clr: Clr, object: bigint, name: string): bigint | undefined {
  const address = fieldAddress(clr, object, name);
  return (address && clr.pointer(address)) || undefined;
}

/** Where the elements of an array with one dimension start. */
export const elementsOf = (array: bigint): bigint => array + 2n * FIELDS_OFFSET;

export interface StackReference {
  object: bigint;
  isInterior: boolean;
  /** Of the frame that holds it. */
  sp: bigint;
  /** That frame's instruction, if it is a method's. */
  ip?: bigint;
}

/** The objects that a thread's frames hold, innermost first. */
export function stackReferences(clr: Clr, thread: number): StackReference[] {
  const references: StackReference[] = [];
  for (const reference of clr.dac.enumerate(SOSStackRefData, () => clr.dac.sos.GetStackReferences(thread))) {
    const { Object: object, Flags, SourceType, Source, StackPointer } = reference;
    const isInterior = (Flags & SOS_REF_INTERIOR) !== 0;
    if (object) references.push({ object, isInterior, sp: StackPointer, ip: SourceType === 0 ? Source : undefined });
    if (references.length === MOST_STACK_REFERENCES) break;
  }
  return references;
}
