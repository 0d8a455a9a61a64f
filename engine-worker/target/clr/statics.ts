// The static fields that refer to objects.
import koffi from 'koffi';
import { attempt } from '../../com/call';
import { link } from '../../io/link';
import type { Clr } from './clr';
import { DacpDomainLocalModuleData, DacpMethodTableData, DacpMethodTableFieldData } from './structures';
import { declaredFields, typeOf } from './types';

export interface StaticReference {
  /** With its type's. */
  name: string;
  object: bigint;
}

/** ModuleMapType. */
const TYPEDEFTOMETHODTABLE = 0;
/** CorElementType: a structure, which as a static is boxed; and any reference. */
const HELD_AS_OBJECTS = [0x11, 0x12];

function modulesOf({ dac }: Clr): bigint[] {
  const domains = dac.addresses((count, values) => dac.sos.GetAppDomainList(count, values));
  const assemblies = domains.flatMap((domain) => dac.addresses((count, values) => dac.sos.GetAssemblyList(domain, count, values)));
  return [...new Set(assemblies)].flatMap((assembly) =>
    dac.addresses((count, values) => dac.sos.GetAssemblyModuleList(assembly, count, values)),
  );
}

function loadedTypes({ dac }: Clr, module: bigint): bigint[] {
  const methodTables: bigint[] = [];
  const visit = (_index: number, methodTable: bigint | number): number => methodTables.push(BigInt(methodTable));
  const callback = koffi.register(visit, koffi.pointer(koffi.proto('void', ['uint32', 'uint64', 'void *'])));
  attempt(() => dac.sos.TraverseModuleMap(TYPEDEFTOMETHODTABLE, module, callback, null));
  koffi.unregister(callback);
  return methodTables;
}

function staticsIn(clr: Clr, module: bigint): StaticReference[] {
  const { dac } = clr;
  // From .NET 9 on, each type has a block of its own. Before, a module had one for all but its generic and dynamic types.
  using perType = dac.optional('ISOSDacInterface14');
  const shared = perType
    ? undefined
    : dac.struct(DacpDomainLocalModuleData, (data) => dac.sos.GetDomainLocalModuleDataFromModule(module, data));
  const blockOf = (methodTable: bigint): bigint | undefined => {
    if (perType) return attempt(() => perType.GetStaticBaseAddress(methodTable))?.[1];
    const isDynamic = dac.struct(DacpMethodTableData, (data) => dac.sos.GetMethodTableData(methodTable, data))?.bIsDynamic;
    return isDynamic ? undefined : shared?.pGCStaticDataStart;
  };
  return loadedTypes(clr, module).flatMap((methodTable) => {
    link.checkCancelled();
    const counts = dac.struct(DacpMethodTableFieldData, (data) => dac.sos.GetMethodTableFieldData(methodTable, data));
    const block = counts?.wNumStaticFields ? blockOf(methodTable) : undefined;
    const type = block ? typeOf(clr, methodTable) : undefined;
    if (!block || !type) return [];
    const fields = declaredFields(clr, type).filter(({ isStatic, elementType }) => isStatic && HELD_AS_OBJECTS.includes(elementType));
    return fields.flatMap(({ name, offset }) => {
      const object = clr.pointer(block + BigInt(offset));
      return object ? [{ name: `${type.name}.${name}`, object }] : [];
    });
  });
}

/** Those of generic types and thread-local ones are not among them. */
export const staticReferences = (clr: Clr): StaticReference[] =>
  clr.cached('statics', () => modulesOf(clr).flatMap((module) => staticsIn(clr, module)));
