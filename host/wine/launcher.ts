import { symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { startLogged, type EngineInfo, type Launcher } from '../launcher';
import { run } from '../programs';
import { winePaths } from './paths';
import { wineEnvironment, type Wine } from './wine';

/** Wine's server stays this long after its last program, which spares the next command most of Wine's start. */
const LINGER_SECONDS = 30;
/** It starts in half a second; this is a limit against hangs. */
const SERVER_START_LIMIT = 10_000;
/** Node would look at each folder on the way to each of its files, and Wine takes a millisecond for a look. */
const NO_LINK_CHECKS = ['--preserve-symlinks', '--preserve-symlinks-main'];

/**
 * koffi asks for a module named node.dll before each of the hundred functions that it takes from Node, and Wine then searches the
 * whole DLL path. This link ends each search at its first folder, with the program that is loaded already.
 */
function linkAsNodeDll(node: string): void {
  try {
    symlinkSync(basename(node), join(dirname(node), 'node.dll'));
  } catch {
    // It is there already, or the folder is read-only and workers start a little later.
  }
}

export function wineLauncher(wine: Wine, engine: EngineInfo, node = join(engine.folder, 'node.exe')): Launcher {
  const paths = winePaths();
  const startProgram: Launcher['startProgram'] = async (program, args, options) => {
    const env = wineEnvironment();
    // This fails at once when the server is running already.
    await run(wine.server, [`-p${LINGER_SECONDS}`], { env, timeout: SERVER_START_LIMIT, silent: true }).catch(() => undefined);
    return startLogged(wine.loader, [paths.toEngine(program), ...args], { ...env, ...options?.env }, options);
  };
  return {
    engine,
    paths,
    wine: true,
    startProgram,
    start(script, env) {
      linkAsNodeDll(node);
      return startProgram(node, [...NO_LINK_CHECKS, paths.toEngine(script)], {
        env: {
          ...env,
          // These name files by this computer's paths, and are meant for its own Node.
          NODE_OPTIONS: '',
          NODE_EXTRA_CA_CERTS: '',
          NODE_SKIP_PLATFORM_CHECK: '1',
          FIRSTCHANCE_WORKER_ENGINE: paths.toEngine(engine.folder),
        },
      });
    },
  };
}
