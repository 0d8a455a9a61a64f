// The real class of an object with virtual functions.
import { demangleClass } from '../../analysis/expression/demangle';
import { cString } from '../../analysis/formats/bytes';
import { attempt } from '../com/call';
import { placeOf } from '../target/places';
import type { Target } from '../target/target';
import { baseOffset } from './ctype';
import type { Datum } from './datum';
import { CURRENT_CONTEXT, dataModel, locationOf } from './model';
import { typesOf } from './types';

/** Longer mangled names are those of templates, which `demangleClass` does not read. */
const LONGEST_MANGLED_NAME = 256;

/** In GCC's ABI the slot before a virtual table points at the class's `type_info`, whose second field points at its name. */
function nameInTypeInfo({ memory }: Target, vtable: bigint): string {
  const word = BigInt(memory.pointerSize);
  const typeInfo = memory.pointer(vtable - word);
  const name = typeInfo && memory.pointer(typeInfo + word);
  return name ? cString(memory.read(name, LONGEST_MANGLED_NAME)) : '';
}

/** The table's symbol names the class even in a program that was built without RTTI. */
function itaniumClassName(target: Target, vtable: bigint): string {
  const symbol = placeOf(target, vtable).function ?? '';
  const { mangled, plain } = /^_*ZTV(?<mangled>.+)$|^vtable for (?<plain>.+)$/.exec(symbol)?.groups ?? {};
  return plain ?? demangleClass(mangled ?? nameInTypeInfo(target, vtable));
}

function byItaniumAbi(datum: Datum, address: bigint, vtable: bigint): Datum | undefined {
  const { target, type } = datum;
  const name = itaniumClassName(target, vtable);
  const derived = name && name !== type.name ? typesOf(target).find(name, type) : undefined;
  const offset = derived && baseOffset(derived, type);
  return derived && offset !== undefined ? datum.at(address - BigInt(offset), derived) : undefined;
}

/** The engine knows only Microsoft's ABI. */
function byEngine(datum: Datum, address: bigint): Datum | undefined {
  const { target, type } = datum;
  const location = locationOf(target.memory.toEngine(address));
  const found = attempt(() => dataModel(target.engine).symbols.GetMostDerivedObject(CURRENT_CONTEXT, location, type.host!));
  if (!found) return undefined;
  const [{ offset }, host] = found;
  const derived = typesOf(target).adopt(host);
  return derived.name === type.name ? undefined : datum.at(target.memory.fromEngine(offset), derived);
}

/** By its virtual table alone, so also for a class that the PDB does not define. */
export function classNameOf({ target, address }: Datum): string | undefined {
  const vtable = address && target.memory.pointer(address);
  if (!vtable) return undefined;
  const inMicrosoftAbi = /^(.+)::`vftable'$/.exec(placeOf(target, vtable).function ?? '')?.[1];
  return inMicrosoftAbi ?? (itaniumClassName(target, vtable) || undefined);
}

/** The whole object, for one with virtual functions that is seen through a base. */
export function mostDerived(datum: Datum): Datum {
  const { target, type, address } = datum;
  if (type.kind !== 'struct' || !type.host || address === undefined) return datum;
  const vtable = target.memory.pointer(address);
  if (!vtable || !target.modules.at(vtable)) return datum;
  return byEngine(datum, address) ?? byItaniumAbi(datum, address, vtable) ?? datum;
}
