// The types and values of C++'s literals, on Windows, where a `long` has 32 bits.

const INTEGER_TYPES = [
  { name: 'int', bits: 32n, isSigned: true },
  { name: 'unsigned int', bits: 32n, isSigned: false },
  { name: '__int64', bits: 64n, isSigned: true },
  { name: 'unsigned __int64', bits: 64n, isSigned: false },
  { name: '__int128', bits: 128n, isSigned: true },
  { name: 'unsigned __int128', bits: 128n, isSigned: false },
];
const CHARACTER_TYPES: Record<string, string> = { L: 'wchar_t', u: 'char16_t', U: 'char32_t', u8: 'char8_t' };
const ESCAPE = /\\(x[\da-fA-F]{1,4}|u[\da-fA-F]{4}|u\{(?:10)?[\da-fA-F]{1,4}\}|u\{[\da-fA-F]{5}\}|[0-7]{1,3}|.)/g;
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\r', a: '\x07', b: '\b', f: '\f', v: '\v' };

/** The first type that holds the value and that its suffix allows. Without `u`, a decimal number is never an `unsigned int`. */
export function integerType(value: bigint, suffix = '', isDecimal = true): string {
  const isUnsigned = /u/i.test(suffix);
  const fewestBits = /ll|i64/i.test(suffix) ? 64n : 32n;
  const fitting = INTEGER_TYPES.find(({ bits, isSigned }) => {
    const isAllowed = isUnsigned ? !isSigned : isSigned || !isDecimal || bits > 32n;
    return isAllowed && bits >= fewestBits && value < 1n << (isSigned ? bits - 1n : bits);
  });
  return (fitting ?? INTEGER_TYPES.at(-1)!).name;
}

/** `digits` may have C++'s separators, and the engine's prefix for decimal, `0n`. */
export function integerLiteral(digits: string, suffix: string): { value: bigint; type: string } {
  const plain = digits.replaceAll("'", '').replace(/^0(?=[0-7]+$)/, '0o');
  const value = BigInt(plain.replace(/^0n/i, ''));
  return { value, type: integerType(value, suffix, !/^0[xbo]/i.test(plain)) };
}

export function unescape(text: string): string {
  return text.replace(ESCAPE, (_, escape: string) => {
    if (escape.startsWith('u{')) return String.fromCodePoint(parseInt(escape.slice(2), 16));
    if (/^[xu]./.test(escape)) return String.fromCharCode(parseInt(escape.slice(1), 16));
    if (/^[0-7]/.test(escape)) return String.fromCharCode(parseInt(escape, 8));
    return ESCAPES[escape] ?? escape;
  });
}

/** Text is UTF-8, but a hex or octal escape stands for one byte. */
export function narrowBytes(text: string): Buffer {
  const pieces = text.match(new RegExp(`${ESCAPE.source}|[^\\\\]+`, 'g')) ?? [];
  return Buffer.concat(pieces.map((piece) => Buffer.from(unescape(piece), /^\\[x0-7]/.test(piece) ? 'latin1' : 'utf8')));
}

/** Several characters make an `int`, as in the tag `'Pool'`. */
export function characterLiteral(prefix: string, text: string): { value: number; type: string } {
  const codes = Array.from(text, (character) => character.codePointAt(0)!);
  if (codes.length > 1 && !prefix) return { value: codes.reduce((value, code) => (value << 8) | (code & 0xff)), type: 'int' };
  const [value = 0] = codes;
  return { value, type: CHARACTER_TYPES[prefix] ?? (value > 0xff ? 'wchar_t' : 'char') };
}
