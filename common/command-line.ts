// Windows command lines. In the C runtime's rules, backslashes are special only before a quotation mark: there each pair is one
// backslash, and one that is left over makes the mark a plain character.

/** File systems allow 255 characters in a name. A longer one is not tried as a file, since the lookup would throw. */
const LONGEST_FILE_NAME = 250;
/** Bounds the lookups for a line with very many spaces. */
const LONGEST_UNQUOTED_PATH = 1024;

function quote(argument: string): string {
  if (/^[^\s"]+$/.test(argument)) return argument;
  // The closing mark counts too, so backslashes at the end are doubled.
  const escaped = argument.replace(/(\\*)("|$)/g, (_, slashes: string, mark: string) => slashes + slashes + (mark ? '\\"' : ''));
  return `"${escaped}"`;
}

/** Joins arguments so that the C runtime splits them into the same ones. */
export const commandLine = (args: string[]): string => args.map(quote).join(' ');

/** The program and the rest. An unquoted path may hold spaces, so the shortest start that is a file wins, as in Windows. */
export function splitProgram(line: string, isFile: (path: string) => boolean): [program: string, rest: string] {
  const text = line.trim();
  const quoted = /^"([^"]*)"?\s*(.*)$/s.exec(text);
  if (quoted) return [quoted[1]!, quoted[2]!];
  const wordEnds = [...text.slice(0, LONGEST_UNQUOTED_PATH).matchAll(/\s+|$/g)].map((match) => match.index);
  const endsFile = (index: number): boolean => {
    const path = text.slice(0, index);
    const nameLength = index - path.lastIndexOf('/');
    return !path.includes('\0') && nameLength < LONGEST_FILE_NAME && isFile(path);
  };
  const end = wordEnds.find(endsFile) ?? wordEnds[0]!;
  return [text.slice(0, end), text.slice(end).trimStart()];
}

/** Splits arguments as the C runtime does. */
export function splitArguments(text: string): string[] {
  const args: string[] = [];
  // `undefined` between arguments, since `""` is an argument that is empty.
  let current: string | undefined;
  let inQuotes = false;
  for (const [piece, slashesBeforeMark] of text.matchAll(/(\\*)"|[^]/g)) {
    if (slashesBeforeMark !== undefined) {
      current = (current ?? '') + '\\'.repeat(Math.floor(slashesBeforeMark.length / 2));
      if (slashesBeforeMark.length % 2 === 1) current += '"';
      else inQuotes = !inQuotes;
    } else if (inQuotes || !/[ \t]/.test(piece)) {
      current = (current ?? '') + piece;
    } else if (current !== undefined) {
      args.push(current);
      current = undefined;
    }
  }
  return current === undefined ? args : [...args, current];
}
