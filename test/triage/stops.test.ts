import assert from 'node:assert/strict';
import { join } from 'node:path';
import { useAgent } from '../support/agent';
import { fixture, onlyWithClang } from '../support/fixtures';
import { assertHas } from '../support/match';
import { temporary } from '../support/product';
import { useTriager } from '../support/triager';

/** Without the quoted line and the variables, which a front end adds. */
function diagnosisIn({ crashed, category, summary, blame, bucket }) {
  return { crashed, category, summary, blame: blame && { ...blame, source: undefined, variables: undefined }, bucket };
}

onlyWithClang('triage of a live stop, and of its dump', () => {
  const agent = useAgent();
  const triageDump = useTriager();
  const launch = (kind) => agent.call('launch', { program: fixture('misleading', { flags: ['-fms-extensions'] }), args: [kind] });

  async function bothSay(expected) {
    const live = await agent.call('triage');
    assertHas(live, expected);
    const path = join(temporary(), 'stop.dmp');
    await agent.call('write_dump', { path });
    assert.deepEqual(JSON.parse(JSON.stringify(diagnosisIn(await triageDump(path)))), JSON.parse(JSON.stringify(diagnosisIn(live))));
    return live;
  }

  const CRASHES = [
    { kind: 'renew', category: 'null-dereference', blamed: 'RenewHandler::run' },
    { kind: 'aborted', category: 'null-dereference', blamed: 'Transaction::onAborted' },
    { kind: 'parser', category: 'null-dereference', blamed: 'CxxParser::parse' },
    { kind: 'uncaught', category: 'cpp-exception', blamed: 'fail' },
    { kind: 'abort', category: 'abort', blamed: 'give_up' },
    { kind: 'terminate', category: 'abort', blamed: 'lose_hope' },
    { kind: 'despair', category: 'abort', blamed: 'despair' },
    { kind: 'quotient', category: 'arithmetic', blamed: 'share' },
    { kind: 'printf', category: 'null-dereference', blamed: 'label' },
    { kind: 'trap', category: 'breakpoint', blamed: 'own_trap' },
  ];
  for (const { kind, category, blamed } of CRASHES) {
    it(`blames ${blamed}, as ${category}`, async () => {
      await launch(kind);
      await agent.call('go');
      await bothSay({ crashed: true, category, blame: { function: blamed } });
    });
  }

  it('finds the fault beneath a handler that aborts, and numbers its frame as other tools do', async () => {
    await launch('handled');
    await agent.call('go');
    const { frames } = await bothSay({ crashed: true, category: 'null-dereference', blame: { function: 'RenewHandler::run', frame: 0 } });
    assert.equal((await agent.call('backtrace')).frames[frames[0].index].function, 'RenewHandler::run');
  });

  it('calls a throw that will be caught neither unhandled nor a crash', async () => {
    await launch('caught');
    await agent.call('set_exception_stops', { cpp: ['*'] });
    await agent.call('go');
    await bothSay({ crashed: false, category: 'cpp-exception', summary: /^C\+\+ exception .*was thrown in fail .* may yet handle it\.$/ });
    assertHas(await agent.call('go'), { state: 'exited', exit_code: 0 });
  });

  it('calls a breakpoint, a step and a pause no crash, though an exception was caught before', async () => {
    const noCrash = { crashed: false, category: 'none' };
    await launch('sleep');
    await agent.call('set_breakpoint', { expression: 'work' });
    await agent.call('go');
    await bothSay(noCrash);
    await agent.call('step_out');
    await bothSay(noCrash);
    await agent.call('go', { timeout_ms: 200 });
    await agent.call('interrupt');
    await bothSay(noCrash);
  });
});
