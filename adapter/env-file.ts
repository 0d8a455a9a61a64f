import { badTextFile } from '../common/errors/files';
import { readText } from '../host/files/text';

const ASSIGNMENT = /^(?:export\s+|set\s+)?([^\s=#"']+)\s*=\s*(.*)$/i;
/** A quoted value may be followed by a comment. */
const QUOTED = /^(["'])(.*)\1(\s+#.*)?$/;
const UNCLOSED = /^["'][^"']*$/;
/** After a plain value, only a `#` that stands alone starts one. */
const COMMENT = /\s+#\s.*$/;
/** Spaces, and what editors and web pages leave unseen: zero-width spaces, byte order marks, and DOS's Ctrl-Z at the end. */
const PADDING = /^[\s\u200b\ufeff]+|[\s\u200b]+$|\cZ$/g;
const SHAPE = 'Write one variable on each line; comments start with #.';

/**
 * NAME=VALUE lines. Unlike dotenv, it keeps backslashes and `#`, which Windows paths and passwords hold,
 * and it refuses a line that it does not understand.
 */
export async function readEnvFile(path: string): Promise<Record<string, string>> {
  const lines = (await readText(path)).split(/\r\n|\n|\r/);
  const variables = new Map<string, string>();
  for (const [index, text] of lines.entries()) {
    const line = text.replace(PADDING, '');
    if (!line || line.startsWith('#')) continue;
    const [, name, value = ''] = ASSIGNMENT.exec(line) ?? [];
    if (!name) throw badTextFile(path, index + 1, 'it is not NAME=VALUE', SHAPE);
    if (UNCLOSED.test(value)) throw badTextFile(path, index + 1, 'a quotation mark is not closed', SHAPE);
    variables.set(name, QUOTED.exec(value)?.[2] ?? value.replace(COMMENT, ''));
  }
  return Object.fromEntries(variables);
}
