// Rust's names as a PDB has them. rustc spells its types so that a C++ debugger can parse them: `&[u8]` is `ref$<slice2$<u8> >`.
import { splitTemplate } from '../expression/type-names';

export const isRustSource = (file: string | undefined): boolean => file !== undefined && /\.rs$/i.test(file);

/** Whether the name has one of the spellings that only rustc uses. */
export const hasRustSpelling = (name: string): boolean => /\b(enum2|ref|ref_mut|ptr_const|ptr_mut|tuple|slice2|array|dyn)\$</.test(name);

/** A member or a variable of a primitive type has C's type in a PDB. Only template arguments keep Rust's name. */
export const C_TYPES: Record<string, string> = {
  i8: 'signed char',
  u8: 'unsigned char',
  i16: 'short',
  u16: 'unsigned short',
  i32: 'int',
  u32: 'unsigned int',
  i64: '__int64',
  u64: 'unsigned __int64',
  f32: 'float',
  f64: 'double',
  char: 'char32_t',
  bool: 'bool',
};

const PRIMITIVES = new Map([
  ...Object.entries(C_TYPES).map(([rust, c]) => [c, rust] as const),
  ['char', 'i8'],
  ['long', 'i32'],
  ['unsigned long', 'u32'],
  ['__int128', 'i128'],
  ['unsigned __int128', 'u128'],
]);

const POINTER_PREFIXES: Record<string, string> = { ref$: '&', ref_mut$: '&mut ', ptr_const$: '*const ', ptr_mut$: '*mut ' };
const DEFAULT_ARGUMENT = /^(alloc::alloc::Global|std::(hash::random|collections::hash::map)::RandomState)$/;
const STANDARD_PATH = /^(core|alloc|std)::([a-z_\d]+::)+(?=[A-Z]\w*$)/;
/** A name comes from a PDB, and so could be nested deeply enough to take minutes. */
const DEEPEST_NAME = 24;

export const isRustPointerName = (template: string): boolean => Object.hasOwn(POINTER_PREFIXES, template);

/** `dyn$<Iterator<assoc$<Item,u8> >,Send>` has the arguments of `dyn Iterator<Item = u8> + Send`. */
function fromSpelling(template: string, args: string[]): string | undefined {
  const [first = '', second] = args;
  if (isRustPointerName(template)) return POINTER_PREFIXES[template] + first;
  switch (template) {
    case 'enum2$':
      return first;
    case 'slice2$':
      return `[${first}]`;
    case 'array$':
      return `[${first}; ${second}]`;
    case 'tuple$':
      return args.length === 1 ? `(${first},)` : `(${args.join(', ')})`;
    case 'dyn$':
      return `dyn ${args.join(' + ')}`;
    case 'assoc$':
      return `${first} = ${second}`;
    default:
      return undefined;
  }
}

function argumentName(name: string, depth: number): string {
  if (name === 'str$') return 'str';
  if (name === 'never$') return '!';
  if (depth > DEEPEST_NAME) return name;
  if (/^[^<(]+ \(\*\)\(/.test(name)) return rustTypeName(name, depth + 1);
  const { template, args } = splitTemplate(name);
  const shown = args.filter((argument) => !DEFAULT_ARGUMENT.test(argument)).map((argument) => argumentName(argument, depth + 1));
  const path = template.replace(STANDARD_PATH, '');
  return fromSpelling(template, shown) ?? (shown.length ? `${path}<${shown.join(', ')}>` : path);
}

/**
 * A type as Rust writes it, with the standard library's types by their short names.
 * A PDB does not tell a thin reference from a `Box` or a raw pointer, so all three are `*T`.
 */
export function rustTypeName(name: string, depth = 0): string {
  if (depth > DEEPEST_NAME) return name;
  const signature = /^(?<returns>[^(]+) \((__\w+ ?)?\*\)\((?<parameters>.*)\)$/.exec(name)?.groups;
  if (signature) {
    const parameters = splitTemplate(`fn<${signature.parameters}>`).args.filter((parameter) => parameter !== 'void');
    const returns = signature.returns === 'void' ? '' : ` -> ${rustTypeName(signature.returns!, depth + 1)}`;
    return `fn(${parameters.map((parameter) => rustTypeName(parameter, depth + 1)).join(', ')})${returns}`;
  }
  if (name.endsWith('*')) return `*${rustTypeName(name.slice(0, -1).trim(), depth + 1)}`;
  const toArray = /^(?<element>[^[]+?) \(\*\)(?<bounds>(\[\d+\])+)$/.exec(name)?.groups;
  if (toArray) return `*${rustTypeName(toArray.element! + toArray.bounds!, depth + 1)}`;
  // As in C, the first bound is the outermost.
  const array = /^(?<element>[^[]+?) ?\[(?<count>\d+)\](?<inner>(\[\d+\])*)$/.exec(name)?.groups;
  if (array) return `[${rustTypeName(array.element! + array.inner!, depth + 1)}; ${array.count}]`;
  return PRIMITIVES.get(name) ?? argumentName(name, depth);
}

/** `shop::Stack<u8>` gives `Stack`, `enum2$<shop::Shape>` gives `Shape`, and its variant `enum2$<shop::Shape>::Circle` gives `Circle`. */
export function shortName(name: string): string {
  const { template, args } = splitTemplate(name);
  const path = template === 'enum2$' ? splitTemplate(args[0] ?? '').template : template;
  return path.slice(path.lastIndexOf(':') + 1);
}

/** The concrete type that a symbol such as `impl$<shop::Point, shop::Area>::vtable$` is the table of. */
export function typeOfVtable(symbol: string): string | undefined {
  const implementation = /^(impl\$<.+>)::vtable\$$/.exec(symbol)?.[1];
  return implementation && splitTemplate(implementation).args[0];
}

/** rustc records the standard library's sources under a made-up root, where rustup has installed them, or in a panic's place with none. */
const LIBRARY_SOURCES = /(^|[\\/])(rustc[\\/][\da-f]{40}|rust[\\/]deps|rustlib[\\/]src)[\\/]|^library[\\/]\w+[\\/]src[\\/]/;
/** For code with no line. `core` and `alloc` are common names in C++ too, so their modules are listed. */
const LIBRARY_FUNCTIONS =
  /^(core::(panicking|panic|result|option|ops|ptr|slice|str|fmt|cell|iter|num)::|alloc::(raw_vec|vec|boxed|alloc)::|panic_(unwind|abort)::|__rust(c::|_)|rust_(panic|begin_unwind|oom)$|_?RNv\w+___rustc\d)/;

export function isRustLibrary(name: string, file: string | undefined): boolean {
  return file ? isRustSource(file) && LIBRARY_SOURCES.test(file) : LIBRARY_FUNCTIONS.test(name);
}

/** Every panic passes through one of these, under the names that they have had. A panic hook runs above them. */
export const isPanicFunction = (name = ''): boolean =>
  /^(std::panicking::|__rustc::)?(rust_panic|(rust_)?panic_with_hook)$|^panic_(abort|unwind)::__rust_start_panic$/.test(name);
