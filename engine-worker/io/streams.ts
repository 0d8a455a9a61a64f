import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { within } from '../../common/time';
import type { OutputCategory } from '../../protocol';

/** UTF-8 where the bytes are that, else the usual Western code page. A character may be split between chunks. */
function decoder(): (chunk: Buffer) => string {
  let held = Buffer.alloc(0);
  return (chunk) => {
    const bytes = Buffer.concat([held, chunk]);
    const cut = [0, 1, 2, 3].find(
      (count) =>
        count <= bytes.length && (count === 0 || bytes[bytes.length - count]! >= 0xc2) && isUtf8(bytes.subarray(0, bytes.length - count)),
    );
    held = bytes.subarray(bytes.length - (cut ?? 0));
    return cut === undefined ? bytes.toString('latin1') : bytes.toString('utf8', 0, bytes.length - cut);
  };
}

/** A launched program's standard streams, as named pipes: it must not share the worker's own. */
export class TargetStreams {
  private input?: Socket;
  private closed: Promise<unknown>[] = [];

  constructor(private readonly onOutput: (category: OutputCategory, text: string) => void) {}

  /** Returns the names for stdin, stdout and stderr. */
  serve(keepInput: boolean): Promise<string[]> {
    const read = (category: OutputCategory) => (socket: Socket) => {
      const decode = decoder();
      socket.on('data', (chunk) => this.onOutput(category, decode(chunk)));
      this.closed.push(new Promise((resolve) => socket.on('close', resolve)));
    };
    const write = (socket: Socket): void => void (keepInput ? (this.input = socket) : socket.destroy());
    return Promise.all(
      [write, read('stdout'), read('stderr')].map(async (use) => {
        const name = `\\\\.\\pipe\\firstchance-${randomUUID()}`;
        const server = createServer((socket) => {
          server.close();
          use(socket.on('error', () => undefined));
        });
        await once(server.listen(name), 'listening');
        return name;
      }),
    );
  }

  write(text: string): void {
    this.input?.write(text);
  }

  /** After an exit. A child of the program may hold the pipes open, so the wait is short. */
  async drained(): Promise<void> {
    await within(500, Promise.all(this.closed.splice(0)));
  }
}
