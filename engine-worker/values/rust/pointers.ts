// Pointers that carry a length or a virtual table, and those that count references.
import { splitTemplate } from '../../../analysis/expression/type-names';
import { typeOfVtable } from '../../../analysis/rust/names';
import { hex } from '../../../common/hex';
import { placeOf } from '../../target/places';
import { contiguous, pointerAt, textAt } from '../containers/view';
import { alignmentOf, alignUp, builtInType, type CType } from '../ctype';
import { Unavailable, type Datum } from '../datum';
import { rustType, unwrapped } from './types';
import { holding, type RustView } from './view';

/** The unsized types that are bytes of text. */
const TEXT_TYPES = ['str$', 'std::path::Path', 'std::ffi::os_str::OsStr'];
const C_STRING = 'core::ffi::c_str::CStr';
/** A virtual table starts with the destructor, the size and the alignment. */
const ALIGNMENT_SLOT = 2;
/** An `Rc` or an `Arc` points to two counts, which the value follows. */
const COUNTS = 2;

export const utf8At = (address: bigint, length: bigint): RustView | undefined => textAt(address, length, builtInType('char'));

/** A slice or a text of `length` elements, `header` bytes after where `pointer` points. */
function withLength(pointer: Datum, name: string, length: bigint, header: number): RustView | undefined {
  const start = pointer.integer + BigInt(header);
  if (TEXT_TYPES.includes(name)) return utf8At(start, length);
  if (name === C_STRING) return utf8At(start, length > 0n ? length - 1n : 0n);
  const { template, args } = splitTemplate(name);
  const element = template === 'slice2$' ? rustType(pointer, args[0] ?? '') : undefined;
  return element && elementsAt(pointer, pointer.integer + BigInt(alignUp(header, alignmentOf(element))), length, element);
}

/** Elements that have no size have no address either: their pointer is only their alignment. */
export function elementsAt(near: Datum, first: bigint, count: bigint, element: CType): RustView {
  return contiguous(near, element.size ? first : (near.address ?? first), count, element);
}

/** `RefCell<dyn Area>` with the table of `Point` is a `RefCell<Point>`. */
function concreteType(vtable: Datum, declared: string): CType | undefined {
  const { function: symbol = '', displacement } = placeOf(vtable.target, vtable.integer);
  const concrete = displacement === 0n ? typeOfVtable(symbol) : undefined;
  const substitute = (name: string): string => {
    const { template, args } = splitTemplate(name);
    if (template === 'dyn$') return concrete!;
    // Only a type's last field can be unsized, and so in practice its last argument.
    return args.length ? `${template}<${args.with(-1, substitute(args.at(-1)!)).join(',')}>` : name;
  };
  const name = concrete && substitute(declared);
  return name && !name.endsWith(declared) ? rustType(vtable, name) : undefined;
}

/** `Err("text".into())` boxes a private type of the standard library that wraps a `String`. The PDB names only its functions. */
function stringError(vtable: Datum, declared: string): CType | undefined {
  if (!declared.startsWith('dyn$<core::error::Error')) return undefined;
  const { function: destructor = '' } = placeOf(vtable.target, pointerAt(vtable, vtable.integer));
  return /::drop_in_place<alloc::.*::StringError>$/.test(destructor) ? rustType(vtable, 'alloc::string::String') : undefined;
}

function withVtable(pointer: Datum, name: string, vtable: Datum, header: number): RustView {
  const concrete = concreteType(vtable, name) ?? stringError(vtable, name);
  if (!concrete) return { line: `dyn at ${hex(pointer.integer)}`, warning: 'The PDB does not say which type this is.' };
  const slot = vtable.integer + BigInt(ALIGNMENT_SLOT * vtable.type.size);
  const alignment = header && Math.max(Number(pointerAt(vtable, slot)), alignmentOf(concrete));
  const address = pointer.integer + BigInt(header && alignUp(header, alignment));
  return { ...holding(pointer.at(address, concrete)), concrete };
}

/** What a pointer of two words points to: `name` is the type, which lies `header` bytes in. */
function unsizedView(fat: Datum, name: string, header = 0): RustView | undefined {
  const data = fat.member('data_ptr');
  const length = fat.member('length');
  if (data && length) return withLength(data, name, length.integer, header);
  const pointer = fat.member('pointer');
  const vtable = fat.member('vtable');
  return pointer && vtable && withVtable(pointer, name, vtable, header);
}

const firstArgument = ({ type }: Datum): string => splitTemplate(type.name).args[0] ?? '';

/** `&str`, `&[T]`, `&dyn Trait`, and a `Box` or a raw pointer of those. */
export const fatPointerView = (datum: Datum): RustView | undefined => unsizedView(datum, firstArgument(datum));

/** `Rc`, `Arc`, and the `Weak` of each. */
export function countedView(datum: Datum): RustView | undefined {
  const pointer = unwrapped(datum.member('ptr'));
  const thin = pointer?.type.kind === 'pointer' ? pointer : pointer?.find('data_ptr', 'pointer');
  if (!pointer || !thin) return undefined;
  const word = thin.type.size;
  // This is what `Weak::new` makes.
  if (BigInt.asIntN(word * 8, thin.integer) === -1n) return { empty: '(Weak)' };
  const strong = pointerAt(datum, thin.integer);
  if (strong === 0n) return { empty: '(dropped)' };
  // The strong references together hold one weak one.
  const weak = pointerAt(datum, thin.integer + BigInt(word)) - 1n;
  if (weak < 0n) throw new Unavailable('error', 'its counts do not agree: it is moved, corrupt or not set yet');
  const view = pointer === thin ? holding(thin.pointee.find('value', 'data')) : unsizedView(pointer, firstArgument(datum), COUNTS * word);
  return view && { ...view, display: strong === 1n && weak === 0n ? undefined : `strong ${strong}, weak ${weak}` };
}
