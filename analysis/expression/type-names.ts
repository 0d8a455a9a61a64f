/** `std::map<int,char>` gives `std::map` and the two arguments. A name that does not end with its template arguments has none. */
export function splitTemplate(name: string): { template: string; args: string[] } {
  // Of the last group in brackets: where it opens, and where each of its parts ends.
  let open = -1;
  let ends: number[] = [];
  let depth = 0;
  for (let at = 0; at < name.length; at++) {
    const char = name[at]!;
    if ('<(['.includes(char)) {
      if (depth === 0) {
        open = at;
        ends = [];
      }
      depth++;
    }
    const closes = '>)]'.includes(char);
    if (depth === 1 && (closes || char === ',')) ends.push(at);
    if (closes) depth--;
  }
  if (!name.endsWith('>') || open <= 0) return { template: name, args: [] };
  const args = ends.map((end, index) => name.slice((ends[index - 1] ?? open) + 1, end).trim());
  return { template: name.slice(0, open), args: args.filter(Boolean) };
}

export const withoutQualifiers = (name: string): string =>
  name.replace(/^(\s*(const|volatile|struct|class|union|enum)\b)+|(\b(const|volatile|__ptr64)\s*)+$/g, '').trim();

const DEFAULT_ARGUMENT = /^std::(allocator|char_traits|less|hash|equal_to|default_delete)</;
/** A name comes from a PDB, and so could be nested deeply enough to take minutes. */
const DEEPEST_TEMPLATE = 12;
const STRING_PREFIXES: Record<string, string> = { char: '', wchar_t: 'w', char8_t: 'u8', char16_t: 'u16', char32_t: 'u32' };

/** A standard type as the source writes it: no default arguments, no inline namespaces. */
export function friendlyName(name: string, depth = 0): string {
  if (!name.includes('std::') || depth > DEEPEST_TEMPLATE) return name;
  const [, prefix = '', core = name, suffix = ''] = /^(const )?(.*>)([^<>]*)$/.exec(name) ?? [];
  const { template, args } = splitTemplate(core);
  if (args.length === 0) return name.replace(/^(std::\w+::)(__cxx11|_V2)::/, '$1');
  const plain = template.replace('__cxx11::', '');
  const string = /^std::basic_(string(_view)?)$/.exec(plain);
  if (string && Object.hasOwn(STRING_PREFIXES, args[0]!)) return `${prefix}std::${STRING_PREFIXES[args[0]!]}${string[1]}${suffix}`;
  while (plain.startsWith('std::') && args.length > 1 && DEFAULT_ARGUMENT.test(args.at(-1)!)) args.pop();
  return `${prefix}${plain}<${args.map((argument) => friendlyName(argument, depth + 1)).join(', ')}>${suffix}`;
}
