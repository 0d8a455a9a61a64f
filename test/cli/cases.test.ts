import assert from 'node:assert/strict';
import { appendFileSync, cpSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readCase } from '../../sessions/cases/case';
import { caseMarkdown } from '../../sessions/cases/markdown';
import { assertHas } from '../support/match';
import { cli, cliJson, root, sampleDump, temporary } from '../support/product';

/** Release 0.1 wrote it, through `case new`, `case run` and `mcp --case`. Only its paths have been changed. */
function releasedCase() {
  const folder = join(temporary(), 'ticket-81');
  cpSync(join(root, 'test', 'fixtures', 'case-0.1'), folder, { recursive: true });
  return folder;
}

function accountOf(...records) {
  const whole = records.map((record) => ({ time: '2026-03-04T10:00:00.000Z', by: 'person', session: 's1', ...record }));
  return caseMarkdown({ format: 1, name: 'case', created: '2026-03-04', records: whole, damaged: 0 });
}

describe("a case's account", () => {
  it('tells all of a case that release 0.1 wrote, and what triage adds to it', async () => {
    const folder = releasedCase();
    await cliJson(['triage', sampleDump, '--case', folder]);
    await cliJson(['triage', dirname(sampleDump), '--case', folder]);
    const { records, damaged } = await cliJson(['case', 'show', folder]);
    const calls = ['triage', 'execute', 'open_dump', 'locals', 'triage_folder', 'evaluate', 'triage', 'triage_folder'];
    assert.deepEqual([records.map(({ call }) => call).sort(), damaged], [calls.sort(), 0]);
    const { stdout } = await cli(['case', 'show', folder]);
    for (const told of [
      '- Problem: Crashes on shipping',
      '- `C:\\samples\\inventory.dmp`: Read through a null pointer in take (inventory.cpp:26).',
      `- \`${sampleDump}\`: \`item\` is null in take`,
      `- \`${dirname(sampleDump)}\`: 1 dump in 1 bucket.`,
      'The operator ran `.lastevent`.\n\n```\nLast event: ',
      'The agent read the variables.\n\n```\nvariables:\n  item = 0x0\n  quantity = 5',
      'The agent evaluated `nosuch`.\n\nIt failed: `nosuch` cannot be evaluated',
    ])
      assert.ok(stdout.includes(told), `${told} is not in:\n${stdout}`);
    assert.doesNotMatch(stdout, /"\w+":|undefined/);
  });

  it("tells a person's debugging without the editor's own requests", () => {
    const frame = { address: '0x1', module: 'app.exe', function: 'parse', file: 'C:\\src\\app.cpp', line: 12 };
    const watch = { call: 'evaluate', arguments: { expression: 'count', context: 'watch' }, result: { result: '3' } };
    const account = accountOf(
      { call: 'initialize', arguments: { adapterID: 'firstchance' } },
      { call: 'launch', arguments: { program: 'app.exe', args: ['-v'] } },
      { call: 'setBreakpoints', arguments: { source: { path: 'C:\\src\\app.cpp' }, breakpoints: [{ line: 12 }] } },
      { call: 'stopped', result: { reason: 'breakpoint', frame } },
      { call: 'stackTrace', result: { stackFrames: [] } },
      watch,
      watch,
      { call: 'exceptionInfo', result: { description: '`item` is null in parse.' } },
    );
    assert.deepEqual(account.match(/(?<=\*\* ).*/g), [
      'The user launched `app.exe -v`.',
      'The user set the breakpoints in `app.cpp`: `line 12`.',
      'The target stopped in `app.exe!parse` at app.cpp:12 (breakpoint).',
      'The user watched `count`.',
      'FirstChance explained the stop.',
    ]);
    assert.match(account, /## Verdicts\n\n- `app.exe`: `item` is null in parse.[^]*2 requests/);
  });

  it("keeps a target's text as text, and tells a record of an unknown shape", () => {
    const hostile = '`\n# [x](http://a) <img src=x>';
    const account = accountOf(
      { by: 'agent', call: 'triage', result: { file: hostile, summary: hostile } },
      { by: 'agent', call: 'go', result: { state: 'stopped', reason: hostile } },
      { by: 'agent', call: 'triage_folder', result: { buckets: 7 } },
      { by: 'agent', call: 'constructor', error: hostile },
    );
    assert.doesNotMatch(account.replace(/(?<!\\)`[^`\n]*`/g, ''), /(?<!\\)(\[x|<img)|^# \[/m);
    assert.match(account, /used `triage_folder`.\n\n```\nbuckets: 7[^]*used `constructor`/);
  });

  it('opens after Notepad has saved it, and with lines that are no records', () => {
    for (const encoding of ['utf8', 'utf16le']) {
      const folder = releasedCase();
      const info = join(folder, 'case.json');
      writeFileSync(info, `\ufeff${readFileSync(info, 'utf8').replaceAll('\n', '\r\n')}`, encoding);
      appendFileSync(join(folder, 'calls-0.jsonl'), 'null\r\n\r\n{"time":5}\r\n');
      assertHas(readCase(folder), { problem: 'Crashes on shipping', damaged: 2 });
    }
  });
});
