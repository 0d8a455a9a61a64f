import assert from 'node:assert/strict';
import { useAgent } from '../support/agent';
import { fixture, lineOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { until } from '../support/product';
import { onlyWithRust, rustFixture } from '../support/rust';

const ROUTINE = '0xe0000001';
const RARE = '0xe0000002';
/** The 200 that make a flood, and the one that ends the engine's wait. */
const LISTED = 201;

function useFloods() {
  const agent = useAgent();
  const events = async () => (await agent.call('events', { limit: 10_000 })).events;
  return {
    agent,
    listed: async (code) => (await events()).filter((event) => event.type === 'exception' && event.code === code).length,
    notices: async () => (await events()).filter(({ text }) => /no longer listed/.test(text ?? '')).map(({ text }) => text.split(' ')[1]),
  };
}

describe('a flood of exceptions', () => {
  const { agent, listed, notices } = useFloods();
  const launch = (what) => agent.call('launch', { program: fixture('often'), args: [what] });

  it('is not listed past its start, hides no other exception, and is listed again after a stop', async () => {
    await launch('flood');
    await agent.call('set_breakpoint', { expression: 'store' });
    assertHas(await agent.call('go'), { reason: 'breakpoint' });
    assert.deepEqual([await listed(ROUTINE), await listed(RARE), await notices()], [LISTED, 1, [ROUTINE]]);
    assertHas(await agent.call('threads'), { threads: [{ name: 'named in a flood' }] });

    assertHas(await agent.call('go'), { reason: 'exception', exception: { code: ROUTINE, first_chance: false } });
    assert.deepEqual([await listed(ROUTINE), await notices()], [2 * LISTED, [ROUTINE, ROUTINE]]);
  });

  it("stops at another code that is asked for, and leaves the user's engine filters as they were", async () => {
    await launch('flood');
    await agent.call('execute', { command: 'sxi av; sxe 0xe0000003' });
    const filters = async () => (await agent.call('execute', { command: 'sx' })).output;
    const before = await filters();
    assert.match(before, /e0000003/);
    await agent.call('set_exception_stops', { win32: [RARE] });
    assertHas(await agent.call('go'), { exception: { code: RARE, first_chance: true } });
    assert.deepEqual(await notices(), [ROUTINE]);
    assert.equal(await filters(), before);
  });

  it('goes on into a child process', async () => {
    await agent.call('launch', { program: fixture('often'), args: ['parent'], children: true });
    assertHas(await agent.call('go'), { state: 'exited', exit_code: 21 });
    assert.deepEqual(await notices(), [ROUTINE]);
  });

  it('can be paused, and stops once its kind is asked for', async () => {
    await launch('throws');
    await agent.call('go', { timeout_ms: 0 });
    await until(async () => (await notices()).length === 1, 'the flood');
    assertHas(await agent.call('interrupt'), { reason: 'pause' });
    await agent.call('go', { timeout_ms: 0 });
    await until(async () => (await notices()).length === 2, 'the next flood');
    await agent.call('set_exception_stops', { cpp: ['std::runtime_error'] });
    assertHas(await agent.call('wait_for_stop'), { reason: 'exception', exception: { first_chance: true } });
    const { frames } = await agent.call('backtrace');
    assert.ok(frames.some(({ line }) => line === lineOf('often', 'throw')));
  });
});

describe('sxe', () => {
  const { agent } = useFloods();
  const launch = (what) => agent.call('launch', { program: fixture('often'), args: [what] });
  const execute = (command) => agent.call('execute', { command });
  const stopsAt = (code) => ({ reason: 'exception', exception: { code, first_chance: true } });

  it('stops at a first chance after a raw `g` and after a plain one, until sxd', async () => {
    await launch('flood');
    await execute(`sxe ${ROUTINE}; sxe ${RARE}`);
    await execute('g');
    assertHas(await agent.call('wait_for_stop'), stopsAt(ROUTINE));
    assertHas(await agent.call('go'), stopsAt(ROUTINE));
    await execute(`sxd ${ROUTINE}`);
    assertHas(await agent.call('go'), stopsAt(RARE));
  });

  for (const command of ['sxe av', 'sxe c0000005']) {
    it(`counts where the engine starts with the same setting (${command}), until sxr`, async () => {
      await launch('faults');
      await execute(command);
      assertHas(await agent.call('go'), stopsAt('0xc0000005'));
      await execute('sxr');
      assertHas(await agent.call('go'), { state: 'exited', exit_code: 10 });
    });
  }

  it('takes * for the codes that have no filter of their own', async () => {
    await launch('flood');
    await execute(`sxe *; sxn ${ROUTINE}`);
    assertHas(await agent.call('go'), stopsAt(RARE));
  });
});

onlyWithRust('a flood of C++ exceptions in a Rust program', () => {
  const { agent, notices } = useFloods();
  const launch = () => agent.call('launch', { program: rustFixture('panics'), args: ['flood'] });

  it('hides no panic, which has the same code', async () => {
    await launch();
    assertHas(await agent.call('go'), { exception: { message: 'gave up', first_chance: true } });
    assert.deepEqual(await notices(), []);
  });

  it('is muted where nobody stops on panics', async () => {
    await launch();
    await agent.call('set_exception_stops', { panics: false });
    assertHas(await agent.call('go'), { state: 'exited', exit_code: 101 });
    assert.deepEqual(await notices(), ['0xe06d7363']);
  });
});
