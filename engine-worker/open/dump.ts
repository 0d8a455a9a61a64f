import { isAboutException } from '../../analysis/facts/unreal-words';
import { damagedStream, readDumpNotes, withContextFile } from '../../analysis/formats/dump-notes';
import { kernelDumpSize } from '../../analysis/formats/kernel-dump';
import { parseMinidump } from '../../analysis/formats/minidump';
import type { UnityLog } from '../../analysis/formats/unity-log';
import type { UnrealContext } from '../../analysis/formats/unreal';
import { userDumpSize } from '../../analysis/formats/user-dump';
import { unrealStack } from '../../analysis/stack/recorded';
import { isUnityProgram, unityStack } from '../../analysis/stack/unity';
import { damagedDump, foreignDump, fileError } from '../../common/errors/files';
import { openFile } from '../../common/open-file';
import { attempt, ComError } from '../com/call';
import * as C from '../com/constants.generated';
import { INFINITE, reasonFor } from '../engine';
import { readerOf } from '../target/reader';
import type { Target } from '../target/target';
import { findCrash } from '../triage/crash';
import { withShortExtensionPath } from '../wine';
import { gapWarnings } from './gaps';

/** The supervisor puts the user's own name for the file in its place. */
const FILE = '<file>';

/** The first lines give the cause; the rest is the engine's general advice. */
const MOST_COMPLAINTS = 4;

/** Returns what is wrong with the file: the engine opens a truncated dump with no complaint, and refuses others with no reason. */
function examine(target: Target, path: string, beside: UnrealContext | undefined): string | undefined {
  let file;
  try {
    file = openFile(path);
  } catch (error) {
    throw fileError(FILE, error);
  }
  using _open = file;
  const minidump = parseMinidump(file.read, file.size);
  target.minidump = minidump;
  if (minidump?.foreignSystem) throw foreignDump(FILE, minidump.foreignSystem);
  const expected = minidump?.expectedSize ?? kernelDumpSize(file.read) ?? userDumpSize(file.read) ?? 0;
  const damage: string[] = [];
  if (expected > file.size) {
    damage.push(`it is truncated: it has ${file.size} bytes, and refers to data up to byte ${expected}`);
    target.warnings.push({
      code: 'truncated',
      message: `The dump is truncated: it has ${file.size} of at least ${expected} bytes, so memory or threads may be missing.`,
    });
  }
  if (minidump) {
    target.notes = withContextFile(readDumpNotes(file.read), beside, minidump.pid);
    target.warnings.push(...target.notes.warnings);
  }
  if (minidump?.missing.length) damage.push(`it lacks its ${minidump.missing.join(' and ')}`);
  for (const stream of minidump?.damaged ?? []) {
    damage.push(`its ${stream} is damaged`);
    target.warnings.push(damagedStream(stream, 'its size does not fit what it holds, or it points outside the file'));
  }
  return damage.length ? damage.join('; ') : undefined;
}

function complaintsIn(output: string): string {
  const lines = output.split('\n').filter((line) => /error|unable|corrupt|invalid|fail|not /i.test(line) && !/network path/i.test(line));
  return lines.slice(0, MOST_COMPLAINTS).join('\n');
}

/** `damage` is what is known to be wrong with the file. */
export function loadFile(target: Target, path: string, damage?: string): void {
  const { client, control } = target.engine;
  const command = (text: string): string => {
    target.engine.quiet(false);
    const output = target.engine.command(text);
    target.engine.quiet(true);
    return output;
  };
  try {
    target.engine.quiet(true);
    client.OpenDumpFileWide(path, 0n);
    withShortExtensionPath(command, () => control.WaitForEvent(0, INFINITE));
    target.readMachine();
    // The exception may name a thread that a damaged dump lacks.
    if (attempt(() => target.threads.current) === undefined) target.engine.system.SetCurrentThreadId(target.threads.all[0]?.index ?? 0);
  } catch (error) {
    if (!(error instanceof ComError)) throw error;
    const text = complaintsIn(target.engine.takeOutput());
    attempt(() => client.EndSession(C.DEBUG_END_PASSIVE));
    throw damagedDump(FILE, damage ?? `the engine cannot make sense of its contents (${reasonFor(error.hresult)})`, text);
  } finally {
    target.engine.quiet(false);
  }
  target.threads.focus = attempt(() => target.threads.current.id);
}

/** Unreal's stack is to correct ours, in every view of the crashed thread. */
function applyUnrealContext(target: Target): void {
  const { notes, crash } = target;
  if (!notes?.unreal || !crash) return;
  if (!isAboutException(readerOf(target), notes.unreal, crash.record)) notes.unreal = undefined;
  else if (crash.context) crash.recorded = unrealStack(readerOf(target), notes.unreal, crash.context);
}

/** Other programs have logs of the same names, so only a Unity program's are worth a warning. */
function applyUnityLogs(target: Target, logs: UnityLog[]): void {
  const { crash, warnings } = target;
  if (logs.length === 0 || !crash?.context) return;
  const reader = readerOf(target);
  target.unityLogs = logs;
  crash.recorded ??= unityStack(reader, logs, { id: crash.thread, crashed: true }, crash.context);
  if (crash.recorded || !isUnityProgram(reader)) return;
  for (const { problem } of logs) if (problem) warnings.push({ code: 'damaged-context', message: problem });
  const other = logs.find(({ stacks }) => stacks.length > 0);
  if (other)
    warnings.push({ code: 'context-mismatched', message: `The stack in ${other.name} does not agree with the dump, and was not used.` });
}

/** Opens a dump, an image or a trace. */
export function openFileTarget(target: Target, path: string, damage?: string): void {
  target.symbolFiles.path.distrust([...(target.minidump?.pdbs.values() ?? [])]);
  loadFile(target, path, damage);
}

/** `beside` and `logs` are the crash context and the logs that lie beside the dump. */
export function openDump(target: Target, path: string, beside?: UnrealContext, logs: UnityLog[] = []): void {
  const damage = examine(target, path, beside);
  openFileTarget(target, path, damage);
  if (target.isKernel) target.threads.dropAbsentProcessors();
  target.symbolFiles.reload(target.symbolFiles.gather());
  target.warnings.push(...gapWarnings(target, damage));
  target.crash = findCrash(target);
  applyUnrealContext(target);
  applyUnityLogs(target, logs);
  target.threads.focus = target.crash?.thread ?? target.threads.focus;
  target.changed();
}
