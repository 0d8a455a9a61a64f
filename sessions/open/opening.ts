// What each kind of target needs before a worker can open it.
import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { checkEncoding } from '../../host/files/text';
import { FirstChanceError } from '../../common/errors/error';
import { notADump } from '../../common/errors/files';
import { remedy } from '../../common/errors/remedy';
import { badArgument } from '../../common/errors/session';
import type { TaskOptions } from '../../common/progress';
import { mapStrings } from '../../common/text';
import type { PathMap } from '../../host/launcher';
import type { Opened, TargetKind, TargetSpec } from '../../protocol';
import type { Warning } from '../../reports/schema';
import { SymbolPlaces } from '../../symbols/places';
import { ABILITIES, WITH_HISTORY, type Abilities } from '../abilities';
import type { Actor } from '../access/actor';
import { checkPaths, mayOpen } from '../access/policy';
import type { RegistryOptions } from '../options';
import type { WorkerSource } from '../worker/worker';
import { parseKernelConnection, parseRemoteConnection } from './connections';
import { crashContextIn } from './crash-context';
import { unityLogsIn } from './unity-logs';
import { fileTarget } from './file-target';
import { launchTarget } from './launch-target';
import type { LaunchRequest, OpenRequest, TargetRequest } from './request';

export interface Opening extends Disposable {
  request: OpenRequest;
  kind: TargetKind;
  can: Abilities;
  /** The path, program or connection, with secrets masked. */
  label: string;
  /** A better one, from what the target has told of itself. */
  labelOnceOpen?(opened: Opened | undefined): string | undefined;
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

async function fileParts({ path, expect, input: prepared }: Extract<TargetRequest, { kind: 'file' }>, task: TaskOptions): Promise<Parts> {
  const input = await fileTarget(path, task, prepared);
  const kind = input.format === 'image' || input.format === 'trace' ? input.format : 'dump';
  if (expect && kind !== expect) {
    input[Symbol.dispose]();
    throw wrongFile(path, kind, expect);
  }
  // The file may be a mended copy, which lies alone.
  const folders = [dirname(input.file), ...input.symbolFolders];
  const beside = input.format === 'user-dump' ? await crashContextIn(folders) : { warnings: [] };
  const unity = input.format === 'user-dump' ? await unityLogsIn(folders) : undefined;
  return {
    kind,
    label: resolve(path),
    folders: input.symbolFolders,
    warnings: [...input.warnings, ...beside.warnings],
    spec: (paths) => ({ kind, path: paths.toEngine(input.file), unreal: beside.context, unity }),
    [Symbol.dispose]: () => input[Symbol.dispose](),
  };
}

function launchParts(request: LaunchRequest, actor: Actor): Parts {
  const { name, file, takesInput, spec } = launchTarget(request, actor);
  return {
    kind: 'launch',
    label: file ?? name,
    can: { input: takesInput, ...(request.noDebug && { inspect: false, stop: false, run: false }) },
    build: file ? statSync(file).mtimeMs : undefined,
    folders: file ? [dirname(file)] : [],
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
    labelOnceOpen: (opened) => opened?.process?.name && `${opened.process.name} (process ${opened.process.id ?? pid})`,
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

function partsOf(request: TargetRequest, actor: Actor, options: RegistryOptions, task: TaskOptions): Parts | Promise<Parts> {
  switch (request.kind) {
    case 'file':
      return fileParts(request, task);
    case 'launch':
      return checkEncoding(request.outputEncoding).then(() =>
        launchParts({ ...request, workspace: request.workspace ?? options.workspace?.() }, actor),
      );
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
  const { symbols: symbolRequest = {}, visualizers: _visualizers, pinned: _pinned, secure, history, ...target } = request;
  mayOpen(actor);
  checkPaths(actor, ...(symbolRequest.paths ?? []), target.kind === 'file' ? target.path : undefined);
  options.checkOpen?.(request);
  const { folders = [], secrets = [], warnings = [], can, ...parts } = await partsOf(target, actor, options, task);
  const symbols = new SymbolPlaces(options.symbols?.() ?? { paths: [] }, symbolRequest, folders, parts.kind === 'launch');
  const hide = (text: string): string => secrets.reduce((rest, secret) => rest.replaceAll(secret, '***'), text);
  const usual = { ...ABILITIES[parts.kind], ...can };
  const keepsHistory = usual.live && usual.run && (history ?? usual.restart);
  return {
    ...parts,
    request,
    can: keepsHistory ? { ...usual, ...WITH_HISTORY } : usual,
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
