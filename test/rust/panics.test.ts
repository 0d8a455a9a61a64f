import assert from 'node:assert/strict';
import { copyFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { addMissingDll } from '../../scripts/rust.mjs';
import { useAgent } from '../support/agent';
import { useEditor } from '../support/editor';
import { lineOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { cliJson, temporary } from '../support/product';
import { onlyWithRust, rustFixture } from '../support/rust';

const line = (tag) => lineOf('rust/panics.rs', tag);
const OUT_OF_BOUNDS = 'index out of bounds: the len is 3 but the index is 6';

onlyWithRust('a panic', () => {
  const agent = useAgent();
  const unwinding = () => rustFixture('panics');
  const aborting = () => rustFixture('panics', { optimize: 2, abort: true });

  async function run(program, kind) {
    await agent.call('launch', { program, args: [kind] });
    return agent.call('go');
  }

  const cases = [
    ['unwinds', unwinding, 'unwrap', 'unwrap', /^called `Result::unwrap\(\)` on an `Err` value/],
    ['unwinds in a thread', unwinding, 'thread', 'format', 'no price for sku 77'],
    ['aborts', aborting, 'index', 'index', OUT_OF_BOUNDS],
    ['aborts with a constant text', aborting, 'literal', 'literal', 'gave up'],
  ];
  for (const [title, program, kind, tag, message] of cases) {
    it(`that ${title} stops at its line, and is triaged there and from a dump`, async () => {
      assertHas(await run(program(), kind), { reason: 'exception', exception: { message }, frame: { line: line(tag) } });
      const expected = { crashed: true, category: 'panic', exception: { message }, blame: { function: /^panics::/, line: line(tag) } };
      assertHas(await agent.call('triage'), expected);
      const path = join(temporary(), 'panic.dmp');
      await agent.call('write_dump', { path });
      assertHas(await cliJson(['triage', path]), expected);
    });
  }

  it("gives the panicking function's variables, and then runs on", async () => {
    await run(unwinding(), 'index');
    assertHas(await agent.call('evaluate', { expression: 'index >= items.len()' }), { value: { value: true } });
    const { frames } = await agent.call('backtrace');
    assert.deepEqual(
      frames.filter((frame) => frame.inline && !frame.function),
      [],
    );
    assertHas(await agent.call('go'), { state: 'exited', exit_code: 101 });
  });

  it('with a payload that is no text has no message', async () => {
    const { exception, frame } = await run(unwinding(), 'any');
    assert.deepEqual([exception.type, exception.message, frame.line], ['panic', undefined, line('any')]);
  });

  it('is not seen in a plain abort', async () => {
    await run(aborting(), 'abort');
    assertHas(await agent.call('triage'), { category: 'fast-fail', blame: { line: line('abort') } });
  });

  it('can be let pass', async () => {
    await agent.call('launch', { program: unwinding(), args: ['caught'] });
    await agent.call('set_exception_stops', { cpp: ['*'], panics: false });
    assertHas(await agent.call('go'), { state: 'exited', exit_code: 0 });
  });

  it('names its line with no PDB', async () => {
    const built = aborting();
    const program = join(temporary(), basename(built));
    copyFileSync(built, program);
    addMissingDll(dirname(program));
    await run(program, 'index');
    const path = join(dirname(program), 'panic.dmp');
    await agent.call('write_dump', { path });
    const report = await cliJson(['triage', path]);
    assertHas(report, { category: 'panic', exception: { message: OUT_OF_BOUNDS }, blame: { file: /panics\.rs$/, line: line('index') } });
    assert.equal(report.blame.function, undefined);
  });
});

onlyWithRust('a panic in the editor', () => {
  const editor = useEditor();

  it("stops by default, with the program's frame as the first that is not dimmed", async () => {
    await editor.start('launch', { program: rustFixture('panics'), args: ['index'] });
    assertHas(await editor.next('stopped'), { reason: 'exception', text: /index out of bounds/ });
    const shown = (await editor.frames()).find(({ presentationHint }) => presentationHint !== 'subtle');
    assert.equal(shown.line, line('index'));
    assertHas(await editor.request('exceptionInfo', { threadId: editor.thread }), {
      exceptionId: 'panic',
      details: { message: OUT_OF_BOUNDS },
    });
  });
});
