// C++ and Rust names, made short enough to read.

/** A choice: a name up to this long is read at a glance, template arguments and all. */
const LONGEST_WHOLE_NAME = 60;
/** Of the arguments with their brackets. `<int>` or `<lambda_1>` says more than the mark that would replace it. */
const LONGEST_KEPT_ARGUMENTS = 14;
/** Operators come first, since their brackets open and close nothing. */
const BRACKETS = /\boperator ?(?:<=>|<<=?|>>=?|[<>]=?|->)|->|[<>]/g;

export interface NamePart {
  text: string;
  /** What stands between a pair of angle brackets, and is better left out. */
  isFolded: boolean;
}

/** Joined, the parts are the name. A name that was cut short is folded from its last open bracket on. */
export function nameParts(name: string): NamePart[] {
  if (name.length <= LONGEST_WHOLE_NAME) return [{ text: name, isFolded: false }];
  const parts: NamePart[] = [];
  let done = 0;
  let opened = 0;
  let depth = 0;
  const foldUpTo = (end: number): void => {
    // Brackets that follow no name hold what matters: Rust's `<T as Trait>::f`, or a lambda's own name.
    if (end - opened < LONGEST_KEPT_ARGUMENTS || opened === 0 || name[opened - 1] === ':') return;
    parts.push({ text: name.slice(done, opened + 1), isFolded: false }, { text: name.slice(opened + 1, end), isFolded: true });
    done = end;
  };
  for (const { 0: token, index } of name.matchAll(BRACKETS)) {
    if (token === '<') {
      if (depth === 0) opened = index;
      depth++;
    } else if (token === '>' && depth > 0) {
      depth--;
      if (depth === 0) foldUpTo(index);
    }
  }
  if (depth > 0) foldUpTo(name.length);
  return [...parts, { text: name.slice(done), isFolded: false }];
}

/** `std::map<…>::find`. */
export function briefName(name: string): string {
  return nameParts(name)
    .map(({ text, isFolded }) => (isFolded ? '…' : text))
    .join('');
}
