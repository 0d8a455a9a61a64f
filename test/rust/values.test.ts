import assert from 'node:assert/strict';
import { join } from 'node:path';
import { useAgent } from '../support/agent';
import { useEditor } from '../support/editor';
import { lineOf, sourceOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { temporary } from '../support/product';
import { onlyWithRust, rustFixture } from '../support/rust';
import { plain } from '../support/values';

const SOURCE = 'rust/values.rs';
const at = (tag) => `values.rs:${lineOf(SOURCE, tag)}`;

/** Each local's type and line. */
const LOCALS = {
  numbers: ['Vec<i32>', '[10, 20, 30]'],
  text: ['String', '"héllo wörld"'],
  word: ['&str', '"héllo"'],
  slice: ['&[i32]', '[20, 30]'],
  array: ['[u8; 3]', '[1, 2, 3]'],
  borrowed: ['*Vec<i32>', '[10, 20, 30]'],
  some: ['Option<i32>', 'Some(7)'],
  none: ['Option<String>', 'None'],
  named: ['Option<String>', 'Some("rush")'],
  nested: ['Option<Option<bool>>', 'Some(None)'],
  wide_option: ['Option<u128>', `Some(${2n ** 100n})`],
  reference: ['Option<&i32>', 'Some(10)'],
  ok: ['Result<u32, String>', 'Ok(3)'],
  failed: ['Result<u32, String>', 'Err("bad")'],
  by_color: ['HashMap<values::Color, &str>', '{Green: "go"}'],
  by_pair: ['HashMap<(i32, i32), char>', "{(1, 2): 'x'}"],
  no_map: ['HashMap<u8, u8>', '{}'],
  set: ['HashSet<u8>', '{2}'],
  tree: ['BTreeMap<i32, &str>', '{1: "one", 2: "two"}'],
  ordered: ['BTreeSet<i32>', '{1, 2, 3}'],
  queue: ['VecDeque<i32>', '[3, 4, 5]'],
  chain: ['LinkedList<i32>', '[8, 9]'],
  heap: ['BinaryHeap<i32>', '[6]'],
  units: ['Vec<()>', '[(), ()]'],
  shapes: ['Vec<values::Shape>', '[Empty, Circle(1.5), Rect { w: 2, h: 3 }]'],
  color: ['values::Color', 'Green'],
  only: ['values::Only', 'One(1)'],
  signed: ['values::Signed', 'Minus(2)'],
  list: ['values::List', 'Node(1, Node(2, End))'],
  meters: ['values::Meters', 'Meters(2.5)'],
  order: ['*values::Order', 'Order { id: 9, name: "widget", quantities: [1, 2], note: Some("rush") }'],
  boxed_text: ['Box<str>', '"boxed"'],
  boxed_slice: ['Box<[u16]>', '[1, 2]'],
  dynamic: ['Box<dyn values::Area> (values::Shape)', 'Circle(2.0)'],
  seen: ['&dyn values::Area (values::Point)', 'Point { x: 1, y: -2 }'],
  counted: ['Rc<dyn values::Area> (values::Point)', 'Point { x: 3, y: 4 }'],
  cell: ['Rc<RefCell<i32>>', '5 (strong 1, weak 1)'],
  dangling: ['Weak<i32>', '(Weak)'],
  shared_text: ['Arc<str>', '"shared"'],
  locked: ['Arc<Mutex<Vec<u8>>>', '[1, 2] (locked)'],
  guard: ['MutexGuard<Vec<u8>>', '[1, 2]'],
  readable: ['RwLock<i32>', '6'],
  flag: ['AtomicBool', 'true'],
  positive: ['Option<NonZero<u32>>', 'Some(8)'],
  cow: ['Cow<str>', 'Borrowed("moo")'],
  pair: ['(u8, &str, (f32, bool))', '(1, "two", (3.5, true))'],
  letter: ['char', "'é'"],
  small: ['i8', '-5'],
  negative: ['i128', String(-(2n ** 70n))],
  path: ['PathBuf', '"C:\\\\data\\\\a.txt"'],
  path_part: ['&Path', '"a.txt"'],
  c_text: ['CString', '"c"'],
  duration: ['Duration', '1.5s'],
  range: ['Range<i32>', '2..5'],
  rest: ['Iter<i32>', '[20, 30]'],
  missing: ['Error', 'Os { code: 2 }'],
  refused: ['Error', 'Kind(TimedOut)'],
  worded: ['Box<dyn Error> (String)', '"oops"'],
  shadow: ['String', '"42"'],
  'shadow@1': ['i32', '42'],
  // It is declared on the line just before the stop.
  cart: ['values::billing::Cart', 'Cart { items: [1, 2, 3] }'],
};

const EXPRESSIONS = {
  'pair.0': 1,
  'pair.2.1': true,
  'numbers.len() + borrowed.len()': 6,
  'text.len()': 13,
  'numbers[1]': 20,
  'numbers[1..]': [20, 30],
  '&text[..1]': 'h',
  'map["nut"]': 40,
  'map.get("washer")': 'None',
  'map.get("bolt").unwrap()': 12,
  'by_color[Color::Green]': 'go',
  'by_pair[&(1, 2)]': 'x',
  'squares[&499]': 249001,
  'set.contains(&2) && !map.contains_key("x")': true,
  'text == "héllo wörld" && word != "hello"': true,
  'text.starts_with(word)': true,
  'some == Some(7) && none == None && none.is_none()': true,
  'some == Some(8) || failed.is_ok()': false,
  'shape == shapes[2] && shapes[1] == Shape::Circle(1.5)': true,
  'shape == shapes[1] || color == Color::Red': false,
  'numbers == [10, 20, 30] && slice == &numbers[1..]': true,
  "letter == 'é' && meters.0 == 2.5": true,
  'order.note.unwrap()': 'rush',
  'shape.w * counted.x': 6,
  '*cell.borrow() + 1_000u32': 1005,
  'locked.lock().unwrap()[1]': 2,
  'small as u8': 251,
  'array[2] & 2 == 2 && array[0] | 4 != 1': true,
  '!array[2]': 252,
  '!pair.2.1': false,
  '(array[2] << 7) + !0u8 + (1u64 << 40)': 2 ** 40 + 128 + 255,
  '(-2.7 as u8) + (300.0 as u8) + -128i8': 127,
  "letter == '\\u{e9}' && (pair.2.1 ^ false)": true,
  'raw.is_null()': false,
  shadow: '42',
  'values::COUNTER': 5,
};

onlyWithRust("Rust's values in the editor", () => {
  const editor = useEditor();

  it('read as Rust, and can be opened and changed', async () => {
    await editor.start('launch', { program: rustFixture('values') }, () =>
      editor.request('setBreakpoints', { source: { path: sourceOf(SOURCE) }, breakpoints: [{ line: lineOf(SOURCE, 'ready') }] }),
    );
    await editor.next('stopped');
    const scope = await editor.scope('Locals');
    const locals = Object.fromEntries((await editor.variables(scope)).map((variable) => [variable.name, variable]));
    assert.deepEqual(Object.fromEntries(Object.keys(LOCALS).map((name) => [name, [locals[name]?.type, locals[name]?.value]])), LOCALS);

    // Each child's own expression gives the same value again.
    for (const parent of ['map', 'by_pair', 'pair', 'order', 'dynamic', 'locked']) {
      const children = (await editor.variables(locals[parent].variablesReference)).filter(({ name }) => name !== '[Raw View]');
      assert.ok(children.length > 0, parent);
      for (const { evaluateName, value } of children) assert.equal((await editor.evaluate(evaluateName, 'watch')).result, value);
    }

    // It is the value behind a reference that is set, not the pointer.
    await editor.request('setVariable', { variablesReference: locals.reference.variablesReference, name: '0', value: '11' });
    assert.equal((await editor.evaluate('numbers', 'watch')).result, '[11, 20, 30]');
    await editor.refused('setVariable', { variablesReference: scope, name: 'text', value: 'shadow' }, /as a whole/);
  });
});

onlyWithRust("Rust's values for an agent", () => {
  const agent = useAgent([], { keep: true });
  let live;
  const evaluate = async (expression, session_id = live) => (await agent.call('evaluate', { expression, session_id })).value;
  const evaluateAll = async (session_id) => {
    const results = {};
    for (const expression of Object.keys(EXPRESSIONS)) results[expression] = plain(await evaluate(expression, session_id));
    return results;
  };

  before(async () => {
    live = (await agent.call('launch', { program: rustFixture('values') })).session_id;
    await agent.call('set_breakpoint', { expression: at('ready') });
    await agent.call('go');
  });

  it("evaluate in Rust's syntax", async () => assert.deepEqual(await evaluateAll(live), EXPRESSIONS));

  it('name their variant', async () => {
    assertHas(await evaluate('ok'), { type: 'Result<u32, String>', display: 'Ok(3)', children: [{ name: '0', value: 3 }] });
  });

  it('page through a tree of several levels, and find keys', async () => {
    const { items, total } = await agent.call('enumerate', { container_expr: 'squares', limit: 3 });
    assert.deepEqual([total, items.map(plain)], [500, [0, 1, 2].map((n) => ({ first: n, second: n * n }))]);
    assertHas(await agent.call('map_get', { map_expr: 'map', key_expr: '"bolt"' }), { found: true, value: { value: 12 } });
  });

  it('say why an expression has no value', async () => {
    await agent.refused('evaluate', { expression: 'numbers[3]' }, /index 3 is outside its length of 3/);
    await agent.refused('evaluate', { expression: 'shapes[1].w' }, /Circle has no field w; it has 0/);
    await agent.refused('evaluate', { expression: 'none.unwrap()' }, /it is None/);
    await agent.refused('evaluate', { expression: 'text == 1' }, /String cannot be compared with i32/);
    await agent.refused('set_value', { expression: 'some', value: 'Some(8)' }, /not built; set its fields/);
    await agent.refused('set_value', { expression: 'array[0]', value: '300' }, /300 does not fit in u8/);
    await agent.refused('set_value', { expression: 'color', value: '7' }, /Color has no variant/);
    await agent.refused('evaluate', { expression: 'cart.total()' }, /methods are not run/);
  });

  it('are the same in a dump', async () => {
    const path = join(temporary(), 'values.dmp');
    await agent.call('write_dump', { path, full: true });
    const { session_id } = await agent.call('open_dump', { path });
    assert.deepEqual(await evaluateAll(session_id), EXPRESSIONS);
    await agent.call('end_session', { session_id });
  });

  it('go on to breakpoints on methods, past the standard library, and to a condition', async () => {
    const call = (name, args = {}) => agent.call(name, { ...args, session_id: live });
    const lineAfter = async (name) => (await call(name)).frame.line;
    for (const expression of ['Cart::total', 'Point::area', 'Stack::push']) await call('set_breakpoint', { expression });
    await call('set_breakpoint', { expression: at('greet'), condition: 'name == "bob" && scores.len() == 2 && limit.is_some()' });

    assert.equal(await lineAfter('go'), lineOf(SOURCE, 'total'));
    // The loop's head calls `iter`, `into_iter` and `next`.
    await call('step_into');
    assert.equal(await lineAfter('step_into'), lineOf(SOURCE, 'sum'));
    // Shape's `area` is called first.
    assert.equal(await lineAfter('go'), lineOf(SOURCE, 'point area'));
    for (const item of [1, 'a']) {
      assert.equal(await lineAfter('go'), lineOf(SOURCE, 'push'));
      assert.equal((await evaluate('item')).value, item);
    }
    assert.equal(await lineAfter('go'), lineOf(SOURCE, 'greet'));
    assert.equal((await evaluate('name')).value, 'bob');
    assertHas(await call('go'), { state: 'exited' });
  });
});
