// The crash context that Unreal Engine leaves beside its dump.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseUnrealContext, UNREAL_FILE, type UnrealContext } from '../../analysis/formats/unreal';
import { messageOf } from '../../common/errors/error';
import { readText } from '../../host/files/text';
import type { Warning } from '../../reports/schema';

/** A file that cannot be read is a warning, since the dump is of use without it. */
export async function crashContextIn(folders: string[]): Promise<{ context?: UnrealContext; warnings: Warning[] }> {
  const path = folders.map((folder) => join(folder, UNREAL_FILE)).find((candidate) => existsSync(candidate));
  if (!path) return { warnings: [] };
  const warn = (message: string): Warning[] => [{ code: 'damaged-context', message }];
  try {
    const { context, damage } = parseUnrealContext(await readText(path));
    return { context, warnings: damage ? warn(`The ${UNREAL_FILE} beside the dump is damaged: ${damage}.`) : [] };
  } catch (error) {
    return { warnings: warn(messageOf(error)) };
  }
}
