// The classes and namespaces around a function or a type, from its qualified name.

/** The parts between the `::` that are outside all brackets. */
function partsOf(name: string): string[] {
  const parts: string[] = [];
  let depth = 0;
  let start = 0;
  for (let at = 0; at < name.length; at++) {
    // The brackets in an operator's name need not pair up.
    if (at === start && /^operator\b(?!\(\)::)/.test(name.slice(at))) break;
    if ('<(['.includes(name[at]!)) depth++;
    if ('>)]'.includes(name[at]!)) depth--;
    if (depth === 0 && name.startsWith('::', at)) {
      parts.push(name.slice(start, at));
      start = at + 2;
    }
  }
  return [...parts, name.slice(start)];
}

/** MSVC quotes the function around a lambda: `` `a::f'::`2'::<lambda_1> ``. */
const withoutQuotedFunction = (name: string): string => name.replace(/`(?!anonymous namespace')|(?<!`anonymous namespace)'/g, '');

/** `a::B::f` gives `a::B` and `a`. Some may be functions or blocks, in which nothing will be found. */
export function enclosingScopes(name: string): string[] {
  const parts = partsOf(withoutQuotedFunction(name));
  return parts.slice(1).map((_, index) => parts.slice(0, parts.length - 1 - index).join('::'));
}
