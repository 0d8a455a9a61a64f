// Managed types and their fields. A type is known by the address of its method table.
import koffi from 'koffi';
import { fieldName, typeName } from '../../../analysis/dotnet/names';
import { attempt, POINTER_SIZE, query } from '../../com/call';
import type { DacInterfaces } from '../../com/dac-interfaces';
import type { Clr } from './clr';
import { DacpFieldDescData, DacpMethodTableData, DacpMethodTableFieldData, DacpUsefulGlobalsData } from './structures';

export interface ManagedType {
  methodTable: bigint;
  name: string;
  /** Of an object with no elements, its header included. */
  baseSize: number;
  /** Of each element of an array or a string. */
  componentSize: number;
  containsPointers: boolean;
  /** It marks a gap in the heap. */
  isFree: boolean;
  parent: bigint;
  module: bigint;
  token: number;
}

export interface ManagedField {
  name: string;
  /** A CorElementType. An enum has that of its underlying type. */
  elementType: number;
  /** 0 if the runtime has not loaded the type. */
  methodTable: bigint;
  /** From the end of an object's method table pointer, the start of a structure, or the start of its type's statics. */
  offset: number;
  isStatic: boolean;
}

/** For damaged dumps: no real type has this many bases. */
const DEEPEST_INHERITANCE = 100;
const MOST_ENUM_MEMBERS = 4096;

const stringType = (clr: Clr): bigint | undefined =>
  clr.cached('string type', () => clr.dac.struct(DacpUsefulGlobalsData, (data) => clr.dac.sos.GetUsefulGlobals(data))?.StringMethodTable);

export function typeOf(clr: Clr, methodTable: bigint): ManagedType | undefined {
  const { dac } = clr;
  return clr.cached(`type ${methodTable}`, () => {
    const data = methodTable ? dac.struct(DacpMethodTableData, (bytes) => dac.sos.GetMethodTableData(methodTable, bytes)) : undefined;
    if (!data) return undefined;
    const name = dac.text((count, text) => dac.sos.GetMethodTableName(methodTable, count, text));
    return {
      methodTable,
      name: name ? typeName(name) : `<type 0x${methodTable.toString(16)}>`,
      // The DAC leaves out a string's terminator.
      baseSize: data.BaseSize + (methodTable === stringType(clr) ? data.ComponentSize : 0),
      componentSize: data.ComponentSize,
      containsPointers: data.bContainsPointers !== 0,
      isFree: data.bIsFree !== 0,
      parent: data.ParentMethodTable,
      module: data.Module,
      token: data.cl,
    };
  });
}

/** The type, then its bases. */
export function lineageOf(clr: Clr, type: ManagedType): ManagedType[] {
  const types = [];
  for (let next: ManagedType | undefined = type; next && types.length < DEEPEST_INHERITANCE; next = typeOf(clr, next.parent))
    types.push(next);
  return types;
}

function metadataOf({ dac }: Clr, { module }: ManagedType): DacInterfaces['IMetaDataImport'] | undefined {
  using dataModule = attempt(() => dac.sos.GetModule(module));
  return dataModule && attempt(() => query(dataModule, 'IMetaDataImport'));
}

/** Those that the type itself declares, without thread-local ones. */
export function declaredFields(clr: Clr, type: ManagedType): ManagedField[] {
  const { dac } = clr;
  const countsOf = (methodTable: bigint): ReturnType<typeof DacpMethodTableFieldData.decode> | undefined =>
    dac.struct(DacpMethodTableFieldData, (data) => dac.sos.GetMethodTableFieldData(methodTable, data));
  return clr.cached(`fields ${type.methodTable}`, () => {
    const own = countsOf(type.methodTable);
    if (!own) return [];
    // The count of instance fields includes the inherited ones, which the list does not.
    const count = own.wNumInstanceFields - (countsOf(type.parent)?.wNumInstanceFields ?? 0) + own.wNumStaticFields;
    using metadata = count > 0 ? metadataOf(clr, type) : undefined;
    const fields: ManagedField[] = [];
    let next = own.FirstField;
    for (let index = 0; index < count; index++) {
      const field = dac.struct(DacpFieldDescData, (data) => dac.sos.GetFieldDescData(next, data));
      if (!field) break;
      next = field.NextField;
      if (field.bIsThreadLocal) continue;
      const [name = `<field at ${field.dwOffset}>`] = attempt(() => metadata?.GetFieldProps(field.mb, null, null, null, null, null)) ?? [];
      const { Type: elementType, MTOfType: methodTable, dwOffset: offset, bIsStatic } = field;
      fields.push({ name: fieldName(name), elementType, methodTable, offset, isStatic: bIsStatic !== 0 });
    }
    return fields;
  });
}

/** Inherited ones first. */
export const instanceFields = (clr: Clr, type: ManagedType): ManagedField[] =>
  lineageOf(clr, type)
    .toReversed()
    .flatMap((each) => declaredFields(clr, each).filter(({ isStatic }) => !isStatic));

/** The member of an enum whose value has these bytes. */
export function enumMember(clr: Clr, type: ManagedType, value: Buffer): string | undefined {
  using metadata = metadataOf(clr, type);
  const handle = Buffer.alloc(POINTER_SIZE);
  const tokens = new Uint32Array(MOST_ENUM_MEMBERS);
  const count = attempt(() => metadata?.EnumFields(handle, type.token, Buffer.from(tokens.buffer), tokens.length)) ?? 0;
  // It returns nothing, so what looks like a failure is none.
  attempt(() => metadata?.CloseEnum(handle.readBigUInt64LE()));
  for (const token of tokens.subarray(0, count)) {
    const [name, , constant] = attempt(() => metadata?.GetFieldProps(token, null, null, null, null, null)) ?? [];
    if (constant && value.equals(koffi.decode(constant, 'uint8', value.length) as Uint8Array)) return name;
  }
  return undefined;
}
