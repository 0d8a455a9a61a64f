// The logs that Unity leaves beside its dump.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { parseUnityLog, UNITY_LOGS, type UnityLog } from '../../analysis/formats/unity-log';
import { messageOf } from '../../common/errors/error';
import { fileError } from '../../common/errors/files';
import { openFile } from '../../common/open-file';
import { decodeText } from '../../host/files/text';

/** A log can run to gigabytes. The crash handler's stacks are at the start of its report, and the player's at the end of its log. */
const READ_AT_EACH_END = 2 ** 20;
/** The end is read from a multiple of this, so as not to start inside a character of UTF-16 or UTF-32. */
const WIDEST_CHARACTER = 4;

function endsOf(path: string): Buffer {
  using file = openFile(path);
  const tail = Math.max(READ_AT_EACH_END, file.size - READ_AT_EACH_END - (file.size % WIDEST_CHARACTER));
  return Buffer.concat([file.read(0, READ_AT_EACH_END), file.read(tail, file.size)]);
}

async function readLog(folder: string, name: string): Promise<UnityLog[]> {
  const path = join(folder, name);
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return [];
    const { text, misread } = await decodeText(endsOf(path), name);
    const stacks = parseUnityLog(text);
    // Unity writes Windows' error messages in the system's code page, among its own UTF-8. That does the stacks no harm.
    return [{ name, stacks, problem: stacks.length ? undefined : misread?.message }];
  } catch (error) {
    return [{ name, stacks: [], problem: messageOf(fileError(name, error)) }];
  }
}

/** Those of the first folder that has any. */
export async function unityLogsIn(folders: string[]): Promise<UnityLog[]> {
  for (const folder of new Set(folders)) {
    const logs = (await Promise.all(UNITY_LOGS.map((name) => readLog(folder, name)))).flat();
    if (logs.length) return logs;
  }
  return [];
}
