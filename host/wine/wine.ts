import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { childEnvironment } from '../../common/secret';
import { homeFolder } from '../home';
import { findProgram, isExecutable } from '../programs';

export interface Wine {
  loader: string;
  server: string;
}

export const WINE_REMEDY =
  process.platform === 'darwin'
    ? 'Run: brew install --cask wine-stable'
    : 'Install Wine 8 or later. On Debian or Ubuntu: sudo apt-get install wine wine64';

export function findWine(): Wine | undefined {
  // Debian's `wine` is a shell script that costs time at every start.
  const loader =
    [process.env.FIRSTCHANCE_WINE, '/usr/lib/wine/wine64'].find((path) => path && isExecutable(path)) ??
    findProgram('wine64') ??
    findProgram('wine');
  if (!loader) return undefined;
  const besideLoader = ['wineserver64', 'wineserver'].map((name) => join(dirname(loader), name));
  const server = besideLoader.find(isExecutable) ?? findProgram('wineserver');
  return server ? { loader, server } : undefined;
}

export const prefixFolder = (): string => homeFolder('wine');

/** Written last, so a prefix without it is one whose creation was interrupted. Its name holds the format's version. */
export const prefixMarker = (): string => join(prefixFolder(), '.firstchance-1');

export const prefixIsReady = (): boolean => existsSync(prefixMarker());

/** Wine reads file names in the locale's encoding, which must be UTF-8. macOS has no C.UTF-8. */
function utf8Locale({ LC_ALL, LC_CTYPE, LANG }: Record<string, string>): Record<string, string> {
  if (process.platform !== 'darwin') return { LC_ALL: 'C.UTF-8' };
  return /utf-?8/i.test(LC_ALL || LC_CTYPE || LANG || '') ? {} : { LC_ALL: 'en_US.UTF-8' };
}

const DLL_OVERRIDES = [
  // Microsoft's files come before Wine's own of the same names.
  'dbgeng,dbghelp,dbgmodel,dbgcore,msdia140=n,b',
  // With this off, Wine does not offer to install Gecko. mscoree stays on, since no .NET assembly loads without it.
  'mshtml=',
  // A crash opens no window, and nothing is added to the desktop's menus.
  'winedbg.exe,winemenubuilder.exe=d',
];

/**
 * Debian's Wine has no preloader, so Linux puts the C heap of about one process in 7,000 where Windows' shared user data
 * belongs, and that process dies as it starts: CreateProcess gives ERROR_INTERNAL_ERROR. With this, glibc 2.35 and later take
 * the heap from mmap, which is far away. It would use huge pages, but only on a computer that has set some aside.
 */
const HEAP_OUT_OF_THE_WAY = 'glibc.malloc.hugetlb=2';

export function wineEnvironment(): Record<string, string> {
  const env = childEnvironment();
  delete env.WINEARCH;
  if (process.platform === 'linux') env.GLIBC_TUNABLES = [HEAP_OUT_OF_THE_WAY, env.GLIBC_TUNABLES].filter(Boolean).join(':');
  return { ...env, ...utf8Locale(env), WINEPREFIX: prefixFolder(), WINEDEBUG: '-all', WINEDLLOVERRIDES: DLL_OVERRIDES.join(';') };
}
