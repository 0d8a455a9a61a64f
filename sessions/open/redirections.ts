// `<` and `>` among a program's arguments. No shell starts it, so they are read here, as Visual Studio reads them.
import { commandLine, splitArguments } from '../../common/command-line';
import { badArgument } from '../../common/errors/session';
import type { Redirections } from '../../protocol';

/** One word of a command line. A quotation mark that a backslash escapes neither opens nor closes. */
const WORD = /(?:"(?:\\[\\"]|[^"])*"?|\\[\\"]|[^\s"])+/g;
const OPERATOR = /^(0?<|[12&]?>>?)\s*(.*)$/s;

/** Tells `>out.txt` and `<data\input` from arguments such as `<html>`, `>=5` and `>10`. */
const looksLikeFile = (text: string): boolean => /^[^=<>|?*][^<>|?*]*$/.test(text) && /\.[a-z]\w*$|[\\/]|^nul$/i.test(text);

function redirect(to: Redirections, operator: string, path: string): void {
  if (operator.endsWith('<')) {
    to.stdin = path;
    return;
  }
  const file = { path, append: operator.endsWith('>>') };
  if (!operator.startsWith('2')) to.stdout = file;
  if (operator.startsWith('2') || operator.startsWith('&')) to.stderr = file;
}

/** Returns the words that are left for the program. `unquote` gives the text that a word stands for. */
function takeFrom(words: string[], to: Redirections, unquote: (word: string) => string): string[] {
  const kept: string[] = [];
  const rest = words.values();
  for (const word of rest) {
    const [, operator, attached = ''] = OPERATOR.exec(word) ?? [];
    if (word === '2>&1') {
      // As in a shell, it goes where the output goes at this point of the line.
      to.stderr = to.stdout;
    } else if (word === '>&2' || word === '1>&2') {
      to.stdout = to.stderr;
    } else if (operator && !attached) {
      const path = unquote(rest.next().value ?? '');
      if (!path)
        throw badArgument(
          `No file follows \`${operator}\` in the program's arguments.`,
          'Name one. To pass the sign itself, give the arguments as one string, with the sign in quotation marks.',
        );
      redirect(to, operator, path);
    } else if (operator && looksLikeFile(unquote(attached))) {
      redirect(to, operator, unquote(attached));
    } else {
      kept.push(word);
    }
  }
  return kept;
}

/** The rest of the command line for the program, and its redirections. In a string, a sign in quotation marks is an argument. */
export function takeRedirections(args: string | string[]): { tail: string; redirections: Redirections } {
  const redirections: Redirections = {};
  if (typeof args !== 'string') return { tail: commandLine(takeFrom(args, redirections, (word) => word)), redirections };
  const words = args.match(WORD) ?? [];
  const kept = takeFrom(words, redirections, (word) => splitArguments(word)[0] ?? '');
  return { tail: kept.length === words.length ? args : kept.join(' '), redirections };
}
