// The worker is a Node program, so something must run it.
import { join } from 'node:path';
import { missingProgram } from '../../common/errors/engine';
import { findPrograms, isExecutable, run } from '../programs';

/** As `engines.node` in package.json. */
const OLDEST_NODE = 20;
/** Node starts in well under a second; the rest is for a virus scanner's first look at it. */
const PROBE_LIMIT = 15_000;

/**
 * Under Electron, `execPath` is the application. VS Code and its forks act as Node when ELECTRON_RUN_AS_NODE is set, and
 * set it for their extensions. Claude Desktop is built to ignore it, so starting that would only open its window.
 */
const execPathActsAsNode = (): boolean => !process.versions.electron || Boolean(process.env.ELECTRON_RUN_AS_NODE);

/** The Node behind `program`, which may be a version manager's shim, if it is one that can load the engine. */
async function usableNode(program: string): Promise<string | undefined> {
  const script = '[process.versions.node, process.arch, process.execPath].join("|")';
  const output = await run(program, ['-p', script], { timeout: PROBE_LIMIT }).catch(() => '');
  const [, major, arch, path] = /^(\d+)[\d.]*\|(\w+)\|(.+?)\r?$/m.exec(output) ?? [];
  return Number(major) >= OLDEST_NODE && arch === process.arch ? path : undefined;
}

export async function findNode(): Promise<string> {
  if (execPathActsAsNode()) return process.execPath;
  // The installer's folder comes last: it finds a Node that was installed after this process got its PATH.
  const installed = join(process.env.ProgramFiles ?? 'C:\\Program Files', 'nodejs', 'node.exe');
  for (const program of [...findPrograms('node'), installed].filter(isExecutable)) {
    const node = await usableNode(program);
    if (node) return node;
  }
  throw missingProgram(
    `Node.js ${OLDEST_NODE} or later for ${process.arch}, which the engine needs in this application,`,
    'Run `winget install OpenJS.NodeJS.LTS`, then try again.',
  );
}
