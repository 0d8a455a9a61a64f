// The names that a function's source mentions, up to the line where it is stopped. It reads C, C++ and Rust by their braces alone.

export interface Mention {
  name: string;
  /** From 0. */
  line: number;
}

interface Block {
  /** The text before its brace, as tokens. */
  header: Mention[];
  mentions: Mention[];
  hasStatements: boolean;
}

/** Comments, directives, raw strings, strings and characters. They are matched so that what is in them is not. */
const NOT_CODE =
  /\/\/.*|\/\*[^]*?(?:\*\/|$(?![^]))|^[ \t]*#.*|R"([^(\s]{0,16})\([^]*?\)\1"|"(?:\\[^]|[^"\\\n])*"|'(?:\\.[^'\n]{0,8}|[^'\\\n])'/;
const TOKEN = new RegExp(`${NOT_CODE.source}|(?<code>[\\p{L}\\p{N}_]+|->|::|\\.\\.|[{}()[;.|])`, 'gmu');
const CONTROL = new Set([
  'if',
  'else',
  'for',
  'while',
  'do',
  'switch',
  'case',
  'default',
  'try',
  'catch',
  '__try',
  '__except',
  'loop',
  'match',
]);
/** What follows these is a member, and no variable of the function. */
const ACCESS = new Set(['.', '->', '::']);

function* tokensOf(text: string): Generator<Mention, void> {
  let line = 0;
  let lineEnd = text.indexOf('\n');
  let previous = '';
  for (const { groups, index } of text.matchAll(TOKEN)) {
    while (lineEnd >= 0 && lineEnd < index) {
      line++;
      lineEnd = text.indexOf('\n', lineEnd + 1);
    }
    const name = groups?.code;
    if (name && !(ACCESS.has(previous) && /\w/.test(name))) yield { name, line };
    previous = name ?? previous;
  }
}

const isControl = ({ header }: Block): boolean => header.some(({ name }) => CONTROL.has(name));
const startsParameters = ({ name }: Mention): boolean => ['(', '[', '|'].includes(name);
const isFunction = (block: Block): boolean => !isControl(block) && block.header.some(startsParameters);

/** What stays in sight of a block that has ended: all of an initializer, and the name that a lambda is given. */
function remainsOf(block: Block, rest: Mention[]): Mention[] {
  if (isControl(block)) return [];
  if (!block.hasStatements) return [...block.header, ...block.mentions, ...rest];
  return block.header.slice(0, Math.max(0, block.header.findIndex(startsParameters)));
}

/** `text` ends with the line `stoppedLine`. Blocks that have ended are left out, since their names may mean other variables. */
export function mentionsUpTo(text: string, stoppedLine: number): Mention[] {
  const open: Block[] = [];
  const onStoppedLine: Mention[] = [];
  let statement: Mention[] = [];
  // The semicolons of a `for` do not end a statement.
  let parentheses = 0;
  for (const token of tokensOf(text)) {
    if (token.line >= stoppedLine) onStoppedLine.push(token);
    else if (token.name === '{') {
      open.push({ header: statement, mentions: [], hasStatements: false });
      statement = [];
      parentheses = 0;
    } else if (token.name === '}') {
      const block = open.pop();
      statement = block ? remainsOf(block, statement) : [];
    } else if (token.name === ';' && parentheses <= 0) {
      const block = open.at(-1);
      for (const mention of statement) block?.mentions.push(mention);
      if (block) block.hasStatements = true;
      statement = [];
    } else {
      if (token.name === '(') parentheses++;
      if (token.name === ')') parentheses--;
      statement.push(token);
    }
  }
  const start = open.findLastIndex(isFunction);
  const inFunction = start < 0 ? [] : open.slice(start).flatMap(({ header, mentions }) => [...header, ...mentions]);
  return [...inFunction, ...statement, ...onStoppedLine].filter(({ name }) => /^[\p{L}_]/u.test(name));
}
