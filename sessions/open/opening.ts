// What each kind of target needs before a worker can open it.
import { existsSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { checkEncoding } from '../../host/files/text';
import { FirstChanceError } from '../../common/errors/error';
import { notADump } from '../../common/errors/files';
import { remedy } from '../../common/errors/remedy';
import { badArgument } from '../../common/errors/session';
import { launchFailed } from '../../common/errors/target';
import type { TaskOptions } from '../../common/progress';
import { mapStrings } from '../../common/text';
import type { PathMap } from '../../host/launcher';
import type { Opened, TargetKind, TargetSpec } from '../../protocol';
import type { Warning } from '../../reports/schema';
import { SymbolPlaces } from '../../symbols/places';
import { ABILITIES, type Abilities } from '../abilities';
import type { Actor } from '../access/actor';
import { checkPaths, mayOpen } from '../access/policy';
import type { RegistryOptions } from '../options';
import type { WorkerSource } from '../worker/worker';
import { commandLine, splitProgram } from '../../common/command-line';
import { parseKernelConnection, parseRemoteConnection } from './connections';
import { fileTarget } from './file-target';
import type { LaunchRequest, OpenRequest, TargetRequest } from './request';

/** CreateProcess takes 32,767 characters; the rest is room for the program's path to grow. */
const LONGEST_COMMAND_LINE = 32_000;

export interface Opening extends Disposable {
  request: OpenRequest;
  kind: TargetKind;
  can: Abilities;
  /** The path, program or connection, with secrets masked. */
  label: string;
  /** Two sessions cannot have the same one. */
  exclusive?: string;
  /** When a launched program's file was written. */
  build?: number;
  secure?: boolean;
  /** Raw commands have run, so the worker may hold more than it was given. */
  raw?: boolean;
  warnings: Warning[];
  /** Beside the target: symbols and sources are looked for there. */
  folders: string[];
  symbols: SymbolPlaces;
  spec(paths: PathMap): TargetSpec;
  /** Puts the user's name for the target into an error, and takes secrets out of it. */
  reword(error: FirstChanceError): FirstChanceError;
  hide(text: string): string;
  afterWorkerDeath?(opened: Opened | undefined, workers: WorkerSource): Promise<void>;
}

/** What differs by kind. `can` holds only what differs from the kind's usual abilities. */
type Parts = Pick<Opening, 'kind' | 'label' | 'spec'> & Partial<Omit<Opening, 'can'>> & { can?: Partial<Abilities>; secrets?: string[] };

function wrongFile(path: string, kind: 'dump' | 'image' | 'trace', expected: 'dump' | 'trace'): FirstChanceError {
  if (expected === 'trace') return notADump(path, 'is not a time travel trace', remedy('open-as-dump'));
  return notADump(path, `is ${kind === 'image' ? 'a program or DLL' : 'a time travel trace'}, not a dump`);
}

async function fileParts({ path, expect }: Extract<TargetRequest, { kind: 'file' }>, task: TaskOptions): Promise<Parts> {
  const input = await fileTarget(path, task);
  const kind = input.format === 'image' || input.format === 'trace' ? input.format : 'dump';
  if (expect && kind !== expect) {
    input[Symbol.dispose]();
    throw wrongFile(path, kind, expect);
  }
  return {
    kind,
    label: resolve(path),
    folders: input.symbolFolders,
    warnings: input.warnings,
    spec: (paths) => ({ kind, path: paths.toEngine(input.file) }),
    [Symbol.dispose]: () => input[Symbol.dispose](),
  };
}

/** A path such as C:\windows\notepad.exe, which only Wine can look up. */
const isWinePath = (path: string): boolean => process.platform !== 'win32' && /^[a-z]:\\/i.test(path);

function checkLaunchText(program: string, tail: string, env: LaunchRequest['env'] = {}): void {
  const hasBadName = Object.keys(env).some((name) => !/^[^=\0]+$/.test(name));
  const hasNull = [program, tail, ...Object.values(env)].some((text) => text?.includes('\0'));
  if (hasBadName || hasNull)
    throw badArgument('An argument or variable holds a null character, or a variable name is empty or holds `=`.', 'Remove it.');
  if (program.length + tail.length > LONGEST_COMMAND_LINE)
    throw badArgument('The command line is over the limit of 32,000 characters.', 'Pass the data in a file.');
}

function launchParts({ program, args, commandLine: whole, ...rest }: LaunchRequest): Parts {
  const { cwd, env, noDebug } = rest;
  if (!program === !whole || (whole && args))
    throw badArgument(
      'Exactly one of `command_line` and `program` is needed, and `args` goes with `program`.',
      'Give the program and its arguments in one of these forms.',
    );
  const inCwd = (path: string): string => resolve(cwd ?? '', path);
  const isFile = (path: string): boolean => statSync(inCwd(path), { throwIfNoEntry: false })?.isFile() ?? false;
  const [name, tail] = whole ? splitProgram(whole, isFile) : [program!, commandLine(args ?? [])];
  // A bare name that is not found here is left to Windows, which searches PATH.
  const file = [inCwd(name), resolve(name), inCwd(`${name}.exe`)].find((candidate) => existsSync(candidate));
  if (!file && /[\\/]/.test(name) && !isWinePath(name)) throw launchFailed(name, 'the file does not exist');
  if (cwd && !isWinePath(cwd) && !statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw launchFailed(name, `the working folder ${cwd} does not exist`);
  checkLaunchText(name, tail, env);
  const folder = file && dirname(file);
  const spec = (paths: PathMap): TargetSpec => {
    const quoted = `"${file ? paths.toEngine(file) : name}"`;
    const workingFolder = cwd || folder;
    return { ...rest, commandLine: tail ? `${quoted} ${tail}` : quoted, cwd: workingFolder && paths.toEngine(workingFolder) };
  };
  return {
    kind: 'launch',
    label: file ?? name,
    can: noDebug ? { inspect: false, stop: false, run: false } : {},
    build: file ? statSync(file).mtimeMs : undefined,
    folders: folder ? [folder] : [],
    spec,
  };
}

function attachParts(request: Extract<TargetRequest, { kind: 'attach' }>): Parts {
  const { pid, name, noninvasive, pause } = request;
  if ((pid === undefined) === (name === undefined))
    throw badArgument('Exactly one of `pid` and `name` is needed.', remedy('list-processes'));
  if (noninvasive && pause === 'per_query')
    throw badArgument('A non-invasive attach cannot let the process run.', 'Leave out `noninvasive` or `pause`.');
  return {
    kind: 'attach',
    label: name ?? `process ${pid}`,
    can: { run: !noninvasive, readWhileRunning: pause === 'per_query' },
    spec: () => request,
  };
}

/** A trace outlives its process, so another worker stops what a dead one left. */
async function stopStaleTraces(_opened: unknown, workers: WorkerSource): Promise<void> {
  const helper = await workers.take().catch(() => undefined);
  await helper?.call('etw_sweep', {}).result.catch(() => undefined);
  await helper?.kill();
}

function partsOf(request: TargetRequest, task: TaskOptions): Parts | Promise<Parts> {
  switch (request.kind) {
    case 'file':
      return fileParts(request, task);
    case 'launch':
      return checkEncoding(request.outputEncoding).then(() => launchParts(request));
    case 'attach':
      return attachParts(request);
    case 'remote': {
      const { masked, secrets } = parseRemoteConnection(request.connection);
      return { kind: 'remote', label: masked, secrets, spec: () => request };
    }
    case 'kernel': {
      const { masked, secrets, endpoint, text } = parseKernelConnection(request.connection);
      const spec = (): TargetSpec => ({ kind: 'kernel', connection: text });
      return { kind: 'kernel', label: masked, secrets, exclusive: endpoint, can: { run: text !== 'local' }, spec };
    }
    case 'etw':
      return { kind: 'etw', label: request.provider, spec: () => request, afterWorkerDeath: stopStaleTraces };
  }
}

/** The first part of opening a target: whether the actor may, and all that can be checked and made ready without a worker. */
export async function prepareOpening(actor: Actor, request: OpenRequest, options: RegistryOptions, task: TaskOptions): Promise<Opening> {
  const { symbols: symbolRequest = {}, visualizers: _visualizers, pinned: _pinned, secure, ...target } = request;
  mayOpen(actor);
  checkPaths(actor, ...(symbolRequest.paths ?? []), target.kind === 'file' ? target.path : undefined);
  options.checkOpen?.(request);
  const { folders = [], secrets = [], warnings = [], can, ...parts } = await partsOf(target, task);
  const symbols = new SymbolPlaces(options.symbols?.() ?? { paths: [] }, symbolRequest, folders);
  const hide = (text: string): string => secrets.reduce((rest, secret) => rest.replaceAll(secret, '***'), text);
  return {
    ...parts,
    request,
    can: { ...ABILITIES[parts.kind], ...can },
    secure: secure && parts.kind === 'dump',
    warnings: [...warnings, ...symbols.warnings],
    folders,
    symbols,
    hide,
    reword: (error) => new FirstChanceError(mapStrings(error.data, (text) => hide(text.replace(/^<file>/, () => parts.label)))),
    [Symbol.dispose]() {
      symbols[Symbol.dispose]();
      parts[Symbol.dispose]?.();
    },
  };
}
