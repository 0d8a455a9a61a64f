import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { remedy, type Advice } from '../../common/errors/remedy';
import { within } from '../../common/time';
import type { OutputCategory } from '../../protocol';

/** A child of the program may hold the pipes open for ever. Judged: ample for what is already in them. */
const DRAIN_LIMIT = 500;
const REPLACEMENT_CHARACTER = '\ufffd';

/** Serves one client on a new pipe, and returns the pipe's name. */
async function servePipe(use: (socket: Socket) => void): Promise<string> {
  const name = `\\\\.\\pipe\\firstchance-${randomUUID()}`;
  const server = createServer((socket) => {
    server.close();
    use(socket.on('error', () => undefined));
  });
  await once(server.listen(name), 'listening');
  return name;
}

async function writeTo(socket: Socket, text: string, encoding: string, close: boolean): Promise<void> {
  const { default: iconv } = await import('iconv-lite');
  // A pipe cannot be half closed. Once our end is gone, the program reads what is left in it, and then finds its end.
  socket.write(iconv.encode(text, encoding, { addBOM: false }), () => {
    if (close) socket.destroy();
  });
}

/** A launched program's standard streams, as named pipes: it must not share the worker's own. */
export class TargetStreams {
  /** Writes to the standard input, and may end it. */
  private input?: (text: string, close: boolean) => void;
  private readonly closed: Promise<unknown>[] = [];
  private readonly outputs: Socket[] = [];
  private warned = false;
  private isHeld = false;
  private isDraining = false;

  constructor(private readonly onOutput: (category: OutputCategory, text: string, next?: Advice) => void) {}

  private pass(category: OutputCategory, text: string, encoding: string): void {
    if (text) this.onOutput(category, text);
    if (this.warned || !text.includes(REPLACEMENT_CHARACTER)) return;
    this.warned = true;
    const notice = `Some of the program's output is not valid in the encoding ${encoding}, and is shown as ${REPLACEMENT_CHARACTER}.`;
    this.onOutput('notice', notice, remedy('name-output-encoding'));
  }

  private async read(socket: Socket, category: OutputCategory, encoding: string): Promise<void> {
    const closed = new Promise((resolve) => socket.on('close', resolve));
    const { default: iconv } = await import('iconv-lite');
    // It keeps a character that is split between two chunks.
    const decoder = iconv.getDecoder(encoding);
    socket.on('data', (chunk) => this.pass(category, decoder.write(chunk), encoding));
    this.outputs.push(socket);
    this.adjustFlow();
    await closed;
    this.pass(category, decoder.end() ?? '', encoding);
  }

  /** Returns the names for stdin, stdout and stderr. Without `input`, the program finds its stdin at its end. */
  serve({ input, encoding = 'utf8' }: { input: boolean; encoding?: string }): Promise<string[]> {
    return Promise.all([
      servePipe((socket) => {
        if (input) this.input = (text, close) => void writeTo(socket, text, encoding, close);
        else socket.destroy();
      }),
      servePipe((socket) => this.closed.push(this.read(socket, 'stdout', encoding))),
      servePipe((socket) => this.closed.push(this.read(socket, 'stderr', encoding))),
    ]);
  }

  /** While held, the pipes fill, and then the program's writes wait. */
  hold(held: boolean): void {
    this.isHeld = held;
    this.adjustFlow();
  }

  private adjustFlow(): void {
    for (const socket of this.outputs) {
      if (this.isHeld && !this.isDraining) socket.pause();
      else socket.resume();
    }
  }

  write(text: string, close: boolean): void {
    this.input?.(text, close);
  }

  /** After an exit: waits until what the program wrote has been passed on. */
  async drained(): Promise<void> {
    this.isDraining = true;
    this.adjustFlow();
    await within(DRAIN_LIMIT, Promise.all(this.closed.splice(0)));
    this.isDraining = false;
    this.adjustFlow();
  }
}
