import assert from 'node:assert/strict';
import { appendFileSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startAgent } from '../support/agent';
import { assertHas } from '../support/match';
import { cli, cliJson, sampleDump, temporary } from '../support/product';

describe('the command line', () => {
  it('prints a report as text, Markdown and JSON', async () => {
    assertHas(await cli(['triage', sampleDump]), { status: 0, stderr: '', stdout: /`item` is null in take[^]*inventory\.cpp:26[^]*ship/ });
    assertHas(await cli(['triage', sampleDump, '--markdown']), { stdout: /^#/ });
    assertHas(await cliJson(['triage', sampleDump]), {
      schema: 1,
      kind: 'user',
      arch: 'x64',
      process: { name: 'inventory.exe' },
      exception: { code: '0xc0000005', name: 'EXCEPTION_ACCESS_VIOLATION' },
      frames: [{ function: 'take', inline: true, trust: 'context' }],
    });
  });

  it('ends with 1 for bad input and 2 for wrong usage', async () => {
    assertHas(await cli(['triage', join(temporary(), 'nope.dmp')]), { status: 1, stdout: '', stderr: /does not exist/ });
    assertHas(await cli(['triage', temporary()]), { status: 1, stderr: /No crash dumps/ });
    for (const args of [['triage'], ['triage', sampleDump, '--json', '--markdown'], ['nope'], ['mcp', '--tools', 'nope']])
      assertHas(await cli(args), { status: 2 });
  });

  it('says what the engine can do, and ends with 3 when there is none', async () => {
    assertHas(await cliJson(['doctor']), { ready: true, engine: { version: /^10\./ }, checks: [{ name: 'symbols', ok: true }] });
    assertHas(await cli(['triage', sampleDump], { FIRSTCHANCE_ENGINE_DIR: temporary() }), { status: 3, stderr: /dbgeng\.dll/ });
  });

  it("names the engine's file that does not load, and the setting that chose it", async () => {
    const env = { FIRSTCHANCE_ENGINE_DIR: temporary() };
    writeFileSync(join(env.FIRSTCHANCE_ENGINE_DIR, 'dbgeng.dll'), 'MZ');
    assertHas(await cli(['triage', sampleDump], env), { status: 3, stderr: /dbghelp\.dll in .* is missing/ });
    writeFileSync(join(env.FIRSTCHANCE_ENGINE_DIR, 'dbghelp.dll'), 'MZ');
    assertHas(await cli(['doctor'], env), { status: 3, stdout: /dbghelp\.dll in .* is damaged[^]*Correct FIRSTCHANCE_ENGINE_DIR/ });
  });

  it('has operator commands that work on a dump', async () => {
    assertHas(await cliJson(['sessions', '--open', sampleDump]), { sessions: [{ kind: 'dump' }] });
    assertHas(await cliJson(['tools', '--access', 'inspect']), { served: [{ name: 'triage' }], withheld: [{ name: 'launch' }] });
    assertHas(await cliJson(['prompt', 'triage_hang']), { text: /deadlock/ });
    assertHas(await cli(['exec', '--open', sampleDump, '? 6*7', 'nope']), { status: 1, stdout: /42/, stderr: /error/i });
  });

  it('takes the options of mcp from a file', async () => {
    const config = join(temporary(), 'config.json');
    writeFileSync(config, JSON.stringify({ access: 'inspect', open: sampleDump }));
    const agent = await startAgent(['--config', config]);
    assertHas(await agent.call('session_status').finally(agent.close), { access: 'inspect', sessions: [{ kind: 'dump' }] });
    writeFileSync(config, '{"acess": 1}');
    assertHas(await cli(['mcp', '--config', config]), { status: 1, stderr: /acess/ });
  });
});

describe('cases', () => {
  it('keep commands and their results, survive a cut record, and export as Markdown', async () => {
    const folder = join(temporary(), 'case');
    await cliJson(['case', 'new', folder, '--problem', 'It <b>crashes</b>', '--target', sampleDump]);
    assertHas(await cliJson(['case', 'run', folder]), { results: [{ call: 'triage' }, { arguments: { command: 'lm' } }] });
    appendFileSync(
      join(
        folder,
        readdirSync(folder).find((name) => name.endsWith('.jsonl')),
      ),
      '{"time":"20',
    );
    await cliJson(['case', 'run', folder, '.echo ```']);
    assertHas(await cliJson(['case', 'show', folder]), {
      format: 1,
      damaged: 1,
      records: [{ call: 'triage', by: 'operator', time: /^20/ }, { result: { output: '```\n' } }],
    });
    assertHas(await cli(['case', 'show', folder]), { stdout: /^# Case case[^]*````\n```\n````/ });
    if (process.platform !== 'win32')
      assert.deepEqual(
        ['.', ...readdirSync(folder)].filter((name) => statSync(join(folder, name)).mode & 0o077),
        [],
      );
    writeFileSync(join(folder, 'case.json'), '{"format":2}');
    assertHas(await cli(['case', 'show', folder]), { status: 1, stderr: /Update FirstChance/ });
  });

  it("record an agent's calls, with secrets masked", async () => {
    const folder = join(temporary(), 'case');
    const agent = await startAgent(['--case', folder]);
    await agent.call('open_dump', { path: sampleDump });
    await agent.raw('attach_kernel', { connection: 'net:port=50000 key=zz1.zz2.zz3.zz4' });
    await agent.raw('launch', { program: '/no/such.exe', env: { API_KEY: 'zz5' } });
    await agent.close();
    assertHas((await cliJson(['case', 'show', folder])).records, [
      { call: 'open_dump', by: 'agent', result: { kind: 'dump' } },
      { call: 'attach_kernel', error: /space/ },
      { call: 'launch' },
    ]);
    assert.doesNotMatch(
      readdirSync(folder)
        .map((name) => readFileSync(join(folder, name)))
        .join(),
      /zz\d/,
    );
  });
});
