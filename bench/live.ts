import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { onPath } from '../scripts/prepare.mjs';
import { fixture, sourceOf } from '../test/support/fixtures';
import { cliPath, temporary, until } from '../test/support/product';
import { built, floor, inTurns, median, row, startNative, timed } from './measure';
import { startStepper } from './stepper';

const STEPS = 300;
const PAUSES = 100;

/** The median time of a line step with the requests that an editor makes after it. */
async function stepping(command, program) {
  const stepper = await startStepper(command, { program, history: false });
  const [time] = await inTurns(STEPS, [() => stepper.timed('next')]);
  await stepper.end();
  return time;
}

export async function steps() {
  const base = median((await floor('step', built('stepping'), STEPS)).map(Number));
  const ours = await stepping([process.execPath, cliPath, 'dap'], built('stepping'));
  let note = '';
  if (onPath('lldb-dap-19')) {
    const forLinux = join(temporary(), 'stepping');
    execFileSync('clang-19', ['-g', '-fuse-ld=lld', join(__dirname, 'stepping.cpp'), '-o', forLinux]);
    note = `lldb-dap, natively on Linux: ${((await stepping(['lldb-dap-19'], forLinux)) / base).toFixed(2)}`;
  }
  row('step + refresh', ours, base, 'floor', 1.2, note);
}

/** The median time that the target itself was kept from running, over the pauses between the two times that `disturb` returns. */
async function pauseSeen(disturb) {
  const target = await startNative(built('heartbeat'), [10]);
  const [from, to] = await disturb(Number(await until(() => target.lines()[0])));
  const gaps = (await target.done).slice(1).map((line) => line.split(' ').map(Number));
  // A break-in stops the target several times in quick succession.
  const pauses = [];
  let previous = 0;
  for (const [time, length] of gaps.filter(([at]) => at > from + 10 && at < to + 10)) {
    pauses.push(length + (time - length - previous < 10 ? pauses.pop() : 0));
    previous = time;
  }
  return median(pauses.toSorted((a, b) => b - a).slice(0, PAUSES));
}

export async function pauses(agent) {
  const bare = () => pauseSeen(async (pid) => (await floor('pause', pid, PAUSES)).map(Number));
  const ours = () =>
    pauseSeen(async (pid) => {
      await agent.call('attach_process', { pid, pause: 'per_query' });
      const read = () => agent.call('evaluate', { expression: 'heartbeat!count' });
      await read()
        .then(() => sleep(2000))
        .then(read);
      const from = Date.now();
      for (let index = 0; index < PAUSES; index++) await sleep(30).then(read);
      const to = Date.now();
      await sleep(30).then(() => agent.call('end_session'));
      return [from, to];
    });
  row('the pause that a `per_query` read causes', ...(await inTurns(5, [ours, bare])), 'a bare break-in and resume', 2);
}

export async function pages(agent) {
  await agent.call('launch', { program: fixture('values', { natvis: sourceOf('embedded.natvis') }) });
  await agent.call('go');
  const page = (container_expr, start) => () => timed(() => agent.call('enumerate', { container_expr, start, limit: 3 }));
  row(
    'the last page of a million-element vector',
    ...(await inTurns(200, [page('million', 999_997), page('numbers', 0)])),
    'a small vector',
    1.5,
  );
}
