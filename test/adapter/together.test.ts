import assert from 'node:assert/strict';
import { fixture, lineOf, sourceOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { until } from '../support/until';
import { useWindow } from '../support/window';

const line = (tag) => lineOf('app', tag);
const at = (tag) => `app.cpp:${line(tag)}`;
const UNHANDLED = { filters: ['cpp-second', 'win32-second'] };

describe('a person and an agent in one session', () => {
  const window = useWindow();
  let person, agent;
  beforeEach(async () => {
    person = window.person(sourceOf('app'));
    agent = await window.agent();
  });

  async function personLaunches(args = []) {
    await person.start('launch', { program: fixture('app'), args, stopAtEntry: true }, () =>
      person.request('setExceptionBreakpoints', UNHANDLED),
    );
    await person.next('stopped');
  }

  async function listed() {
    const { breakpoints } = await agent.call('breakpoints');
    return breakpoints.map(({ by, line, expression }) => `${by} ${line ?? expression}`);
  }

  it("keeps the agent's conditions and messages through the person's clicks", async () => {
    await personLaunches();
    await person.gutter.click(line('throw'));
    await agent.call('set_breakpoint', { expression: at('twice-body'), log: 'twice {value}' });
    const { id } = await agent.call('set_breakpoint', { expression: at('loop-body'), condition: 'index == 7' });
    await agent.call('set_breakpoint', { expression: at('after-loop') });
    await person.gutter.click(line('write-order'));
    assert.deepEqual(await listed(), [
      `person ${line('throw')}`,
      `agent ${line('twice-body')}`,
      `agent ${line('loop-body')}`,
      `agent ${line('after-loop')}`,
      `person ${line('write-order')}`,
    ]);

    assertHas(await person.move('continue'), { line: line('loop-body'), hitBreakpointIds: [id] });
    assert.equal((await person.evaluate('index')).result, '7');
    assertHas(person.events, [{ body: { reason: 'new', breakpoint: { id, message: /agent's.*stops if index == 7/ } } }]);
    assert.match(person.output(), /twice 5\ntwice 6\n/);
    assertHas(await person.move('continue'), { line: line('after-loop') });
    assertHas(await person.move('continue'), { line: line('write-order') });
  });

  it("lets the person remove the agent's, and never the other way round", async () => {
    await personLaunches();
    const [own] = await person.gutter.click(line('write-order'));
    await agent.call('set_breakpoint', { expression: at('after-loop') });
    assert.deepEqual(person.gutter.lines, [line('after-loop'), line('write-order')]);
    await person.gutter.click(line('after-loop'));
    assert.deepEqual(await listed(), [`person ${line('write-order')}`]);

    const other = await window.agent('second');
    await other.call('set_breakpoint', { expression: 'factorial', condition: 'n == 5' });
    const onSameLine = await agent.call('set_breakpoint', { expression: at('write-order') });
    const inGutter = await agent.call('set_breakpoint', { expression: at('steps-first') });
    assert.deepEqual(
      (await agent.call('breakpoints')).breakpoints.map(({ own }) => own),
      [false, false, true, true],
    );
    await agent.refused('clear_breakpoints', { ids: [onSameLine.id, own.id] }, /person's, so nothing was removed/);
    assert.deepEqual((await agent.call('clear_breakpoints')).removed, [onSameLine.id, inGutter.id]);
    assert.deepEqual(person.gutter.lines, [line('write-order')]);

    await agent.call('set_breakpoint', { expression: 'add' });
    await agent.call('execute', { command: 'bc *' });
    assert.deepEqual(await listed(), [`person ${line('write-order')}`, 'agent factorial']);
    assertHas(await person.move('continue'), { name: 'factorial' });
    await agent.call('execute', { command: 'bd *' });
    assertHas(await person.move('continue'), { line: line('write-order') });
  });

  it("keeps each side's raw breakpoints, and what it has disabled, from the other's raw commands", async () => {
    await personLaunches();
    const raw = async (command) => (await person.evaluate(`-exec ${command}`)).result;
    await raw('bp app!factorial 2 ".echo reached"');
    await raw('bu absent!start');
    await raw('~. bp app!twice');
    await raw('ba w4 app!ticks');
    await raw('bd 2 3');
    const before = await raw('bl');
    for (const command of ['bd *', 'be *', 'bc *']) {
      await agent.call('execute', { command });
      assert.equal(await raw('bl'), before, command);
    }

    // The agent's new one takes the id that the person's first one had.
    await agent.call('execute', { command: 'bc *; bp app!add' });
    // The engine takes this one for a change of the person's.
    await agent.call('execute', { command: 'bp app!factorial 9' });
    const owners = async () => (await agent.call('breakpoints')).breakpoints.map(({ by }) => by);
    assert.deepEqual(await owners(), ['person', 'person', 'person', 'person', 'agent', 'agent']);
    await agent.call('clear_breakpoints');
    await agent.call('set_breakpoint', { expression: at('loop-body') });
    await agent.call('execute', { command: 'bd *' });
    await raw('r rax');
    assertHas(await person.move('continue'), { name: 'factorial' });
    assert.match(person.output(), /reached/);
  });

  it("gives the target both sides' exception stops, and takes the person's away when they leave", async () => {
    const { session_id: sessionId } = await agent.call('launch', { program: fixture('app'), args: ['serve'] });
    await agent.call('set_exception_stops', { cpp: ['std::runtime_error'] });
    await agent.call('set_breakpoint', { expression: at('write-order') });
    await person.start('attach', { sessionId }, async () => {
      await person.gutter.click(line('crash'));
      await person.request('setExceptionBreakpoints', { filters: [] });
    });
    assertHas(await agent.call('go'), { reason: 'exception', exception: { type: 'std::runtime_error', first_chance: true } });

    await person.request('setExceptionBreakpoints', { filters: ['cpp-first'] });
    await agent.call('set_exception_stops', {});
    assertHas(await agent.call('breakpoints'), {
      exception_stops: [{ by: 'person', own: false, filters: [{ kind: 'cpp', chance: 'first' }] }],
    });
    assertHas(await agent.call('go'), { reason: 'exception' });

    assert.deepEqual(person.gutter.lines, [line('write-order'), line('crash')]);
    await person.request('disconnect');
    assert.deepEqual(person.gutter.lines, [line('crash')]);
    assert.deepEqual(await listed(), [`agent ${line('write-order')}`]);
    assertHas(await agent.call('go', { timeout_ms: 0 }), { state: 'running' });
    await until(
      async () => (await agent.call('events', { limit: 10_000 })).events.some(({ type }) => type === 'exception'),
      'a throw that passes',
    );
  });

  it('ends with the last of several lists that overlap', async () => {
    await personLaunches();
    const tags = ['steps-first', 'steps-first', 'steps-second', 'steps-second', 'after-loop'];
    await Promise.all(tags.map((tag) => person.gutter.click(line(tag))));
    assert.deepEqual(await listed(), [`person ${line('after-loop')}`]);
    assertHas(await person.move('continue'), { line: line('after-loop') });
  });
});
