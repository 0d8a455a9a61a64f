import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { startAgent, useAgent } from '../support/agent';
import { assertHas } from '../support/match';
import { cliPath, sampleDump } from '../support/product';

/** Sends lines to a fresh server, closes its input, and returns what it wrote. */
async function exchange(...lines) {
  const server = spawn(process.execPath, [cliPath, 'mcp'], { stdio: ['pipe', 'pipe', 'inherit'] });
  const answers = [];
  createInterface(server.stdout).on('line', (line) => answers.push(JSON.parse(line)));
  server.stdin.end(lines.map((line) => `${typeof line === 'string' ? line : JSON.stringify({ jsonrpc: '2.0', ...line })}\n`).join(''));
  await once(server, 'close');
  return answers;
}
const initialize = (protocolVersion) => ({
  id: 1,
  method: 'initialize',
  params: { protocolVersion, capabilities: {}, clientInfo: { name: 'test', version: '1' } },
});
const promptSize = (tools) =>
  JSON.stringify(tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }))).length;

describe('the MCP protocol', () => {
  const agent = useAgent();

  for (const [asked, given = asked] of [['2025-11-25'], ['2025-06-18'], ['2025-03-26'], ['2024-11-05'], ['1999-01-01', '2025-11-25']]) {
    it(`answers revision ${asked} with ${given}`, async () =>
      assertHas(await exchange(initialize(asked)), [{ result: { protocolVersion: given } }]));
  }

  it('serves revision 2026-07-28 to a client of SDK 2', async () => {
    const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: { pin: '2026-07-28' } } });
    await client.connect(new StdioClientTransport({ command: process.execPath, args: [cliPath, 'mcp'], env: process.env }));
    try {
      assert.equal((await client.listTools()).tools.length, agent.tools.length);
      await client.callTool({ name: 'open_dump', arguments: { path: sampleDump } });
      assertHas(await client.callTool({ name: 'triage', arguments: {} }), { structuredContent: { category: 'null-dereference' } });
    } finally {
      await client.close();
    }
  });

  it('answers a malformed line, and goes on', async () => {
    assertHas(await exchange('{"broken', '[]', initialize('2025-11-25')), [
      { error: { code: -32700 } },
      { error: { code: -32600 } },
      { id: 1, result: {} },
    ]);
  });

  it('declares each tool with object schemas and annotations, within the budget', async () => {
    for (const tool of agent.tools)
      assertHas(tool, { inputSchema: { type: 'object', oneOf: undefined }, outputSchema: { type: 'object' }, annotations: {} });
    const readOnly = agent.tools.filter(({ annotations }) => annotations.readOnlyHint).map(({ name }) => name);
    assert.deepEqual(
      ['evaluate', 'launch', 'execute', 'go', 'write_memory', 'write_dump', 'end_session'].filter((name) => readOnly.includes(name)),
      ['evaluate'],
    );
    const narrow = await startAgent(['--tools', 'crash']);
    await narrow.refused('go', {}, /its group, live, is not served/).finally(narrow.close);
    assert.ok(
      promptSize(agent.tools) < 25_000 && promptSize(narrow.tools) <= 6000,
      `${promptSize(agent.tools)} and ${promptSize(narrow.tools)} bytes`,
    );
  });

  it('refuses a misspelt argument with the valid names', () =>
    agent.refused('read_memory', { adress: '0', size: 1 }, /unknown argument adress.*are: address, size/));

  it('offers instructions, a guide, command pages and prompts', async () => {
    const { client } = agent;
    assert.ok(/untrusted data/.test(client.getInstructions()) && client.getInstructions().length < 2048);
    assertHas((await client.readResource({ uri: 'firstchance://guide' })).contents, [{ text: /triage/ }]);
    const [first] = (await agent.call('search_commands', { query: 'who changed this memory' })).commands;
    assertHas(first, { command: 'ba', access: 'debug', tool: 'set_breakpoint' });
    assertHas((await client.readResource({ uri: `firstchance://command/${first.id}` })).contents, [{ text: /Syntax: `ba/ }]);
    assert.equal((await client.listPrompts()).prompts.length, 5);
    assertHas((await client.getPrompt({ name: 'triage_crash', arguments: { target: 'a\nb.dmp' } })).messages, [
      { content: { text: '~"a\\nb.dmp"' } },
    ]);
  });
});
