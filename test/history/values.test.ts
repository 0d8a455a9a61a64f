import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mayMatchIn } from '../../analysis/natvis/type-stems';
import { parseNatvis } from '../../analysis/natvis/document';
import { seekLastWrite } from '../../sessions/actions/time-travel';
import { fixture, lineOf } from '../support/fixtures';
import { temporary } from '../support/product';
import { useWindow } from '../support/window';

const natvisFor = (...names) =>
  `<AutoVisualizer xmlns="http://schemas.microsoft.com/vstudio/debugger/natvis/2010">${names
    .map((name) => `<Type Name="${name}"><DisplayString>at {x},{y}</DisplayString></Type>`)
    .join('')}</AutoVisualizer>`;

describe("a value's history", () => {
  const window = useWindow();
  const line = (tag) => lineOf('history-values', tag);

  it('is shared by a person and an agent, and sees changes that the line of a value does not show', async () => {
    const visualizerFile = join(temporary(), 'point.natvis');
    writeFileSync(visualizerFile, natvisFor('Point'));
    const person = window.person();
    const agent = await window.agent();
    await person.start('launch', { program: fixture('history-values'), visualizerFile }, async () => {
      await agent.call('set_breakpoint', { expression: `history-values.cpp:${line('visit')}`, snapshot: true });
      await agent.call('set_breakpoint', { expression: `history-values.cpp:${line('done')}` });
    });
    await person.next('stopped');
    const changesOf = async (expression) => (await agent.call('value_history', { expression })).changes;
    const brief = (changes) => changes.map(({ position, value }) => `${position} ${value}`);

    const [, spoiled, ...later] = await changesOf('prices');
    assert.deepEqual([spoiled.after, spoiled.position, spoiled.differences, later], ['1:0', '2:0', ['[150]: 7 -> -1'], []]);
    assert.equal((await changesOf('chosen')).length, 3);
    // At each snapshot, a local of that name hides it.
    assert.deepEqual(brief(await changesOf('level')), ['1:0 0', '3:0 4']);
    assert.deepEqual(brief(await changesOf('corner')), ['1:0 {Point=at 0,0}', '3:0 {Point=at 0,4}']);

    const [session] = window.registry.sessions;
    const handle = window.registry.resolve({ kind: 'person', id: 'other', access: 'full' }, session.id);
    assert.deepEqual(await seekLastWrite(handle, 'prices', {}), { found: true });
    assert.match((await person.next('stopped')).description, /In the past: .* at 1:0/);
    assert.equal((await agent.call('session_status')).sessions[0].in_past, '1:0');
    await person.move('next');
    assert.equal((await agent.call('evaluate', { expression: 'prices[150]' })).value.value, -1);
    await agent.refused('goto_position', { position: '2:5' }, /no moment 2:5/);
    await agent.refused('index_trace', {}, /needs a time travel trace/);

    // A restart from the past begins a new history.
    await agent.call('restart');
    assert.equal((await agent.call('session_status')).sessions[0].in_past, undefined);
  });

  it('knows which types a natvis file cannot be for', () => {
    const mayMatch = mayMatchIn(parseNatvis(natvisFor('geo::Point', 'List&lt;*&gt;::Node')));
    assert.deepEqual(['geo::Point', 'List<geo::Line>::Node', 'geo::Line', 'Box<geo::Point>'].map(mayMatch), [true, true, false, false]);
    assert.ok(mayMatchIn(parseNatvis(natvisFor('geo::*')))('geo::Line'));
  });
});
