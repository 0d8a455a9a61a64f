import assert from 'node:assert/strict';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { cliPath } from './product';

/** Just under mocha's limit for a test, so that a failure names the call. */
const CALL_LIMIT = 110_000;

/** `call` gives a tool's structured result; `refused` the text of its error. */
export function toolsOf(client) {
  const raw = (name, args = {}, options?) => client.callTool({ name, arguments: args }, undefined, { timeout: CALL_LIMIT, ...options });
  return {
    client,
    raw,
    async call(name, args = {}) {
      const result = await raw(name, args);
      assert.ok(!result.isError, `${name} ${JSON.stringify(args).slice(0, 200)} failed: ${result.content[0].text}`);
      return result.structuredContent;
    },
    async refused(name, args, pattern) {
      const result = await raw(name, args);
      assert.ok(
        result.isError,
        `${name} ${JSON.stringify(args).slice(0, 200)} should fail, and gave ${result.content[0].text.slice(0, 500)}`,
      );
      assert.match(result.content[0].text, pattern);
      return result.content[0].text;
    },
  };
}

/** A real server on stdio, with a client of SDK 1.x, which checks each result against the tool's output schema. */
export async function startAgent(flags = [], env = {}, capabilities = {}) {
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [cliPath, 'mcp', ...flags],
    env: { ...process.env, ...env },
    stderr: 'pipe',
  });
  let log = '';
  transport.stderr.on('data', (data) => {
    log += data;
  });
  const client = new Client({ name: 'test', version: '1' }, { capabilities });
  await client.connect(transport);
  const { tools } = await client.listTools();
  return { ...toolsOf(client), tools, pid: transport.pid, log: () => log, close: () => client.close() };
}

/** One server for a suite. Unless `keep`, each test's sessions are ended after it. */
export function useAgent(flags = [], { env = {}, keep = false } = {}) {
  const agent = {};
  before(async () => Object.assign(agent, await startAgent(typeof flags === 'function' ? await flags() : flags, env)));
  afterEach(async () => {
    if (keep) return;
    const { sessions } = await agent.call('session_status');
    for (const { session_id } of sessions) await agent.call('end_session', { session_id });
  });
  after(() => agent.close?.());
  return agent;
}
