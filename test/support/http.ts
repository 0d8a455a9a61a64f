import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { toolsOf } from './agent';
import { cliPath, until } from './product';

/** `firstchance mcp --http` on a free loopback port. */
export async function startHttp(flags = [], token = '') {
  const server = spawn(process.execPath, [cliPath, 'mcp', '--http', '0', ...flags], {
    env: { ...process.env, FIRSTCHANCE_TOKEN: token },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let log = '';
  server.stderr.on('data', (data) => {
    log += data;
  });
  const gone = once(server, 'exit');
  const url = await until(() => /Listening on (\S+)\n/.exec(log)?.[1], 'the server to listen');
  const connect = async () => {
    const client = new Client({ name: 'test', version: '1' });
    await client.connect(
      new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { authorization: `Bearer ${token}` } } }),
    );
    return toolsOf(client);
  };
  const stop = () => {
    server.kill('SIGINT');
    return gone;
  };
  return { url, pid: server.pid, connect, stop };
}
