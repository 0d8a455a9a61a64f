import { kernelDumpSize, parseMinidump } from '../../analysis/formats/minidump';
import { damagedDump, foreignDump, fileError } from '../../common/errors/files';
import { openFile } from '../../common/open-file';
import { attempt, ComError } from '../com/call';
import * as C from '../com/constants.generated';
import { INFINITE, reasonFor } from '../engine';
import type { Target } from '../target/target';
import { findCrash } from '../triage/crash';

/** The supervisor puts the user's own name for the file in its place. */
const FILE = '<file>';

/** Looks at the file first: the engine opens a truncated dump with no complaint, and refuses others with no reason. */
function examine(target: Target, path: string): string | undefined {
  let file;
  try {
    file = openFile(path);
  } catch (error) {
    throw fileError(FILE, error);
  }
  using _open = file;
  const minidump = (target.minidump = parseMinidump(file.read));
  if (minidump?.foreignSystem) throw foreignDump(FILE, minidump.foreignSystem);
  const expected = minidump?.expectedSize ?? kernelDumpSize(file.read) ?? 0;
  const cut = expected > file.size ? `it is truncated: it has ${file.size} bytes, and refers to data up to byte ${expected}` : undefined;
  if (cut)
    target.warnings.push({
      code: 'truncated',
      message: `The dump is truncated: it has ${file.size} of at least ${expected} bytes, so memory or threads may be missing.`,
    });
  return [cut, minidump?.missing.length && `it lacks its ${minidump.missing.join(' and ')}`].filter(Boolean).join('; ') || undefined;
}

/** Opens a dump, an image or a trace. `damage` is what is known to be wrong with the file. */
export function openFileTarget(target: Target, path: string, damage?: string): void {
  const { client, control } = target.engine;
  target.symbolFiles.path.distrust([...(target.minidump?.pdbs.values() ?? [])]);
  try {
    target.engine.quiet(true);
    client.OpenDumpFileWide(path, 0n);
    control.WaitForEvent(0, INFINITE);
    target.readMachine();
    // The exception may name a thread that a damaged dump lacks.
    if (attempt(() => target.threads.current) === undefined) target.engine.system.SetCurrentThreadId(target.threads.all[0]?.index ?? 0);
  } catch (error) {
    if (!(error instanceof ComError)) throw error;
    const text = target.engine
      .takeOutput()
      .split('\n')
      .filter((line) => /error|unable|corrupt|invalid|fail|not /i.test(line) && !/network path/i.test(line))
      .slice(0, 4)
      .join('\n');
    attempt(() => client.EndSession(C.DEBUG_END_PASSIVE));
    throw damagedDump(FILE, damage ?? `the engine cannot make sense of its contents (${reasonFor(error.hresult)})`, text);
  } finally {
    target.engine.quiet(false);
  }
  target.threads.focus = attempt(() => target.threads.current.id);
}

export function openDump(target: Target, path: string): void {
  openFileTarget(target, path, examine(target, path));
  if (target.isKernel) target.threads.dropAbsentProcessors();
  target.symbolFiles.reload(target.symbolFiles.gather());
  target.crash = findCrash(target);
  target.threads.focus = target.crash?.thread ?? target.threads.focus;
  target.changed();
}
