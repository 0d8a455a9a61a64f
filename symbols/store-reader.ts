// Opens the files of a symbol store, whether it is a server, a share or a folder.
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { isLoopback } from '../common/loopback';
import { within } from '../common/time';
import { httpGet, Unreachable } from '../host/http';
import { TWO_TIER_MARK } from './layout';
import { isUrl, MICROSOFT_SERVER } from './path';

export interface OpenedFile {
  body: AsyncIterable<Uint8Array>;
  length?: number;
  discard(): void;
}

/** Judged: a healthy server answers within a second or two, and a person will wait this long once. */
const DEFAULT_PATIENCE = 10_000;

/** How long a store may be silent. */
export const patience = (): number => Number(process.env.FIRSTCHANCE_SYMBOL_TIMEOUT_MS) || DEFAULT_PATIENCE;

export class Refused extends Error {
  constructor(readonly status: number) {
    super(status === 401 || status === 403 ? `it needs a sign-in (${status}); set FIRSTCHANCE_SYMBOL_TOKEN` : `it answered ${status}`);
  }
}

/** `TOKEN` for every private server, or `HOST=TOKEN;HOST=TOKEN`. It never travels in the clear, or to Microsoft's public server. */
function tokenFor(location: string): string | undefined {
  const { protocol, hostname, host } = new URL(location);
  const setting = process.env.FIRSTCHANCE_SYMBOL_TOKEN;
  if (!setting || location === MICROSOFT_SERVER || (protocol !== 'https:' && !isLoopback(hostname))) return undefined;
  const entries = setting.split(';').map((entry) => /^(?<server>[\w.:-]+)=(?<token>[^=].*)$/.exec(entry)?.groups);
  if (!entries.every(Boolean)) return setting;
  return entries.find((entry) => entry?.server === host || entry?.server === hostname)?.token;
}

/** A file on a disk or a share; `undefined` when there is none. */
export async function openPath(path: string): Promise<OpenedFile | undefined> {
  const stats = await within(
    patience(),
    stat(path).catch(() => null),
  );
  if (stats === undefined) throw new Unreachable('it does not answer');
  if (!stats?.isFile()) return undefined;
  const body = createReadStream(path).on('error', () => undefined);
  return { body, length: stats.size, discard: () => body.destroy() };
}

/** The file at `parts` below the store's root; `undefined` when there is none. */
export async function openInStore(location: string, parts: string[], signal: AbortSignal): Promise<OpenedFile | undefined> {
  if (!isUrl(location)) return openPath(join(location, ...parts));
  const response = await httpGet(`${location}/${parts.map(encodeURIComponent).join('/')}`, {
    signal,
    timeout: patience(),
    token: tokenFor(location),
    proxy: process.env._NT_SYMBOL_PROXY?.trim().replace(/^"(.*)"$/, '$1'),
  });
  if (response.status === 200) return response;
  response.discard();
  if (response.status === 404 || response.status === 410) return undefined;
  throw new Refused(response.status);
}

/** Whether each server is two-tier. It is asked until it has answered once. */
const twoTierServers = new Map([[MICROSOFT_SERVER, false]]);

export const knownAsTwoTier = (location: string): boolean => twoTierServers.get(location) ?? false;

export async function isTwoTier(location: string, signal: AbortSignal): Promise<boolean> {
  if (twoTierServers.has(location)) return knownAsTwoTier(location);
  try {
    const mark = await openInStore(location, [TWO_TIER_MARK], signal);
    mark?.discard();
    if (isUrl(location)) twoTierServers.set(location, Boolean(mark));
    return Boolean(mark);
  } catch (error) {
    // A server that is no file tree may refuse whatever is not NAME/KEY/NAME.
    if (!(error instanceof Refused)) throw error;
    if (error.status < 500) twoTierServers.set(location, false);
    return false;
  }
}
