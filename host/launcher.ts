import { spawn, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, existsSync, fstatSync, openSync, readSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { noTemporaryFolder } from '../common/errors/files';

/** Translates between this computer's paths and those that the engine sees. */
export interface PathMap {
  /**
   * A path that the engine can open and that is safe inside a `;`-joined search path. A name that Windows cannot
   * express gets an alias, which lasts as long as this process.
   */
  toEngine(hostPath: string): string;
  /** The reverse. A path from another computer, such as a source file named in a PDB, is returned as it is. */
  fromEngine(enginePath: string): string;
}

export interface EngineInfo {
  /** Holds dbgeng.dll. */
  folder: string;
  origin: 'configured' | 'windbg' | 'sdk' | 'system' | 'package';
  features: { pdb: boolean; symsrv: boolean; extensions: boolean; ttd: boolean; visualizers: boolean };
}

export interface WindowsProcess {
  /** Its `pid` is the one that this computer's `kill` knows. */
  child: ChildProcess;
  /** The end of what the process wrote to stdout and stderr, to explain a failed start or a crash. */
  logTail(): string;
}

export interface ProgramOptions {
  /** Added to this process's own. */
  env?: Record<string, string>;
  cwd?: string;
  /** A file to keep the program's output in. */
  log?: string;
}

/** Starts Windows programs: natively, or under Wine. */
export interface Launcher {
  engine: EngineInfo;
  paths: PathMap;
  wine: boolean;
  /** Runs a Node script that can load the engine, with no console window and no stdin. `env` is added to this process's own. */
  start(script: string, env: Record<string, string>): Promise<WindowsProcess>;
  /** Runs any Windows program in the same way. */
  startProgram(program: string, args: string[], options?: ProgramOptions): Promise<WindowsProcess>;
}

/** Enough for Node's report of an uncaught error. */
const LOG_TAIL_BYTES = 2000;

export function describeEngine(folder: string, origin: EngineInfo['origin']): EngineInfo {
  const has = (...parts: string[]): boolean => existsSync(join(folder, ...parts));
  // System32's dbghelp reads PDBs by itself.
  const pdb = has('msdia140.dll') || origin === 'system' || origin === 'sdk';
  return {
    folder,
    origin,
    features: { pdb, symsrv: has('symsrv.dll'), extensions: has('winext'), ttd: has('ttd'), visualizers: has('Visualizers') },
  };
}

/** It is gone once it is closed, even if this process is killed. Node opens files so that Windows allows this too. */
function openNamelessFile(): number {
  const path = join(tmpdir(), `firstchance-${randomUUID()}.log`);
  try {
    const file = openSync(path, 'ax+', 0o600);
    rmSync(path, { force: true });
    return file;
  } catch (error) {
    throw noTemporaryFolder(tmpdir(), error);
  }
}

function readTail(file: number): string {
  const tail = Buffer.alloc(LOG_TAIL_BYTES);
  const start = Math.max(0, fstatSync(file).size - tail.length);
  return tail.toString('utf8', 0, readSync(file, tail, 0, tail.length, start));
}

/**
 * The child gets its own process group, so that Ctrl-C reaches only us and we release its target in order.
 * Its output goes to a file: Windows Node cannot use a Unix pipe.
 */
export function startLogged(
  program: string,
  args: string[],
  env: Record<string, string>,
  { cwd, log }: ProgramOptions = {},
): WindowsProcess {
  const logFile = log ? openSync(log, 'a+', 0o600) : openNamelessFile();
  const child = spawn(program, args, { env, cwd, detached: true, windowsHide: true, stdio: ['ignore', logFile, logFile] });
  let lastWords: string | undefined;
  const closeLog = (error?: Error): void => {
    if (lastWords !== undefined) return;
    lastWords = error?.message ?? readTail(logFile);
    closeSync(logFile);
  };
  child.on('error', closeLog).once('exit', () => closeLog());
  return { child, logTail: () => lastWords ?? readTail(logFile) };
}
