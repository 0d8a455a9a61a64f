const BUILT_IN: Record<string, string> = { i: 'int', j: 'unsigned int', l: 'long', d: 'double', b: 'bool', PKc: 'char const *' };

/** Enough of the Itanium scheme, which GCC and MinGW use, for plain and nested class names. Others are returned as they are. */
export function demangleClass(name: string): string {
  const parts: string[] = [];
  let rest = name.replace(/^\*/, '').replace(/^N(.*)E$/, '$1');
  for (let match; (match = /^(St)|^\d+/.exec(rest));) {
    const end = match[0].length + (match[1] ? 0 : Number(match[0]));
    parts.push(match[1] ? 'std' : rest.slice(match[0].length, end).replace(/^_GLOBAL__N_\d+$/, "`anonymous namespace'"));
    rest = rest.slice(end);
  }
  return Object.hasOwn(BUILT_IN, name) ? BUILT_IN[name]! : rest ? name : parts.join('::');
}

const OPERATORS: Record<string, string> = { nw: 'operator new', na: 'operator new[]', dl: 'operator delete', da: 'operator delete[]' };
const ABBREVIATED: Record<string, string> = { St: 'std', Sa: 'std::allocator', Ss: 'std::string', Si: 'std::istream', So: 'std::ostream' };

/**
 * A function's qualified name from a public symbol in the same scheme, which the engine gives without its underscore.
 * The name ends with `…` where it has template arguments or an operator, which are not read.
 */
export function demangleFunction(symbol: string): string {
  const start = /^_?Z(?:(N)K?)?(?=S[tasio]|[1-9]|(?:nw|na)[jmy]|(?:dl|da)Pv)/.exec(symbol);
  if (!start) return symbol;
  const [nested, parts] = [Boolean(start[1]), [] as string[]];
  let rest = symbol.slice(start[0].length);
  for (let match; (match = /^(?:S[tasio]|nw|na|dl|da|[CD]\d|\d+)/.exec(rest));) {
    const [code] = match;
    const end = code.length + (Number(code) || 0);
    if (end > rest.length) return symbol;
    const special = /^[CD]/.test(code) ? `${code[0] === 'D' ? '~' : ''}${parts.at(-1)}` : (ABBREVIATED[code] ?? OPERATORS[code]);
    parts.push(special ?? rest.slice(code.length, end));
    rest = rest.slice(end).replace(/^B5cxx11/, '');
    if (!nested && code !== 'St') break;
  }
  // The parameters' types always follow, so without them this is some other name.
  if (!/^[A-Za-z\d]/.test(rest)) return symbol;
  return `${parts.join('::')}${nested && !rest.startsWith('E') ? '…' : ''}`;
}
