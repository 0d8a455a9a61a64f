// Finds a program, its working folder and the files of its standard streams, and checks them before a worker is taken.
import { statSync, type Stats } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { splitProgram } from '../../common/command-line';
import { badArgument } from '../../common/errors/session';
import { badRedirection, launchFailed } from '../../common/errors/target';
import type { PathMap } from '../../host/launcher';
import type { OutputFile, Redirections, TargetSpec } from '../../protocol';
import type { Actor } from '../access/actor';
import { checkPaths } from '../access/policy';
import { takeRedirections } from './redirections';
import type { LaunchRequest } from './request';

/** CreateProcess takes 32,767 characters; the rest is room for the program's path to grow. */
const LONGEST_COMMAND_LINE = 32_000;

export interface LaunchTarget {
  name: string;
  /** Absent when it is left to Windows to search PATH. */
  file?: string;
  /** Its standard input is a pipe of ours. */
  takesInput: boolean;
  spec(paths: PathMap): TargetSpec;
}

/** A path such as C:\windows\notepad.exe, which only Wine can look up. */
const isWinePath = (path: string): boolean => process.platform !== 'win32' && /^[a-z]:\\/i.test(path);
/** Only the worker can open these. */
const isForWorker = (path: string): boolean => isWinePath(path) || /^nul$/i.test(path) || path.startsWith('\\\\.\\');

function statusOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

const isFile = (path: string): boolean => statusOf(path)?.isFile() ?? false;
const isFolder = (path: string): boolean => statusOf(path)?.isDirectory() ?? false;

function checkText(program: string, tail: string, env: LaunchRequest['env'] = {}): void {
  const hasBadName = Object.keys(env).some((name) => !/^[^=\0]+$/.test(name));
  const hasNull = [program, tail, ...Object.values(env)].some((text) => text?.includes('\0'));
  if (hasBadName || hasNull)
    throw badArgument('An argument or variable holds a null character, or a variable name is empty or holds `=`.', 'Remove it.');
  if (program.length + tail.length > LONGEST_COMMAND_LINE)
    throw badArgument('The command line is over the limit of 32,000 characters.', 'Pass the data in a file.');
}

function findInput(path: string, folders: string[]): string {
  if (isForWorker(path)) return path;
  const candidates = [...new Set(folders.map((folder) => resolve(folder, path)))];
  const found = candidates.find((candidate) => statusOf(candidate)?.isDirectory() === false);
  if (!found) throw badRedirection('input', candidates.join(' or '), 'there is no such file');
  return found;
}

function placeOutput(file: OutputFile | undefined, folder: string, input: string | undefined): OutputFile | undefined {
  if (!file || isForWorker(file.path)) return file;
  const path = resolve(folder, file.path);
  if (!isFolder(dirname(path))) throw badRedirection('output', path, 'its folder does not exist');
  if (isFolder(path)) throw badRedirection('output', path, 'it is a folder');
  if (input && isFile(input) && path.toLowerCase() === input.toLowerCase())
    throw badRedirection('output', path, 'it is also the input, which would be lost');
  return { ...file, path };
}

/** Relative files are in the working folder, as for the program itself. An input that is not there is looked for in the workspace. */
function locate({ stdin, stdout, stderr }: Redirections, folder: string, workspace: string): Redirections {
  const input = stdin && findInput(stdin, [folder, workspace]);
  return { stdin: input, stdout: placeOutput(stdout, folder, input), stderr: placeOutput(stderr, folder, input) };
}

function forEngine({ stdin, stdout, stderr }: Redirections, paths: PathMap): Redirections {
  const mapped = (path: string): string => (isForWorker(path) ? path : paths.toEngine(path));
  return {
    stdin: stdin && mapped(stdin),
    stdout: stdout && { ...stdout, path: mapped(stdout.path) },
    stderr: stderr && { ...stderr, path: mapped(stderr.path) },
  };
}

export function launchTarget(request: LaunchRequest, actor: Actor): LaunchTarget {
  const { program, args, commandLine: whole, stdin, workspace = '', ...rest } = request;
  if (!program === !whole || (whole && args))
    throw badArgument(
      'Exactly one of `command_line` and `program` is needed, and `args` goes with `program`.',
      'Give the program and its arguments in one of these forms.',
    );
  const cwd = rest.cwd && !isWinePath(rest.cwd) ? resolve(workspace, rest.cwd) : rest.cwd;
  const find = (path: string): string | undefined => [resolve(cwd ?? workspace, path), resolve(workspace, path)].find(isFile);
  const [name, words] = whole ? splitProgram(whole, (path) => find(path) !== undefined) : [program!, args ?? []];
  const { tail, redirections: given } = takeRedirections(words);
  checkText(name, tail, rest.env);
  // A bare name that is not found here is left to Windows, which searches PATH.
  const file = find(name) ?? find(`${name}.exe`);
  if (!file && /[\\/]/.test(name) && !isWinePath(name)) {
    const looked = resolve(workspace, name);
    throw launchFailed(name, looked === name ? 'the file does not exist' : `the file does not exist (as ${looked})`);
  }
  if (cwd && !isWinePath(cwd) && !isFolder(cwd)) throw launchFailed(name, `the working folder ${cwd} does not exist`);
  if (stdin && given.stdin) throw badArgument('The input is named twice, by `stdin` and by `<`.', 'Leave one out.');
  checkPaths(actor, stdin, given.stdin, given.stdout?.path, given.stderr?.path);
  const workingFolder = cwd || (file && dirname(file));
  const redirections = locate({ ...given, stdin: stdin ?? given.stdin }, workingFolder ?? workspace, workspace);
  return {
    name,
    file,
    takesInput: !redirections.stdin && (rest.console ?? 'pipes') === 'pipes',
    spec(paths) {
      const quoted = `"${file ? paths.toEngine(file) : name}"`;
      return {
        ...rest,
        commandLine: tail ? `${quoted} ${tail}` : quoted,
        cwd: workingFolder && paths.toEngine(workingFolder),
        redirections: forEngine(redirections, paths),
      };
    },
  };
}
