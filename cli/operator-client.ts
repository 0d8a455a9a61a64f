// Operator commands are MCP clients, so they see exactly what an agent would, wherever the sessions are.
import { resolve } from 'node:path';
import { PassThrough } from 'node:stream';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { cannotServe } from '../common/errors/access';
import { FirstChanceError, messageOf } from '../common/errors/error';
import { VERSION } from '../common/version';
import { parseGroups } from '../mcp/catalog';
import { Cursors } from '../mcp/cursors';
import { LineTransport, serveStream } from '../mcp/transports/stream';
import { OPERATOR, type Access } from '../sessions/access/actor';
import { joinWindow } from '../mcp/transports/editor-windows';
import { createRegistry, readToken } from './service';
import { stopSignal } from './terminal';

export interface OperatorFlags {
  open?: string;
  join?: boolean;
  url?: string;
  tokenFile?: string;
  session?: string;
  symbols?: string[];
  access?: Access;
  tools?: string;
  json?: boolean;
}

export interface Connection {
  client: Client;
  /** Throws a tool's error. */
  call<T>(name: string, args?: Record<string, unknown>): Promise<T>;
}

/** Whatever `use` does, what was opened for it is released. `ownAccess` is the level of a server that is started just for this. */
export async function withServer<T>(
  flags: OperatorFlags,
  ownAccess: Access | undefined,
  use: (connection: Connection) => Promise<T>,
): Promise<T> {
  const client = new Client({ name: 'firstchance-operator', version: VERSION });
  const signal = stopSignal();
  const releases: (() => unknown)[] = [];
  const call: Connection['call'] = async <R>(name: string, args = {}) => {
    const result = await client.callTool({ name, arguments: args }, { signal, timeout: 3_600_000 });
    if (!result.isError) return result.structuredContent as R;
    throw new FirstChanceError({
      code: 'tool-failed',
      what: result.content.map((part) => (part.type === 'text' ? part.text : '')).join(''),
      next: '',
    });
  };
  try {
    if (flags.url) {
      const token = await readToken(flags.tokenFile);
      const connect = async (): Promise<void> => {
        const transport = new StreamableHTTPClientTransport(new URL(flags.url!), {
          requestInit: { headers: token ? { authorization: `Bearer ${token}` } : {} },
        });
        releases.push(() => transport.terminateSession().catch(() => undefined));
        await client.connect(transport, { timeout: 10_000 });
      };
      await connect().catch((error: unknown) =>
        Promise.reject(
          cannotServe(`${flags.url} cannot be used (${messageOf(error)})`, 'Check that the service is running, and its token.'),
        ),
      );
    } else if (flags.join || (!flags.open && !ownAccess)) {
      const socket = await joinWindow({ access: flags.access, tools: flags.tools, operator: true });
      releases.push(() => socket.destroy());
      await client.connect(new LineTransport(socket, socket), { timeout: 10_000 });
    } else {
      const registry = createRegistry(flags, true);
      const toServer = new PassThrough();
      const toClient = new PassThrough();
      releases.push(() => registry.close());
      if (flags.open) await registry.open(OPERATOR, { kind: 'file', path: flags.open }, { signal });
      const service = { registry, groups: parseGroups(flags.tools), cursors: new Cursors(), screens: [] };
      void serveStream(service, () => ({ ...OPERATOR, access: flags.access ?? ownAccess ?? 'full' }), toServer, toClient);
      await client.connect(new LineTransport(toClient, toServer));
    }
    if (flags.open && (flags.url || flags.join)) {
      const { session_id: id } = await call<{ session_id: string }>('open_dump', {
        path: resolve(flags.open),
        symbol_path: flags.symbols?.join(';'),
      });
      flags.session = id;
      releases.push(() => client.callTool({ name: 'end_session', arguments: { session_id: id } }).catch(() => undefined));
    }
    return await use({ client, call });
  } finally {
    for (const release of releases.reverse()) await release();
  }
}
