import assert from 'node:assert/strict';
import { request } from 'node:http';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { isAlive } from '../../host/scratch';
import { startHttp } from '../support/http';
import { assertHas } from '../support/match';
import { cli, cliJson, sampleDump, until } from '../support/product';

describe('MCP over HTTP', () => {
  const token = 'a-token';
  let server;
  before(async () => (server = await startHttp([], token)));
  after(() => server.stop());

  it('checks the token, the host, the origin and the size', async () => {
    const statusOf = (headers, body = '{') =>
      new Promise((resolve, reject) =>
        request(server.url, { method: 'POST', headers: { authorization: `Bearer ${token}`, ...headers } }, (response) =>
          resolve(response.resume().statusCode),
        )
          .on('error', reject)
          .end(body),
      );
    const requests = [
      {},
      { authorization: 'Bearer wrong' },
      { host: 'example.invalid' },
      { origin: 'https://example.invalid' },
      { 'content-length': 2 << 20 },
    ];
    assert.deepEqual(await Promise.all(requests.map((headers) => statusOf(headers))), [400, 401, 403, 403, 413]);
  });

  it('does not leave loopback without a token', async () =>
    assertHas(await cli(['mcp', '--http', '0.0.0.0:0']), { status: 2, stderr: /loopback only/ }));

  it('shares the registry among clients of both eras, each with its own current session', async () => {
    const first = await server.connect();
    const second = await server.connect();
    const ids = [
      (await first.call('open_dump', { path: sampleDump })).session_id,
      (await second.call('open_dump', { path: sampleDump })).session_id,
    ];
    const current = async (client) => (await client.call('session_status')).sessions.find((session) => session.current).session_id;
    assert.deepEqual([await current(first), await current(second)], ids);
    const modern = new Client({ name: 'modern', version: '1' }, { versionNegotiation: { mode: { pin: '2026-07-28' } } });
    await modern.connect(
      new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers: { authorization: `Bearer ${token}` } } }),
    );
    assertHas(await modern.callTool({ name: 'triage', arguments: { session_id: ids[0] } }), { structuredContent: { crashed: true } });
    await Promise.all([modern, first.client, second.client].map((client) => client.close()));
  });

  it('serves operator commands, which release what they took', async () => {
    const operator = (...args) => cliJson([...args, '--url', server.url], { FIRSTCHANCE_TOKEN: token });
    const before = (await operator('sessions')).sessions.length;
    assertHas(await operator('exec', 'k 1', '--open', sampleDump), { results: [{ output: /inventory!take/ }] });
    assert.equal((await operator('sessions')).sessions.length, before);
  });

  it('releases every target when it shuts down', async () => {
    const { call, client } = await server.connect();
    await call('open_dump', { path: sampleDump });
    const { sessions } = await call('session_status');
    await server.stop();
    await client.close();
    assert.ok(await until(() => sessions.every(({ worker_pid }) => !isAlive(worker_pid))));
  });
});
