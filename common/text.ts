/** The last part of a path from any system. */
export function baseName(path: string): string {
  return path.slice(Math.max(path.lastIndexOf('/'), path.lastIndexOf('\\')) + 1);
}

export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

/** Removes terminal escapes and the marks that reorder text. Other control characters, but tabs and line ends, become their pictures. */
export function stripEscapes(text: string): string {
  /* eslint-disable no-control-regex */
  return text
    .replace(
      /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\x7f-\x9f\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu,
      '',
    )
    .replace(/[\0-\x08\x0b\x0c\x0e-\x1f]|\r(?!\n|$)/g, (char) => String.fromCharCode(0x2400 + char.charCodeAt(0)));
  /* eslint-enable no-control-regex */
}

/** `*` and `?` wildcards, without regard to case. It backtracks to the last star only, so no pattern is slow. */
export function matchesWildcard(pattern: string, text: string): boolean {
  const wanted = pattern.toLowerCase();
  const given = text.toLowerCase();
  let inPattern = 0;
  let inText = 0;
  let lastStar: { inPattern: number; inText: number } | undefined;
  while (inText < given.length) {
    if (wanted[inPattern] === '*') {
      inPattern++;
      lastStar = { inPattern, inText };
    } else if (wanted[inPattern] === '?' || wanted[inPattern] === given[inText]) {
      inPattern++;
      inText++;
    } else if (lastStar) {
      // Let the star take one more character, and try the rest again.
      lastStar.inText++;
      ({ inPattern, inText } = lastStar);
    } else return false;
  }
  return /^\**$/.test(wanted.slice(inPattern));
}

/** Applies `change` to every string in a JSON value. */
export function mapStrings<T>(value: T, change: (text: string, key: string) => string, key = ''): T {
  if (typeof value === 'string') return change(value, key) as T;
  if (Array.isArray(value)) return (value as unknown[]).map((item) => mapStrings(item, change, key)) as T;
  if (typeof value !== 'object' || value === null) return value;
  const result: Record<string, unknown> = {};
  for (const [name, item] of Object.entries(value as Record<string, unknown>)) result[name] = mapStrings(item, change, name);
  return result as T;
}
