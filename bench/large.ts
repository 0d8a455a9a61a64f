// A million-entry map, and a stack of 100,000 frames.
import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { editorOn } from '../test/support/editor';
import { fixture } from '../test/support/fixtures';
import { cliPath } from '../test/support/product';
import { inTurns, row, timed } from './measure';

const ENTRIES = 1_000_000;
const LATE = 900_000;
const PAGES = 20;
/** As in the editor's ranges. */
const RANGE = 100;

const large = (what, count) => ({ program: fixture('large'), args: [what, String(count)], history: false });

async function runToCrash(agent, what, count) {
  const { session_id } = await agent.call('launch', large(what, count));
  await agent.call('go', { session_id, timeout_ms: 100_000 });
  return session_id;
}

/** Reaching a late page takes one walk there, which is timed by itself. */
async function compare(work, first, reach, next) {
  const walk = await timed(reach);
  const times = await inTurns(PAGES, [() => timed(next), () => timed(first)]);
  row(work, ...times, 'the first page', 1.5, `getting to entry ${LATE.toLocaleString('en')}: ${Math.round(walk)} ms`);
}

async function mapInTools(agent) {
  await runToCrash(agent, 'containers', ENTRIES);
  let cursor;
  const page = (args) => agent.call('enumerate', { container_expr: 'ordered', ...args });
  const late = async (args) => ({ cursor } = await page(args));
  await compare(
    'a late page of a million-entry map, from a cursor',
    () => page({}),
    () => late({ start: LATE }),
    () => late({ cursor }),
  );
  await agent.call('end_session');
}

async function mapInVariables() {
  const adapter = spawn(process.execPath, [cliPath, 'dap'], { stdio: ['pipe', 'pipe', 'ignore'] });
  const editor = editorOn(adapter.stdout, adapter.stdin);
  try {
    await editor.start('launch', large('containers', ENTRIES));
    await editor.next('stopped');
    const { variablesReference } = await editor.evaluate('ordered', 'watch');
    const range = (start) => editor.variables(variablesReference, { filter: 'indexed', start, count: RANGE });
    let start = LATE;
    await compare(
      "the same in the editor's Variables",
      () => range(0),
      () => range(start),
      () => range((start += RANGE)),
    );
  } finally {
    adapter.stdin.end();
  }
}

async function deepStack(agent) {
  // Each has a process of its own, since the engine remembers a short stack that it has walked.
  const firstPage = (depth) => async () => {
    const session_id = await runToCrash(agent, 'frames', depth);
    // Meanwhile the next spare worker starts.
    await sleep(2000);
    return timed(() => agent.call('backtrace', { session_id })).finally(() => agent.call('end_session', { session_id }));
  };
  row('the first page of `backtrace`, of 100,000 frames', ...(await inTurns(7, [100_000, 100].map(firstPage))), 'of 100', 1.5);
}

export async function largeTargets(agent) {
  await mapInTools(agent);
  await mapInVariables();
  await deepStack(agent);
}
