import type { Readable, Writable } from 'node:stream';
import { deserializeMessage, type JSONRPCMessage, type Transport } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { readLines } from '../../common/lines';
import type { Actor } from '../../sessions/access/actor';
import { createServer, type Service } from '../server';

/** Judged: far above any real message. It bounds what a peer that never ends its line can make us hold. */
const LONGEST_LINE = 16 << 20;
/** Requests that were sent just before the input closed get this long to be answered. */
const LAST_ANSWERS = 3000;
// JSON-RPC's error codes.
const PARSE_ERROR = -32700;
const INVALID_REQUEST = -32600;

/** Lines of JSON. Unlike the SDK's transport, it answers a line that it cannot read, and goes on. */
export class LineTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  readonly closed: Promise<void>;
  private finish = (): void => undefined;
  private readonly unanswered = new Set<unknown>();
  private ended = false;

  constructor(
    private readonly input: Readable,
    private readonly output: Writable,
  ) {
    this.closed = new Promise((resolve) => (this.finish = resolve));
  }

  private refuse(code: number, message: string, id: unknown = null): void {
    this.output.write(`${JSON.stringify({ jsonrpc: '2.0', id, error: { code, message } })}\n`);
  }

  private receive(line: string): void {
    let message: JSONRPCMessage;
    try {
      message = deserializeMessage(line);
    } catch (error) {
      if (error instanceof SyntaxError) return this.refuse(PARSE_ERROR, 'Parse error: the line is not JSON.');
      const { id } = (JSON.parse(line) ?? {}) as { id?: unknown };
      return this.refuse(
        INVALID_REQUEST,
        'Invalid request: the line is not a JSON-RPC message.',
        ['string', 'number'].includes(typeof id) ? id : null,
      );
    }
    if ('method' in message && 'id' in message) this.unanswered.add(message.id);
    else if ('method' in message && message.method === 'notifications/cancelled') this.unanswered.delete(message.params?.requestId);
    this.onmessage?.(message);
  }

  start(): Promise<void> {
    readLines(this.input, (line) => line.trim() && this.receive(line.replace(/^\ufeff/, '')), {
      limit: () => LONGEST_LINE,
      onTooLong: () => this.refuse(INVALID_REQUEST, 'Invalid request: the line is over the limit of 16 MiB.'),
    });
    const end = (): void => {
      this.ended = true;
      setTimeout(() => void this.close(), this.unanswered.size ? LAST_ANSWERS : 0).unref();
    };
    this.input.once('end', end).once('close', end).on('error', end).resume();
    this.output.on('error', () => void this.close());
    return Promise.resolve();
  }

  send(message: JSONRPCMessage): Promise<void> {
    if (!('method' in message)) this.unanswered.delete(message.id);
    this.output.write(`${JSON.stringify(message)}\n`);
    if (this.ended && this.unanswered.size === 0) void this.close();
    return Promise.resolve();
  }

  close(): Promise<void> {
    const { onclose } = this;
    this.onclose = undefined;
    onclose?.();
    this.finish();
    return Promise.resolve();
  }
}

/** Serves one client in whichever revision it speaks, until it goes away. */
export function serveStream(service: Service, actor: () => Actor, input: Readable, output: Writable): Promise<void> {
  const transport = new LineTransport(input, output);
  serveStdio(() => createServer(service, actor), { transport });
  return transport.closed;
}
