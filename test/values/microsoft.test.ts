import assert from 'node:assert/strict';
import { useAgent } from '../support/agent';
import { fixture, onlyWithClang } from '../support/fixtures';
import { assertHas } from '../support/match';
import { plain } from '../support/values';

onlyWithClang("values in the layouts of Microsoft's library", () => {
  const agent = useAgent([], { keep: true });
  before(async () => {
    await agent.call('launch', { program: fixture('microsoft', { flags: ['-w'] }) });
    await agent.call('go');
  });

  const names = [
    { first: 1, second: 'one' },
    { first: 2, second: 'two' },
    { first: 3, second: 'three' },
  ];
  const expected = {
    brief: 'short',
    lengthy: 'long enough to live on the heap',
    wide: '调试器',
    view: 'view',
    numbers: [1, 2, 3],
    flags: [true, false, true],
    couple: [6, 7],
    window: [2, 3],
    queue: [7, 8, 9],
    chain: [4, 5],
    names,
    aliases: names,
    primes: [11],
    ages: [{ first: 'elm', second: 40 }],
    bag: [4, 5],
    record: [1, true],
    some: 5,
    none: null,
    choice: 2.5,
    '*owned': 1,
    '*shared': 3,
    ticket: 11,
    'names[3]': 'three',
    'ages["elm"]': 40,
    'queue[1]': 8,
    '*in_vector': 2,
    '*in_array': 3,
    '*in_list': 5,
    'in_map->second': 'two',
    past_map: null,
    'before_second->first': 1,
    'last_in_map->first': 3,
    '*in_deque': 8,
    past_deque: null,
    moment: '2023-11-14T22:13:20.000000100Z',
    file: 'a.txt',
    bits: [false, true, true],
    denied: 5,
    inside: 42,
    on_heap: 3,
  };
  for (const [expression, result] of Object.entries(expected))
    it(expression, async () => assert.deepEqual(plain((await agent.call('evaluate', { expression })).value), result));

  it('have natvis too, for dx and for visualizers of the user', async () => {
    assertHas(await agent.call('dx', { expression: 'numbers' }), { output: /size=3[^]*\[2\] +: 3/ });
    assertHas(await agent.call('dx', { expression: 'lengthy' }), { output: /"long enough/ });
    assertHas(await agent.call('dx', { expression: 'names' }), { output: /"three"/ });
  });
});
