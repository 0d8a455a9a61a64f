// Streamable HTTP at /mcp, for several clients on one registry.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer as createHttpServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { isIP, type AddressInfo } from 'node:net';
import { hostname } from 'node:os';
import { NodeStreamableHTTPServerTransport, toNodeHandler, toWebRequest } from '@modelcontextprotocol/node';
import { CLIENT_INFO_META_KEY, createMcpHandler, isInitializeRequest, isLegacyRequest } from '@modelcontextprotocol/server';
import { cannotServe } from '../../common/errors/access';
import { messageOf } from '../../common/errors/error';
import { badArgument } from '../../common/errors/session';
import { isLoopback } from '../../common/loopback';
import { sameSecret } from '../../common/secret';
import type { Actor } from '../../sessions/access/actor';
import { createServer, type Service } from '../server';

export interface HttpOptions {
  host: string;
  port: number;
  token?: string;
  /** Further names by which clients reach this computer. */
  allowedHosts?: string[];
}

/** Judged: several times the largest arguments that a tool takes. */
const LARGEST_BODY = 1 << 20;
const MOST_CLIENTS = 256;

function refuse(response: ServerResponse, status: number, message: string, code = -32000): void {
  response.writeHead(status, {
    'content-type': 'application/json',
    connection: 'close',
    ...(status === 401 && { 'www-authenticate': 'Bearer' }),
  });
  response.end(JSON.stringify({ jsonrpc: '2.0', id: null, error: { code, message } }));
}

/** Why the request may not be served. A web page can reach a local port, so the names that it used are checked. */
function objection({ headers, url }: IncomingMessage, { host, token, allowedHosts = [] }: HttpOptions): [number, string] | undefined {
  const parse = (text: string): URL | undefined => (URL.canParse(text) ? new URL(text) : undefined);
  const named = parse(`http://${headers.host}`);
  const names = [...allowedHosts, ...(isLoopback(host) ? [] : [host, hostname()])].map((name) => name.toLowerCase());
  const isOurs = (name = ''): boolean => isLoopback(name) || names.includes(name);
  if (!isOurs(named?.hostname) && (isLoopback(host) || !isIP(named?.hostname.replace(/[[\]]/g, '') ?? '')))
    return [403, 'The Host header does not name this server. The operator can add a name with --allow-host.'];
  const origin = headers.origin === undefined ? named : parse(headers.origin);
  if (origin?.host !== named?.host && !isOurs(origin?.hostname)) return [403, 'Requests from that origin are not served.'];
  if (token && !sameSecret(/^Bearer +(.*)$/i.exec(headers.authorization ?? '')?.[1] ?? '', token))
    return [401, 'A valid bearer token is needed.'];
  if (url?.split('?')[0] !== '/mcp') return [404, 'The server is at /mcp.'];
  return Number(headers['content-length']) > LARGEST_BODY ? [413, 'The body is over the limit of 1 MiB.'] : undefined;
}

async function readBody(request: IncomingMessage): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > LARGEST_BODY) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

export async function serveHttp(service: Service, agent: Omit<Actor, 'id'>, options: HttpOptions): Promise<{ url: string; close(): void }> {
  if (!options.token && !isLoopback(options.host))
    throw badArgument(
      `Without a token, the server listens on loopback only, and ${options.host} is not that.`,
      'Give --token-file, or set FIRSTCHANCE_TOKEN.',
    );
  const serverFor = (id: string): ReturnType<typeof createServer> => createServer(service, () => ({ ...agent, id, separate: true }));
  // Revisions before 2026-07-28 have sessions. In that one, a client is known only by its address and its name.
  const clients = new Map<string, NodeStreamableHTTPServerTransport>();
  const modern = toNodeHandler(createMcpHandler(({ authInfo }) => serverFor(authInfo?.clientId ?? 'http')));

  const startClient = async (): Promise<NodeStreamableHTTPServerTransport> => {
    const id = randomUUID();
    const transport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: () => id,
      onsessionclosed: () => void clients.delete(id),
    });
    await serverFor(`http ${id.slice(0, 8)}`).connect(transport);
    clients.set(id, transport);
    for (const [oldest, stale] of [...clients].slice(0, -MOST_CLIENTS)) {
      clients.delete(oldest);
      void stale.close();
    }
    return transport;
  };

  const serve = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const refusal = objection(request, options);
    if (refusal) return refuse(response, ...refusal);
    const text = await readBody(request);
    if (text === undefined) return refuse(response, 413, 'The body is over the limit of 1 MiB.');
    let body: { params?: { _meta?: Record<string, { name?: string }> } } | undefined;
    try {
      body = request.method === 'POST' ? (JSON.parse(text) as typeof body) : undefined;
    } catch {
      return refuse(response, 400, 'Parse error: the body is not JSON.', -32700);
    }
    const id = request.headers['mcp-session-id'];
    if (typeof id === 'string') {
      const known = clients.get(id);
      if (!known) return refuse(response, 404, 'That MCP session has ended; initialize again.');
      // Put back at the end, so that the least recently used goes first.
      clients.delete(id);
      clients.set(id, known);
      return known.handleRequest(request, response, body);
    }
    if (isInitializeRequest(body) && (await isLegacyRequest(await toWebRequest(request, body), body)))
      return (await startClient()).handleRequest(request, response, body);
    const clientId = `http ${request.socket.remoteAddress} ${String(body?.params?._meta?.[CLIENT_INFO_META_KEY]?.name ?? '').slice(0, 80)}`;
    return modern(Object.assign(request, { auth: { token: '', clientId, scopes: [] } }), response, body);
  };

  const server = createHttpServer({ requestTimeout: 30_000 }, (request, response) => {
    serve(request, response).catch((error: unknown) =>
      response.headersSent ? response.destroy() : refuse(response, 500, messageOf(error)),
    );
  });
  await once(server.listen(options.port, options.host.replace(/[[\]]/g, '')), 'listening').catch((error: unknown) => {
    throw cannotServe(`Port ${options.port} on ${options.host} cannot be used (${messageOf(error)})`, 'Choose another with --http.');
  });
  return {
    url: `http://${options.host}:${(server.address() as AddressInfo).port}/mcp`,
    close: () => void server.close().closeAllConnections(),
  };
}
