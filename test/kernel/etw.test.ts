import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { findLauncher } from '../../host/engine';
import { startAgent } from '../support/agent';
import { fixture, onlyWithClang } from '../support/fixtures';
import { assertHas } from '../support/match';
import { agentWithStandIns } from '../support/own-build';
import { temporary, until } from '../support/product';

/** The real ETW code, calling fixtures/etw.c in place of Windows' libraries. That keeps a file for each trace session in `sessions`. */
async function agentWithStandInEtw(sessions) {
  const { paths } = await findLauncher();
  const library = paths.toEngine(fixture('etw.c', { kind: 'dll', flags: ['-Wno-array-bounds'] }));
  const libraries = `
    export const CONTROL_LIBRARY = ${JSON.stringify(library)};
    export const DECODING_LIBRARY = CONTROL_LIBRARY;
    export const hasEtw = () => true;`;
  return agentWithStandIns({ 'etw/libraries.ts': libraries }, { ETW_SESSIONS: paths.toEngine(sessions) });
}

onlyWithClang('ETW', () => {
  let agent;
  afterEach(() => agent.close());

  it('is refused under Wine', async () => {
    agent = await startAgent();
    await agent.refused('etw_start', { provider_name: 'Anything' }, /Wine has no ETW/);
  });

  it('reads decoded events in pages from a stand-in, and leaves no trace behind', async () => {
    const sessions = temporary();
    agent = await agentWithStandInEtw(sessions);
    await agent.refused('etw_start', { provider_name: 'Nope' }, /no provider named Nope/);
    await agent.refused('etw_start', { provider_name: '*Hashed' }, /access is denied.*administrator/);
    await agent.call('etw_start', { provider_name: 'sample-provider' });
    const events = [];
    await until(async () => {
      const page = await agent.call('etw_events');
      assert.ok(page.lost === 2 && JSON.stringify(page).length < 8192);
      events.push(...page.events);
      return events.length === 150;
    });
    assertHas(events[149], {
      provider: 'Sample-Provider',
      name: 'Work',
      id: 9,
      pid: 4,
      tid: 8,
      level: 4,
      time: '2020-01-01T00:00:00.000Z',
    });
    assert.deepEqual(events[149].properties, {
      Number: '149',
      Text: 'abc',
      Peer: 'fe80::1',
      NoteLength: '0',
      Note: '',
      Reserved: '',
      PortCount: '2',
      Ports: ['80', '443'],
    });
    await agent.call('etw_stop');
    assert.deepEqual(readdirSync(sessions), []);

    await agent.call('etw_start', { provider_name: '{11223344-5566-7788-0102-030405060708}' });
    assert.equal(readdirSync(sessions).length, 1);
    process.kill((await agent.call('session_status')).sessions[0].worker_pid, 'SIGKILL');
    await until(() => readdirSync(sessions).length === 0, 'the trace of the dead worker to be stopped');
  });
});
