import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { useAgent } from '../support/agent';
import { compile } from '../support/compiler';
import { fixture, lineOf, sourceOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { temporary } from '../support/product';
import { plain } from '../support/values';

/** About 300 KB: larger than Microsoft's own for the standard library. */
const FILLER = Array.from(
  { length: 3000 },
  (_, index) => `<Type Name="Filler${index}&lt;*&gt;"><DisplayString Condition="n &amp; 1">é {n}</DisplayString></Type>`,
).join('\r\n');
const REFUSAL = /large\.natvis:31.*the engine refuses Broken, which is left out/;

for (const place of ['a file', 'the PDB']) {
  describe(`large natvis in ${place}`, () => {
    const folder = temporary();
    const natvis = join(folder, 'large.natvis');
    writeFileSync(natvis, readFileSync(sourceOf('visualized.natvis'), 'utf8').replace('<!-- more -->', FILLER));
    const agent = useAgent(place === 'a file' ? ['--natvis', natvis] : [], { keep: true });
    let opened;
    before(async () => {
      const program =
        place === 'a file' ? fixture('visualized') : compile(sourceOf('visualized'), join(folder, 'with name.exe'), { natvis });
      opened = await agent.call('launch', { program });
      await agent.call('set_breakpoint', { expression: `visualized.cpp:${lineOf('visualized', 'ready')}` });
      await agent.call('go', { timeout_ms: 60_000 });
    });

    /** Its display string, and then each child. */
    async function shown(expression) {
      const { value } = await agent.call('evaluate', { expression, depth: 1 });
      return [value.display, ...value.children.map((child) => `${child.name}=${child.value}`)];
    }

    it('is read to its end', async () => assert.deepEqual(await shown('last'), ['last 1', 'n=1']));

    it('shows a base class by its entry', async () => {
      assertHas((await agent.call('evaluate', { expression: 'later' })).value.children, [
        { name: 'Last', display: 'last 2' },
        { name: 'm', value: 3 },
      ]);
      assert.deepEqual(await shown('later.Last'), ['last 2', 'n=2']);
      assert.deepEqual(await shown('later,!'), [undefined, 'n=2', 'm=3']);
    });

    it('shows a view only when it is named, and keeps text that is not ASCII', async () => {
      assert.deepEqual(await shown('reading,view(long)'), ['90 degrees in 7', 'größe=90', 'only long=7']);
      assert.deepEqual(await shown('reading,view(full)'), ['90 degrees in 7', 'größe=90', 'not long=7']);
      for (const expression of ['reading', 'reading,view(other)'])
        assert.deepEqual(await shown(expression), ['90° µs 木🌡', 'größe=90', 'not long=7']);
      assert.deepEqual(await shown('ring,view(all)'), ['all', '[0]=4', '[1]=5', '[2]=6']);
    });

    it('lets an entry use another view of itself', async () => {
      assert.deepEqual([(await shown('owner'))[0], (await shown('nobody'))[0]], ['9 [2]', 'nothing [0]']);
      assert.deepEqual(await shown('ring'), ['2 used', '[0]=4', '[1]=5']);
    });

    it("uses the entry that fits, and reads Visual Studio's braces, casts and specifiers", async () => {
      assert.deepEqual(await shown('versioned'), ['{old 3}', 'old_size=3']);
      assert.deepEqual(await shown('letter'), ['<0x61>', 'half=48.5']);
    });

    it('shows counted characters as text, and no item whose condition is false', async () => {
      assert.deepEqual(await shown('text'), ['"hé"', 'many=2']);
    });

    it('shows the members where an entry does not fit', async () => {
      const { value } = await agent.call('evaluate', { expression: 'renamed' });
      assertHas(value, { warning: /cannot be evaluated/, children: [{ name: 'length', value: 4 }] });
    });

    it('runs a custom list only as far as it is shown, and counts a short one', async () => {
      assert.deepEqual(await shown('few'), [undefined, '[0]=0', '[1]=2', '[2]=4']);
      assertHas(await agent.call('enumerate', { container_expr: 'few' }), { total: 3 });
      // To its end, the loop would run for hours.
      const { items, cursor } = await agent.call('enumerate', { container_expr: 'endless', start: 200, limit: 2 });
      const next = await agent.call('enumerate', { container_expr: 'endless', cursor, limit: 1 });
      assert.deepEqual([...items, ...next.items].map(plain), [400, 402, 404]);
    });

    it('keeps the elements of an array that cannot be read, and marks them', async () => {
      const { items, total } = await agent.call('enumerate', { container_expr: 'overrun' });
      assert.deepEqual(
        [total, items.map(({ value, unavailable }) => unavailable ?? value)],
        [4, [0, 0, 'memory-missing', 'memory-missing']],
      );
    });

    it('can expand a standard map', async () => {
      const { value } = await agent.call('evaluate', { expression: 'stock', depth: 2 });
      assert.deepEqual(value.children.map(plain), [
        { first: 1, second: 10 },
        { first: 2, second: 20 },
      ]);
    });

    it('names the line of an entry that the engine refuses', async () => {
      if (place === 'a file') assertHas(opened.warnings, [{ code: 'natvis', message: REFUSAL }]);
      else
        assertHas(
          (await agent.call('events')).events.filter(({ category }) => category === 'notice'),
          [{ text: REFUSAL }],
        );
    });

    it('leaves the JSON out of a value that is given as text', async () => {
      const { value, text } = await agent.call('evaluate', { expression: 'last', format: 'text' });
      assert.deepEqual({ value, text }, { value: { name: 'last', type: 'Last' }, text: 'last: Last = last 1\n  n: int = 1' });
    });

    it('holds in the past too', async () => {
      for (let step = 0; step < 2; step++) await agent.call('step_over', { instruction: true, timeout_ms: 60_000 });
      for (let step = 0; step < 2; step++) {
        await agent.call('step_back', { timeout_ms: 60_000 });
        assert.deepEqual(await shown('reading'), ['90° µs 木🌡', 'größe=90', 'not long=7']);
      }
    });
  });
}
