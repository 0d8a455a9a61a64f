import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { useAgent } from '../support/agent';
import { fixture, onlyWithClang, sourceOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { temporary } from '../support/product';
import { plain } from '../support/values';

const NATVIS = `<AutoVisualizer xmlns="http://schemas.microsoft.com/vstudio/debugger/natvis/2010"><Type Name="Ring"><DisplayString>{label} of {count}</DisplayString>
<Expand><Item Name="[count]">count</Item><ArrayItems><Size>count</Size><ValuePointer>items</ValuePointer></ArrayItems></Expand></Type></AutoVisualizer>`;

onlyWithClang('values in libstdc++', () => {
  const [good, bad] = ['good', 'bad'].map((name) => join(temporary(), `${name}.natvis`));
  writeFileSync(good, `\ufeff${NATVIS}`, 'utf16le');
  writeFileSync(bad, NATVIS.replace('<Item', '<Itme').replace('</Item', '</Itme'));
  const agent = useAgent(['--natvis', bad, '--natvis', good], { keep: true });
  const value = async (expression, rest = {}) => (await agent.call('evaluate', { expression, ...rest })).value;
  let program, opened;

  before(async () => {
    program = fixture('values', { natvis: sourceOf('embedded.natvis') });
    opened = await agent.call('launch', { program });
    assertHas(await agent.call('go'), { reason: 'exception', frame: { function: 'inspect' } });
  });

  const expected = {
    big: '-9007199254740993',
    huge: '18446744073709551615',
    ratio: 0.1,
    yes: true,
    color: 'Green',
    rights: 'Read | Run',
    bits: { low: 5, middle: -3, high: 1000 },
    either: { number: 0x3f800000, real: 1 },
    narrow: 'plain',
    buffer: 'in place',
    utf8: 'Grüße, and long enough for the heap',
    wide: '调试器',
    view: 'view',
    text: 'by reference',
    raw: [1, 2, 3, 4],
    numbers: [10, 20, 30],
    flags: [true, false, true],
    words: ['one', 'two'],
    triple: [1, 2, 3],
    window: [2, 3],
    chain: [1, 2, 3],
    forward: [4, 5],
    names: [
      { first: 1, second: 'one' },
      { first: 2, second: 'two' },
      { first: 3, second: 'three' },
    ],
    multi: [
      { first: 1, second: 10 },
      { first: 1, second: 11 },
    ],
    primes: [2, 3, 5],
    repeats: [1, 1],
    single: [9],
    couple: { first: 1, second: 2.5 },
    record: [1, 'b', true],
    some: 5,
    none: null,
    choice: 'chosen',
    owned: { x: 5, y: 6 },
    empty: null,
    atomic: 11,
    points: [
      { x: 1, y: 2 },
      { x: 3, y: 4 },
    ],
    shadowed: 2,
    'shadowed@1': 1,
    'numbers[1] + argument': 37,
    'points[1].y': 4,
    'queue[0]': -1,
    'queue[300]': 299,
    'chain[2]': 3,
    'names[2]': 'two',
    'places["work"].y': 4,
    'owned->x': 5,
    'words[1][0]': 't',
    'numbers.size()': 3,
    'words[0] == "one" && color == Green': true,
    'color != Color::Red': true,
    'sizeof(Point)': 8,
    '(char)65': 'A',
    '*(short*)&either.number': 0,
    '7 / 2.0': 3.5,
    '-1 < 0u': false,
    'first[2]': 3,
    '*(first + 1)': 2,
    'first,3': [1, 2, 3],
    'argument,x': '0x11',
    'numbers,x': ['0xa', '0x14', '0x1e'],
    '(void*)wide.data(),su': '调试器',
    'values!ratio > 0 ? 1 : 2': 1,
  };
  for (const [expression, result] of Object.entries(expected))
    it(expression, async () => assert.deepEqual(plain(await value(expression)), result));

  it('shows pointers with their dynamic type', async () => {
    assertHas(await value('shape'), { type: 'Circle *', children: [{ name: 'sides' }, { name: 'radius', value: 1.5 }] });
    assert.equal((await value('shared->radius')).value, 1.5);
  });

  it('lists locals with types as the source writes them', async () => {
    assertHas((await agent.call('locals')).variables, [
      { name: 'argument', type: 'int', value: 17 },
      { name: 'text', value: 'by reference' },
      { name: 'points', type: 'std::vector<Point>', total: 2 },
    ]);
  });

  it('says where a tree is cut, and says once that a pointer is wild', async () => {
    assertHas(await value('million'), { total: 1_000_000, truncated: true });
    assertHas(await value('places', { depth: 1 }), { children: [{ truncated: true, display: '~"home"' }] });
    assertHas(await value('dangling'), { value: '0x7ff00000000', children: [{ name: '*', unavailable: 'memory-missing' }] });
  });

  it('pages through containers', async () => {
    assertHas(await agent.call('enumerate', { container_expr: 'million', start: 999_998 }), {
      total: 1_000_000,
      items: [{ name: '[999998]', value: 7 }, { name: '[999999]' }],
      cursor: undefined,
    });
    const first = await agent.call('enumerate', { container_expr: 'large', limit: 60 });
    const second = await agent.call('enumerate', { container_expr: 'large', cursor: first.cursor });
    assert.deepEqual([first.total, plain(second.items[0])], [50_000, { first: 49_939, second: 99_878 }]);
  });

  for (const [map, key, result] of [
    ['names', '3', 'three'],
    ['large', '123', 246],
    ['places', '"home"', { x: 1, y: 2 }],
    ['ages', '"elm"', 40],
    ['by_color', 'Color::Blue', 3],
    ['by_color', 'Red', 1],
    ['by_point', 'Point{1, 2}', 12],
    ['by_point', '*(Point*)&key', 21],
    ['multi', '1', 10],
    ['names', '9'],
    ['ages', '"ash"'],
  ]) {
    it(`map_get ${map} ${key}`, async () => {
      const { found, value: got } = await agent.call('map_get', { map_expr: map, key_expr: key });
      assert.deepEqual([found, got && plain(got)], [result !== undefined, result]);
    });
  }

  it('gives a bounded answer for a corrupt container', async () => {
    assertHas(await agent.call('enumerate', { container_expr: 'looped' }), { items: [{ value: 1 }, { value: 2 }], warning: /cycle/ });
    assertHas(await value('wild'), { warning: /corrupt/ });
  });

  it('refuses whatever could change the target', async () => {
    for (const expression of ['argument = 1', 'argument++', '--argument', 'raw[argument += 1]', 'main()', 'true && (yes = false)'])
      await agent.refused('evaluate', { expression }, /read-only/);
    for (const expression of ['Debugger.Utility.Control.ExecuteCommand("g")', '@$cursession', '@$curprocess.Threads'])
      await agent.refused('evaluate', { expression }, /cannot be evaluated/);
    assert.equal((await value('argument')).value, 17);
  });

  it('explains mistakes', async () => {
    await agent.refused('evaluate', { expression: 'key.z' }, /Point has no member z; it has x, y/);
    await agent.refused('evaluate', { expression: 'numbers[3]' }, /outside its size of 3/);
    await agent.refused('evaluate', { expression: '(Piont *)0' }, /there is no type Piont\. Check the spelling/);
    await agent.refused('evaluate', { expression: '1 +' }, /a value was expected at the end/);
    await agent.refused('evaluate', { expression: '('.repeat(500) }, /limit/);
  });

  it("uses the user's natvis and the PDB's, and gives the line of a mistake", async () => {
    assertHas(opened.warnings, [{ code: 'natvis', message: `${bad}:2: natvis has no element <Itme>` }]);
    assertHas(await value('ring'), {
      display: '"ring" of 3',
      total: 3,
      children: [
        { name: '[count]', value: 3 },
        { name: '[0]', value: 1 },
        { name: '[2]', value: 3 },
      ],
    });
    assert.equal((await value('ring[1]')).value, 2);
    assertHas(await value('embedded'), { display: 'from the PDB 42' });
  });

  it('lays types out, in a session and from a PDB alone', async () => {
    for (const from of [{}, { pdb_path: program.replace('.exe', '.pdb') }]) {
      assertHas(await agent.call('type_layout', { type_name: 'Padded', ...from }), {
        size: 32,
        bases: [{ type: 'Point', offset: 0 }],
        fields: [
          { name: 'flag', offset: 8 },
          { name: 'weight', type: 'double', offset: 16 },
        ],
        padding: [
          { offset: 9, size: 7 },
          { offset: 26, size: 6 },
        ],
      });
      assertHas(await agent.call('type_layout', { type_name: 'P*d', ...from }), { types: ['Padded'] });
    }
    assertHas((await agent.call('type_layout', { type_name: 'Bits' })).fields, [{ name: 'middle', bit_offset: 3, bit_length: 5 }]);
    await agent.refused('type_layout', { type_name: 'Nope' }, /No type named Nope/);
  });
});
