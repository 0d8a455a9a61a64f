import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { useAgent } from '../support/agent';
import { useEditor } from '../support/editor';
import { fixture } from '../support/fixtures';
import { assertHas } from '../support/match';
import { until } from '../support/product';

const large = (what, count) => ({ program: fixture('large'), args: [what, String(count)], history: false });

describe('a program that prints faster than the editor reads', () => {
  const editor = useEditor();
  const numbers = () => editor.output().match(/^\d+(?= \.)/gm) ?? [];

  for (const [what, mostBlocks] of [
    ['stdout', 40],
    ['debug', 500],
  ] as const) {
    it(`waits for it, and can be paused: ${what}`, async () => {
      await editor.start('launch', large(what, 1e9));
      await until(() => numbers().length > 0, 'output');
      editor.adapter.stdout.pause();
      const read = numbers().length;
      await sleep(2000);
      const paused = editor.request('pause', { threadId: 1 });
      await sleep(200);
      editor.adapter.stdout.resume();
      await paused;
      await editor.next('stopped');
      const written = Number((await editor.evaluate('large!blocks_written', 'watch')).result);
      assert.ok(written - read < mostBlocks, `${written} blocks were written, and ${read} read`);
      await editor.request('continue', { threadId: editor.thread });
      await until(() => numbers().length > written + 5, 'it to print on');
    });
  }

  it('loses nothing, up to its exit', async () => {
    await editor.start('launch', large('stdout', 50));
    editor.adapter.stdout.pause();
    await sleep(300);
    editor.adapter.stdout.resume();
    await editor.next('exited');
    assert.deepEqual(numbers().map(Number), [...Array(50).keys()]);
    assert.equal(
      editor
        .output()
        .match(/^\d+ \.+\n/gm)
        .join('').length,
      50 * 0x10000,
    );
  });
});

describe('a large program', () => {
  const agent = useAgent();

  it('has every frame of a deep recursion counted, and those below it named', async () => {
    await agent.call('launch', large('frames', 100_000));
    await agent.call('go');
    const { total, cursor } = await agent.call('backtrace');
    assert.equal(total, undefined);
    assertHas(await agent.call('backtrace', { cursor }), { first_frame: 40, frames: [{ function: 'descend' }] });
    const { frames, frame_count, warnings } = await agent.call('triage');
    assert.deepEqual(
      frames.slice(0, 3).map((frame) => [frame.function, frame.index, frame.recursion?.times]),
      [
        ['descend', undefined, undefined],
        ['descend', undefined, 99_999],
        ['recurse', 100_000, undefined],
      ],
    );
    assert.equal(frame_count, frames.at(-1).index + 1);
    assert.ok(!warnings.some(({ code }) => code === 'stack-cut'));

    // Unwinding down to these one by one would take minutes.
    for (const frame of [300, 54_321, 99_999])
      assertHas(await agent.call('evaluate', { expression: 'depth', frame }), { value: { value: frame + 1 } });
    assertHas(await agent.call('locals', { frame: 100_000 }), { variables: [{ name: 'depth', value: '0x186a0' }] });
    await agent.refused('locals', { frame: 200_000 }, new RegExp(`the stack has ${frame_count}\\.`));
  });

  it('has its linked containers paged from anywhere, in any order', async () => {
    await agent.call('launch', large('containers', 30_000));
    await agent.call('go');
    const numberOf = (item) => item.value ?? item.children[0].value;
    for (const container_expr of ['ordered', 'listed']) {
      for (const start of [20_000, 0, 19_500, 29_990, 12_000]) {
        const page = await agent.call('enumerate', { container_expr, start });
        const next = page.cursor ? await agent.call('enumerate', { container_expr, cursor: page.cursor }) : { items: [] };
        const found = [...page.items, ...next.items].map(numberOf);
        assert.deepEqual(
          found,
          [...Array(Math.max(found.length, 10)).keys()].map((index) => start + index),
        );
        assert.deepEqual([page.cursor === undefined, page.warning], [start === 29_990, undefined]);
      }
    }
    // A page is read from memory in larger pieces, none of which may outlast it.
    await agent.call('set_value', { expression: 'ordered[1]', value: '77' });
    assertHas((await agent.call('enumerate', { container_expr: 'ordered' })).items[1].children[1], { value: 77 });
    for (const command of ['lm', '.reload /f large.exe', 'lm']) {
      const sum = await agent.call('evaluate', { expression: 'one.left + other.right' });
      assertHas(sum, { value: { value: 3 } });
      await agent.call('execute', { command });
    }
    assertHas(await agent.call('map_get', { map_expr: 'hashed', key_expr: '7' }), { value: { value: -7 } });
  });
});
