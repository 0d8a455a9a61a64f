import { resolve } from 'node:path';

export const MICROSOFT_SERVER = 'https://msdl.microsoft.com/download/symbols';

export interface SymbolSource {
  /** A URL or a folder. */
  location: string;
  /** Where its files are kept; the default cache when absent. */
  cache?: string;
}

export interface SymbolPath {
  /** On this computer: their files are used where they lie. */
  folders: string[];
  /** Servers, shares, and stores that may hold compressed entries or pointers. */
  sources: SymbolSource[];
  /** Those that `cache*` names. They are read even when no source follows them. */
  caches: string[];
}

export const isUrl = (location: string): boolean => /^https?:\/\//i.test(location);
export const isShare = (location: string): boolean =>
  /^\\\\(?![?.]\\[a-z]:)/i.test(location) || (process.platform === 'win32' && location.startsWith('//'));
export const isRemote = (location: string): boolean => isUrl(location) || isShare(location);
export const withoutPassword = (location: string): string => location.replace(/\/\/[^/@]*@/, '//');

/** The stores of one element, from the nearest cache to the origin. */
function chainOf(element: string, keyword: string, parts: string[]): string[] {
  if (!/^(sym)?srv$/i.test(keyword) || parts.length === 0) return [element];
  // `symsrv*` names a DLL first, which is never loaded.
  const stores = parts.slice(/^symsrv$/i.test(keyword) ? 1 : 0).filter(Boolean);
  return stores.length ? stores : [MICROSOFT_SERVER];
}

/**
 * Reads `;`-joined elements in the debugger's syntax: folders, `cache*DIR`, `srv*[CACHE*]...STORE`, and bare URLs.
 * Relative folders start at `base`.
 */
export function parseSymbolPath(paths: string[], isFolder: (path: string) => boolean, base = ''): SymbolPath {
  const absolute = (folder: string): string => resolve(base, folder);
  const exists = (path: string): boolean => path !== '' && !isRemote(path) && isFolder(absolute(path));
  // A folder whose name holds `;` or `*` is taken whole when it exists.
  const elements = paths
    .flatMap((path) => (exists(path) ? [path] : path.split(';')))
    .map((element) => element.trim().replace(/^"(.*)"$/, '$1'))
    .filter(Boolean);
  const parsed: SymbolPath = { folders: [], sources: [], caches: [] };
  let sharedCache: string | undefined;
  for (const element of elements) {
    const [keyword = '', ...parts] = exists(element) ? [] : element.split('*');
    if (/^cache$/i.test(keyword) && parts.length) {
      sharedCache = parts[0] ? absolute(parts[0]) : undefined;
      if (sharedCache) parsed.caches.push(sharedCache);
      continue;
    }
    const chain = chainOf(element, keyword, parts);
    let cache: string | undefined;
    for (const [index, location] of chain.entries()) {
      if (isRemote(location)) {
        parsed.sources.push({ location: location.replace(/[\\/]+$/, ''), cache: cache ?? sharedCache });
      } else if (index < chain.length - 1) {
        cache ??= absolute(location);
      } else {
        parsed.folders.push(absolute(location));
        parsed.sources.push({ location: absolute(location), cache: cache ?? sharedCache });
      }
    }
  }
  return parsed;
}
