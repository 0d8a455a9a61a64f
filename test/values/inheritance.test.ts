import assert from 'node:assert/strict';
import { float80, toFloat80 } from '../../analysis/expression/float80';
import { useAgent } from '../support/agent';
import { fixture, lineOf, onlyWithClang } from '../support/fixtures';
import { assertHas } from '../support/match';
import { plain } from '../support/values';

const DOG = { tag: 2, 'zoo::Animal::id': 1, id: 50 };
const DIAMOND = { left: 4, right: 5, root: 77, own: 6 };

async function stopIn(agent, name, options?) {
  await agent.call('launch', { program: fixture(name, options) });
  await agent.call('set_breakpoint', { expression: `${name}.cpp:${lineOf(name, 'ready')}` });
  await agent.call('go');
}

async function assertValues(agent, expected) {
  const found = {};
  for (const expression of Object.keys(expected)) found[expression] = plain((await agent.call('evaluate', { expression })).value);
  assert.deepEqual(found, expected);
}

for (const [abi, options] of Object.entries({ "MinGW's": {}, "Microsoft's": { abi: 'msvc', as: 'inheritance-msvc' } })) {
  onlyWithClang(`classes with bases, in ${abi} ABI`, () => {
    const agent = useAgent(['--allow-calls']);
    beforeEach(() => stopIn(agent, 'inheritance', options));

    it('have each member once, and under a name that reaches it', () =>
      assertValues(agent, {
        dog: DOG,
        diamond: DIAMOND,
        alone: { left: 4, root: 3 },
        'dog.zoo::Animal::id + dog.Animal::id': 2,
        'side->root + top->root': 154,
      }));

    it('are shown whole through a pointer or a reference, and computed with as they are declared', async () => {
      await assertValues(agent, { '*pet': DOG, same: DOG, '*top': DIAMOND, '*side': DIAMOND, '(zoo::Animal&)dog': { id: 1 } });
      await assertValues(agent, { 'same.id + pet->id + (*pet).id': 3, 'sizeof(*pet) == sizeof(zoo::Animal)': true });
      const { variables } = await agent.call('locals');
      assert.deepEqual(plain(variables.find(({ name }) => name === 'same')), DOG);
    });

    it('are cast and compared as C++ does it', () =>
      assertValues(agent, {
        'pet == &dog && &diamond == top && side == &diamond': true,
        'pet == &cat': false,
        '(true ? &dog : pet)->id': 1,
        'reinterpret_cast<zoo::Animal*>(&dog) == (void*)&dog': true,
        'dynamic_cast<Late*>(late_root)->tag': 2,
        '((Root*)&diamond)->root': 77,
        '((Diamond*)top)->own': 6,
        'dynamic_cast<zoo::Tag*>(pet)->tag': 2,
        'dynamic_cast<Left*>(top) == &diamond': true,
        'dynamic_cast<zoo::Cat*>(pet) == nullptr': true,
        'dynamic_cast<zoo::Dog*>((zoo::Animal*)&cat) == nullptr': true,
      }));

    it('are passed as their base, and a bool comes back without the bits above it', async () => {
      await assertValues(agent, { 'id_of(dog)': 1, 'is_big(size)': false, 'is_big(2000)': true });
      assertHas(await agent.call('step_over'), { returned: [{ name: 'is_big', value: false }] });
    });

    it('get the overload, the `this` and the temporaries that C++ gives a call, or a refusal', async () => {
      await assertValues(agent, { 'kind(size)': 1, "kind('a')": 1, 'kind(1.5)': 2, 'kind("a")': 3, 'kind(&dog)': 4, 'half(size)': 150 });
      await assertValues(agent, { 'pet->legs()': 50, 'cat.legs()': 4, 'dog.age(2)': 14, 'zoo::Dog::age(3)': 21 });
      await assertValues(agent, { 'pet->weight()': 1, 'dog.weight()': 30, 'late_root->depth()': 9 });
      await agent.refused('evaluate', { expression: 'kind(5ull)' }, /fits more than one kind/);
      await agent.refused('evaluate', { expression: 'id_of(diamond)' }, /takes \(zoo::Animal &\), and not \(Diamond\)/);
      await agent.refused('evaluate', { expression: 'zoo::Dog::legs()' }, /needs an object/);
    });

    it("have a virtual base's member written where the program reads it", async () => {
      await agent.call('set_value', { expression: 'diamond.root', value: '40' });
      assertHas(await agent.call('go'), { exit_code: 41 });
    });
  });
}

onlyWithClang('literals and operators', () => {
  const agent = useAgent();

  it("have C++'s types", async () => {
    await stopIn(agent, 'inheritance');
    await assertValues(agent, {
      '1ll << 40': 2 ** 40,
      '1ull - 2': '18446744073709551615',
      '010 + 0n10': 18,
      '0xffffffff + 1': 0,
      '-2147467259 == 0x80004005': true,
      '16777217 == 16777216.f': true,
      "'ab'": 0x6162,
      "sizeof(L'a')": 2,
      '(size ? 1 : 2.0) / 2': 0.5,
      'size ? 1 : ((zoo::Dog*)0)->id': 1,
      'flags.five - 18': -1,
      '(bool)(0.0 / 0)': true,
    });
  });
});

onlyWithClang("MinGW's long double", () => {
  const agent = useAgent();

  it('is read and written as a local, a member, an element and a global', async () => {
    await stopIn(agent, 'long-double');
    const gauge = { id: 1, level: 2.75, after: 77 };
    await assertValues(agent, { tiny: -1e-300, pair: [1.5, 2.5], gauge, most: 6.25, 'readings[0]': 8.5, 'gauge.level * 2': 5.5 });
    for (const [expression, value] of Object.entries({ 'gauge.level': 4.5, 'pair[1]': 100, most: 3, tiny: 0 }))
      await agent.call('set_value', { expression, value });
    await agent.refused('set_value', { expression: 'pair', value: 0 }, /array cannot be assigned as a whole/);
    assertHas(await agent.call('go'), { exit_code: 148 });
  });

  it('holds any double', () => {
    const doubles = [0, -0, 1, -2.75, 0.1, 1e-300, 5e-324, 3e-310, Number.MAX_VALUE, Infinity, -Infinity, NaN];
    assert.deepEqual(doubles.map(toFloat80).map(float80), doubles);
    assert.equal(toFloat80(-2.75).toString('hex'), '00000000000000b000c0');
  });
});
