import assert from 'node:assert/strict';
import { enclosingScopes } from '../../analysis/expression/enclosing-scopes';
import { useAgent } from '../support/agent';
import { fixture, lineOf, onlyWithClang } from '../support/fixtures';
import { plain } from '../support/values';

const IN_CLASS = { crates: 17, '::crates': 1, level: 3, hidden: 23, built: 5, serviced: 9, kArms: 3, kLimit: -7, 'yard::crates': 17 };

/** In the order in which the program reaches them. */
const STOPS = [
  {
    tag: 'in loop',
    locals: ['crane', 'guard', 'i', 'raw', 'total'],
    values: { crates: 1, level: 2, 'depot::Late': 'Late', 'depot::kRate': -3.14159 },
  },
  { tag: 'after loop', locals: ['crane', 'total'], values: { 'crane.built': 5, 'crane.serviced': 9, 'crane.kArms': 3 } },
  {
    tag: 'member',
    values: {
      ...IN_CLASS,
      lifts: 8,
      kRate: -3.14159,
      kShare: 0.1,
      'this->built': 5,
      'Crane::built': 5,
      'State::Idle': 'Idle',
      '((Hook*)&hook)->size': 8,
    },
  },
  {
    tag: 'lambda',
    locals: ['bonus', 'extra', 'sum', 'this'],
    values: { ...IN_CLASS, load: 55, 'this->load': 55, '(*this).hook.size': 8, extra: 5, bonus: 6, 'shift == Late': true },
  },
  { tag: 'copied object', locals: ['sum', 'this'], values: { load: 55, 'this->load': 55, built: 5 } },
  { tag: 'static member function', values: IN_CLASS },
  { tag: 'template', values: { spare: 12, crates: 17 } },
];

onlyWithClang('names', () => {
  const agent = useAgent();

  it('mean what they mean in C++', async () => {
    await agent.call('launch', { program: fixture('names') });
    for (const { tag, locals, values } of STOPS) {
      await agent.call('clear_breakpoints');
      await agent.call('set_breakpoint', { expression: `names.cpp:${lineOf('names', tag)}` });
      await agent.call('go');
      const listed = (await agent.call('locals')).variables.map(({ name }) => name).sort();
      if (locals) assert.deepEqual([tag, listed], [tag, locals]);
      for (const [expression, expected] of Object.entries(values))
        assert.deepEqual([tag, expression, plain((await agent.call('evaluate', { expression })).value)], [tag, expression, expected]);
    }
  });
});

describe('the scopes around a function', () => {
  const expected = {
    main: [],
    'a::B<c::D,int>::f<e::G>': ['a::B<c::D,int>', 'a'],
    'a::B::operator<<': ['a::B', 'a'],
    'a::B::operator c::D': ['a::B', 'a'],
    "a::`anonymous namespace'::f": ["a::`anonymous namespace'", 'a'],
    "`a::f'::`2'::<lambda_1>::operator()": ['a::f::2::<lambda_1>', 'a::f::2', 'a::f', 'a'],
  };
  for (const [name, scopes] of Object.entries(expected)) it(name, () => assert.deepEqual(enclosingScopes(name), scopes));
});
