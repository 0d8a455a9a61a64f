import { remedy } from '../../common/errors/remedy';
import { attachFailed } from '../../common/errors/target';
import { array, u32 } from '../../common/layout';
import { baseName } from '../../common/text';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import type { Engine } from '../engine';
import type { Result } from '../../protocol';

/** Many times what a busy terminal server runs. */
const MOST_PROCESSES = 16_384;
/** Other programs' command lines may hold secrets, so they are not read. */
const PATH_ONLY =
  C.DEBUG_PROC_DESC_NO_COMMAND_LINE | C.DEBUG_PROC_DESC_NO_MTS_PACKAGES | C.DEBUG_PROC_DESC_NO_SERVICES | C.DEBUG_PROC_DESC_NO_USER_NAME;
const IDLE_PROCESS = 0;

/** On this computer, or behind a process server. */
export function runningProcesses({ client }: Engine, server = 0n): Result<'list_processes'>['processes'] {
  const buffer = Buffer.alloc(MOST_PROCESSES * 4);
  const count = Math.min(MOST_PROCESSES, client.GetRunningProcessSystemIds(server, buffer, MOST_PROCESSES));
  const isWorker = (id: number): boolean => !server && id === process.pid;
  const ids = array(0, count, u32).read(buffer);
  return ids
    .filter((id) => id !== IDLE_PROCESS && !isWorker(id))
    .map((id) => {
      const [path = ''] = attempt(() => client.GetRunningProcessDescriptionWide(server, id, PATH_ONLY)) ?? [];
      return { id, name: baseName(path), description: path };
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
