import { DUMP_COMMENTS, givingUpComment, givingUpIn } from '../../analysis/formats/minidump';
import type { Args, Result, Stop } from '../../protocol';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import type { Target } from '../target/target';

const SMALL_DUMP =
  C.DEBUG_FORMAT_USER_SMALL_UNLOADED_MODULES |
  C.DEBUG_FORMAT_USER_SMALL_PROCESS_THREAD_DATA |
  C.DEBUG_FORMAT_USER_SMALL_THREAD_INFO |
  C.DEBUG_FORMAT_USER_SMALL_INDIRECT_MEMORY |
  C.DEBUG_FORMAT_USER_SMALL_FULL_MEMORY_INFO |
  C.DEBUG_FORMAT_USER_SMALL_HANDLE_DATA |
  C.DEBUG_FORMAT_USER_SMALL_DATA_SEGMENTS;
const FULL_DUMP =
  C.DEBUG_FORMAT_USER_SMALL_FULL_MEMORY |
  C.DEBUG_FORMAT_USER_SMALL_FULL_MEMORY_INFO |
  C.DEBUG_FORMAT_USER_SMALL_HANDLE_DATA |
  C.DEBUG_FORMAT_USER_SMALL_UNLOADED_MODULES |
  C.DEBUG_FORMAT_USER_SMALL_THREAD_INFO |
  C.DEBUG_FORMAT_USER_SMALL_IGNORE_INACCESSIBLE_MEM;

/** So that a dump is diagnosed as its stop was. */
export function commentOn(stop: Stop | undefined): string | null {
  if (!stop) return null;
  if (stop.exception) return stop.exception.first_chance ? DUMP_COMMENTS.firstChance : null;
  const givingUp = givingUpComment(stop.frame?.function ?? '');
  return stop.reason === 'exception' && givingUpIn(givingUp) ? givingUp : DUMP_COMMENTS.noException;
}

export function writeDump(
  { engine, isKernel, memory }: Target,
  { path, full }: Args<'write_dump'>,
  running?: { stop?: Stop },
): Result<'write_dump'> {
  const comment = isKernel ? null : commentOn(running?.stop);
  const write = (type: number, flags: number): number =>
    engine.client.WriteDumpFileWide(path, 0n, type, (flags | C.DEBUG_FORMAT_NO_OVERWRITE) >>> 0, comment);
  if (isKernel) {
    write(full ? C.DEBUG_DUMP_FULL : C.DEBUG_DUMP_SMALL, 0);
    return {};
  }
  memory.patches.liftAll();
  // In user mode even a full dump is of the type "small", and the flags say what it holds.
  const written = attempt(() => write(C.DEBUG_DUMP_SMALL, full ? FULL_DUMP : SMALL_DUMP));
  // Not every target can supply every stream.
  if (written === undefined) write(C.DEBUG_DUMP_SMALL, full ? C.DEBUG_FORMAT_USER_SMALL_FULL_MEMORY : 0);
  return {};
}
