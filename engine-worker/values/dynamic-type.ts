// The real class of an object with virtual functions.
import { demangleClass } from '../../analysis/expression/demangle';
import { cString } from '../../analysis/formats/bytes';
import { layout, u32 } from '../../common/layout';
import { attempt } from '../com/call';
import { placeOf } from '../target/places';
import type { Target } from '../target/target';
import { baseOffset, derivesFrom } from './ctype';
import { Unavailable, type Datum } from './datum';
import { CURRENT_CONTEXT, dataModel, locationOf } from './model';
import { typesOf } from './types';

/** Longer mangled names are those of templates, which `demangleClass` does not read. */
const LONGEST_MANGLED_NAME = 256;
/** In Microsoft's ABI the slot before a virtual table points at one. `offset` is that of the table's pointer in the whole object. */
const RTTICompleteObjectLocator = layout(20, { offset: u32(4) });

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
  if (!derived || !derivesFrom(derived, type)) return undefined;
  // Two slots before the table is the distance to the object's start, which a virtual base does not have in its type.
  const { pointerSize } = target.memory;
  const toTop = target.memory.pointer(vtable - BigInt(2 * pointerSize));
  if (toTop !== undefined) return datum.at(address + BigInt.asIntN(8 * pointerSize, toTop), derived);
  const offset = baseOffset(derived, type);
  return offset === undefined ? undefined : datum.at(address - BigInt(offset), derived);
}

const microsoftClassName = (target: Target, vtable: bigint): string | undefined =>
  /^(.+)::`vftable'$/.exec(placeOf(target, vtable).function ?? '')?.[1];

/** The engine knows only Microsoft's ABI. */
function byEngine(datum: Datum, address: bigint): Datum | undefined {
  const { target, type } = datum;
  const location = locationOf(target.memory.toEngine(address));
  const found = attempt(() => dataModel(target.engine).symbols.GetMostDerivedObject(CURRENT_CONTEXT, location, type.host!));
  if (!found) return undefined;
  const [{ offset }, host] = found;
  const derived = typesOf(target).adopt(host);
  // From a virtual base, it may give the place of another base for that of the object.
  const isVirtualBase = derivesFrom(derived, type) && baseOffset(derived, type) === undefined;
  return derived.name === type.name || isVirtualBase ? undefined : datum.at(target.memory.fromEngine(offset), derived);
}

/** In Microsoft's ABI, for a virtual base or a class that has one. `part` is `datum`, or a virtual base of it. */
function byObjectLocator(datum: Datum, part: Datum): Datum | undefined {
  const { target, type } = datum;
  const { memory } = target;
  const vtable = part.address && memory.pointer(part.address);
  const name = vtable && microsoftClassName(target, vtable);
  const derived = name && name !== type.name ? typesOf(target).find(name, type) : undefined;
  const locator = derived && vtable && memory.pointer(vtable - BigInt(memory.pointerSize));
  const offset = locator ? memory.uint32(locator + BigInt(RTTICompleteObjectLocator.offset.offset)) : undefined;
  if (!derived || offset === undefined) return undefined;
  const whole = datum.at(part.address! - BigInt(offset), derived);
  // A program that was built without RTTI has something else before the table.
  return whole.base((base) => base === type.name)?.address === datum.address ? whole : undefined;
}

function byVirtualBase(datum: Datum): Datum | undefined {
  try {
    const virtualBase = datum.type.members?.find(({ virtual }) => virtual);
    return byObjectLocator(datum, datum) ?? (virtualBase && byObjectLocator(datum, datum.of(virtualBase)));
  } catch (problem) {
    // The object may not have been constructed yet.
    if (problem instanceof Unavailable) return undefined;
    throw problem;
  }
}

/** By its virtual table alone, so also for a class that the PDB does not define. */
export function classNameOf({ target, address }: Datum): string | undefined {
  const vtable = address && target.memory.pointer(address);
  if (!vtable) return undefined;
  return microsoftClassName(target, vtable) ?? (itaniumClassName(target, vtable) || undefined);
}

/** The whole object, for one with virtual functions that is seen through a base. */
export function mostDerived(datum: Datum): Datum {
  const { target, type, address } = datum;
  if (type.kind !== 'struct' || !type.host || address === undefined) return datum;
  const vtable = target.memory.pointer(address);
  if (!vtable || !target.modules.at(vtable)) return datum;
  return byEngine(datum, address) ?? byItaniumAbi(datum, address, vtable) ?? byVirtualBase(datum) ?? datum;
}
