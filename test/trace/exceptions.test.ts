// The worker's own replay code, on the real engine. A live program poses as the trace; only TTD's objects are stand-ins.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findLauncher } from '../../host/engine';
import { fixture } from '../support/fixtures';
import { agentWithStandIns } from '../support/own-build';
import { temporary } from '../support/product';

const STAND_INS = {
  // The "trace" holds the program's command line.
  'open/trace.ts': `
    import { readFileSync } from 'node:fs';
    import { launch } from './live';
    export const openTrace = (target, path, newRunner) => launch(newRunner(), { commandLine: readFileSync(path, 'utf8') });`,
  'trace/navigate.ts': `
    import { addressOf } from '../target/operands';
    export const currentPosition = (target) => target.memory.read(addressOf(target, 'replayed!position'), 1).toString('hex') + ':0';
    export const lifetime = () => ({ start: '10:0', end: '50:0' });
    export const lastException = () => '40:0';
    export let expressionFor, lastWrite, moveTo;`,
};

describe('exceptions in a replay', () => {
  const path = join(temporary(), 'replayed.run');
  let agent;
  before(async () => {
    writeFileSync(path, `"${(await findLauncher()).paths.toEngine(fixture('replayed.c'))}"`);
    agent = await agentWithStandIns(STAND_INS);
  });
  beforeEach(() => agent.call('open_trace', { path }));
  afterEach(() => agent.call('end_session'));
  after(() => agent?.close());

  async function stopsToTheEnd() {
    const stops = [];
    while (stops.length < 5 && !stops.at(-1)?.includes('trace-end')) {
      const { position, reason, exception } = await agent.call('go', { timeout_ms: 30_000 });
      assert.equal(exception?.first_chance, undefined);
      stops.push(`${position} ${exception?.code ?? reason}`);
    }
    return stops;
  }

  it('stop by default at a fault and at the last throw, and claim no chance', async () => {
    assert.deepEqual(await stopsToTheEnd(), ['30:0 0xc0000094', '40:0 0xe06d7363', '50:0 trace-end']);
  });

  it('are not called unhandled by triage', async () => {
    await agent.call('set_exception_stops', { cpp: ['*'] });
    await agent.call('go', { timeout_ms: 30_000 });
    assert.match((await agent.call('triage')).summary, /^C\+\+ exception was thrown in raise_at .* may yet handle it/);
  });

  it('stop at every throw on request, once each', async () => {
    await agent.call('set_exception_stops', { cpp: ['*'] });
    assert.deepEqual(await stopsToTheEnd(), ['20:0 0xe06d7363', '30:0 0xc0000094', '40:0 0xe06d7363', '50:0 trace-end']);
  });
});
