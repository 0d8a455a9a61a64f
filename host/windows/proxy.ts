// Windows' own proxy settings: a fixed proxy, a setup script, or automatic detection.
import { join } from 'node:path';
import { childEnvironment } from '../../common/secret';
import { matchesWildcard } from '../../common/text';
import { run } from '../programs';
import { findNode } from './node';

/** The two lists of a WINHTTP_PROXY_INFO. */
export interface ProxyLists {
  /** `HOST:PORT` for every scheme, or `http=HOST:PORT;https=HOST:PORT`. */
  proxy?: string | null;
  /** Hosts with wildcards. `<local>` stands for every name without a dot. */
  bypass?: string | null;
}

/** Judged: long enough for detection to fail on a slow network. After that, downloads go direct. */
const LOOKUP_LIMIT = 15_000;
/** Judged: a server that runs for days notices, within a coffee break, that its laptop has changed networks. */
const KEPT_FOR = 5 * 60_000;

const lookups = new Map<string, { at: number; lists: Promise<ProxyLists> }>();
const entriesOf = (list: string | null | undefined): string[] => (list ?? '').split(/[;\s]+/).filter(Boolean);

export function pickProxy(url: URL, { proxy, bypass }: ProxyLists): string | undefined {
  const excludes = (pattern: string): boolean =>
    pattern.toLowerCase() === '<local>'
      ? !url.hostname.includes('.')
      : [url.hostname, url.host, url.origin].some((name) => matchesWildcard(pattern, name));
  if (entriesOf(bypass).some(excludes)) return undefined;
  const proxies = entriesOf(proxy);
  const prefix = url.protocol.replace(':', '=');
  const forScheme = proxies.find((entry) => entry.toLowerCase().startsWith(prefix))?.slice(prefix.length);
  return forScheme ?? proxies.find((entry) => !entry.includes('='));
}

/** WinHTTP blocks, and runs the setup script, so it is asked in a process of its own. */
async function askWindows(origin: string): Promise<ProxyLists> {
  try {
    const output = await run(await findNode(), ['--no-warnings', join(__dirname, 'native', 'find-proxy.js'), `${origin}/`], {
      timeout: LOOKUP_LIMIT,
      env: { ...childEnvironment(), ELECTRON_RUN_AS_NODE: '1' },
    });
    return JSON.parse(output) as ProxyLists;
  } catch {
    return {};
  }
}

export async function windowsProxyFor(url: URL): Promise<string | undefined> {
  let lookup = lookups.get(url.origin);
  if (!lookup || Date.now() - lookup.at > KEPT_FOR) {
    lookup = { at: Date.now(), lists: askWindows(url.origin) };
    lookups.set(url.origin, lookup);
  }
  return pickProxy(url, await lookup.lists);
}
