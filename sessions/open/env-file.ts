import { badTextFile } from '../../common/errors/files';
import { readText } from '../../host/files/text';

const ASSIGNMENT = /^(?:export\s+|set\s+)?([^\s=#"']+)\s*=\s*(.*)$/i;

/**
 * NAME=VALUE lines. Unlike dotenv, it keeps backslashes and `#`, which Windows paths and passwords hold,
 * and it refuses a line that it does not understand.
 */
export async function readEnvFile(path: string): Promise<Record<string, string>> {
  const variables = (await readText(path)).split(/\r\n|\n|\r/).flatMap((text, index) => {
    const line = text.replace(/^[\s\u200b\ufeff]+|[\s\u200b]+$|\cZ$/g, '');
    if (!line || line.startsWith('#')) return [];
    const [, name, value = ''] = ASSIGNMENT.exec(line) ?? [];
    const quoted = /^(["'])(.*)\1(\s+#.*)?$/.exec(value);
    if (!name || (!quoted && /^["'][^"']*$/.test(value)))
      throw badTextFile(
        path,
        index + 1,
        name ? 'a quotation mark is not closed' : 'it is not NAME=VALUE',
        'Write one variable on each line; comments start with #.',
      );
    return [[name, quoted ? quoted[2]! : value.replace(/\s+#\s.*$/, '')] as const];
  });
  return Object.fromEntries(variables);
}
