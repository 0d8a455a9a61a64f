// Records a program with TTD.exe. Its licence is the user's to accept, so -accepteula is never passed.
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, parse, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { splitArguments, splitProgram } from '../common/command-line';
import { fileError } from '../common/errors/files';
import { recordingFailed } from '../common/errors/target';
import type { TaskOptions } from '../common/progress';
import type { Launcher } from './launcher';
import { findRecorder } from './recorder';

export interface RecordRequest {
  folder: string;
  commandLine: string;
  env: Record<string, string | null>;
  cwd?: string;
}

export interface RecordingStatus {
  state: 'recording' | 'complete';
  trace: string;
  log: string;
}

export interface Recording {
  /** Waits for the end, up to a limit. */
  status(limit: number, signal?: AbortSignal): Promise<RecordingStatus>;
}

/** For the trace file to appear. It leaves an agent's call time to answer within its client's minute. */
const START_LIMIT = 20_000;
const POLL_INTERVAL = 100;
/** The log's last lines say why. */
const LOG_IN_ERROR = 1500;
/** TTD.exe has no exit codes for these, only its log. */
const CAUSES: [RegExp, why: string, next: string][] = [
  [/eula|licen[cs]e/i, "TTD's licence has not been accepted", 'Run TTD.exe once in a terminal, read the licence, and accept it there.'],
  [/80070005|administrat|elevat/i, 'TTD needs an administrator', 'Start the editor or the server elevated.'],
];

function failure(log: string, otherwise: string): Error {
  const [, why = otherwise, next = 'Read the log beside the trace.'] = CAUSES.find(([pattern]) => pattern.test(log)) ?? [];
  return recordingFailed(why, next, log.slice(-LOG_IN_ERROR));
}

/** Returns once the trace has begun. */
export async function startRecording(
  launcher: Launcher,
  { folder, commandLine, env, cwd }: RecordRequest,
  task: TaskOptions,
): Promise<Recording> {
  const recorder = findRecorder(launcher);
  if (!recorder)
    throw recordingFailed('TTD.exe, the recorder, is missing', 'On Windows, run `winget install Microsoft.TimeTravelDebugging`.');
  const isFile = (path: string): boolean => statSync(resolve(cwd ?? '', path), { throwIfNoEntry: false })?.isFile() ?? false;
  const [program, rest] = splitProgram(commandLine, isFile);
  // A bare name is left to Windows, which searches PATH.
  if (!isFile(program) && /[\\/]/.test(program)) throw recordingFailed(`${program} does not exist`, 'Check the path.');
  if (cwd && !existsSync(cwd)) throw recordingFailed(`${cwd} does not exist`, 'Check the path.');
  const stem = join(resolve(folder), `${parse(program).name.replace(/[^\w-]/g, '_')}-${Date.now()}`);
  const trace = `${stem}.run`;
  const log = `${stem}.log`;
  try {
    mkdirSync(folder, { recursive: true });
    writeFileSync(log, '');
  } catch (error) {
    throw fileError(folder, error, 'write to');
  }
  const { toEngine } = launcher.paths;
  const args = [
    '-noUI',
    '-out',
    toEngine(trace),
    '-launch',
    isFile(program) ? toEngine(resolve(cwd ?? '', program)) : program,
    ...splitArguments(rest),
  ];
  const { child } = await launcher.startProgram(recorder, args, {
    cwd,
    log,
    env: Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value ?? ''])),
  });
  let ended = false;
  const exit = once(child, 'exit')
    .catch(() => undefined)
    .then(() => {
      ended = true;
    });
  const waitUntil = async (done: () => boolean, limit: number, signal?: AbortSignal): Promise<void> => {
    const deadline = Date.now() + limit;
    while (!ended && !done() && Date.now() < deadline && !signal?.aborted) await Promise.race([exit, sleep(POLL_INTERVAL)]);
  };
  child.unref();
  await waitUntil(() => existsSync(trace), START_LIMIT, task.signal);
  if (!existsSync(trace)) {
    child.kill('SIGKILL');
    throw failure(readFileSync(log, 'utf8'), ended ? 'TTD.exe ended without a trace' : 'no trace had begun after 20 seconds');
  }
  return {
    async status(limit, signal) {
      task.onProgress?.({ message: 'Recording until the program ends' });
      await waitUntil(() => false, limit, signal);
      if (ended && child.exitCode !== 0) throw failure(readFileSync(log, 'utf8'), `TTD.exe ended with status ${child.exitCode}`);
      return { state: ended ? 'complete' : 'recording', trace, log };
    },
  };
}
