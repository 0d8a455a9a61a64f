import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isAlive } from '../../host/scratch';
import { compile } from '../support/compiler';
import { fixture, lineOf, sourceOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { root, temporary } from '../support/product';
import { startService } from '../support/service';
import { useWindow } from '../support/window';

const line = (tag) => lineOf('app', tag);

describe('restarting', () => {
  const window = useWindow();

  async function launch(configuration = {}, person = window.person(sourceOf('app'))) {
    await person.start('launch', { program: fixture('app'), stopAtEntry: true, ...configuration });
    await person.next('stopped');
    return person;
  }

  async function watch(person, name) {
    const { dataId } = await person.request('dataBreakpointInfo', { name, frameId: (await person.top()).id });
    const { breakpoints } = await person.request('setDataBreakpoints', { breakpoints: [{ dataId }] });
    assert.equal(breakpoints[0].verified, true);
    return { dataId, id: breakpoints[0].id };
  }

  it('is not advertised, so that VS Code lets the program go before it builds', async () => {
    const capabilities = await window.person().request('initialize', { adapterID: 'firstchance' });
    assert.deepEqual([capabilities.supportsConfigurationDoneRequest, capabilities.supportsRestartRequest], [true, undefined]);
  });

  it('as VS Code does it, frees the program at once, and lets an agent go on in the new session', async () => {
    const person = await launch();
    const agent = await window.agent();
    const [before] = (await agent.call('session_status')).sessions;
    const { dataId } = await watch(person, 'counter');
    const kept = await agent.call('set_breakpoint', { expression: `app.cpp:${line('loop-body')}`, condition: 'index == 3' });
    await agent.call('set_breakpoint', { expression: 'ticks', watch: true });
    await agent.call('set_exception_stops', { cpp: ['*'] });

    await person.request('disconnect', { restart: true, terminateDebuggee: true });
    assert.equal(isAlive(before.worker_pid), false);
    const { processes } = await agent.call('processes');
    assert.deepEqual(
      processes.filter(({ id, name }) => id === before.pid && /app\.exe/.test(name)),
      [],
    );
    await agent.refused('threads', {}, /the person is restarting the program/);

    const again = await launch({}, window.person());
    const [after] = (await agent.call('session_status')).sessions;
    await agent.refused('threads', { session_id: before.session_id }, new RegExp(`now session ${after.session_id}`));
    assertHas(await again.request('setDataBreakpoints', { breakpoints: [{ dataId }] }), {
      breakpoints: [{ verified: false, message: /another run/ }],
    });
    const { breakpoints, exception_stops } = await agent.call('breakpoints');
    assert.deepEqual(
      breakpoints.map(({ id }) => id),
      [kept.id],
    );
    assertHas(exception_stops, [{ own: true, filters: [{ kind: 'cpp', chance: 'first' }] }]);
    assertHas(await agent.call('go'), { breakpoints: [kept.id] });
    assertHas(await agent.call('evaluate', { expression: 'index' }), { value: { value: 3 } });
  });

  it('as VS Code does it, does not terminate a process that was attached to', async () => {
    const service = await startService();
    try {
      const person = window.person();
      await person.start('attach', { processId: service.pid });
      await person.request('disconnect', { restart: true, terminateDebuggee: true });
      await service.runsOn();
    } finally {
      service.stop();
    }
  });

  it('by request, takes the changed configuration, and says that a data breakpoint is dead', async () => {
    const person = await launch();
    const { id } = await watch(person, 'counter');
    await person.request('restart', { arguments: { program: fixture('app'), args: ['exit'] } });
    assertHas(await person.next('exited'), { exitCode: 42 });
    assertHas(person.events, [{ event: 'breakpoint', body: { breakpoint: { id, verified: false, message: /earlier run/ } } }]);
    assert.match(person.output(), /Your breakpoint \(.*\) is not set again/);
  });

  it('by request, binds from the line that was asked for, and drops addresses of the old build', async () => {
    const folder = join(root, 'build', 'fixtures', `edited-${process.platform}`);
    mkdirSync(folder, { recursive: true });
    const source = join(folder, 'edited.cpp');
    function build(fourthLine, name) {
      writeFileSync(source, `volatile int n;\nint main() {\n  n = 1;\n${fourthLine}\n  n = 3;\n}\n`);
      return compile(source, join(folder, name, 'edited.exe'), {});
    }
    const person = await launch({ program: build('', 'first') }, window.person(source));
    assertHas(await person.gutter.click(4), [{ verified: true, line: 5 }]);
    const { instructionPointerReference: instructionReference } = await person.top();
    const { breakpoints } = await person.request('setInstructionBreakpoints', { breakpoints: [{ instructionReference }] });

    await person.request('restart', { arguments: { program: build('  n = 2;', 'second') } });
    assertHas({ ...(await person.next('stopped')), ...(await person.top()) }, { reason: 'breakpoint', line: 4 });
    assertHas(person.events, [{ body: { breakpoint: { id: breakpoints[0].id, verified: false, message: /earlier build/ } } }]);
  });

  it('by request, leaves the program alone if the new one is missing, and ends the session if that does not start', async () => {
    const person = await launch();
    const program = join(temporary(), 'app.exe');
    await person.refused('restart', { arguments: { program } }, /does not exist/);
    assertHas(await person.top(), { name: 'main' });

    writeFileSync(program, 'half written by the linker');
    await person.refused('restart', { arguments: { program } }, /could not be started|not a/i);
    await person.next('terminated');
    assert.deepEqual(window.registry.sessions, []);
  });
});
