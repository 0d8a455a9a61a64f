// The C++ that expressions may be written in. It is parsed here, and not by the engine, so that containers can be
// indexed, and so that what can change the target is known before anything is evaluated.
import { tooLarge } from '../../common/errors/session';
import { badExpression, unknownName } from '../../common/errors/target';
import { characterLiteral, integerLiteral, integerType, narrowBytes, unescape } from './literals';

export type Expression =
  /** `type` is C++'s. `suffix` is one of Rust's, such as `u8`. */
  | { kind: 'integer'; value: bigint; type: string; suffix?: string }
  | { kind: 'float'; value: number; type: string }
  | { kind: 'character'; value: number; type: string }
  /** `bytes`: as a narrow string holds it. */
  | { kind: 'string'; value: string; bytes: Buffer }
  /** `global`: it was written `::name`. */
  | { kind: 'name'; name: string; global?: boolean }
  | { kind: 'member'; object: Expression; name: string }
  /** With `range` it is Rust's `object[index..end]`. */
  | { kind: 'index'; object: Expression; index: Expression; range?: { end?: Expression; inclusive: boolean } }
  | { kind: 'call'; callee: Expression; args: Expression[] }
  | { kind: 'unary'; operator: string; operand: Expression }
  | { kind: 'binary'; operator: string; left: Expression; right: Expression }
  /** `operator` is empty for `=`, and `+` for `+=` or `++`. */
  | { kind: 'assign'; operator: string; left: Expression; right: Expression; postfix?: boolean }
  | { kind: 'choice'; test: Expression; yes: Expression; no: Expression }
  /** `keyword` is the first word of `dynamic_cast` and its kin. */
  | { kind: 'cast'; type: string; operand: Expression; keyword?: string }
  | { kind: 'sizeof'; type: string }
  /** `Type{1, 2}`, or `{1, 2}` where the type is known; in Rust, a tuple or an array. */
  | { kind: 'braces'; type?: string; items: Expression[] };

/** What follows a comma, as in Visual Studio's watch window. */
export interface Format {
  radix?: 2 | 8 | 10 | 16;
  character?: boolean;
  /** Show as text, with characters of this many bytes. */
  text?: 1 | 2 | 4;
  count?: Expression;
  raw?: boolean;
  /** Show a number as the name of an error code or of a window message. */
  code?: 'error' | 'message';
  /** Text without quotes, and a number without its radix's prefix. */
  bare?: boolean;
  /** Show what a pointer points to, without the address. */
  noAddress?: boolean;
  /** The name of a natvis view. */
  view?: string;
}

// The parser and the evaluator recurse, so both are bounded, far above what anyone types.
const LONGEST = 4096;
const DEEPEST = 100;

/** The binary operators, from the loosest to the tightest. */
const PRECEDENCE = [['||'], ['&&'], ['|'], ['^'], ['&'], ['==', '!='], ['<', '<=', '>', '>='], ['<<', '>>'], ['+', '-'], ['*', '/', '%']];
/** There `flags & 4 == 4` tests the bit. */
const RUST_PRECEDENCE = [
  ['||'],
  ['&&'],
  ['==', '!=', '<', '<=', '>', '>='],
  ['|'],
  ['^'],
  ['&'],
  ['<<', '>>'],
  ['+', '-'],
  ['*', '/', '%'],
];
const ASSIGNMENTS = ['=', '+=', '-=', '*=', '/=', '%=', '&=', '|=', '^=', '<<=', '>>='];

const OPERATOR = /<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|[-+*/%&|^<>=!~?:.,()[\]{}]/y;
/** With `@` or `$` before a register, and `@1` after a hidden variable. */
const WORD = /`anonymous namespace'|[@$]*[\p{L}_$][\p{L}\p{N}_$]*(@\d+)?/uy;
const MODULE = /[\w$]+(\.(exe|dll|sys))?!(?!=)/iy;
/** As the engine prints an address: 00007ff6`12340000. */
const SPLIT_ADDRESS = /(?:0x)?(?<high>[\da-f]+)`(?<low>[\da-f]{8})\b/iy;
const FLOAT = /(?<digits>(\d+\.\d*|\.\d+)(e[-+]?\d+)?|\d+e[-+]?\d+)(?<suffix>[fl]?)/iy;
/** `0n` is the engine's prefix for decimal. */
const INTEGER = /(?<digits>0x[\da-f']+|0b[01']+|(?:0n)?\d[\d']*)(?<suffix>u?(?:l{0,2}|i64)u?)\b/iy;
const QUOTED = /(?<prefix>L|u8|u|U|)(?<quote>["'])(?<body>(?:\\.|(?!\k<quote>)[^\\])*)\k<quote>/y;
const NAMED_CAST = /(static|reinterpret|const|dynamic)_cast\s*(?=<)/y;
/** Words, then perhaps template arguments, then stars and ampersands. Only such text is looked up as a type. */
const LIKE_A_TYPE = /^[\p{L}_:`][\p{L}\p{N}_:!`'\s]*(<.*>[\w:\s]*)?[\s*&]*(const[\s*&]*)?$/u;

/** `1_000`, `5u8` or `1.5f32`. A second dot belongs to a range. */
const RUST_NUMBER =
  /(?<digits>0x[\da-f_]+|0[bo][\d_]+|\d[\d_]*(?<fraction>\.\d[\d_]*)?)(?:(?<suffix>[iu](?:8|16|32|64|128|size))|(?<float>f32|f64))?(?![\w`]|\.(?!\.))/iy;
const RUST_CAST = /as\s+(?<type>(?:\*\s*(?:const|mut)\s+)?[\p{L}_][\p{L}\p{N}_:]*)/uy;

/** Visual Studio's specifiers. Those that are empty change nothing here, and are accepted so that its watches work. */
const FORMATS: Record<string, Format> = {
  x: { radix: 16 },
  h: { radix: 16 },
  xb: { radix: 16, bare: true },
  hb: { radix: 16, bare: true },
  d: { radix: 10 },
  u: { radix: 10 },
  o: { radix: 8 },
  b: { radix: 2 },
  bb: { radix: 2, bare: true },
  c: { character: true },
  s: { text: 1 },
  sb: { text: 1, bare: true },
  s8: { text: 1 },
  s8b: { text: 1, bare: true },
  su: { text: 2 },
  sub: { text: 2, bare: true },
  bstr: { text: 2 },
  s32: { text: 4 },
  s32b: { text: 4, bare: true },
  hr: { code: 'error' },
  wm: { code: 'message' },
  '!': { raw: true },
  na: { noAddress: true },
  nd: {},
  en: {},
};

const integer = (value: bigint, suffix?: string): Expression => ({ kind: 'integer', value, type: integerType(value), suffix });

function increment(operator: string, left: Expression, postfix: boolean): Expression {
  return { kind: 'assign', operator: operator === '++' ? '+' : '-', left, right: integer(1n), postfix };
}

/** Recursive descent, straight over the text. */
class Parser {
  private at = 0;
  private depth = 0;

  constructor(
    private readonly text: string,
    private readonly isType: (name: string) => boolean,
    private readonly isRust: boolean,
  ) {}

  private fail(expected: string): never {
    const rest = this.text.slice(this.at).trim();
    const place = rest ? `\`${rest.slice(0, 20)}\`` : 'the end';
    throw badExpression(this.text, `${expected} was expected at ${place}`);
  }

  /** Skips spaces, and then what the pattern matches there. */
  private take(pattern: RegExp): RegExpExecArray | null {
    while (/\s/.test(this.text[this.at] ?? '')) this.at++;
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.text);
    if (match) this.at += match[0].length;
    return match;
  }

  private accept(...operators: string[]): string | undefined {
    const start = this.at;
    const found = this.take(OPERATOR)?.[0];
    if (found && operators.includes(found)) return found;
    this.at = start;
    return undefined;
  }

  private expect(operator: string): void {
    if (!this.accept(operator)) this.fail(`\`${operator}\``);
  }

  /** The index of the bracket that closes the one at `start`, or -1. */
  private closing(start: number, open: string, close: string): number {
    for (let at = start, depth = 0; at < this.text.length; at++) {
      if (this.text[at] === open) depth++;
      if (this.text[at] === close) depth--;
      if (depth === 0) return at;
    }
    return -1;
  }

  /** `a<b>` is a template only before `::` or `{`; anywhere else it is a comparison. */
  private templateArguments(): string {
    const start = this.at;
    const end = this.text[start] === '<' ? this.closing(start, '<', '>') + 1 : 0;
    if (end === 0 || !/^\s*(::|\{)/.test(this.text.slice(end))) return '';
    this.at = end;
    return this.text.slice(start, end);
  }

  private name(): Expression & { kind: 'name' } {
    const start = this.at;
    const module = this.take(MODULE)?.[0] ?? '';
    const fromRoot = this.take(/::/y) !== null;
    const parts: string[] = [];
    do {
      const word = this.take(WORD)?.[0];
      if (!word) {
        this.at = start;
        this.fail('a value');
      }
      parts.push(word + this.templateArguments());
    } while (this.take(/::/y));
    return { kind: 'name', name: module + parts.join('::'), global: fromRoot && !module };
  }

  /** Items up to the closing bracket. */
  private list(close: string): Expression[] {
    const items: Expression[] = [];
    if (this.accept(close)) return items;
    do items.push(this.assignment());
    while (this.accept(','));
    this.expect(close);
    return items;
  }

  /** A type in parentheses, if that is what comes next. */
  private parenthesisedType(): string | undefined {
    const start = this.at;
    const end = this.accept('(') ? this.closing(this.at - 1, '(', ')') : -1;
    const type = end < 0 ? '' : this.text.slice(this.at, end).trim();
    const found = LIKE_A_TYPE.test(type) && this.isType(type);
    // No value ends in `*`, so this was meant as a cast.
    if (!found && LIKE_A_TYPE.test(type) && type.endsWith('*'))
      throw unknownName(this.text, `there is no type ${type.replace(/[\s*]+$/, '')}`);
    this.at = found ? end + 1 : start;
    return found ? type : undefined;
  }

  private rustLiteral(): Expression | undefined {
    const number = this.take(RUST_NUMBER)?.groups;
    const digits = number?.digits!.replaceAll('_', '');
    const isFloat = number?.fraction ?? number?.float;
    if (isFloat) return { kind: 'float', value: Number(digits), type: number!.float === 'f32' ? 'float' : 'double' };
    if (digits) return integer(BigInt(digits), number!.suffix?.toLowerCase());
    if (this.accept('[')) return { kind: 'braces', items: this.list(']') };
    if (!this.accept('(')) return undefined;
    const items = this.list(')');
    return items.length === 1 ? items[0] : { kind: 'braces', items };
  }

  /** After the opening bracket. */
  private subscript(object: Expression): Expression {
    if (!this.isRust) return { kind: 'index', object, index: this.enclosed(']') };
    const index = this.take(/(?=\.\.)/y) ? integer(0n) : this.assignment();
    const dots = this.take(/\.\.=?/y)?.[0];
    const end = dots && !this.take(/(?=\])/y) ? this.assignment() : undefined;
    this.expect(']');
    return { kind: 'index', object, index, ...(dots && { range: { end, inclusive: dots === '..=' } }) };
  }

  private number(): Expression | undefined {
    const address = this.take(SPLIT_ADDRESS)?.groups;
    if (address) return { kind: 'integer', ...integerLiteral(`0x${address.high}${address.low}`, 'ull') };
    const float = this.take(FLOAT)?.groups;
    if (float) return { kind: 'float', value: Number(float.digits), type: /f/i.test(float.suffix!) ? 'float' : 'double' };
    const whole = this.take(INTEGER)?.groups;
    return whole && { kind: 'integer', ...integerLiteral(whole.digits!, whole.suffix!) };
  }

  private quoted(): Expression | undefined {
    const literal = this.take(QUOTED)?.groups;
    if (!literal) return undefined;
    const value = unescape(literal.body!);
    return literal.quote === '"'
      ? { kind: 'string', value, bytes: narrowBytes(literal.body!) }
      : { kind: 'character', ...characterLiteral(literal.prefix!, value) };
  }

  private namedCast(): Expression | undefined {
    const keyword = this.take(NAMED_CAST)?.[1];
    if (!keyword) return undefined;
    const end = this.closing(this.at, '<', '>');
    if (end < 0) this.fail('`>`');
    const type = this.text.slice(this.at + 1, end);
    this.at = end + 1;
    return { kind: 'cast', type, operand: this.primary(), keyword };
  }

  private enclosed(close: string): Expression {
    const inner = this.assignment();
    this.expect(close);
    return inner;
  }

  private primary(): Expression {
    const simple = (this.isRust ? this.rustLiteral() : undefined) ?? this.number() ?? this.quoted() ?? this.namedCast();
    if (simple) return simple;
    if (this.accept('{')) return { kind: 'braces', items: this.list('}') };
    if (this.accept('(')) return this.enclosed(')');
    const name = this.name();
    return this.accept('{') ? { kind: 'braces', type: name.name, items: this.list('}') } : name;
  }

  /** With its class, as in `Base::id`, where that is given. A Rust tuple's fields are numbers. */
  private memberName(): string {
    const parts: string[] = [];
    do {
      const word = (this.take(WORD) ?? this.take(/\d+/y))?.[0] ?? this.fail("a member's name");
      parts.push(word + this.templateArguments());
    } while (this.take(/::/y));
    return parts.join('::');
  }

  /** `object` with the one postfix operator that follows it, if any does. */
  private withPostfix(object: Expression): Expression | undefined {
    if (this.take(/(?=\.\.)/y)) return undefined;
    if (this.accept('.', '->')) return { kind: 'member', object, name: this.memberName() };
    if (this.accept('[')) return this.subscript(object);
    if (this.accept('(')) return { kind: 'call', callee: object, args: this.list(')') };
    const operator = this.accept('++', '--');
    return operator ? increment(operator, object, true) : undefined;
  }

  private postfix(): Expression {
    let object = this.primary();
    for (;;) {
      const longer = this.withPostfix(object);
      if (!longer) return object;
      object = longer;
    }
  }

  private nested(parse: () => Expression): Expression {
    this.depth++;
    if (this.depth > DEEPEST) throw tooLarge("The expression's nesting", `${DEEPEST} levels`);
    const result = parse();
    this.depth--;
    return result;
  }

  private unary(): Expression {
    return this.nested(() => {
      if (this.take(/sizeof\b/y)) {
        const type = this.parenthesisedType();
        return type ? { kind: 'sizeof', type } : { kind: 'unary', operator: 'sizeof', operand: this.unary() };
      }
      const type = this.parenthesisedType();
      if (type) return { kind: 'cast', type, operand: this.unary() };
      const step = this.accept('++', '--');
      if (step) return increment(step, this.unary(), false);
      const operator = this.accept('-', '+', '!', '~', '*', '&');
      return operator ? { kind: 'unary', operator, operand: this.unary() } : this.postfix();
    });
  }

  /** With Rust's `as`. */
  private operand(): Expression {
    let operand = this.unary();
    for (;;) {
      const type = this.isRust ? this.take(RUST_CAST)?.groups?.type : undefined;
      if (!type) return operand;
      operand = { kind: 'cast', type, operand };
    }
  }

  private binary(level: number): Expression {
    const operators = (this.isRust ? RUST_PRECEDENCE : PRECEDENCE)[level];
    if (!operators) return this.operand();
    let left = this.binary(level + 1);
    for (;;) {
      const operator = this.accept(...operators);
      if (!operator) return left;
      left = { kind: 'binary', operator, left, right: this.binary(level + 1) };
    }
  }

  private assignment(): Expression {
    return this.nested(() => {
      const left = this.binary(0);
      if (this.accept('?')) {
        return { kind: 'choice', test: left, yes: this.enclosed(':'), no: this.assignment() };
      }
      const operator = this.accept(...ASSIGNMENTS);
      return operator ? { kind: 'assign', operator: operator.slice(0, -1), left, right: this.assignment() } : left;
    });
  }

  /** `10`, or `[size]`. */
  private count(): Expression | undefined {
    const digits = this.take(/0x[\da-f]+|\d+/iy)?.[0];
    if (digits) return integer(BigInt(digits));
    return this.accept('[') ? this.enclosed(']') : undefined;
  }

  /** What follows one comma: a count, letters, or both. */
  private specifier(): Format {
    const count = this.count();
    const view = this.take(/view\s*\(\s*(?<name>[^()\s]+)\s*\)/y)?.groups?.name;
    if (view) return { ...(count && { count }), view };
    const letters = this.take(/[a-z]\w*|!/iy)?.[0].toLowerCase();
    const isValid = letters ? Object.hasOwn(FORMATS, letters) : count !== undefined;
    if (!isValid)
      throw badExpression(this.text, `the format specifier is none of ${Object.keys(FORMATS).join(', ')}, view(NAME) or a count`);
    return { ...(count && { count }), ...(letters && FORMATS[letters]) };
  }

  whole(): { expression: Expression; format: Format } {
    const expression = this.assignment();
    const format: Format = {};
    while (this.accept(',')) Object.assign(format, this.specifier());
    if (this.text.slice(this.at).trim()) this.fail('an operator');
    return { expression, format };
  }
}

/** `isType` tells a cast from a parenthesised value. `isRust` gives Rust's literals, ranges, casts and precedence. */
export function parseExpression(
  text: string,
  isType: (name: string) => boolean,
  isRust = false,
): { expression: Expression; format: Format } {
  if (text.length > LONGEST) throw tooLarge('The expression', `${LONGEST} characters`);
  return new Parser(text, isType, isRust).whole();
}
