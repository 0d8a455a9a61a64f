import assert from 'node:assert/strict';
import { copyFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { useAgent } from '../support/agent';
import { useEditor } from '../support/editor';
import { fixture, lineOf, onlyWithClang } from '../support/fixtures';
import { assertHas } from '../support/match';
import { sampleDump, temporary } from '../support/product';

const program = () => fixture('registers', { optimize: 2 });
const FRAMES = ['die', 'pick', 'viaStructures', 'keeper', 'borrower', 'main'];
const frameOf = (name) => ({ frame: FRAMES.indexOf(name) });
const LOST = /register whose value in this frame is not known/;

// Which variable is in which register is clang's choice.
onlyWithClang("registers in a caller's frame", () => {
  const agent = useAgent();
  const crash = async (...args) => {
    const launched = await agent.call('launch', { program: program(), args });
    await agent.call('go');
    return launched;
  };
  const available = async (where) => {
    const { variables } = await agent.call('locals', where);
    return Object.fromEntries(variables.filter(({ unavailable }) => !unavailable).map(({ name, value }) => [name, value]));
  };
  const evaluate = async (expression, where) => (await agent.call('evaluate', { expression, ...where })).value;

  it('give no variable that a callee may have overwritten, and every one that was saved', async () => {
    await crash();
    assert.deepEqual(await available(frameOf('pick')), {});
    assert.deepEqual(await available(frameOf('viaStructures')), {});
    assert.deepEqual(await available(frameOf('keeper')), { kept: 41, scale: 2.25 });
    assert.deepEqual(await available(frameOf('main')), { argc: 1, mine: 8, half: 1.5 });

    for (const expression of ['len', 'ratio', 'big', '@rdx', '$edx', '@xmm2']) {
      assertHas(await evaluate(expression, frameOf('pick')), { unavailable: 'optimized-away', display: LOST });
    }
    // It is in memory, but only a volatile register says where.
    assertHas(await evaluate('big', frameOf('viaStructures')), { display: LOST });
    assertHas(await evaluate('@esi + kept', frameOf('keeper')), { value: 82 });
    await agent.refused('evaluate', { expression: 'len + 1', ...frameOf('pick') }, LOST);
    await agent.refused('read_memory', { address: '@r9', size: 4, ...frameOf('pick') }, LOST);
    await agent.refused('read_memory', { address: 'big', size: 4, ...frameOf('viaStructures') }, LOST);
    await agent.refused('set_breakpoint', { expression: 'big->values[0]', watch: true, ...frameOf('pick') }, LOST);
    assertHas(await agent.call('read_memory', { address: 'nowhere', size: 2, ...frameOf('pick') }), { hex: '0000' });

    const names = ['rcx', 'rsi', 'efl', 'xmm0', 'xmm6', 'rsp'];
    const caller = await agent.call('registers', { names, ...frameOf('keeper') });
    assert.deepEqual(caller.unavailable, ['rcx', 'efl', 'xmm0']);
    assert.deepEqual(
      caller.registers.map(({ name }) => name),
      ['rsi', 'xmm6', 'rsp'],
    );
    assert.equal((await agent.call('registers', { names })).registers.length, names.length);
  });

  it('give no member through a `this` that is gone', async () => {
    await crash('method');
    assertHas(await evaluate('reading', { frame: 1 }), { unavailable: 'optimized-away' });
  });

  it('give no preserved register either, in a frame that was recovered without unwind data', async () => {
    const folder = temporary();
    const copy = join(folder, 'registers.exe');
    const path = join(folder, 'registers.dmp');
    copyFileSync(program(), copy);
    copyFileSync(program().replace(/exe$/, 'pdb'), join(folder, 'registers.pdb'));
    await agent.call('launch', { program: copy });
    await agent.call('go');
    await agent.call('write_dump', { path });
    await agent.call('end_session');
    // The unwind data is in the image.
    rmSync(copy);
    await agent.call('open_dump', { path });
    const { frames } = await agent.call('backtrace');
    assert.deepEqual(
      frames.slice(0, FRAMES.length).map((frame) => frame.function),
      FRAMES,
    );
    assert.deepEqual(await available(frameOf('keeper')), {});
    assertHas(await agent.call('registers', { names: ['rsi', 'rsp'], ...frameOf('keeper') }), { unavailable: ['rsi'] });
  });

  it('keep the frame pointer across recovered frames of functions that do not use it', async () => {
    await agent.call('open_dump', { path: sampleDump });
    assertHas(await evaluate('orders[1].id', { frame: 2 }), { value: 1002 });
  });

  it('give the members of a structure that are in registers, and no others', async () => {
    await agent.call('launch', { program: program() });
    await agent.call('set_breakpoint', { expression: `registers.cpp:${lineOf('registers', 'half a pair')}` });
    await agent.call('go');
    const expected = { children: [{ value: 6 }, { name: 'second', unavailable: 'optimized-away' }] };
    assertHas(await evaluate('pair'), expected);
    assertHas(await agent.call('locals'), { variables: [{ name: 'pair', ...expected }] });
  });
});

onlyWithClang("a caller's registers in the editor", () => {
  const editor = useEditor();

  it("are marked where they are lost, and assigning to one leaves the thread's own alone", async () => {
    await editor.start('launch', { program: program() });
    await editor.next('stopped');
    const { frame } = frameOf('keeper');
    const registers = await editor.scope('Registers', frame);
    const shown = Object.fromEntries((await editor.variables(registers)).map(({ name, value }) => [name, value]));
    assertHas(shown, { rsi: '0x29', rcx: '<not saved in this frame>' });

    const before = (await editor.evaluate('@rsi')).result;
    const set = (variablesReference, name) => ({ variablesReference, name, value: '77' });
    await editor.refused('setVariable', set(registers, 'rsi'), /only the innermost frame/);
    await editor.refused('setVariable', set(await editor.scope('Arguments', frame), 'kept'), /only the innermost frame/);
    await editor.refused('setVariable', set(await editor.scope('Arguments', frameOf('pick').frame), 'len'), LOST);
    assert.equal((await editor.evaluate('@rsi')).result, before);
  });
});
