// Tests that run as Windows programs under Wine cannot start this computer's clang. The process that started them
// compiles for them; the two talk through files in one folder.
import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { prefixFolder } from '../../host/wine/wine';
import { compile as compileHere, COMPILE_LIMIT } from '../../scripts/compile.mjs';

const exchange = process.env.FIRSTCHANCE_TEST_COMPILER;
const POLL_MS = 20;

export const compiler = process.platform === 'win32' && !exchange ? 'msvc' : 'clang';

function publish(path, value) {
  writeFileSync(`${path}.partial`, JSON.stringify(value));
  renameSync(`${path}.partial`, path);
}

/** Returns `output`, which is built unless it is up to date. */
export function compile(source, output, options = {}) {
  if (!exchange) return compileHere(source, output, options);
  const stem = join(exchange, randomUUID());
  publish(`${stem}.request`, { source, output, options });
  const deadline = Date.now() + COMPILE_LIMIT;
  while (!existsSync(`${stem}.answer`)) {
    if (Date.now() > deadline) throw new Error(`Nobody compiled ${source}`);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, POLL_MS);
  }
  const { error } = JSON.parse(readFileSync(`${stem}.answer`, 'utf8'));
  if (error) throw new Error(error);
  return output;
}

function answer({ source, output, options }, paths) {
  // Temporary folders are on drive C, which is a folder of the Wine prefix.
  const here = (path) => (/^c:/i.test(path) ? join(prefixFolder(), 'drive_c', ...path.split('\\').slice(1)) : paths.fromEngine(path));
  // The PDB names the source as a compiler on Windows would.
  const recordedAs = source.replace(/^z:/, 'Z:');
  try {
    compileHere(here(source), here(output), { ...options, natvis: options.natvis && here(options.natvis), recordedAs });
    return {};
  } catch (error) {
    return { error: error.message };
  }
}

export function serveCompiler(folder, paths) {
  // Requests are not deleted: Wine looks at a file again after renaming it, and fails with ENOMEM if it has gone.
  const answered = new Set();
  const timer = setInterval(() => {
    for (const name of readdirSync(folder).filter((entry) => entry.endsWith('.request') && !answered.has(entry))) {
      const request = JSON.parse(readFileSync(join(folder, name), 'utf8'));
      answered.add(name);
      publish(join(folder, name.replace(/request$/, 'answer')), answer(request, paths));
    }
  }, POLL_MS);
  return { [Symbol.dispose]: () => clearInterval(timer) };
}
