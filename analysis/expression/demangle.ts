// Enough of the Itanium scheme, which GCC and MinGW use, for the names of plain classes and functions.
// In it a name is its length and then its text, and `N…E` encloses the parts of a qualified one.

const BUILT_IN: Record<string, string> = {
  b: 'bool',
  c: 'char',
  i: 'int',
  j: 'unsigned int',
  l: 'long',
  m: 'unsigned long',
  x: 'long long',
  y: 'unsigned long long',
  f: 'float',
  d: 'double',
  PKc: 'char const *',
  PKw: 'wchar_t const *',
  NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE: 'std::string',
};
/** The tag of libstdc++'s newer ABI says nothing to a reader. */
const ABI_TAG = /^B5cxx11/;
const ABBREVIATED: Record<string, string> = { St: 'std', Sa: 'std::allocator', Ss: 'std::string', Si: 'std::istream', So: 'std::ostream' };
const OPERATORS: Record<string, string> = { nw: 'operator new', na: 'operator new[]', dl: 'operator delete', da: 'operator delete[]' };

interface Part {
  name: string;
  /** What follows it. */
  rest: string;
}

/** `3Foo`. */
function sourceName(text: string): Part | undefined {
  const length = /^\d+/.exec(text)?.[0];
  const end = length ? length.length + Number(length) : Infinity;
  return length && end <= text.length ? { name: text.slice(length.length, end), rest: text.slice(end) } : undefined;
}

function classPart(text: string): Part | undefined {
  const part = text.startsWith('St') ? { name: 'std', rest: text.slice(2) } : sourceName(text);
  const name = part && /^_GLOBAL__N_\d+$/.test(part.name) ? "`anonymous namespace'" : part?.name;
  return part && { name: name!, rest: part.rest.replace(ABI_TAG, '') };
}

/** What follows a template's `I`, up to its `E`. */
function templateArguments(text: string): Part | undefined {
  const names: string[] = [];
  let rest = text;
  while (!rest.startsWith('E')) {
    const argument = typeName(rest);
    if (!argument) return undefined;
    names.push(argument.name);
    rest = argument.rest;
  }
  return { name: `<${names.join(', ')}>`, rest: rest.slice(1) };
}

/** Template arguments that refer back to earlier names, or are values, are not read. The name then ends with `<…>`, and nothing follows. */
function typeName(text: string): Part | undefined {
  const known = Object.keys(BUILT_IN).find((code) => text.startsWith(code));
  if (known) return { name: BUILT_IN[known]!, rest: text.slice(known.length) };
  const isNested = text.startsWith('N');
  const parts: string[] = [];
  let rest = isNested ? text.slice(1) : text;
  do {
    const part = classPart(rest);
    if (!part) return undefined;
    const list = part.rest.startsWith('I') ? templateArguments(part.rest.slice(1)) : { name: '', rest: part.rest };
    if (!list) return { name: [...parts, `${part.name}<…>`].join('::'), rest: '' };
    parts.push(part.name + list.name);
    rest = list.rest;
  } while (isNested ? !rest.startsWith('E') : parts.at(-1) === 'std');
  return { name: parts.join('::'), rest: isNested ? rest.slice(1) : rest };
}

/** The name in a `type_info`. One that is not understood is returned as it is. */
export function demangleClass(name: string): string {
  // GCC puts a star before the name of a class that is local to its file.
  const type = typeName(name.replace(/^\*/, ''));
  return type && !type.rest ? type.name : name;
}

/** `owner` is the part before, which a constructor or a destructor is named after. */
function functionPart(text: string, owner: string | undefined): Part | undefined {
  const code = text.slice(0, 2);
  const rest = text.slice(2);
  if (/^C\d/.test(code)) return { name: `${owner}`, rest };
  if (/^D\d/.test(code)) return { name: `~${owner}`, rest };
  const name = ABBREVIATED[code] ?? OPERATORS[code];
  return name ? { name, rest } : sourceName(text);
}

/** `_Z`, perhaps `N` and the `K` of a const method, and then a part that `functionPart` reads. */
const FUNCTION_START = /^_?Z(?:(?<nested>N)K?)?(?=S[tasio]|[1-9]|(?:nw|na)[jmy]|(?:dl|da)Pv)/;

/**
 * A function's qualified name from a public symbol, which the engine gives without its underscore.
 * The name ends with `…` where it has template arguments or an operator, which are not read.
 */
export function demangleFunction(symbol: string): string {
  const start = FUNCTION_START.exec(symbol);
  if (!start) return symbol;
  const isNested = start.groups?.nested !== undefined;
  const parts: string[] = [];
  let rest = symbol.slice(start[0].length);
  for (;;) {
    const part = functionPart(rest, parts.at(-1));
    // A length that runs past the end.
    if (!part && /^\d/.test(rest)) return symbol;
    if (!part) break;
    const hasMore = isNested || rest.startsWith('St');
    parts.push(part.name);
    rest = part.rest.replace(ABI_TAG, '');
    if (!hasMore) break;
  }
  // The parameters' types always follow, so without them this is some other name.
  if (!/^[A-Za-z\d]/.test(rest)) return symbol;
  const isComplete = !isNested || rest.startsWith('E');
  return parts.join('::') + (isComplete ? '' : '…');
}
