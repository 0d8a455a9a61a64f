import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { useEditor } from '../support/editor';
import { fixture, lineOf, sourceOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { temporary } from '../support/product';

describe('the debug adapter on a live program', () => {
  const editor = useEditor();
  const line = (tag) => lineOf('app', tag);
  const source = { path: sourceOf('app') };
  const setLines = async (...breakpoints) => (await editor.request('setBreakpoints', { source, breakpoints })).breakpoints;
  const runTo = async (tag, rest = {}) => {
    await editor.start('launch', { program: fixture('app'), ...rest }, () => setLines({ line: line(tag) }));
    await editor.next('stopped');
  };

  it('stops at entry, steps into a chosen call, jumps, and makes old references stale', async () => {
    await editor.start('launch', { program: fixture('app'), stopAtEntry: true }, () => setLines({ line: line('steps-second') }));
    assertHas({ ...(await editor.next('stopped')), ...(await editor.top()) }, { reason: 'entry', name: 'main' });
    const { id } = await editor.move('continue');
    const locals = await editor.scope('Locals');
    const { targets } = await editor.request('stepInTargets', { frameId: id });
    assert.deepEqual(
      targets.map(({ label }) => label),
      ['twice', 'add'],
    );
    assertHas(await editor.move('stepIn', { targetId: targets[1].id }), { reason: 'step', name: 'add' });
    await editor.refused('variables', { variablesReference: locals }, /stale/);
    await editor.move('stepOut');
    const [target] = (await editor.request('gotoTargets', { source, line: line('after-loop') })).targets;
    assertHas(await editor.move('goto', { targetId: target.id }), { reason: 'goto', line: line('after-loop') });
  });

  it('reads and writes variables, expressions and memory, and disassembles both ways', async () => {
    await runTo('for-each');
    const locals = await editor.scope('Locals');
    const numbers = (await editor.variables(locals)).find(({ name }) => name === 'numbers');
    assertHas(numbers, { value: 'size=3 {3, 1, 2}', type: 'std::vector<int>' });
    assertHas(await editor.variables(numbers.variablesReference), [
      { name: '[1]', value: '1', evaluateName: 'numbers[1]' },
      { name: '[Raw View]' },
    ]);
    assertHas(await editor.request('setVariable', { variablesReference: numbers.variablesReference, name: '[1]', value: '4 * 5' }), {
      value: '20',
    });
    assertHas(await editor.request('setVariable', { variablesReference: locals, name: 'total', value: '255', format: { hex: true } }), {
      value: '0xff',
    });
    assertHas(await editor.request('setVariable', { variablesReference: await editor.scope('Registers'), name: 'r10', value: '0x1234' }), {
      value: '0x1234',
    });
    await editor.request('setExpression', { expression: 'first_order.price', value: '0.5', frameId: (await editor.top()).id });
    assertHas(await editor.evaluate('total += twice(numbers[1]) * first_order.price + @r10'), { result: String(275 + 0x1234) });
    await assert.rejects(editor.evaluate('total = 0', 'hover'), /read-only/);
    const { memoryReference } = await editor.evaluate('first_order', 'watch');
    await editor.request('writeMemory', { memoryReference, data: Buffer.from([9]).toString('base64') });
    assertHas(await editor.request('readMemory', { memoryReference, count: 2 }), { data: 'CQA=' });
    const { instructionPointerReference: address } = await editor.top();
    const { instructions } = await editor.request('disassemble', {
      memoryReference: address,
      instructionOffset: -200,
      instructionCount: 400,
    });
    assertHas([instructions.length, instructions[200]], [400, { address, line: line('for-each') }]);
  });

  it('sets function, instruction and data breakpoints, hit counts and log points', async () => {
    await editor.start('launch', { program: fixture('app') }, async () => {
      assertHas(
        await setLines({ line: line('loop-body'), hitCondition: '%4', logMessage: 'index is {index}' }, { line: 1, hitCondition: 'often' }),
        [{ verified: true }, { verified: false, message: /hit count/ }],
      );
      await editor.request('setFunctionBreakpoints', { breakpoints: [{ name: 'factorial', condition: 'n == 2' }] });
    });
    await editor.next('stopped');
    assert.match(editor.output(), /index is 3\nindex is 7\n/);
    await editor.request('setInstructionBreakpoints', {
      breakpoints: [{ instructionReference: (await editor.frames())[4].instructionPointerReference }],
    });
    assertHas(await editor.move('continue'), { name: 'steps', line: line('after-loop') });
    const { dataId } = await editor.request('dataBreakpointInfo', {
      name: 'id',
      variablesReference: (await editor.evaluate('first_order')).variablesReference,
    });
    await editor.request('setDataBreakpoints', { breakpoints: [{ dataId }] });
    assertHas(await editor.move('continue'), { reason: 'data breakpoint' });
  });

  it('filters exceptions by type', async () => {
    await editor.start('launch', { program: fixture('app'), args: ['throw'] }, () =>
      editor.request('setExceptionBreakpoints', { filters: [], filterOptions: [{ filterId: 'cpp-first', condition: '!std::bad_alloc' }] }),
    );
    await editor.next('stopped');
    assertHas(await editor.request('exceptionInfo', { threadId: editor.thread }), {
      exceptionId: 'std::out_of_range',
      breakMode: 'always',
      details: { message: 'index 9' },
    });
    await editor.request('continue', { threadId: editor.thread });
    assertHas(await editor.next('exited'), { exitCode: 5 });
  });

  it('pauses, and restarts with its breakpoints', async () => {
    await runTo('main-first', { args: ['serve'] });
    await editor.request('continue', { threadId: editor.thread });
    assertHas(await editor.move('pause'), { reason: 'pause' });
    await editor.request('restart');
    assertHas({ ...(await editor.next('stopped')), ...(await editor.top()) }, { reason: 'breakpoint', line: line('main-first') });
  });

  it('runs without debugging, with an envFile', async () => {
    const envFile = join(temporary(), '.env');
    writeFileSync(envFile, '\ufeff# comment\r\nGREETING="C:\\new #1"\r\n', 'utf16le');
    await editor.start('launch', { program: fixture('app'), args: ['echo'], envFile, noDebug: true });
    assertHas(await editor.next('exited'), { exitCode: 0 });
    assert.ok(editor.output().includes('[C:\\new #1]'), editor.output());
  });
});
