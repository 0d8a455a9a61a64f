// Named kernel connections, so that a key never has to pass through a conversation.
import { existsSync, statSync } from 'node:fs';
import { badTextFile, newerFormat } from '../../common/errors/files';
import { remedy } from '../../common/errors/remedy';
import { badConnection } from '../../common/errors/target';
import { readText } from '../../host/files/text';
import { homeFolder } from '../../host/home';
import type { Registry } from '../registry';

export const PROFILE_NAME = /^[\w-]{1,64}$/;
const SHAPE = 'Write it as { "format": 1, "profiles": { "NAME": "net:port=50000,key=..." } }.';

export async function readProfiles(path = homeFolder('profiles.json')): Promise<Map<string, string>> {
  if (!existsSync(path)) return new Map();
  if (process.platform !== 'win32' && statSync(path).mode & 0o077)
    throw badTextFile(path, undefined, 'other users can read it, and it holds keys', `Run: chmod 600 "${path}"`);
  const text = await readText(path);
  let file: { format?: unknown; profiles?: unknown };
  try {
    file = (JSON.parse(text.trim() || '{"profiles":{}}') ?? {}) as typeof file;
  } catch (error) {
    // The parser's message quotes the text, so only the position is taken from it.
    const position = /position (\d+)/.exec(String(error))?.[1];
    throw badTextFile(
      path,
      position ? text.trim().slice(0, Number(position)).split('\n').length : undefined,
      'it is not valid JSON',
      SHAPE,
    );
  }
  if (typeof (file.format ?? 1) !== 'number') throw badTextFile(path, undefined, 'its format is not a number', SHAPE);
  if ((file.format ?? 1) !== 1) throw newerFormat(path, file.format as number);
  const entries = Object.entries((file.profiles ?? { '': 0 }) as Record<string, unknown>);
  if (entries.some(([name, value]) => !PROFILE_NAME.test(name) || typeof value !== 'string'))
    throw badTextFile(path, undefined, 'it does not map names to connections', SHAPE);
  return new Map(entries as [string, string][]);
}

/** From the editor's secret storage, the environment, or the file. */
export async function profileConnection(registry: Registry, name: string): Promise<string> {
  if (!PROFILE_NAME.test(name))
    throw badConnection(
      "that is not a profile's name",
      'A name has letters, digits, _ and - only. It is not repeated here, since it may hold a key.',
    );
  const variable = `FIRSTCHANCE_PROFILE_${name.toUpperCase().replaceAll('-', '_')}`;
  const found = (await registry.options.profile?.(name)) ?? process.env[variable] ?? (await readProfiles()).get(name);
  if (found === undefined)
    throw badConnection(`there is no profile ${name}`, [
      remedy('add-profile', name),
      `Profiles are read from ${homeFolder('profiles.json')} and ${variable} too.`,
    ]);
  return found;
}
