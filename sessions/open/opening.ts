// What each kind of target needs before a worker can open it.
import { existsSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { remedy } from '../../common/errors/remedy';
import type { Warning } from '../../reports/schema';
import { FirstChanceError } from '../../common/errors/error';
import { notADump } from '../../common/errors/files';
import { badArgument } from '../../common/errors/session';
import { launchFailed } from '../../common/errors/target';
import type { TaskOptions } from '../../common/progress';
import { mapStrings } from '../../common/text';
import type { LaunchSpec, Opened, PauseMode, TargetKind, TargetSpec } from '../../protocol';
import type { PathMap } from '../../host/launcher';
import { commandLine, splitProgram } from './command-line';
import { parseKernelConnection, parseRemoteConnection } from './connections';
import { fileTarget } from './file-target';
import type { SymbolPlaces, SymbolRequest } from '../../symbols/places';
import type { WorkerSource } from '../worker/worker';

export type OpenRequest = { symbols?: SymbolRequest; secure?: boolean; pinned?: boolean } & (
  | { kind: 'file'; path: string; expect?: 'trace' }
  | ({ kind: 'launch'; program?: string; args?: string[]; commandLine?: string } & Omit<LaunchSpec, 'commandLine'>)
  | { kind: 'attach'; pid?: number; name?: string; noninvasive?: boolean; pause?: PauseMode; children?: boolean }
  | { kind: 'remote'; connection: string; pid?: number; name?: string; commandLine?: string }
  | { kind: 'kernel'; connection: string }
  | { kind: 'etw'; provider: string; level?: number; keywords?: string }
);

export interface Opening extends Disposable {
  kind: TargetKind;
  /** The path, program or connection, with secrets masked. */
  label: string;
  /** Two sessions cannot have the same one. */
  exclusive?: string;
  /** Reads are served while the target runs. */
  perQuery?: boolean;
  secure?: boolean;
  /** The operator opened it for the server's lifetime. */
  pinned?: boolean;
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

type Parts = Pick<Opening, 'kind' | 'label' | 'spec'> & Partial<Opening> & { secrets?: string[] };

async function fileParts(path: string, expect: 'trace' | undefined, task: TaskOptions): Promise<Parts> {
  const input = await fileTarget(path, task);
  const kind = input.format === 'image' || input.format === 'trace' ? input.format : 'dump';
  if (expect && kind !== expect) {
    input[Symbol.dispose]();
    throw notADump(path, 'is not a time travel trace', remedy('open-as-dump'));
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

function launchParts({ program, args, commandLine: whole, symbols: _symbols, ...rest }: Extract<OpenRequest, { kind: 'launch' }>): Parts {
  if (!program === !whole || (whole && args))
    throw badArgument(
      'Exactly one of `command_line` and `program` is needed, and `args` goes with `program`.',
      'Give the program and its arguments in one of these forms.',
    );
  const [first, tail] = whole
    ? splitProgram(whole, (candidate) => statSync(resolve(rest.cwd ?? '', candidate), { throwIfNoEntry: false })?.isFile() ?? false)
    : [program!, commandLine(args ?? [])];
  const file = [resolve(rest.cwd ?? '', first), resolve(first), resolve(rest.cwd ?? '', `${first}.exe`)].find((candidate) =>
    existsSync(candidate),
  );
  const foreign = (path: string): boolean => process.platform !== 'win32' && /^[a-z]:\\/i.test(path);
  if (!file && /[\\/]/.test(first) && !foreign(first)) throw launchFailed(first, 'the file does not exist');
  if (rest.cwd && !foreign(rest.cwd) && !statSync(rest.cwd, { throwIfNoEntry: false })?.isDirectory())
    throw launchFailed(first, `the working folder ${rest.cwd} does not exist`);
  const badName = Object.keys(rest.env ?? {}).find((name) => !/^[^=\0]+$/.test(name));
  if (badName !== undefined || `${first}${tail}${Object.values(rest.env ?? {}).join()}`.includes('\0'))
    throw badArgument('An argument or variable holds a null character, or a variable name is empty or holds `=`.', 'Remove it.');
  if (first.length + tail.length > 32_000)
    throw badArgument('The command line is over the limit of 32,000 characters.', 'Pass the data in a file.');
  const spec = (paths: PathMap): TargetSpec => ({
    ...rest,
    commandLine: `"${file ? paths.toEngine(file) : first}"${tail && ` ${tail}`}`,
    cwd: rest.cwd ? paths.toEngine(rest.cwd) : file && paths.toEngine(dirname(file)),
  });
  return { kind: 'launch', label: file ?? first, folders: file ? [dirname(file)] : [], spec };
}

/** A trace outlives its process, so another worker stops what a dead one left. */
async function stopStaleTraces(_opened: unknown, workers: WorkerSource): Promise<void> {
  const helper = await workers.take().catch(() => undefined);
  await helper?.call('etw_sweep', {}).result.catch(() => undefined);
  await helper?.kill();
}

function partsOf(request: OpenRequest, task: TaskOptions): Parts | Promise<Parts> {
  const { symbols: _symbols, ...plain } = request;
  switch (request.kind) {
    case 'file':
      return fileParts(request.path, request.expect, task);
    case 'launch':
      return launchParts(request);
    case 'attach':
      if ((request.pid === undefined) === (request.name === undefined))
        throw badArgument('Exactly one of `pid` and `name` is needed.', remedy('list-processes'));
      if (request.noninvasive && request.pause === 'per_query')
        throw badArgument('A non-invasive attach cannot let the process run.', 'Leave out `noninvasive` or `pause`.');
      return {
        kind: 'attach',
        label: request.name ?? `process ${request.pid}`,
        perQuery: request.pause === 'per_query',
        spec: () => plain as TargetSpec,
      };
    case 'remote': {
      const { masked, secrets } = parseRemoteConnection(request.connection);
      return { kind: 'remote', label: masked, secrets, spec: () => plain as TargetSpec };
    }
    case 'kernel': {
      const { masked, secrets, endpoint, text } = parseKernelConnection(request.connection);
      return { kind: 'kernel', label: masked, secrets, exclusive: endpoint, spec: () => ({ kind: 'kernel', connection: text }) };
    }
    case 'etw':
      return { kind: 'etw', label: request.provider, spec: () => plain as TargetSpec, afterWorkerDeath: stopStaleTraces };
  }
}

export async function prepareOpening(
  request: OpenRequest,
  placesFor: (request: SymbolRequest, beside: string[]) => SymbolPlaces,
  task: TaskOptions,
): Promise<Opening> {
  const { folders = [], secrets = [], warnings = [], ...parts } = await partsOf(request, task);
  const symbols = placesFor(request.symbols ?? {}, folders);
  const hide = (text: string): string => secrets.reduce((rest, secret) => rest.replaceAll(secret, '***'), text);
  return {
    ...parts,
    [Symbol.dispose]: () => (symbols[Symbol.dispose](), parts[Symbol.dispose]?.()),
    secure: request.secure && parts.kind === 'dump',
    pinned: request.pinned,
    warnings: [...warnings, ...symbols.warnings],
    folders,
    symbols,
    hide,
    reword: (error) => new FirstChanceError(mapStrings(error.data, (text) => hide(text.replace(/^<file>/, () => parts.label)))),
  };
}
