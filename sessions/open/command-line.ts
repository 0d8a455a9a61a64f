/** Joins arguments so that the C runtime splits them into the same ones. */
export function commandLine(args: string[]): string {
  return args
    .map((argument) =>
      /^[^\s"]+$/.test(argument)
        ? argument
        : `"${argument.replace(/(\\*)("|$)/g, (_, slashes: string, quote: string) => slashes + slashes + (quote && '\\"'))}"`,
    )
    .join(' ');
}

/** The program and the rest. An unquoted path may hold spaces, so the shortest start that is a file wins, as in Windows. */
export function splitProgram(line: string, isFile: (path: string) => boolean): [program: string, rest: string] {
  const text = line.trim();
  const quoted = /^"([^"]*)"?\s*(.*)$/s.exec(text);
  if (quoted) return [quoted[1]!, quoted[2]!];
  const ends = [...text.slice(0, 1024).matchAll(/\s+|$/g)].map((match) => match.index);
  const end =
    ends.find(
      (index) => !text.slice(0, index).includes('\0') && index < 250 + text.lastIndexOf('/', index) && isFile(text.slice(0, index)),
    ) ?? ends[0]!;
  return [text.slice(0, end), text.slice(end).trimStart()];
}

/** Splits arguments as the C runtime does. */
export function splitArguments(text: string): string[] {
  const args: string[] = [];
  let [current, quoted] = [undefined as string | undefined, false];
  for (const [piece, slashes] of text.matchAll(/(\\*)"|[^]/g)) {
    if (slashes === undefined && !quoted && /[ \t]/.test(piece)) current = void (current !== undefined && args.push(current));
    else if (slashes === undefined) current = (current ?? '') + piece;
    else {
      current = (current ?? '') + slashes.slice(0, slashes.length >> 1) + (slashes.length % 2 ? '"' : '');
      quoted = quoted === Boolean(slashes.length % 2);
    }
  }
  return current === undefined ? args : [...args, current];
}
