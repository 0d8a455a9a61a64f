import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LIST_COUNT, MINIDUMP_MODULE, ModuleListStream } from '../../analysis/formats/minidump-layouts';
import { useAgent } from '../support/agent';
import { fixture, onlyWithClang } from '../support/fixtures';
import { assertHas } from '../support/match';
import { streamIn } from '../support/minidump';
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

  it("knows an abort where the system's DLLs are of another build", async () => {
    await launch('abort');
    await agent.call('go');
    const path = join(temporary(), 'abort.dmp');
    await agent.call('write_dump', { path });
    const bytes = readFileSync(path);
    const list = bytes.subarray(streamIn(bytes, ModuleListStream).Rva);
    for (let index = 1; index < LIST_COUNT.read(list); index++)
      MINIDUMP_MODULE.TimeDateStamp.write(list, 1, LIST_COUNT.size + index * MINIDUMP_MODULE.size);
    writeFileSync(path, bytes);
    const report = await triageDump(path);
    assertHas(report, { crashed: true, category: 'abort', blame: { function: 'give_up' } });
    assert.equal(report.annotations, undefined);
  });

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
