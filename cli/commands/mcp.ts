import { once } from 'node:events';
import { resolve } from 'node:path';
import { badArgument } from '../../common/errors/session';
import { isLoopback } from '../../common/loopback';
import { parseGroups } from '../../mcp/catalog';
import { Cursors } from '../../mcp/cursors';
import type { Service } from '../../mcp/server';
import { serveStream } from '../../mcp/transports/stream';
import { OPERATOR, type Actor } from '../../sessions/access/actor';
import { CaseLog } from '../../sessions/cases/case';
import type { Registry } from '../../sessions/registry';
import { joinWindow } from '../../mcp/transports/editor-windows';
import { withConfig, type McpOptions } from '../mcp-options';
import { createRegistry, readToken } from '../service';
import { checkEncoding } from '../../host/files/text';
import { notice, noticeOnce, stopSignal } from '../terminal';

async function relay({ join: _join, offline: _offline, access, tools, ...others }: McpOptions): Promise<number> {
  const extra = Object.entries(others).find(([, value]) => value !== undefined)?.[0];
  if (extra)
    throw badArgument(
      `--join serves the window's sessions with the window's settings, so ${extra} does not apply.`,
      'Leave it out; only --access and --tools can narrow them.',
    );
  const socket = await joinWindow({ access, tools });
  process.stdin.pipe(socket).pipe(process.stdout);
  await Promise.race([once(socket, 'end'), once(socket, 'close'), once(stopSignal(), 'abort')]).catch(() => undefined);
  return 0;
}

async function listen(
  service: Service,
  agent: Omit<Actor, 'id'>,
  { http, tokenFile, allowHost }: McpOptions,
  signal: AbortSignal,
): Promise<void> {
  const [, host = '127.0.0.1', port] = /^(?:(.+):)?(\d{1,5})$/.exec(http!) ?? [];
  if (!port || Number(port) > 65_535) throw badArgument(`--http ${http} is not [HOST:]PORT.`, 'Write it like 8080 or 127.0.0.1:8080.');
  const { serveHttp } = await import('../../mcp/transports/http');
  const server = await serveHttp(service, agent, { host, port: Number(port), token: await readToken(tokenFile), allowedHosts: allowHost });
  if (!isLoopback(host))
    notice('Warning: this is plain HTTP off loopback. The token needs TLS in front of it, from a reverse proxy or a tunnel.');
  notice(`Listening on ${server.url}`);
  if (!signal.aborted) await once(signal, 'abort');
  server.close();
}

async function openFirstTarget(
  registry: Registry,
  { open, pid, pause = 'per_query', access }: McpOptions,
  signal: AbortSignal,
): Promise<void> {
  if (!open && !pid) return;
  const request = open ? ({ kind: 'file', path: open, secure: access === 'inspect' } as const) : ({ kind: 'attach', pid, pause } as const);
  const handle = await registry.open(OPERATOR, { ...request, pinned: true }, { signal });
  for (const { message } of handle.session.warnings) notice(message);
}

export async function mcp(flags: McpOptions & { config?: string }): Promise<number> {
  const options = await withConfig(flags);
  const groups = parseGroups(options.tools);
  if (options.offline) process.env.FIRSTCHANCE_OFFLINE = '1';
  await checkEncoding(options.encoding);
  if (options.encoding) process.env.FIRSTCHANCE_ENCODING = options.encoding;
  if (options.join) return relay(options);
  if (options.pause && !options.pid) throw badArgument('--pause applies to --pid.', 'Give both, or neither.');
  if (options.allowCalls && options.access === 'inspect')
    throw badArgument('--allow-calls runs code in the target, which --access inspect forbids.', 'Leave one of them out.');
  if (options.allowCalls)
    notice('Warning: with --allow-calls, expressions can run code in the target. A call may take locks or change its state.');
  const registry = createRegistry(options);
  const signal = stopSignal();
  const service: Service = { registry, groups, cursors: new Cursors(), screens: options.screen ?? [] };
  const agent = { kind: 'agent', access: options.access ?? 'debug', allowCalls: options.allowCalls } as const;
  try {
    if (options.case) registry.caseLog = new CaseLog(resolve(options.case), noticeOnce());
    await openFirstTarget(registry, options, signal);
    if (options.http !== undefined) await listen(service, agent, options, signal);
    else
      await Promise.race([serveStream(service, () => ({ ...agent, id: 'stdio' }), process.stdin, process.stdout), once(signal, 'abort')]);
  } finally {
    // A client that has closed our input sends a signal soon, and kills us soon after that.
    await registry.close(stopSignal());
  }
  return 0;
}
