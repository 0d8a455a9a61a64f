// Rust's types, from the names that template arguments give them.
import { splitTemplate } from '../../../analysis/expression/type-names';
import { C_TYPES, isRustPointerName, isRustSource } from '../../../analysis/rust/names';
import type { Target } from '../../target/target';
import { builtInType, type CType } from '../ctype';
import { Unavailable, type Datum } from '../datum';
import { typesOf } from '../types';

/** Whether the frame that was last entered runs Rust. */
export function inRustFrame({ stacks }: Target): boolean {
  return stacks.scope !== undefined && isRustSource(stacks.place(stacks.scope.frame).file);
}

export function primitiveType(target: Target, name: string): CType | undefined {
  const sized = name.replace(/^([iu])size$/, `$1${target.memory.pointerSize * 8}`);
  if (sized === 'i128' || sized === 'u128') return { name, kind: 'int', size: 16, signed: sized === 'i128' };
  return Object.hasOwn(C_TYPES, sized) ? { ...builtInType(C_TYPES[sized]!), name: name === 'char' ? 'char32_t' : name } : undefined;
}

/** `near` is a value of the same module. */
export function rustType(near: Datum, name: string): CType | undefined {
  const types = typesOf(near.target);
  const primitive = primitiveType(near.target, name);
  if (primitive) return primitive;
  if (name === 'tuple$<>') return { name, kind: 'struct', size: 0, members: [] };
  const { template, args } = splitTemplate(name);
  if (template === 'array$') {
    const element = rustType(near, args[0] ?? '');
    return element && types.arrayOf(element, Number(args[1]));
  }
  if (/^[^<]*\(\*\)/.test(name)) return { ...types.pointerTo({ name, kind: 'function', size: 0 }), name };
  const declared = types.find(name, near.type);
  if (declared || !(isRustPointerName(template) || template === 'alloc::boxed::Box')) return declared;
  // A pointer to a sized type is a plain one, which has no name in the PDB.
  const pointee = /^(str|slice2|dyn)\$/.test(args[0] ?? '') ? undefined : rustType(near, args[0] ?? '');
  return pointee && { ...types.pointerTo(pointee), name };
}

export function typeArgument(datum: Datum, index = 0): CType {
  const name = splitTemplate(datum.type.name).args[index] ?? '';
  const type = rustType(datum, name);
  if (!type) throw new Unavailable('error', `the PDB does not hold the type ${name}`);
  return type;
}

/** Goes down through the structures that only wrap a number or a pointer, such as `Unique`, `NonNull` and `UnsafeCell`. */
export function unwrapped(datum: Datum | undefined): Datum | undefined {
  const fields = datum?.type.members?.filter(({ type }) => type.size > 0);
  return datum && fields?.length === 1 ? unwrapped(datum.of(fields[0]!)) : datum;
}
