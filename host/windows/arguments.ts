// What a Unix shell does for a path argument, and cmd.exe and PowerShell leave undone.
import { readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

/** Windows PowerShell completes a folder as `'.\My Dumps\'`, which reaches a program as `.\My Dumps"`. No name can hold a quote. */
export const withoutStrayQuote = (path: string): string => (process.platform === 'win32' ? path.replace(/"$/, '') : path);

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch {
    return [];
  }
}

/** The paths that `*` and `?` in the last part stand for. With no match the argument stays as it is, to be reported as missing. */
export function expandPath(argument: string): string[] {
  const path = withoutStrayQuote(argument);
  if (process.platform !== 'win32' || !/[*?]/.test(basename(path))) return [path];
  const escaped = basename(path).replace(/[.+^$(){}|[\]]/g, '\\$&');
  const pattern = new RegExp(`^${escaped.replaceAll('?', '.').replaceAll('*', '.*')}$`, 'i');
  const matches = namesIn(dirname(path)).filter((name) => pattern.test(name));
  return matches.length > 0 ? matches.map((name) => join(dirname(path), name)) : [path];
}
