// `std::function` and `std::any`, whose types do not say what they hold. A symbol or the RTTI that they point to does.
import { friendlyName, splitTemplate } from '../../../analysis/expression/type-names';
import { cString } from '../../../analysis/formats/bytes';
import { placeOf } from '../../target/places';
import { readerOf } from '../../target/reader';
import type { Datum } from '../datum';
import { mostDerived } from '../dynamic-type';
import { typesOf } from '../types';
import { pointerAt, type View } from './view';

const EMPTY: View = { empty: 'empty' };
/** Microsoft's _Any_representation, in the low bits of the pointer to the `type_info`. */
const Representation = { mask: 3n, big: 1n };
/** In a `type_info`, the decorated name follows a virtual table's pointer and a spare one. */
const POINTERS_BEFORE_TYPE_NAME = 2;
/** MSVC replaces a longer decorated name with its hash. */
const LONGEST_DECORATED_NAME = 4096;

/** The class template of which the symbol at `address` is a member. */
function ownerOfSymbol({ target }: Datum, address: bigint): ReturnType<typeof splitTemplate> {
  const { function: name = '', displacement } = placeOf(target, address);
  return splitTemplate(displacement ? '' : name.slice(0, name.lastIndexOf('>::') + 1));
}

const isFunctionPointer = (typeName: string): boolean => !typeName.endsWith('>') && /\([\w ]*\*\)\(/.test(typeName);

function functionAt(pointer: Datum): View {
  const code = { name: 'function', kind: 'function', size: 0 } as const;
  return { same: pointer.part(0, typesOf(pointer.target).pointerTo(code)) };
}

/** What is held, where only its type's name is known. */
function named(typeName: string): View {
  const value = friendlyName(typeName).replace(/^`(lambda at )(?:.*[\\/])?(.*)'$/, '$1$2');
  return { shown: { value, display: value } };
}

function gnuFunction(datum: Datum): View | undefined {
  const manager = datum.member('_M_manager');
  const storage = datum.member('_M_functor');
  if (!manager || !storage) return undefined;
  if (manager.integer === 0n) return EMPTY;
  const functor = ownerOfSymbol(datum, manager.integer).args.at(-1);
  if (!functor) return undefined;
  return isFunctionPointer(functor) ? functionAt(storage) : named(functor);
}

/** The last word of its storage points to an object with virtual functions, which has the functor as a member. */
function microsoftFunction(datum: Datum): View | undefined {
  const pointers = datum.find('_Mystorage._Ptrs');
  const type = pointers?.type.inner;
  if (!pointers || !type) return undefined;
  const implementation = pointers.part(pointers.type.size - type.size, type);
  if (implementation.integer === 0n) return EMPTY;
  const callee = mostDerived(implementation.pointee).member('_Callee');
  if (callee) return { same: callee, heldType: callee.type };
  // An optimised build's PDB has no definition of that object's class.
  const [functor] = ownerOfSymbol(datum, pointerAt(datum, implementation.integer)).args;
  if (!functor) return undefined;
  return isFunctionPointer(functor) ? functionAt(datum.at(implementation.integer + BigInt(type.size), type)) : named(functor);
}

export const functionView = (datum: Datum): View | undefined => microsoftFunction(datum) ?? gnuFunction(datum);

function holding(any: Datum, typeName: string, address: bigint): View {
  const type = typesOf(any.target).find(typeName, any.type);
  return type?.size ? { same: any.at(address, type), heldType: type } : named(typeName);
}

function gnuAny(datum: Datum): View | undefined {
  const manager = datum.member('_M_manager');
  const storage = datum.member('_M_storage')?.address;
  if (!manager || storage === undefined) return undefined;
  if (manager.integer === 0n) return EMPTY;
  const { template, args } = ownerOfSymbol(datum, manager.integer);
  if (!args[0]) return undefined;
  return holding(datum, args[0], template.endsWith('_external') ? pointerAt(datum, storage) : storage);
}

function microsoftAny(datum: Datum): View | undefined {
  const { target, address } = datum;
  const typeData = datum.find('_Storage._TypeData')?.integer;
  const onHeap = datum.find('_Storage._BigStorage._Ptr');
  if (typeData === undefined || !onHeap || address === undefined) return undefined;
  if (typeData === 0n) return EMPTY;
  const nameAt = (typeData & ~Representation.mask) + BigInt(POINTERS_BEFORE_TYPE_NAME * target.memory.pointerSize);
  const decorated = cString(target.memory.read(nameAt, LONGEST_DECORATED_NAME));
  if (!decorated.startsWith('.')) return undefined;
  const isBig = (typeData & Representation.mask) === Representation.big;
  return holding(datum, readerOf(target).undecorateType(decorated.slice(1)), isBig ? onHeap.integer : address);
}

export const anyView = (datum: Datum): View | undefined => microsoftAny(datum) ?? gnuAny(datum);
