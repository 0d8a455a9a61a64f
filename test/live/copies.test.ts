import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parseImage } from '../../analysis/formats/pe';
import { useAgent } from '../support/agent';
import { fixture, lineOf, runs32Bit } from '../support/fixtures';
import { assertHas } from '../support/match';

const NEVER = 1_000_000;

function suite(arch) {
  const agent = useAgent(['--allow-calls']);
  const launch = (what) => agent.call('launch', { program: fixture('often', { arch }), args: [what] });
  const go = () => agent.call('go', { timeout_ms: 100_000 });
  const hitCounts = async () => (await agent.call('breakpoints')).breakpoints.map(({ hit_count }) => hit_count);

  async function instructionsOf(name) {
    const { instructions } = await agent.call('disassemble', { address: `often!${name}`, count: 80 });
    return instructions.slice(0, instructions.findIndex(({ text }) => text.startsWith('ret')) + 1);
  }

  /** Sets a breakpoint that never stops on the instruction that reads through `load`'s pointer, and returns its address. */
  async function passOverLoad() {
    const { address } = (await instructionsOf('load')).find(({ text }) => /dword ptr \[[er]ax\]/.test(text));
    await agent.call('set_breakpoint', { expression: address, pass_count: NEVER });
    return address;
  }

  it("finds it after the module's code, and crashes at the original", async () => {
    await launch('crash');
    const image = readFileSync(fixture('often', { arch }));
    const [text] = parseImage((offset, size) => image.subarray(offset, offset + size), 'file').sections;
    const padding = async () =>
      (await agent.call('read_memory', { address: `often+0x${(text.rva + text.size).toString(16)}`, size: 8 })).hex;
    const address = await passOverLoad();
    assert.match(await padding(), /^(00|cc)+$/);
    assertHas(await go(), { exception: { code: '0xc0000005', address }, frame: { address, line: lineOf('often', 'load') } });
    assert.match(await padding(), /^90cc908b00e9/);
    assert.deepEqual(await hitCounts(), [11]);
    assertHas(await agent.call('triage'), { category: 'null-dereference', blame: { function: 'load' } });
  });

  for (const [what, exit_code] of [
    ['faults', 10],
    ['guard-pages', 10],
    ['fault-flood', 300],
  ]) {
    it(`gives the program each of its ${what}, at the original`, async () => {
      await launch(what);
      const address = await passOverLoad();
      assertHas(await go(), { state: 'exited', exit_code });
      const { events } = await agent.call('events', { limit: 10_000 });
      const addresses = events.filter(({ type }) => type === 'exception').map((event) => event.address);
      assert.deepEqual([...new Set(addresses)], [address]);
    });
  }

  it('overflows its stack at the original', async () => {
    await launch('overflow');
    const { address } = (await instructionsOf('recurse')).find(({ text }) => text.startsWith('call'));
    await agent.call('set_breakpoint', { expression: address, pass_count: NEVER });
    assertHas(await go(), { exception: { code: '0xc00000fd' }, frame: { function: 'recurse' } });
    assertHas(await agent.call('triage'), { category: 'stack-overflow', blame: { function: /recurse|overflow/ } });
    assert.ok((await hitCounts())[0] > 3);
  });

  it('sets off a watch, which is shown in the original', async () => {
    await launch('stores');
    for (const { address } of await instructionsOf('store')) await agent.call('set_breakpoint', { expression: address, pass_count: NEVER });
    await agent.call('set_breakpoint', { expression: 'stored', watch: 'write', condition: 'stored == 1' });
    assertHas(await go(), { reason: 'data-breakpoint', frame: { function: 'store' } });
    assertHas(await agent.call('evaluate', { expression: 'passes' }), { value: { value: 10 } });
  });

  it('comes to no harm from a call on it, while its hit is still to be reported', async () => {
    await launch('ticks');
    // Without its first byte, the instruction that fetches the pointer gets only half of it.
    const { address } = (await instructionsOf('load')).find(({ text }) => /^mov +[er]ax,/.test(text));
    await agent.call('set_breakpoint', { expression: address, pass_count: NEVER });
    await agent.call('set_breakpoint', { expression: 'tick' });
    let stop;
    while ((stop = await go()).reason === 'breakpoint') {
      const others = (await agent.call('threads')).threads.filter(({ id }) => id !== stop.thread);
      for (const { id } of others.reverse())
        assertHas(await agent.call('evaluate', { expression: 'often!load(&often!faults)', thread: id }), { value: { value: 0 } });
    }
    assertHas(stop, { state: 'exited', exit_code: 0 });
  });

  it('is never seen there, and is counted once, however often the program is paused', async () => {
    await launch('race');
    const increment = (await instructionsOf('race')).find(({ text }) => text.startsWith('lock'));
    await agent.call('set_breakpoint', { expression: increment.address, pass_count: NEVER });
    await agent.call('set_breakpoint', { expression: 'ExitProcess' });
    let racing = 0;
    while ((await agent.call('go', { timeout_ms: 100 })).state === 'running') {
      if ((await agent.call('interrupt')).reason === 'breakpoint') break;
      for (const { id } of (await agent.call('threads')).threads) {
        const { frames } = await agent.call('backtrace', { thread: id });
        if (frames[0]?.module !== 'often.exe') continue;
        assert.ok(frames[0].function, JSON.stringify(frames));
        racing++;
      }
    }
    assert.ok(racing > 0);
    assert.equal((await hitCounts())[0], 600);
    assertHas(await go(), { state: 'exited', exit_code: 600 });
  });
}

describe('a thread that runs a copy of the instruction under a hot breakpoint', () => suite('x64'));
(runs32Bit ? describe : describe.skip)('the same in a 32-bit program', () => suite('x86'));
