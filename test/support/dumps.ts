import { copyFileSync, existsSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fixture } from './fixtures';
import { temporary } from './product';

/** Runs test/fixtures/crashes.cpp to its crash, once, and returns the dump. It lies beside the program and its PDB. */
export async function crashDump(agent, kind, { path = '', optimize = 2, full = false } = {}) {
  const program = fixture('crashes', { optimize, barePdbName: true });
  const dump = join(dirname(program), `${kind}-${path}${full ? '-full' : ''}.dmp`);
  if (existsSync(dump) && statSync(dump).mtimeMs > statSync(program).mtimeMs) return dump;
  rmSync(dump, { force: true });
  // The dump names this copy, which is then removed, so that the engine finds only the files that it is given.
  const copy = beside(dump, 'exe', 'pdb');
  await agent.call('launch', { program: join(copy, 'crashes.exe'), args: [kind, path] });
  if ((await agent.call('go', { timeout_ms: kind === 'deadlock' ? 1500 : 100_000 })).state === 'running') await agent.call('interrupt');
  await agent.call('write_dump', { path: dump, full });
  await agent.call('end_session');
  // Windows lets go of a program's file a moment after its end.
  rmSync(copy, { recursive: true, maxRetries: 10 });
  return dump;
}

/** A new folder with those of the program's files. */
export function beside(dump, ...extensions) {
  const folder = join(temporary(), 'files');
  mkdirSync(folder);
  for (const extension of extensions) copyFileSync(join(dirname(dump), `crashes.${extension}`), join(folder, `crashes.${extension}`));
  return folder;
}

/** A copy of the dump with only those of the program's files beside it. */
export function isolated(dump, ...extensions) {
  const copy = join(beside(dump, ...extensions), 'crash.dmp');
  copyFileSync(dump, copy);
  return copy;
}
