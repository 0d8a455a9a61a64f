import assert from 'node:assert/strict';
import { appendFileSync, copyFileSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { useAgent } from '../support/agent';
import { useEditor } from '../support/editor';
import { fixture, lineOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { cli, cliJson, sampleDump, temporary } from '../support/product';

const SENTENCE =
  `\`payer\` is null in charge (causes.cpp:${lineOf('causes', 'charge')}); ` +
  `find_customer returned it in bill (causes.cpp:${lineOf('causes', 'find')}).`;

describe('one triage', () => {
  const agent = useAgent();
  const editor = useEditor();

  async function crash(kind, optimize = 0) {
    await agent.call('launch', { program: fixture('causes', { optimize }), args: [kind], history: false });
    await agent.call('go', { timeout_ms: 60_000 });
    return agent.call('triage');
  }

  for (const optimize of [0, 2]) {
    it(`names the cause, the line and its variables, live and in a dump, at -O${optimize}`, async () => {
      const live = await crash('bill', optimize);
      const path = join(temporary(), 'bill.dmp');
      await agent.call('write_dump', { path });
      await agent.call('open_dump', { path });
      for (const { summary, blame, next_steps: steps } of [live, await agent.call('triage')]) {
        assert.equal(summary, SENTENCE);
        assert.equal(blame.source, 'payer->id -= amount;  // charge');
        assert.deepEqual(
          blame.variables.map(({ name, value }) => `${name}=${value}`),
          ['payer=0x0', 'amount=5'],
        );
        assert.deepEqual(steps, ['Handle a result of null from find_customer in bill, or find why it gave one.']);
      }
    });
  }

  it('names the call that passed the value when the code of the caller is not in the dump', async () => {
    const built = fixture('causes', { barePdbName: true, as: 'apart' });
    const running = temporary();
    const kept = temporary();
    copyFileSync(built, join(running, 'apart.exe'));
    copyFileSync(built.replace(/exe$/, 'pdb'), join(kept, 'apart.pdb'));
    await agent.call('launch', { program: join(running, 'apart.exe'), args: ['far'], history: false });
    await agent.call('go', { timeout_ms: 60_000 });
    await agent.call('write_dump', { path: join(kept, 'far.dmp') });
    await agent.call('end_session');
    rmSync(running, { recursive: true, maxRetries: 10 });
    await agent.call('open_dump', { path: join(kept, 'far.dmp') });
    assertHas(await agent.call('triage'), {
      cause: { expression: 'payer', origin: [{ kind: 'argument', function: 'main' }], stopped: /missing/ },
      next_steps: [/apart\.exe that ran/],
    });
  });

  for (const [kind, cause] of Object.entries({
    per_thread: { expression: 't_account->owners.first', origin: [{ kind: 'member' }] },
    returned_object: { expression: 'loaded', origin: [{ kind: 'returned', name: 'load' }] },
    in_range: { expression: 'guest', origin: [{ kind: 'member', name: 'guests[...]' }] },
    by_key: { expression: 'members[card]' },
    at_front: { expression: 'queue.front()' },
    greet: { expression: 'who', value: '0x7770001230' },
    past_end: { role: 'element', expression: 'totals[slot]', index: 'slot', value: '0x3b9aca00' },
  })) {
    it(`names \`${cause.expression}\` as the source does`, async () => assertHas((await crash(kind)).cause, cause));
  }

  it("blames the caller of printf for a fault in printf's helpers", async () =>
    assertHas((await crash('greet')).blame, { function: 'greet' }));

  it("gives the editor's exception banner the same sentence", async () => {
    await editor.start('launch', { program: fixture('causes'), args: ['bill'] });
    await editor.next('stopped');
    assertHas(await editor.request('exceptionInfo', { threadId: editor.thread }), { description: SENTENCE });
  });

  it('keeps the variable of the blamed line when not all fit', async () => {
    const report = await crash('crowded');
    assert.ok(Buffer.byteLength(JSON.stringify(report)) <= 8192);
    assert.ok(report.blame.variables.length < 51);
    assertHas(report.blame, { variable_count: 51, variables: [{ name: 'order', display: /number=7/ }] });
  });

  it("lists no threads for a breakpoint crash, and keeps a variable's text as text", async () => {
    assertHas(await crash('check'), { category: 'breakpoint', thread_groups: undefined });
    const path = join(temporary(), 'check.dmp');
    const page = join(dirname(path), 'check.html');
    await agent.call('write_dump', { path });
    const [{ stdout }] = await Promise.all([cli(['triage', path, '--threads']), cli(['triage', path, '--html', page])]);
    assert.match(stdout, /^ {2}label +"<b>\\u001b\[2J\|x" +.*char/m);
    assert.match(stdout, /^Modules\n( {2}.*\n)* {2}causes\.exe +0x[\da-f]+ .*pdb$/m);
    assert.match(readFileSync(page, 'utf8'), /label<\/td><td>[^<]+b[^<]+2J/);
  });

  it('shows the line in the terminal, with no reason for blaming the frame that failed', async () => {
    const { stdout } = await cli(['triage', sampleDump]);
    assert.match(stdout, /^Source\n {2}26 {2}item->in_stock -= quantity;$/m);
    assert.doesNotMatch(stdout, /^Reason/m);
  });

  it('does not quote a source file that has changed since the build', async () => {
    const folder = temporary();
    for (const name of ['inventory.dmp', 'inventory.pdb', 'inventory.cpp'])
      copyFileSync(join(dirname(sampleDump), name), join(folder, name));
    appendFileSync(join(folder, 'inventory.cpp'), '// edited\n');
    assertHas(await cliJson(['triage', join(folder, 'inventory.dmp'), '--source-map', `c:/samples=${folder}`]), {
      blame: { source: undefined, variables: [{ name: 'item' }] },
      warnings: [{ code: 'source-mismatched' }],
    });
  });
});
