import assert from 'node:assert/strict';
import { useAgent } from '../support/agent';
import { fixture, onlyWithClang } from '../support/fixtures';
import { assertHas } from '../support/match';
import { plain } from '../support/values';

/** In the order in which the program holds them. `key` is the first as an expression. */
const ELEMENTS = [
  { type: 'int', a: 1, b: 2, key: '1' },
  { type: 'unsigned long long', a: 3, b: 4, key: '3' },
  { type: 'std::string', a: 'ash', b: 'long enough to live on the heap', key: '"ash"' },
  { type: 'an enum of one byte', a: 'Red', b: 'Green', key: 'Red' },
  { type: 'a structure', a: { tag: 'a', x: 0.5 }, b: { tag: 'b', x: 1.5 }, key: "{'a', 0.5}" },
];

const each = (names, value) => Object.fromEntries(names.split(' ').map((name) => [name, value]));

function expectedLocals({ a, b }) {
  const pointer = typeof a === 'object' ? a : { '*': a };
  return {
    ...each('vector array span deque list forward_list stack queue set multiset', [a, b]),
    ...each('unordered_set unordered_multiset', [a]),
    ...each('map unordered_map', [{ first: a, second: b }]),
    multimap: [{ first: 'k', second: b }],
    unordered_multimap: [{ first: a, second: 'v' }],
    tuple: [a, 'v', b],
    ...each('unique_ptr shared_ptr', pointer),
    ...each('a optional variant in_vector in_deque in_list in_forward_list in_set in_unordered_set', a),
    ...each('in_map in_unordered_map', { first: a, second: b }),
    ...each('b from_back last_in_set last_in_deque', b),
  };
}

onlyWithClang('every container and its iterator, as a local', () => {
  const agent = useAgent([], { keep: true });
  before(() => agent.call('launch', { program: fixture('containers') }));

  for (const element of ELEMENTS)
    it(`holds ${element.type}`, async () => {
      await agent.call('go');
      const variables = [];
      let cursor;
      do {
        const page = await agent.call('locals', { depth: 3, cursor });
        variables.push(...page.variables);
        cursor = page.cursor;
      } while (cursor);
      assert.deepEqual(Object.fromEntries(variables.map((local) => [local.name, plain(local)])), expectedLocals(element));
      for (const expression of [`map[${element.key}]`, `unordered_map[${element.key}]`, 'in_map->second', '*from_back'])
        assert.deepEqual([expression, plain((await agent.call('evaluate', { expression })).value)], [expression, element.b]);
    });

  it("does not crash the engine's own listing", async () => {
    const { session_id } = await agent.call('launch', { program: fixture('containers') });
    await agent.call('go', { session_id });
    assertHas(await agent.call('execute', { command: 'dv', session_id }), { output: /unordered_map = / });
  });
});
