import assert from 'node:assert/strict';
import { cpSync, appendFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { useEditor } from '../support/editor';
import { assertHas } from '../support/match';
import { sampleDump, temporary } from '../support/product';

describe('the debug adapter on a dump', () => {
  const editor = useEditor();

  it('stops at the crash, with stack, source, variables, registers and the exception', async () => {
    await editor.start('launch', { dumpPath: sampleDump });
    assertHas(await editor.next('stopped'), { reason: 'exception', text: /ACCESS_VIOLATION/ });
    assertHas((await editor.request('threads')).threads, [{ id: editor.thread }]);
    const frames = await editor.frames();
    assert.deepEqual(
      frames.slice(0, 3).map(({ name }) => name),
      ['take [inline]', 'ship', 'main'],
    );
    assertHas(frames[0], { line: 26, source: { path: join(dirname(sampleDump), 'inventory.cpp') } });
    const [order] = await editor.variables(await editor.scope('Arguments', 1));
    assertHas(await editor.variables(order.variablesReference), [
      { name: 'id', value: '1002', evaluateName: 'order.id' },
      { name: 'item', value: '<memory missing>' },
    ]);
    assertHas(await editor.variables(await editor.scope('Registers')), [
      { name: 'rip', value: /^0x1400/ },
      { name: 'efl', value: /\[.*IF/ },
      { name: 'xmm0' },
    ]);
    assertHas(await editor.request('exceptionInfo', { threadId: editor.thread }), {
      exceptionId: /0xc0000005/,
      description: '`item` is null in take (inventory.cpp:26); find returned it in ship (inventory.cpp:30).',
    });
    assertHas((await editor.request('modules')).modules, [{ name: 'inventory.exe', symbolStatus: 'Symbols loaded.' }]);
    assertHas((await editor.request('loadedSources')).sources, [{ name: 'inventory.cpp' }]);
    await editor.refused('continue', { threadId: editor.thread }, /needs a live target/);
    await editor.refused('stepBack', { threadId: editor.thread }, /needs a time travel trace/);
  });

  it('tells expressions from commands in the console', async () => {
    await editor.start('launch', { dumpPath: sampleDump, initCommands: ['.echo ready'] });
    await editor.next('stopped');
    assert.match(editor.output(), /ready/);
    assertHas(await editor.evaluate('quantity * 2'), { result: '10' });
    assertHas(await editor.evaluate('-exec k 3'), { result: /inventory!ship/ });
    assertHas(await editor.evaluate('.lastevent'), { result: /c0000005/ });
    await assert.rejects(editor.evaluate('q'), /there is no q in this scope/);
    assertHas((await editor.request('completions', { text: '.ec', column: 4 })).targets, [{ label: '.ecxr' }]);
    assertHas((await editor.request('completions', { text: 'qua', column: 4, frameId: (await editor.top()).id })).targets, [
      { label: 'quantity' },
    ]);
  });

  it('maps sources, and warns of one that has changed', async () => {
    const folder = temporary();
    cpSync(join(dirname(sampleDump), 'inventory.cpp'), join(folder, 'inventory.cpp'));
    appendFileSync(join(folder, 'inventory.cpp'), '// changed\n');
    await editor.start('launch', { dumpPath: sampleDump, sourceFileMap: { 'c:/samples': folder } });
    await editor.next('stopped');
    assert.equal((await editor.top()).source.path, join(folder, 'inventory.cpp'));
    assert.match(editor.output(), /not the file that was compiled/);
  });

  it('explains a bad configuration', async () => {
    await editor.request('initialize', { adapterID: 'firstchance' });
    await editor.refused('launch', { dumpPath: join(temporary(), 'nope.dmp') }, /does not exist/);
    await editor.refused('launch', { args: 5 }, /not valid: args/);
    await editor.refused('attach', {}, /names nothing/);
  });
});
