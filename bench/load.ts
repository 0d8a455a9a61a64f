// Live programs with many hits, breakpoints, exceptions and threads. `npm run bench -- load hits` runs one part.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { cliPath, temporary, until } from '../test/support/product';
import { built, floor, inTurns, row, startNative, timed } from './measure';
import { startStepper } from './stepper';

const ROUNDS = 7;
const HITS = 1000;
const THROWS = 10_000;
const CODES = 3000;
const IDLE_THREADS = 50;
const STEPS = 60;
/** Longer than any part takes. */
const LIMIT_SECONDS = 1200;

/** The functions of others.h. */
const others = (count) => Array.from({ length: count }, (_, index) => `other${100 + index}`);

/** busy.cpp's own time for one round, under the bare engine. */
const bare = (args, command) => async () => parseFloat((await floor('run', built('busy'), args.join(' '), command))[0]);

/** The same under FirstChance. */
const ours =
  (agent, args, breakpoints = []) =>
  async () => {
    await agent.call('launch', { program: built('busy'), args: args.map(String) });
    for (const breakpoint of breakpoints) assert.ok((await agent.call('set_breakpoint', breakpoint)).bound);
    let { state } = await agent.call('go');
    while (state === 'running') ({ state } = await agent.call('wait_for_stop'));
    assert.equal(state, 'exited');
    const { events } = await agent.call('events', { limit: 10_000 });
    await agent.call('end_session');
    return parseFloat(events.findLast(({ category }) => category === 'stdout').text);
  };

const passCount = (args, place) => bare(args, `bp busy!${place} 0n${HITS + 1}`);
const PASS_COUNT = "the engine's own pass count";
const never = { expression: 'hot', condition: 'round < 0' };

async function hits(agent) {
  const args = ['hits', HITS, 0];
  const [engine, alone, among] = await inTurns(ROUNDS, [
    passCount(args, 'hot'),
    ours(agent, args, [never]),
    ours(agent, args, [never, ...others(500).map((expression) => ({ expression }))]),
  ]);
  row('a false condition, per hit', alone, engine, PASS_COUNT, 1.5);
  row('the same with 500 other breakpoints', among, alone, 'with none', 1.5);
}

async function hitsAmongThreads(agent) {
  const args = ['hits', HITS / 4, IDLE_THREADS];
  const [engine, measured] = await inTurns(ROUNDS, [passCount(args, 'hot'), ours(agent, args, [never])]);
  row(`the same among ${IDLE_THREADS} threads`, measured, engine, PASS_COUNT, 1.5);
}

async function steppedHits(agent) {
  const args = ['generated', HITS, 0];
  const breakpoint = { expression: 'busy!generated+0', condition: 'total == -1' };
  const [engine, stepping, measured] = await inTurns(ROUNDS, [
    passCount(args, 'generated'),
    bare(args, 'bp busy!generated'),
    ours(agent, args, [breakpoint]),
  ]);
  const note = `to the pass count: ${(measured / engine).toFixed(2)}; that host's: ${(stepping / engine).toFixed(2)}`;
  row('the same in generated code, which is stepped', measured, stepping, 'a bare host that stops and steps', 1.5, note);
}

async function stepsAmongBreakpoints() {
  const start = (count) => startStepper([process.execPath, cliPath, 'dap'], { program: built('stepping'), history: false }, others(count));
  const steppers = [await start(0), await start(100), await start(500)];
  const [none, some, many] = await inTurns(
    STEPS,
    steppers.map((stepper) => () => stepper.timed('next')),
  );
  await Promise.all(steppers.map((stepper) => stepper.end()));
  row('step + refresh with 100 other breakpoints', some, none, 'with none', 1.5);
  row('step + refresh with 500 other breakpoints', many, none, 'with none', 1.5);
}

async function exceptions(agent) {
  const many = ['throws', THROWS, 0];
  const [measured, untold] = await inTurns(ROUNDS, [ours(agent, many), bare(many, 'sxi *')]);
  row('an exception that nobody stops on, of 10,000', measured, untold, 'the bare engine', 1.5);
  // No code comes twice, so none floods.
  const varied = ['codes', CODES, 0];
  const [listed, told] = await inTurns(ROUNDS, [ours(agent, varied), bare(varied, 'listen')]);
  row('the same where each is listed', listed, told, 'a bare host that is told of it', 1.5);
}

async function threads(agent) {
  const args = ['threads', 400, 0];
  row('starting 400 threads, per thread', await ours(agent, args)(), await bare(args, 'bc *')(), 'the bare engine', 1.5);
}

/** Gives `work` the id of a process with that many idle threads. */
async function withCrowd(count, work) {
  const target = await startNative(built('busy'), ['crowd', count, 0, LIMIT_SECONDS]);
  const [, pid] = (await until(() => target.lines()[0], 'the threads to start', LIMIT_SECONDS * 1000)).split(' ');
  try {
    return await work(Number(pid));
  } finally {
    target.kill();
    await target.done;
  }
}

async function attach(agent, pid) {
  const { isError, content } = await agent.raw('attach_process', { pid }, { timeout: LIMIT_SECONDS * 1000 });
  assert.ok(!isError, content[0].text);
}

/** The times to attach, and to write a small dump if `dumps`: ours, then the bare engine's. */
async function attachAndDump(agent, count, dumps) {
  const path = () => join(temporary(), 'crowd.dmp');
  const measured = await withCrowd(count, async (pid) => {
    const attaching = await timed(() => attach(agent, pid));
    const dumping = dumps ? await timed(() => agent.call('write_dump', { path: path() })) : 0;
    await agent.call('end_session');
    return [attaching, dumping];
  });
  return [measured, await withCrowd(count, async (pid) => (await floor('attach', pid, ...(dumps ? [path()] : []))).map(Number))];
}

async function dumping(agent) {
  const [[attached, dump], [bareAttach, bareDump]] = await attachAndDump(agent, 500, true);
  row('attaching to 500 threads', attached, bareAttach, 'the bare engine', 1.5);
  row('dumping 500 threads', dump, bareDump, 'the bare engine', 1.5);
}

async function attaching(agent) {
  const [[attached], [bareAttach]] = await attachAndDump(agent, 2000, false);
  row('attaching to 2,000 threads', attached, bareAttach, 'the bare engine', 1.5);
}

export async function load(agent, chosen) {
  const usual = { hits, hitsAmongThreads, steppedHits, stepsAmongBreakpoints, exceptions, threads, dumping };
  // Under Wine, `attaching` alone takes minutes, so it runs only when it is named.
  const named = Object.entries({ ...usual, attaching }).filter(([name]) => chosen.includes(name));
  for (const [, part] of named.length > 0 ? named : Object.entries(usual)) await part(agent);
}
