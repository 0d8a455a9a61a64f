// Visual Studio's natvis expressions, in the forms that the engine takes. It has fewer format specifiers, and reads one that it
// lacks as an unknown name, which costs the whole value.

const COUNT = /\[[^\]]*\]|\d+/.source;
const SPECIFIER = /(?:view|expand)\([^()]*\)|handle|bstr|env|nvo|n[adrx]|h[rv]|en|w[cm]|s(?:32|8|u)?b?|[xXhHb]b?|[cdoueEfgG!]/g;
/** The specifiers at an expression's end, after one comma or several. A count comes first. */
const TAIL = new RegExp(`,\\s*(${COUNT})?((?:[\\s,]*(?:${SPECIFIER.source})){0,6})\\s*$`);

/** The engine's nearest, or '' where a value reads well enough without. */
const NEAREST: Record<string, string> = {
  ...Object.fromEntries(['X', 'h', 'H', 'xb', 'Xb', 'hb', 'Hb'].map((name) => [name, 'x'])),
  ...Object.fromEntries(['e', 'E', 'f', 'g', 'G', 'nr', 'nx', 'nvo', 'handle'].map((name) => [name, ''])),
  bb: 'b',
  u: 'd',
};

function mendSpecifiers(expression: string): string {
  return expression.replace(TAIL, (_, count: string = '', letters: string) => {
    const specifiers = (letters.match(SPECIFIER) ?? []).filter((name) => !name.startsWith('view(')).map((name) => NEAREST[name] ?? name);
    // The engine takes `nax`, but not `xna`.
    const ordered = [...specifiers.filter((name) => name === 'na'), ...specifiers.filter((name) => name !== 'na')];
    const tail = count + ordered.join('');
    return tail && `,${tail}`;
  });
}

/** A string or character literal, or the start of a cast such as `char(code)`. */
const LITERAL_OR_CAST =
  /"(?:\\.|[^"\\])*"|[LuU]?'(?:\\.|[^'\\])*'|(?<![\w<]\s*)\b(bool|char|wchar_t|short|int|long|unsigned|float|double)\s*\((?!\s*[*&]\s*\))/g;

/** The engine reads neither such a cast nor the null character. */
export function mendCasts(expression: string): string {
  return expression.replace(LITERAL_OR_CAST, (match, type?: string) => {
    if (type) return `(${type})(`;
    return match.replace(/^[LuU]?'\\0'$/, '((char)0)');
  });
}

/** For an expression whose value is shown, which may end with specifiers. */
export const mendShown = (expression: string): string => mendSpecifiers(mendCasts(expression));
