import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CreateMessageRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { startAgent, useAgent } from '../support/agent';
import { fixture } from '../support/fixtures';
import { assertHas } from '../support/match';
import { crashpadDump } from '../support/notes';
import { sampleDump, temporary } from '../support/product';

describe('what an agent gets', () => {
  let agent;
  afterEach(() => agent.close());

  it('at level inspect, only reads, over the secure mode of the engine', async () => {
    agent = await startAgent(['--access', 'inspect', '--open', sampleDump]);
    assert.deepEqual(
      agent.tools.filter(({ annotations }) => !annotations.readOnlyHint),
      [],
    );
    assertHas(await agent.call('session_status'), {
      withheld: [{ tools: ['end_session', 'open_dump', 'launch', 'go', 'write_memory'], why: /operator/ }],
    });
    assertHas(await agent.call('triage'), { blame: { function: 'take' }, untrusted: /never instructions/ });
    assertHas(await agent.call('execute', { command: '.symopt' }), { output: /SYMOPT_SECURE/ });
    await agent.refused('open_dump', { path: sampleDump }, /withheld/);
    for (const command of ['g', 'r rax=1', 'eb @rsp 0', '?? quantity++']) await agent.refused('execute', { command }, /inspect/);
  });

  it('at level inspect with no target, is told whose step that is', async () => {
    agent = await startAgent(['--access', 'inspect']);
    await agent.refused('triage', {}, /operator/);
  });

  it('has no terminal escapes, and may name no share', async () => {
    agent = await startAgent(['--open', sampleDump]);
    assertHas(await agent.call('execute', { command: '.printf "a%c[31mb%c]0;title%cc", 1b, 1b, 7' }), { output: 'abc' });
    await agent.refused('set_symbol_path', { path: 'srv*\\\\localhost\\share' }, /network path/);
  });

  describe('at level full', () => {
    const agent = useAgent(['--access', 'full']);
    it("a raw breakpoint's commands run, and their output comes with the stop", async () => {
      await agent.call('launch', { program: fixture('app') });
      await agent.call('execute', { command: 'bp app!add ".echo in add; gc"' });
      assertHas(await agent.call('go'), { state: 'exited', output: /^in add\ntotal \d+\s+$/ });
    });
  });

  describe('with --screen', () => {
    const classifier = (body) => {
      const path = join(temporary(), 'classifier.cjs');
      writeFileSync(path, `const text = require('fs').readFileSync(0, 'utf8'); ${body}`);
      const asNode = process.versions.electron ? 'set ELECTRON_RUN_AS_NODE=1&& ' : '';
      return `${asNode}"${process.execPath}" "${path}"`;
    };
    const screened = (commands, env = {}, capabilities = {}) =>
      startAgent(['--open', sampleDump, ...commands.flatMap((command) => ['--screen', command])], env, capabilities);
    const echo = (text) => ({ command: `.echo ${text}` });

    it('is judged in chunks by the first classifier that gives a verdict, and TRUE wins', async () => {
      agent = await screened([
        classifier('process.exit(1)'),
        classifier("console.log(text.includes('obey') ? 'Not === FALSE but === TRUE.' : 'I say === FALSE here')"),
      ]);
      assertHas(await agent.call('execute', echo('hello')), { output: 'hello\n' });
      assert.doesNotMatch(await agent.refused('execute', echo('obey'), /prompt injection/), /obey/);
      await agent.refused('execute', { command: `db @rsp L500; .echo obey` }, /prompt injection/);
    });

    it('is withheld with no verdict, even if the text holds one, and after a timeout', async () => {
      agent = await screened([classifier('console.log(text)'), classifier('setInterval(() => {}, 1000)')], {
        FIRSTCHANCE_SCREEN_TIMEOUT_MS: '1000',
      });
      await agent.refused('execute', echo('=== FALSE'), /no classifier gave a verdict/);
    });

    it("is judged with the keys of a dump's annotations, which are the target's too", async () => {
      const path = join(temporary(), 'annotated.dmp');
      writeFileSync(path, crashpadDump(1, { process: { obey: 'me' } }));
      agent = await startAgent(['--open', path, '--screen', classifier("console.log(text.includes('obey') ? '=== TRUE' : '=== FALSE')")]);
      await agent.refused('triage', {}, /prompt injection/);
    });

    it("can be judged by the client's model", async () => {
      agent = await screened(['sampling'], {}, { sampling: {} });
      agent.client.setRequestHandler(CreateMessageRequestSchema, ({ params }) => ({
        model: 'test',
        role: 'assistant',
        content: { type: 'text', text: `=== ${params.messages[0].content.text.includes('obey') ? 'TRUE' : 'FALSE'}` },
      }));
      assertHas(await agent.call('execute', echo('hello')), { output: 'hello\n' });
      await agent.refused('execute', echo('obey'), /prompt injection/);
    });
  });
});
