// Finds and runs this computer's own programs.
import { spawn } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { childEnvironment } from '../common/secret';

/** More than any program that we run prints; a limit against one that never stops. */
const OUTPUT_KEPT = 200_000;
/** About twenty lines, which is what a reader of an error takes in. */
const OUTPUT_IN_ERROR = 1500;

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The folders of PATH. Windows allows quotes around each. */
export function pathFolders(): string[] {
  const folders = (process.env.PATH ?? '').split(delimiter);
  return (process.platform === 'win32' ? folders.map((folder) => folder.replaceAll('"', '')) : folders).filter(Boolean);
}

export function findPrograms(name: string): string[] {
  const file = process.platform === 'win32' ? `${name}.exe` : name;
  return pathFolders()
    .map((folder) => join(folder, file))
    .filter(isExecutable);
}

export const findProgram = (name: string): string | undefined => findPrograms(name)[0];

export interface RunOptions {
  timeout: number;
  env?: Record<string, string>;
  cwd?: string;
  signal?: AbortSignal;
  /** Wine's background processes inherit pipes and hold them open, so its tools run on the null device. */
  silent?: boolean;
}

/** Runs a program to its end and returns what it printed. A failure rejects with the end of that text. */
export function run(program: string, args: string[], { timeout, env, cwd, signal, silent }: RunOptions): Promise<string> {
  return new Promise((resolve, reject) => {
    const stdio = silent ? 'ignore' : 'pipe';
    const child = spawn(program, args, { env: env ?? childEnvironment(), cwd, signal, windowsHide: true, stdio: ['ignore', stdio, stdio] });
    const timer = setTimeout(() => child.kill('SIGKILL'), timeout);
    let output = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream?.setEncoding('utf8').on('data', (text: string) => {
        output = (output + text).slice(-OUTPUT_KEPT);
      });
    }
    child.on('error', reject).on('close', (code) => {
      clearTimeout(timer);
      if (code === 0) return resolve(output);
      const ending = code === null ? 'did not finish in time' : `ended with status ${code}`;
      reject(new Error(`${program} ${ending}. ${output.slice(-OUTPUT_IN_ERROR)}`.trim()));
    });
  });
}
