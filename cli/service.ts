import { badArgument } from '../common/errors/session';
import { readText } from '../host/files/text';
import { Registry } from '../sessions/registry';
import { createPool } from './pool';
import { parseSourceMap } from './source-map';
import { noticeOnce } from './terminal';

export interface RegistryFlags {
  symbols?: string[];
  sourceMap?: string[];
  sourceHost?: string[];
  maxSessions?: number;
  natvis?: string[];
  historyMegabytes?: number;
  historyMilliseconds?: number;
}

/** A moment is shown as a minidump, whose offsets have 32 bits. The editor's setting has the same maximum. */
const MOST_HISTORY_MEGABYTES = 2000;

/** `brief` is for a command that ends soon, and so needs no spare worker. */
export function createRegistry(flags: RegistryFlags, brief = false): Registry {
  const { symbols = [], sourceHost = [], maxSessions, natvis = [], historyMegabytes, historyMilliseconds } = flags;
  if (historyMegabytes && historyMegabytes > MOST_HISTORY_MEGABYTES)
    throw badArgument(`--history-megabytes is ${historyMegabytes}.`, `The most is ${MOST_HISTORY_MEGABYTES}.`);
  const sourceMap = parseSourceMap(flags.sourceMap);
  const pool = createPool();
  const onDefaultServer = noticeOnce();
  return new Registry({
    workers: brief ? { take: () => pool.take(), launcher: () => pool.launcher() } : pool,
    symbols: () => ({ paths: symbols, onDefaultServer }),
    limits: () => ({
      ...(maxSessions && { sessions: maxSessions }),
      ...(historyMegabytes && { historyMegabytes }),
      ...(historyMilliseconds && { historyMilliseconds }),
      ...(Number(process.env.FIRSTCHANCE_TIMEOUT_MS) > 0 && { call: Number(process.env.FIRSTCHANCE_TIMEOUT_MS) }),
    }),
    visualizers: () => Promise.resolve(natvis),
    sourceFolders: () => [process.cwd()],
    sourceMap: () => sourceMap,
    allowSourceHost: (host) => Promise.resolve(sourceHost.includes(host)),
  });
}

export async function readToken(file: string | undefined): Promise<string | undefined> {
  if (!file) return process.env.FIRSTCHANCE_TOKEN?.trim() || undefined;
  const token = (await readText(file)).trim();
  if (!/^[!-~]+$/.test(token))
    throw badArgument(
      `${file} does not hold a token: one line of printable ASCII.`,
      'Write one into it, such as the output of `openssl rand -hex 24`.',
    );
  return token;
}
