// Records a program with TTD.exe. Its licence is the user's to accept, so -accepteula is never passed.
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, parse, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileError } from '../../common/errors/files';
import { interrupted } from '../../common/errors/session';
import { recordingFailed } from '../../common/errors/target';
import type { TaskOptions } from '../../common/progress';
import { findRecorder } from '../../host/recorder';
import { checkPaths, mayOpen } from '../access/policy';
import type { Actor } from '../access/actor';
import { splitArguments, splitProgram } from './command-line';
import type { Registry } from '../registry';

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

const START_LIMIT = 20_000;
const LONGEST_RECORDING = 24 * 3600_000;
const CAUSES: [RegExp, why: string, next: string][] = [
  [/eula|licen[cs]e/i, "TTD's licence has not been accepted", 'Run TTD.exe once in a terminal, read the licence, and accept it there.'],
  [/80070005|administrat|elevat/i, 'TTD needs an administrator', 'Start the editor or the server elevated.'],
];

function failure(log: string, otherwise: string): Error {
  const [, why = otherwise, next = 'Read the log beside the trace.'] = CAUSES.find(([pattern]) => pattern.test(log)) ?? [];
  return recordingFailed(why, next, log.slice(-1500));
}

/** Returns once the trace has begun. `status` then waits for its end, up to a limit. */
export async function recordTrace(
  registry: Registry,
  actor: Actor,
  { folder, commandLine, env, cwd }: RecordRequest,
  task: TaskOptions,
): Promise<{ status(limit: number, signal?: AbortSignal): Promise<RecordingStatus> }> {
  mayOpen(actor);
  checkPaths(actor, folder);
  registry.options.checkOpen?.({ kind: 'launch', commandLine });
  const launcher = await registry.options.workers.launcher();
  const recorder = findRecorder(launcher);
  if (!recorder)
    throw recordingFailed('TTD.exe, the recorder, is missing', 'On Windows, run `winget install Microsoft.TimeTravelDebugging`.');
  const isFile = (path: string): boolean => statSync(resolve(cwd ?? '', path), { throwIfNoEntry: false })?.isFile() ?? false;
  const [program, rest] = splitProgram(commandLine, isFile);
  if ((!isFile(program) && /[\\/]/.test(program)) || (cwd && !existsSync(cwd)))
    throw recordingFailed(`${isFile(program) ? cwd : program} does not exist`, 'Check the path.');
  const stem = join(resolve(folder), `${parse(program).name.replace(/[^\w-]/g, '_')}-${Date.now()}`);
  const [trace, log] = [`${stem}.run`, `${stem}.log`];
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
    .then(() => (ended = true));
  const waitUntil = async (done: () => boolean, limit: number, signal?: AbortSignal): Promise<void> => {
    for (const end = Date.now() + limit; !ended && !done() && Date.now() < end && !signal?.aborted;) await Promise.race([exit, sleep(100)]);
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

/** Records a program to its end, and returns the trace. */
export async function recordLaunch(registry: Registry, actor: Actor, request: RecordRequest, task: TaskOptions): Promise<string> {
  const { state, trace } = await (await recordTrace(registry, actor, request, task)).status(LONGEST_RECORDING, task.signal);
  if (state !== 'complete') throw interrupted();
  return trace;
}
