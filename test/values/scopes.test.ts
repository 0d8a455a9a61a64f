import assert from 'node:assert/strict';
import { join } from 'node:path';
import { useAgent } from '../support/agent';
import { useEditor } from '../support/editor';
import { fixture, lineOf, sourceOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { temporary } from '../support/product';
import { plain } from '../support/values';

const at = (tag) => `scopes.cpp:${lineOf('scopes', tag)}`;

/** In the order in which the program reaches them: every local, and the names that mean something else. */
const STOPS = [
  { tag: 'inner', locals: { x: 2, 'x@1': 1 } },
  { tag: 'after inner', locals: { x: 1 } },
  { tag: 'first sibling', locals: { v: 11, 'v@1': 7, onlyFirst: 12 } },
  { tag: 'second sibling', locals: { v: 21.5, 'v@1': 7 } },
  { tag: 'after siblings', locals: { v: 7 } },
  { tag: 'inner loop', locals: { i: 10, 'i@1': 0, 'i@2': 70 } },
  { tag: 'outer loop', locals: { i: 0, 'i@1': 70 } },
  { tag: 'after loops', locals: { i: 70 } },
  { tag: 'hides global', locals: { level: 101 } },
  { tag: 'global again', locals: {}, others: { level: 100 } },
  { tag: 'before block', locals: {}, others: { level: 100 } },
  { tag: 'hides member', locals: { this: { count: 50 }, count: 51 } },
  { tag: 'member again', locals: { this: { count: 50 } }, others: { count: 50, '::count': 200 } },
  { tag: 'argument hides member', locals: { this: { count: 50 }, count: 52 } },
  { tag: 'inner structure', locals: { p: { x: 3, y: 4 }, 'p@1': { x: 1, y: 2 } } },
  { tag: 'outer structure', locals: { p: { x: 1, y: 2 } } },
  { tag: 'inner piece', locals: { guard: [], x: 2, 'x@1': 1, level: 102 } },
  { tag: 'after piece', locals: { guard: [], x: 1 }, others: { level: 100 } },
];

describe('variables in blocks', () => {
  const agent = useAgent();
  const runTo = async (tag, condition?) => {
    await agent.call('clear_breakpoints');
    await agent.call('set_breakpoint', { expression: at(tag), condition });
    return agent.call('go');
  };
  const assertScope = async ({ tag, locals, others }, where) => {
    const { variables } = await agent.call('locals', where);
    const message = `${tag}, ${JSON.stringify(where)}`;
    assert.deepEqual({ message, ...Object.fromEntries(variables.map((local) => [local.name, plain(local)])) }, { message, ...locals });
    for (const [expression, expected] of Object.entries({ ...locals, ...others })) {
      const { value } = await agent.call('evaluate', { expression, ...where });
      assert.deepEqual([message, expression, plain(value)], [message, expression, expected]);
    }
  };

  it("are listed and read as the source has them, in the innermost frame and in a caller's", async () => {
    await agent.call('launch', { program: fixture('scopes') });
    for (const stop of STOPS) {
      await runTo(stop.tag);
      await assertScope(stop, { frame: 0 });
      await agent.call('step_into');
      await assertScope(stop, { frame: 1 });
    }
    await agent.refused('evaluate', { expression: 'onlyFirst', frame: 1 }, /there is no onlyFirst in this scope/);
  });

  it('are the same in a dump of the line after a block', async () => {
    const launched = await agent.call('launch', { program: fixture('scopes') });
    for (const stop of STOPS.filter(({ tag }) => ['after inner', 'after siblings', 'after piece'].includes(tag))) {
      const { thread } = await runTo(stop.tag);
      const path = join(temporary(), 'scopes.dmp');
      await agent.call('write_dump', { path, full: true, session_id: launched.session_id });
      const { session_id } = await agent.call('open_dump', { path, symbol_path: join(fixture('scopes'), '..') });
      await assertScope(stop, { session_id, thread });
      await agent.call('end_session', { session_id });
    }
  });

  it('are what conditions and data breakpoints mean', async () => {
    await agent.call('launch', { program: fixture('scopes') });
    assertHas(await runTo('after inner', 'x == 1'), { reason: 'breakpoint' });
    assertHas(await runTo('second sibling', 'v == 21.5 && v@1 == 7'), { reason: 'breakpoint' });
    await runTo('outer loop', 'i == 1');
    await agent.call('clear_breakpoints');
    await agent.call('set_breakpoint', { expression: 'i', watch: true });
    assertHas(await agent.call('go'), { reason: 'data-breakpoint' });
    assertHas(await agent.call('evaluate', { expression: 'i * 100 + i@1' }), { value: { value: 270 } });
    assertHas(await runTo('inner piece', 'x == 2 && level == 102'), { reason: 'breakpoint' });
    assertHas(await runTo('after piece', 'x == 1 && level == 100'), { reason: 'breakpoint' });
  });
});

describe('assigning to a variable that shares its name', () => {
  const editor = useEditor();

  it('writes the one that is in scope', async () => {
    const breakpoints = ['inner', 'inner piece'].map((tag) => ({ line: lineOf('scopes', tag) }));
    await editor.start('launch', { program: fixture('scopes') }, () =>
      editor.request('setBreakpoints', { source: { path: sourceOf('scopes') }, breakpoints }),
    );
    await editor.next('stopped');
    const set = async (name, value) => editor.request('setVariable', { variablesReference: await editor.scope('Locals'), name, value });
    const read = async (expression) => (await editor.evaluate(expression, 'watch')).result;

    await set('x', '20');
    await editor.move('next');
    assert.equal(await read('x'), '1');
    await set('x', '5');

    await editor.move('continue');
    await set('x', '30');
    await set('x@1', '6');
    assert.equal(await read('x'), '30');
    await editor.move('next');
    await editor.evaluate('x += 1');

    // The program returns the outer variables of both functions.
    await editor.request('continue', { threadId: editor.thread });
    assertHas(await editor.next('exited'), { exitCode: 705 });
  });
});
