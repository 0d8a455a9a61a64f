import { writeFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { findLauncher } from '../../host/engine';
import { fixture } from './fixtures';
import { temporary, until } from './product';

/** A program that runs by itself, for tests to attach to. */
export async function startService(build = {}, name = 'app') {
  const launcher = await findLauncher();
  const file = join(temporary(), 'count');
  writeFileSync(file, '');
  const { child } = await launcher.startProgram(fixture(name, build), ['serve', launcher.paths.toEngine(file)]);
  const read = () => {
    const [pid, ticks] = readFileSync(file, 'utf8').trim().split(' ').map(Number);
    return { pid, ticks };
  };
  const ticks = () => read().ticks;
  await until(() => ticks() > 0, 'the service to start');
  /** Forty ticks include a C++ exception, and pass every line that a test puts a breakpoint on. */
  const runsOn = (from = ticks()) => until(() => ticks() > from + 40, 'the service to run on', 15_000);
  return { pid: read().pid, ticks, runsOn, stop: () => child.kill('SIGKILL') };
}
