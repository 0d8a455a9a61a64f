import { remedy } from '../../common/errors/remedy';
import { attachFailed } from '../../common/errors/target';
import { baseName } from '../../common/text';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import type { Engine } from '../engine';
import type { Result } from '../../protocol';

const MOST_PROCESSES = 16_384;

/** On this computer, or behind a process server. */
export function runningProcesses({ client }: Engine, server = 0n): Result<'list_processes'>['processes'] {
  const ids = Buffer.alloc(MOST_PROCESSES * 4);
  const count = Math.min(MOST_PROCESSES, client.GetRunningProcessSystemIds(server, ids, MOST_PROCESSES));
  return Array.from({ length: count }, (_, index) => ids.readUInt32LE(index * 4)).flatMap((id) => {
    // Other programs' command lines may hold secrets, so they are not read.
    const flags =
      C.DEBUG_PROC_DESC_NO_COMMAND_LINE |
      C.DEBUG_PROC_DESC_NO_MTS_PACKAGES |
      C.DEBUG_PROC_DESC_NO_SERVICES |
      C.DEBUG_PROC_DESC_NO_USER_NAME;
    const [path = ''] = attempt(() => client.GetRunningProcessDescriptionWide(server, id, flags)) ?? [];
    return id && (server || id !== process.pid) ? [{ id, name: baseName(path), description: path }] : [];
  });
}

export function processId(engine: Engine, server: bigint, { pid, name }: { pid?: number; name?: string }): number {
  if (pid !== undefined) {
    if (!server && pid === process.pid) throw attachFailed(`process ${pid}`, 'it is the engine worker itself');
    return pid;
  }
  const wanted = baseName(name ?? '').toLowerCase();
  const matches = runningProcesses(engine, server).filter((candidate) => [wanted, `${wanted}.exe`].includes(candidate.name.toLowerCase()));
  if (matches.length > 1)
    throw attachFailed(
      name!,
      `${matches.length} processes have that name`,
      `Give one of their ids: ${matches.map(({ id }) => id).join(', ')}.`,
    );
  if (!matches[0]) throw attachFailed(name!, 'no process has that name', remedy('list-processes'));
  return matches[0].id;
}
