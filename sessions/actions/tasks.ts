// Operations that need something of this computer as well as the worker.
import { randomUUID } from 'node:crypto';
import { randomBytes } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { copyFile, link, rename, symlink } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { Pdb } from '../../analysis/formats/pdb';
import type { Warning } from '../../reports/schema';
import { refusedPath } from '../../common/errors/access';
import { asFirstChanceError } from '../../common/errors/error';
import { fileError, noSuchFile, fileExists, notADump } from '../../common/errors/files';
import { interrupted } from '../../common/errors/session';
import { openFile } from '../../common/open-file';
import type { Args, SourceOrigin, TypeLayout, VisualizerProblem } from '../../protocol';
import { renameWhenFree } from '../../host/files/atomic';
import { removeQuietly, scratchFolder } from '../../host/scratch';
import { forgetMisses } from '../../symbols/misses';
import { findSource, type FoundSource } from '../../symbols/source';
import { checkPaths, mayOpen } from '../access/policy';
import type { Actor } from '../access/actor';
import type { Handle } from '../handle';
import { Job, type CallOptions } from '../worker/job';
import { loadVisualizers } from '../open/visualizers';
import type { Registry } from '../registry';
import { sessionOf } from '../session';

/** A full dump of a large process, or of a kernel over its link, takes many minutes. */
const DUMP_LIMIT = 30 * 60_000;

export async function setSymbolPath(
  handle: Handle,
  { path, append = true, reload = true, module }: { path?: string; append?: boolean; reload?: boolean; module?: string },
  options: CallOptions = {},
): Promise<{ symbol_path: string; warnings: Warning[] }> {
  const { opening, worker, symbolPathChanges } = sessionOf(handle.session);
  mayOpen(handle.actor);
  checkPaths(handle.actor, path);
  if (path !== undefined) {
    opening.symbols.change([path], append);
    symbolPathChanges.push({ path, append });
  }
  // Someone who asks for one module again means it.
  if (module) forgetMisses();
  await handle.call('set_symbols', { symbols: opening.symbols.setup(worker!.launcher, opening.kind), reload, module }, options);
  return { symbol_path: opening.symbols.text, warnings: opening.symbols.warnings };
}

/** For when a natvis file has changed. Opening a target loads them by itself. */
export function reloadVisualizers(handle: Handle): Promise<VisualizerProblem[]> {
  return loadVisualizers(sessionOf(handle.session), (files) => handle.call('set_visualizers', { files }));
}

/** The text of a source file: from this computer, or from a host that the user allows. */
export function readSource({ session, actor }: Handle, origin: SourceOrigin): Promise<FoundSource> {
  const { options, sources } = sessionOf(session);
  return findSource(origin, sources, async (host) => (await options.allowSourceHost?.(host, actor)) ?? false);
}

/** `files` gives, for drivers on the guest, the files on this computer that it is to load in their place. */
export async function replaceDrivers(handle: Handle, files: Record<string, string>): Promise<void> {
  const { paths } = sessionOf(handle.session);
  const map = Object.entries(files).map(([guest, host]): [string, string] => [guest, paths.toEngine(resolve(host))]);
  if (map.length > 0) await handle.call('replace_drivers', { map });
}

export async function writeDump(
  handle: Handle,
  given: string,
  full: boolean | undefined,
  options: CallOptions = {},
): Promise<{ path: string; size: number }> {
  const path = resolve(given);
  checkPaths(handle.actor, given);
  // On Windows a colon names a stream inside another file.
  if (handle.actor.access !== 'full' && (!/\.dmp$/i.test(path) || (process.platform === 'win32' && path.includes(':', 2))))
    throw refusedPath(path, 'only new .dmp files may be written');
  if (existsSync(path)) throw fileExists(path);
  if (!existsSync(dirname(path))) throw noSuchFile(dirname(path));
  const session = sessionOf(handle.session);
  // It gets its name once it is whole. That also spares the engine a name that it cannot take.
  const partial = join(dirname(path), `${randomBytes(6).toString('hex')}.partial`);
  try {
    await handle.call('write_dump', { path: session.paths.toEngine(partial), full }, { timeout: DUMP_LIMIT, ...options });
    // The engine may finish a dump in spite of an interrupt.
    if (options.signal?.aborted) throw interrupted();
    if (existsSync(path)) throw fileExists(path);
    renameWhenFree(partial, path);
    return { path, size: statSync(path).size };
  } catch (error) {
    removeQuietly(partial);
    // A worker that has not heeded the interrupt yet still has the file open.
    void session.job?.done.then(() => removeQuietly(partial));
    throw fileError(path, error, 'write');
  }
}

/** For a person who has agreed to overwrite. The old file stays until the new one is whole. */
export async function replaceDump(handle: Handle, path: string, full: boolean, options: CallOptions = {}): Promise<void> {
  const partial = `${path}.${randomUUID()}.partial`;
  try {
    await writeDump(handle, partial, full, options);
    await rename(partial, path).catch((error: unknown) => Promise.reject(fileError(path, error, 'replace')));
  } finally {
    removeQuietly(partial);
  }
}

/** One operation on a worker that no session owns. */
export async function withoutSession<T>(
  registry: Registry,
  use: (
    run: <Op extends 'type_layout' | 'list_processes'>(op: Op, args: Args<Op>) => Job<Op>['answer'],
    toEngine: (path: string) => string,
  ) => Promise<T>,
  options: CallOptions = {},
): Promise<T> {
  const worker = await registry.options.workers.take();
  try {
    return await use(
      (op, args) => new Job(worker, op, args, { ...options, timeout: registry.limits.call }, registry.limits.interrupt).answer,
      (path) => worker.launcher.paths.toEngine(path),
    );
  } catch (error) {
    throw asFirstChanceError(error);
  } finally {
    await worker.kill();
  }
}

export async function layoutFromPdb(
  registry: Registry,
  actor: Actor,
  path: string,
  args: Args<'type_layout'>,
  options: CallOptions,
): Promise<TypeLayout> {
  mayOpen(actor);
  checkPaths(actor, path);
  try {
    using file = openFile(path);
    if (!Pdb.open(file.read)?.key) throw notADump(path, 'is not a PDB', 'Give a .pdb from a native build.');
  } catch (error) {
    throw fileError(path, error);
  }
  // The engine needs a plain name, and must not find an image beside the file.
  const folder = scratchFolder();
  const plain = join(folder, 'types.pdb');
  // On Windows a symbolic link needs a privilege, and a hard one does not.
  const makeLink = process.platform === 'win32' ? link : symlink;
  await makeLink(resolve(path), plain).catch(() => copyFile(path, plain));
  return withoutSession(registry, (run, toEngine) => run('type_layout', { ...args, pdb: toEngine(plain) }), options).finally(() =>
    removeQuietly(folder),
  );
}
