import assert from 'node:assert/strict';
import { asFirstChanceError } from '../../common/errors/error';
import { useAgent } from '../support/agent';
import { useEditor } from '../support/editor';
import { fixture, onlyWithClang } from '../support/fixtures';
import { assertHas } from '../support/match';
import { plain } from '../support/values';

const BIG = String(2n ** 100n);

/** Each expression's value for an agent, and its line in the editor. */
const EXPECTED = {
  big: [BIG, BIG],
  negative: [`-${BIG}`, `-${BIG}`],
  'holder.wide + 1': [String(1n - 2n ** 100n), String(1n - 2n ** 100n)],
  'big >> 99': [2, '2'],
  pause: [1500, '1500ms'],
  'pause.count() > 1000': [true, 'true'],
  fraction: [2.5, '2.5s'],
  frames: [12, '12[1/30]s'],
  moment: ['2023-11-14T22:13:20.250Z', '2023-11-14T22:13:20.250Z'],
  day: ['2023-11-14T00:00:00Z', '2023-11-14T00:00:00Z'],
  date: ['2023-11-14', '2023-11-14'],
  'pile.top()': [2, '2'],
  tick: [90e9, "90000000000ns since its clock's epoch"],
  path: ['C:\\logs\\木.txt', 'L"C:\\\\logs\\\\木.txt"'],
  plain: [/^0x/, /\{twice\}$/],
  closure: [/^lambda at library.cpp:\d+/, /^lambda at/],
  unset: [null, 'empty'],
  bits: [[true, false, true, false, false, true], '100101'],
  'many[69]': [true, 'true'],
  nothing: [null, 'empty'],
  number: [42, '42'],
  text: ['ash', '"ash"'],
  point: [{ x: 3, y: 4 }, '{x=3, y=4}'],
  missing: [2, 'generic:2 (ENOENT)'],
  denied: [5, 'system:5 (ERROR_ACCESS_DENIED)'],
  'denied.value()': [5, '5'],
  caught: ['no such row', '"no such row"'],
  wrapped: [5, '5'],
  written: [{ dwHighDateTime: 0x01da1747 }, '2023-11-14T22:13:20Z'],
  calendar: [{ wYear: 2023 }, '2023-11-14 22:13:20.250'],
  '*at': [{ x: 1, y: 2 }, '{x=1, y=2}'],
  'at[1].y + (at + 1)->x': [7, '7'],
  'entry->first.size()': [3, '3'],
  'entry != past && entry == entry': [true, 'true'],
  past: [null, 'end'],
  nowhere: [null, 'end'],
  '*flag': [true, 'true'],
  'result,hr': ['E_ACCESSDENIED', 'E_ACCESSDENIED (0x80070005)'],
  '0,hr': ['S_OK', 'S_OK (0x0)'],
  '0xc0000034,hr': ['STATUS_OBJECT_NAME_NOT_FOUND', /^STATUS_OBJECT/],
  'message,wm': ['WM_PAINT', 'WM_PAINT (0xf)'],
  '0x402,wm': ['WM_USER+2', 'WM_USER+2 (0x402)'],
  'name,sb': ['elm', 'elm'],
  'word,sb': ['ash', 'ash'],
  'name,na': ['elm', '"elm"'],
  'first,na': [{ x: 1, y: 2 }, '{x=1, y=2}'],
  'message,xb': ['f', 'f'],
  $err: [2, '2'],
  '@err,hr': ['ERROR_FILE_NOT_FOUND', 'ERROR_FILE_NOT_FOUND (0x2)'],
  '$exception.name': ['EXCEPTION_BREAKPOINT', '"EXCEPTION_BREAKPOINT"'],
  wild: [{ '*': undefined }, '0x123456789a0 {<memory missing>}'],
};

onlyWithClang('values of the standard library and of Windows, for an agent', () => {
  const agent = useAgent([], { keep: true });
  const value = async (expression) => (await agent.call('evaluate', { expression })).value;
  let stop;
  before(async () => {
    await agent.call('launch', { program: fixture('library') });
    stop = await agent.call('go');
  });

  it('are read', async () => {
    for (const [expression, [expected]] of Object.entries(EXPECTED))
      assertHas({ [expression]: plain(await value(expression)) }, { [expression]: expected });
  });

  it('come with their units and names', async () => {
    const { variables } = await agent.call('locals');
    assertHas(variables, [
      { name: 'big', type: 'unsigned __int128', value: BIG },
      { name: 'missing', display: 'generic:2 (ENOENT)' },
      { name: 'pause', display: '1500ms' },
      { name: 'text', type: 'std::any (std::string)' },
    ]);
  });

  it('refuse what would be wrong', async () => {
    await agent.refused('evaluate', { expression: '*past' }, /is empty/);
    await agent.refused('evaluate', { expression: 'entry + 1' }, /not a number or a pointer/);
    await agent.refused('evaluate', { expression: 'pause == frames' }, /units/);
  });

  it("include OutputDebugStringA's text, in UTF-8 or in the system's code page", () => {
    assert.match(stop.output, /narrow:木ä\n/);
    assert.match(stop.output, /ansi:ä\n/);
  });

  it('include a thrown exception', async () => {
    await agent.call('set_exception_stops', { cpp: ['*'] });
    await agent.call('go');
    assertHas(plain(await value('$exception')), { type: 'Shortage', message: 'out of elms' });
    assertHas(await value('$exception.object.wanted'), { value: 12 });
  });
});

onlyWithClang('the same in the editor', () => {
  const editor = useEditor();

  it('are one line each, and a 128-bit one can be set', async () => {
    await editor.start('launch', { program: fixture('library') });
    await editor.next('stopped');
    for (const [expression, [, expected]] of Object.entries(EXPECTED))
      assertHas({ [expression]: (await editor.evaluate(expression, 'watch')).result }, { [expression]: expected });
    const variablesReference = await editor.scope('Locals');
    assertHas(await editor.variables(variablesReference), [{ name: 'big', value: BIG }]);
    await editor.request('setVariable', { variablesReference, name: 'big', value: String(2n ** 90n + 1n) });
    assert.equal((await editor.evaluate('big', 'watch')).result, String(2n ** 90n + 1n));
  });
});

describe('an unexpected failure', () => {
  it('says what was thrown, even if that is no Error', () => {
    assert.match(asFirstChanceError({ why: 'it is not kept' }).message, /failed unexpectedly: \{ why: 'it is not kept' \}/);
  });
});
