// The gate for `dx` and for breakpoint conditions in the engine's syntax. The data model can run commands and write
// files, and text can be disguised in many ways, so roots and methods are listed, and nothing may be stored.
import { refusedByGate } from '../../common/errors/access';
import { remedy } from '../../common/errors/remedy';

const TOKEN =
  /\s+|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|`anonymous namespace'|[\p{L}\p{N}_$@]+|=>|->|::|\+\+|--|<<=|>>=|[=!<>]=|[-+*/%&|^]=|[-+*/%&|^~!<>=?:.,()[\]{}`#]/uy;
const VARIABLES =
  /^(cur(session|process|thread|stack|frame)|t\d+|teb|peb|ip|ra|retreg(64)?|csp|ea2?|proc|thread|exentry|tid|tpid|ptrsize|pagesize|eventip|scopeip|exr_\w+|bug_\w+|frame|pcr|prcb)$/;
const METHODS = new Set(
  `Select SelectMany Where OrderBy OrderByDescending ThenBy ThenByDescending GroupBy Count First FirstOrDefault FirstNonError Last LastOrDefault Single Take TakeWhile Skip SkipWhile Any All
  AllNonError Sum Min Max Average Distinct Reverse Flatten Concat Contains Union Intersect Except Join SequenceEqual ToDisplayString StartsWith EndsWith IndexOf LastIndexOf Substring ToLower
  ToUpper Replace PadLeft PadRight Trim Calls Memory MemoryForPositionRange Heap ToSystemTime sizeof`.split(/\s+/),
);
const CHANGES = /^(ExecuteCommand|FileSystem|Terminate|Detach|SwitchTo|SeekTo|SetPosition|Remove|RemoveAll|SetBreakpoint\w*)$/;

export function checkModelExpression(text: string): void {
  const tokens: string[] = [];
  for (TOKEN.lastIndex = 0; TOKEN.lastIndex < text.length;) {
    const at = TOKEN.lastIndex;
    const token = TOKEN.exec(text)?.[0];
    if (token === undefined) throw refusedByGate(text.slice(at, at + 20), 'it is not part of an expression');
    if (token.trim()) tokens.push(token);
  }
  const open: string[] = [];
  for (const [index, token] of tokens.entries()) {
    const [before = '', after = ''] = [tokens[index - 1], tokens[index + 1]];
    if ('([{'.includes(token)) open.push(token === '{' && before === 'new' ? 'new' : token);
    else if (')]}'.includes(token)) open.pop();
    const names = open.at(-1) === 'new' && ['{', ','].includes(tokens[index - 2] ?? '') && /^\w+$/.test(before);
    if (/^(\+\+|--|(<<|>>|[-+*/%&|^])=)$/.test(token) || (token === '=' && !names))
      throw refusedByGate(`${before} ${token}`, 'it assigns', remedy('change-on-purpose'));
    if (/^["'`]/.test(token)) {
      if (/[@$]$/.test(before) && before !== '@') throw refusedByGate(before + token, 'a quoted name could hide anything');
      if (before === '@' || (before === '!' && tokens[index - 2] === '@'))
        throw refusedByGate(`@${token}`, 'a quoted name could hide anything');
      continue;
    }
    if (token.includes('$') && !VARIABLES.test(token.replace(/^@?\$/, '')))
      throw refusedByGate(token, 'only the built-in variables, such as @$curprocess, may be used');
    if (/^@*Debugger$/i.test(token) && !(after === '.' && tokens[index + 2] === 'Sessions'))
      throw refusedByGate(
        tokens.slice(index, index + 5).join(''),
        'only Debugger.Sessions may be read; the rest runs commands, reaches files or changes settings',
      );
    if (CHANGES.test(token) && before === '.')
      throw refusedByGate(token, 'it runs a command or changes the target', remedy('change-on-purpose'));
    // `int (*)[4]` is a type.
    const isCall = after === '(' && tokens.slice(index + 2, index + 4).join('') !== '*)' && /^[\p{L}_@]/u.test(token);
    if (isCall && !METHODS.has(token))
      throw refusedByGate(`${token}(`, 'only LINQ, string and TTD query methods may be called', remedy('allow-calls'));
  }
}
