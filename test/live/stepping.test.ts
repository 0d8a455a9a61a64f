import assert from 'node:assert/strict';
import { useAgent } from '../support/agent';
import { useEditor } from '../support/editor';
import { fixture, lineOf, sourceOf } from '../support/fixtures';
import { assertHas } from '../support/match';

const line = (tag) => lineOf('steps', tag);
const at = (tag) => `steps.cpp:${line(tag)}`;

describe('stepping and stopping, for an agent', () => {
  const agent = useAgent();
  const launch = () => agent.call('launch', { program: fixture('steps'), history: false });
  const value = async (expression) => (await agent.call('evaluate', { expression })).value.value;
  const runTo = async (tag) => assertHas(await agent.call('run_to_address', { address: at(tag) }), { frame: { line: line(tag) } });
  const returnedBy = async (tool) =>
    ((await agent.call(tool)).returned ?? []).map(({ name, value, display }) => `${name}: ${value ?? display}`);

  it('stops after the prologue of a one-line function or lambda', async () => {
    await launch();
    await agent.call('set_breakpoint', { expression: at('lambda'), condition: 'left == 1' });
    await agent.call('set_breakpoint', { expression: 'twice', condition: 'value == 3' });
    assertHas(await agent.call('go'), { frame: { function: /operator\(\)/ } });
    assert.deepEqual([await value('left'), await value('right')], [1, 10]);
    assertHas(await agent.call('go'), { frame: { function: 'twice' } });
    assert.equal(await value('value'), 3);
    await agent.call('clear_breakpoints');
    await runTo('call-twice');
    assertHas(await agent.call('step_into'), { frame: { function: 'twice' } });
    assert.equal(await value('value'), 4);
    await runTo('scaled');
    assert.deepEqual([await value('value'), await value('b'), await value('fifth')], [1.5, 4, 5]);
    await runTo('length-of');
    assert.equal(await value('text'), 'four');
    await runTo('early');
    assert.deepEqual([await value('value'), await value('sink')], [6, 5]);
  });

  it('gives the values that calls return during a step', async () => {
    await launch();
    await runTo('two-calls');
    await agent.refused('evaluate', { expression: '$ReturnValue' }, /no function is known to have returned/);
    assert.deepEqual((await returnedBy('step_over')).sort(), ['twice: 20', 'twice: 4']);
    assert.equal(await value('$ReturnValue1 + $ReturnValue2'), 24);
    const { variables } = await agent.call('locals');
    assert.deepEqual(
      variables.slice(0, 2).map(({ name }) => name),
      ['twice returned', 'twice returned (2)'],
    );
    assert.deepEqual(await returnedBy('step_over'), ['scaled: 1.5']);
    assert.deepEqual((await returnedBy('step_over')).sort(), ['box: {low={x=5, y=5}, high={x=7, y=8}}', 'point: {x=3, y=4}']);
    assert.deepEqual(await returnedBy('step_over'), ['Square::corners: 4']);
    const [text, size] = await returnedBy('step_over');
    assert.equal(text, 'greeting: a greeting too long to be stored in place');
    assert.match(size, /size: 41$/);
    assert.equal(await value('$ReturnValue1'), 'a greeting too long to be stored in place');
    await agent.call('step_over');
    assert.equal(await value('*$ReturnValue'), 9);
    await agent.call('step_over');
    assert.equal(await value('*$ReturnValue.at'), 11);
    assert.deepEqual(await returnedBy('step_over'), [], 'a call that was not made');
    assert.deepEqual(await returnedBy('step_over'), [], 'a function that returns nothing');
    assertHas(await agent.call('step_over'), { state: 'stopped', frame: { line: line('returns-end') } });
    await agent.refused('evaluate', { expression: '$ReturnValue' }, /no function/);
  });

  it('gives the value of the function that a step leaves, and counts steps', async () => {
    await launch();
    await runTo('twice');
    assert.deepEqual(await returnedBy('step_out'), ['twice: 0']);
    await runTo('twice');
    assert.deepEqual(await returnedBy('step_over'), ['twice: 2']);
    await runTo('two-calls');
    assertHas(await agent.call('step_over', { count: 2 }), { steps: 2, frame: { line: line('structures') } });
    await agent.call('set_breakpoint', { expression: at('boxed') });
    assertHas(await agent.call('step_over', { count: 50 }), { steps: 3, reason: 'breakpoint' });
    await agent.call('step_out');
    assert.equal(await value('*$ReturnValue'), 9);
    await runTo('cursor');
    await agent.call('step_out');
    assert.equal(await value('*$ReturnValue.at'), 11);
    await agent.refused('run_to_address', { address: 'absent.cpp:3' }, /No module loaded so far has symbols for absent.cpp/);
    await agent.refused('run_to_address', { address: 'steps.cpp:9999' }, /no code at or after line 9999/);
  });

  it("gives a data breakpoint's old and new value, and the user's frame under memcpy", async () => {
    await launch();
    await runTo('write-counter');
    await agent.call('set_breakpoint', { expression: 'counter', watch: true, condition: 'counter == 3' });
    await agent.call('set_breakpoint', { expression: 'origin.x', watch: true, condition: 'moved.x == 30' });
    assertHas(await agent.call('go'), {
      description: 'counter changed from 2 to 3.',
      watched: [{ name: 'counter', old_value: '2', new_value: '3' }],
    });
    assertHas(await agent.call('go'), {
      description: new RegExp(`^origin.x changed from 1 to 30, in .*, called from writes \\(${at('memcpy')}\\).$`),
      own_frame: { function: 'writes', line: line('memcpy') },
      source: /^memcpy\(/,
    });
  });

  it('works out string functions from memory, and fills in the keywords of a log message', async () => {
    await launch();
    await agent.call('set_breakpoint', { expression: at('visit'), condition: 'strcmp(name, "Beta") == 0 && !text.compare("second")' });
    await agent.call('set_breakpoint', {
      expression: at('visit'),
      condition: 'strstr(name, "et")',
      log: '$FUNCTION from $CALLER on $TID, \\$TID costs $5 $OTHER {name}$CALLSTACK',
    });
    const { output, thread } = await agent.call('go');
    const expected = `visit from strings on ${thread}, $TID costs $5 $OTHER Beta\n\tvisit (${at('visit')})\n\tstrings (${at('call-visit')})\n\tmain (`;
    assert.equal(output.slice(0, expected.length), expected);
    const results = {
      'strlen(name)': 4,
      'std::strlen(copy)': 4,
      'strnlen(name, 2)': 2,
      'wcslen(wide)': 3,
      'strcmp(name, "Betb")': -1,
      'strcmp(name, "Bet")': 1,
      'strcmp(name, copy)': 0,
      'strncmp(name, "Best", 2)': 0,
      '_stricmp(name, "bETA")': 0,
      '_wcsnicmp(wide, L"TWx", 2)': 0,
      'wcscmp(wide, L"two")': 0,
      'strstr(name, "ta") - name': 2,
      'strstr(name, "x") == nullptr': true,
      'wcsstr(wide, L"wo") - wide': 1,
      'strchr(name, 0) - name': 4,
      'strrchr("a/b/c", \'/\') != 0': true,
      'memcmp(copy, "Beta\\0", 6)': 0,
      'memcmp(&origin, "\\x1e\\0\\0\\0", 4)': 0,
      'strlen("\\xe9\\351é")': 4,
      'strcmp(text.c_str(), "second")': 0,
      'text.compare("third")': -1,
      'text.compare(1, 3, "eco")': 0,
      'text.starts_with("sec") && text.ends_with(\'d\')': true,
      'text.find("con")': 2,
      'text.find("x") == -1': true,
    };
    for (const [expression, result] of Object.entries(results)) assert.equal(await value(expression), result, expression);
    await agent.refused('evaluate', { expression: 'strlen((char*)0)' }, /null pointer/);
    await agent.refused('evaluate', { expression: 'strlen(wide)' }, /takes characters of 8 bits/);
    await agent.refused('evaluate', { expression: 'strcmp(name)' }, /takes 2 arguments/);
    await agent.refused('evaluate', { expression: 'memcmp(name, copy, -1)' }, /more than 16 MiB/);
  });
});

describe('stepping and stopping, in the editor', () => {
  const editor = useEditor();

  it('shows returned values, what a data breakpoint has seen, and a frame after main', async () => {
    const breakpoints = ['structures', 'memcpy', 'call-strings'].map((tag) => ({ line: line(tag) }));
    await editor.start('launch', { program: fixture('steps') }, () =>
      editor.request('setBreakpoints', { source: { path: sourceOf('steps') }, breakpoints }),
    );
    await editor.next('stopped');
    await editor.move('next');
    const point = (await editor.variables(await editor.scope('Locals'))).find(({ name }) => name === 'point returned');
    assert.equal(point.value, '{x=3, y=4}');
    assert.equal((await editor.evaluate(`${point.evaluateName}.y`, 'watch')).result, '4');

    await editor.move('continue');
    const { variablesReference } = await editor.evaluate('origin', 'watch');
    const { dataId } = await editor.request('dataBreakpointInfo', { variablesReference, name: 'y' });
    await editor.request('setDataBreakpoints', { breakpoints: [{ dataId }] });
    assertHas(await editor.move('continue'), { reason: 'data breakpoint', text: /^origin.y changed from 2 to 40/ });
    const visible = async () => (await editor.frames()).find(({ presentationHint }) => presentationHint !== 'subtle');
    assertHas(await visible(), { name: 'writes', line: line('memcpy') });

    await editor.request('setDataBreakpoints', { breakpoints: [] });
    await editor.move('continue');
    const top = await editor.move('stepOut');
    assert.equal((await visible())?.name, top.name);
  });
});
