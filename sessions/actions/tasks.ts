// Operations that need something of this computer as well as the worker.
import { existsSync, statSync } from 'node:fs';
import { copyFile, symlink } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { Pdb } from '../../analysis/formats/pdb';
import type { Warning } from '../../reports/schema';
import { refusedPath } from '../../common/errors/access';
import { asFirstChanceError } from '../../common/errors/error';
import { fileError, noSuchFile, fileExists, notADump } from '../../common/errors/files';
import { openFile } from '../../common/open-file';
import type { Args, TypeLayout } from '../../protocol';
import { removeQuietly, scratchFolder } from '../../host/scratch';
import { checkPaths, mayOpen } from '../access/policy';
import type { Actor } from '../access/actor';
import type { Handle } from '../handle';
import { Job, type CallOptions } from '../worker/job';
import type { Registry } from '../registry';

export async function setSymbolPath(
  handle: Handle,
  { path, append = true, reload = true, module }: { path?: string; append?: boolean; reload?: boolean; module?: string },
  options: CallOptions = {},
): Promise<{ symbol_path: string; warnings: Warning[] }> {
  const { opening, worker } = handle.session;
  mayOpen(handle.actor);
  checkPaths(handle.actor, path);
  if (path !== undefined) opening.symbols.change([path], append);
  // Someone who asks for one module again means it.
  if (module) (await import('../../symbols/store')).forgetMisses();
  await handle.call('set_symbols', { symbols: opening.symbols.setup(worker!.launcher, opening.kind), reload, module }, options);
  return { symbol_path: opening.symbols.text, warnings: opening.symbols.warnings };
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
  await handle.call('write_dump', { path: handle.session.paths.toEngine(path), full }, { timeout: 30 * 60_000, ...options });
  return { path, size: statSync(path).size };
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
      (op, args) => new Job(worker, op, args, { ...options, timeout: registry.limits.call }, 1000).answer,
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
  await symlink(resolve(path), plain).catch(() => copyFile(path, plain));
  return withoutSession(registry, (run, toEngine) => run('type_layout', { ...args, pdb: toEngine(plain) }), options).finally(() =>
    removeQuietly(folder),
  );
}
