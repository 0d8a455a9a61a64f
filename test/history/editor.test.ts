import assert from 'node:assert/strict';
import { useEditor } from '../support/editor';
import { lineOf, sourceOf } from '../support/fixtures';
import { historyProgram } from './program';

describe('history, in the debug adapter', () => {
  const editor = useEditor();
  const line = (tag) => lineOf('history', tag);
  const shown = async (expression) => (await editor.evaluate(expression, 'watch')).result;

  it('steps back and forth, through snapshots, and then really runs on', async () => {
    const breakpoints = [{ line: line('deposit'), mode: 'snapshot', condition: 'amount > 1' }, { line: line('done') }];
    await editor.start('launch', { program: historyProgram() }, () =>
      editor.request('setBreakpoints', { source: { path: sourceOf('history') }, breakpoints }),
    );
    assert.equal((await editor.next('capabilities')).capabilities.supportsStepBack, true);
    assert.equal((await editor.next('stopped')).description, undefined);
    await editor.move('next');
    const present = await editor.move('next');

    const back = await editor.move('stepBack');
    assert.deepEqual([back.line, back.description], [line('done') + 1, 'In the past: step at 5:0']);
    const moves = editor.events.map(({ event }) => event).filter((event) => ['continued', 'stopped'].includes(event));
    assert.deepEqual(moves.slice(-3), ['stopped', 'continued', 'stopped']);
    assert.equal((await editor.move('reverseContinue')).line, line('done'));
    assert.equal((await editor.move('reverseContinue')).name, 'deposit');
    assert.deepEqual([await shown('amount'), await shown('ledger.size()')], ['5', '5']);
    const locals = await editor.variables(await editor.scope('Locals', 1));
    assert.equal(locals.find(({ name }) => name === 'round').value, '5');
    await assert.rejects(editor.evaluate('balance = 1'), /Assigning is not possible in the past/);
    await assert.rejects(editor.evaluate('twice(2)'), /Calling a function is not possible in the past/);
    await editor.refused('setVariable', { variablesReference: await editor.scope('Arguments'), name: 'amount', value: '1' }, /in the past/);

    assert.equal((await editor.move('continue')).line, line('done'));
    const again = await editor.move('continue');
    assert.deepEqual([again.line, again.description], [present.line, undefined]);
    assert.match(editor.output(), /In the past\..*\n.*At the present again/);
    assert.equal((await editor.evaluate('twice(2)')).result, '4');
    await editor.request('continue', { threadId: editor.thread });
    await editor.next('exited');
  });
});
