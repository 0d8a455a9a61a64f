import { resolve } from 'node:path';

export const MICROSOFT_SERVER = 'https://msdl.microsoft.com/download/symbols';

export interface SymbolSource {
  /** A URL or a folder. */
  location: string;
  /** Where its files are kept; the default cache when absent. */
  cache?: string;
}

export interface SymbolPath {
  /** On this computer: the engine reads them itself, flat or in store layout. */
  folders: string[];
  /** Servers, shares, and stores that may hold compressed entries or pointers. */
  sources: SymbolSource[];
}

export const isUrl = (location: string): boolean => /^https?:\/\//i.test(location);
export const isShare = (location: string): boolean =>
  /^\\\\(?![?.]\\[a-z]:)/i.test(location) || (process.platform === 'win32' && location.startsWith('//'));

/** Reads `;`-joined elements in the debugger's syntax: folders, `cache*DIR`, `srv*[CACHE*]...STORE`, and bare URLs. */
export function parseSymbolPath(paths: string[], exists: (folder: string) => boolean): SymbolPath {
  const parsed: SymbolPath = { folders: [], sources: [] };
  let sharedCache: string | undefined;
  // A folder whose name holds `;` or `*` is taken whole when it exists.
  for (const element of paths
    .flatMap((path) => (exists(path) ? [path] : path.split(';')))
    .map((part) => part.trim().replace(/^"(.*)"$/, '$1'))
    .filter(Boolean)) {
    const [keyword = '', ...parts] = exists(element) ? [] : element.split('*');
    if (/^cache$/i.test(keyword) && parts.length) {
      sharedCache = parts[0] ? resolve(parts[0]) : undefined;
      continue;
    }
    // The DLL that `symsrv*` names is never loaded.
    const isServer = /^(sym)?srv$/i.test(keyword) && parts.length > 0;
    const chain = isServer ? parts.slice(keyword.length > 3 ? 1 : 0).filter(Boolean) : [element];
    if (chain.length === 0) chain.push(MICROSOFT_SERVER);
    let cache: string | undefined;
    for (const [index, location] of chain.entries()) {
      if (isUrl(location) || isShare(location))
        parsed.sources.push({ location: location.replace(/[\\/]+$/, ''), cache: cache ?? sharedCache });
      else if (index < chain.length - 1) cache ??= resolve(location);
      else {
        parsed.folders.push(resolve(location));
        parsed.sources.push({ location: resolve(location), cache: cache ?? sharedCache });
      }
    }
  }
  return parsed;
}
