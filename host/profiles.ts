// Named kernel connections, so that a key never has to pass through a conversation.
import { existsSync, statSync } from 'node:fs';
import { badTextFile, newerFormat } from '../common/errors/files';
import { remedy } from '../common/errors/remedy';
import { badConnection } from '../common/errors/target';
import { parseJsonFile } from './files/json';
import { readText } from './files/text';
import { homeFolder } from './home';

export const PROFILE_NAME = /^[\w-]{1,64}$/;
const SHAPE = 'Write it as { "format": 1, "profiles": { "NAME": "net:port=50000,key=..." } }.';

const NOT_FOR_OWNER_ALONE = 0o077;

function isProfileMap(profiles: unknown): profiles is Record<string, string> {
  if (typeof profiles !== 'object' || profiles === null) return false;
  return Object.entries(profiles).every(([name, connection]) => PROFILE_NAME.test(name) && typeof connection === 'string');
}

export async function readProfiles(path = homeFolder('profiles.json')): Promise<Map<string, string>> {
  if (!existsSync(path)) return new Map();
  if (process.platform !== 'win32' && statSync(path).mode & NOT_FOR_OWNER_ALONE)
    throw badTextFile(path, undefined, 'other users can read it, and it holds keys', `Run: chmod 600 "${path}"`);
  const text = await readText(path);
  if (!text.trim()) return new Map();
  const file = (parseJsonFile(path, text, SHAPE) ?? {}) as { format?: unknown; profiles?: unknown };
  const format = file.format ?? 1;
  if (typeof format !== 'number') throw badTextFile(path, undefined, 'its format is not a number', SHAPE);
  if (format !== 1) throw newerFormat(path, format);
  if (!isProfileMap(file.profiles)) throw badTextFile(path, undefined, 'it does not map names to connections', SHAPE);
  return new Map(Object.entries(file.profiles));
}

/** From `saved`, which is the editor's secret storage; else from the environment; else from the file. */
export async function profileConnection(name: string, saved?: (name: string) => Promise<string | undefined>): Promise<string> {
  if (!PROFILE_NAME.test(name))
    throw badConnection(
      "that is not a profile's name",
      'A name has letters, digits, _ and - only. It is not repeated here, since it may hold a key.',
    );
  const variable = `FIRSTCHANCE_PROFILE_${name.toUpperCase().replaceAll('-', '_')}`;
  const found = (await saved?.(name)) ?? process.env[variable] ?? (await readProfiles()).get(name);
  if (found === undefined)
    throw badConnection(`there is no profile ${name}`, [
      remedy('add-profile', name),
      `Profiles are read from ${homeFolder('profiles.json')} and ${variable} too.`,
    ]);
  return found;
}
