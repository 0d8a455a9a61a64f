import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { findLauncher } from '../host/engine';
import { compile } from '../scripts/compile.mjs';
import { root, temporary } from '../test/support/product';

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Takes turns among the measurements, so that a busy moment costs them alike. Each returns milliseconds; the first round is dropped. */
export async function inTurns(rounds, measurements) {
  const times = measurements.map(() => []);
  for (let round = 0; round <= rounds; round++) for (const [index, measure] of measurements.entries()) times[index].push(await measure());
  return times.map((values) => median(values.slice(1)));
}

export function row(work, ours, baseline, against, limit?, note = '') {
  const ratio = ours / baseline;
  const time = (value) => `${Number(value.toPrecision(3))} ms`;
  if (ratio > limit) process.exitCode = 1;
  console.log(
    `| ${work} | ${time(ours)} | ${against}, ${time(baseline)} | ${ratio.toFixed(2)}${ratio > limit ? ' (missed)' : ''} | ${limit ?? ''} | ${note} |`,
  );
}

export const built = (name, flags = []) =>
  compile(join(__dirname, `${name}.cpp`), join(root, 'build', 'bench', `${name}.exe`), {
    optimize: ['stepping', 'busy'].includes(name) ? 0 : 2,
    flags,
  });

/** Starts a Windows program. An argument that is a path here is translated. */
export async function startNative(program, args) {
  const launcher = await findLauncher();
  const log = join(temporary(), 'log');
  const { child } = await launcher.startProgram(
    program,
    args.map((argument) => (/[\\/]/.test(argument) ? launcher.paths.toEngine(argument) : String(argument))),
    { log },
  );
  const lines = () => readFileSync(log, 'utf8').split(/\r?\n/).filter(Boolean);
  return { lines, done: once(child, 'exit').then(lines), kill: () => child.kill('SIGKILL') };
}

export async function floor(...args) {
  const { folder } = (await findLauncher()).engine;
  // MinGW's own header is too old.
  return (await startNative(built('floor', [`-I${join(folder, 'inc')}`, '-w']), [folder, ...args])).done;
}

/** Resident megabytes, and seconds of processor time. */
export function usage(pid) {
  if (process.platform === 'win32') {
    const [bytes, seconds] = execFileSync('powershell', ['-c', `$p = Get-Process -Id ${pid}; $p.WorkingSet64; $p.CPU`], {
      encoding: 'utf8',
    })
      .split(/\s+/)
      .map(Number);
    return { megabytes: Math.round(bytes / 2 ** 20), seconds };
  }
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /s, '')
    .split(' ')
    .map(Number);
  return { megabytes: Math.round(fields[21] / 256), seconds: (fields[11] + fields[12]) / 100 };
}
