const OPENERS = '<([{`';
const CLOSERS = ">)]}'";
/** The brackets of an operator's name are not brackets. */
const OPERATOR = /\boperator(\(\)|\[\]|->\*?|<=>|[<>]{1,2}=?| (new|delete)(\[\])?| )/g;
const QUALIFIERS = /^\)( ?(const|volatile|noexcept|__ptr64|&))*$/;

/** `static bool ui::Widget::paint(int) const` becomes `ui::Widget::paint`, as a PDB names it. */
export function withoutSignature(name: string): string {
  const masked = name.replace(OPERATOR, (operator) => '_'.repeat(operator.length));
  const lastClose = masked.lastIndexOf(')');
  const hasParameters = lastClose > 0 && QUALIFIERS.test(masked.slice(lastClose));
  let start = 0;
  let end = name.length;
  let depth = 0;
  for (let at = hasParameters ? lastClose : name.length - 1; at >= 0 && start === 0; at--) {
    const character = masked[at]!;
    if (CLOSERS.includes(character)) depth++;
    else if (OPENERS.includes(character)) depth--;
    if (depth !== 0) continue;
    if (hasParameters && end === name.length) end = at;
    // Only a name with parameters has a return type before it.
    else if (hasParameters && character === ' ') start = at + 1;
  }
  return name.slice(start, end).replace(/^[*&]+/, '') || name;
}

/** A symbol file is named after its PDB. */
export const symName = (pdbName: string): string => `${pdbName.replace(/\.pdb$/i, '')}.sym`;
