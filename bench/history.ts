import { setTimeout as sleep } from 'node:timers/promises';
import { cliPath } from '../test/support/product';
import { built, inTurns, row, usage } from './measure';
import { startStepper } from './stepper';

const STEPS = Number(process.env.STEPS ?? 40);
/** Between two presses of a key, for a person in a hurry. */
const PACE_MS = 200;
const MOMENTS = 1000;
const MOST_MEGABYTES = 100;

async function latencies() {
  const start = (history) => startStepper([process.execPath, cliPath, 'dap'], { program: built('stepping'), history });
  const paced = (stepper, request) => () => sleep(PACE_MS).then(() => stepper.timed(request));
  const keeping = await start(true);
  const plain = await start(false);
  const [withHistory, without] = await inTurns(STEPS, [paced(keeping, 'next'), paced(plain, 'next')]);
  const [back, forward] = await inTurns(STEPS, [paced(keeping, 'stepBack'), paced(plain, 'next')]);
  await Promise.all([keeping.end(), plain.end()]);
  row("step + refresh with history, at a person's pace", withHistory, without, 'without history', 1.2);
  row('step back + refresh', back, forward, 'a step forward', 5);
}

async function memory(agent) {
  await agent.call('launch', { program: built('stepping') });
  await agent.call('set_breakpoint', { expression: 'twice', snapshot: true });
  await agent.call('set_breakpoint', { expression: 'twice', pass_count: MOMENTS });
  const [{ worker_pid: worker }] = (await agent.call('session_status')).sessions;
  const before = usage(worker).megabytes;
  let stop = await agent.call('go');
  while (stop.state === 'running') stop = await agent.call('wait_for_stop');
  const { position } = await agent.call('goto_position', { position: 0 });
  const megabytes = usage(worker).megabytes - before;
  if (megabytes > MOST_MEGABYTES) process.exitCode = 1;
  console.log(`\nThe moments from ${position} to ${stop.position} (hex) add ${megabytes} MB to the worker.`);
}

export async function history(agent) {
  await latencies();
  if (!process.env.STEPS) await memory(agent);
}
