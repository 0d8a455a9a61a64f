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

const ASSIGNMENT = /^(\+\+|--|(<<|>>|[-+*/%&|^])=)$/;

function tokenize(text: string): string[] {
  const tokens: string[] = [];
  let at = 0;
  while (at < text.length) {
    TOKEN.lastIndex = at;
    const token = TOKEN.exec(text)?.[0];
    if (token === undefined) throw refusedByGate(text.slice(at, at + 20), 'it is not part of an expression');
    if (token.trim()) tokens.push(token);
    at += token.length;
  }
  return tokens;
}

/** `=` is allowed only where it names a field of a new object, as in `new { Name = x }`. */
function checkNoAssignment(tokens: string[]): void {
  const openBrackets: string[] = [];
  for (const [index, token] of tokens.entries()) {
    const before = tokens[index - 1] ?? '';
    if ('([{'.includes(token)) openBrackets.push(token === '{' && before === 'new' ? 'new {' : token);
    else if (')]}'.includes(token)) openBrackets.pop();
    const namesField = openBrackets.at(-1) === 'new {' && ['{', ','].includes(tokens[index - 2] ?? '') && /^\w+$/.test(before);
    if (ASSIGNMENT.test(token) || (token === '=' && !namesField))
      throw refusedByGate(`${before} ${token}`, 'it assigns', remedy('change-on-purpose'));
  }
}

/** After `@`, `$` or `@!`, quoted text is a name, and not a string. */
function checkQuoted(tokens: string[], index: number): void {
  const token = tokens[index]!;
  const before = tokens[index - 1] ?? '';
  if (/[@$]$/.test(before)) throw refusedByGate(before + token, 'a quoted name could hide anything');
  if (before === '!' && tokens[index - 2] === '@') throw refusedByGate(`@${token}`, 'a quoted name could hide anything');
}

function checkName(tokens: string[], index: number): void {
  const [token = '', next, second, third] = tokens.slice(index, index + 4);
  if (token.includes('$') && !VARIABLES.test(token.replace(/^@?\$/, '')))
    throw refusedByGate(token, 'only the built-in variables, such as @$curprocess, may be used');
  if (/^@*Debugger$/i.test(token) && !(next === '.' && second === 'Sessions'))
    throw refusedByGate(
      tokens.slice(index, index + 5).join(''),
      'only Debugger.Sessions may be read; the rest runs commands, reaches files or changes settings',
    );
  if (CHANGES.test(token) && tokens[index - 1] === '.') throw refusedByGate(token, 'it runs a command or changes the target');
  // As in `int (*)[4]`.
  const isPointerType = second === '*' && third === ')';
  const isCall = next === '(' && !isPointerType && /^[\p{L}_@]/u.test(token);
  if (isCall && !METHODS.has(token))
    throw refusedByGate(`${token}(`, 'only LINQ, string and TTD query methods may be called', remedy('allow-calls'));
}

export function checkModelExpression(text: string): void {
  const tokens = tokenize(text);
  for (const [index, token] of tokens.entries()) {
    if (/^["'`]/.test(token)) checkQuoted(tokens, index);
    else checkName(tokens, index);
  }
  checkNoAssignment(tokens);
}
