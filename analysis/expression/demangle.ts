// Enough of the Itanium scheme, which GCC and MinGW use, for the names of plain classes and functions.
// In it a name is its length and then its text, and `N…E` encloses the parts of a qualified one.

const BUILT_IN: Record<string, string> = { i: 'int', j: 'unsigned int', l: 'long', d: 'double', b: 'bool', PKc: 'char const *' };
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
  return text.startsWith('St') ? { name: 'std', rest: text.slice(2) } : sourceName(text);
}

/** For plain and nested class names. Others are returned as they are. */
export function demangleClass(name: string): string {
  if (Object.hasOwn(BUILT_IN, name)) return BUILT_IN[name]!;
  const parts: string[] = [];
  // GCC puts a star before the name of a class that is local to its file.
  let rest = name.replace(/^\*/, '').replace(/^N(.*)E$/, '$1');
  while (rest) {
    const part = classPart(rest);
    if (!part) return name;
    parts.push(/^_GLOBAL__N_\d+$/.test(part.name) ? "`anonymous namespace'" : part.name);
    rest = part.rest;
  }
  return parts.join('::');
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
    // The tag of libstdc++'s newer ABI says nothing to a reader.
    rest = part.rest.replace(/^B5cxx11/, '');
    if (!hasMore) break;
  }
  // The parameters' types always follow, so without them this is some other name.
  if (!/^[A-Za-z\d]/.test(rest)) return symbol;
  const isComplete = !isNested || rest.startsWith('E');
  return parts.join('::') + (isComplete ? '' : '…');
}
