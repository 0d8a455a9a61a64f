// The way into an editor window's sessions: a private pipe, and a note in the data folder that says where it is.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { sameSecret } from '../../common/secret';
import { newPipeName } from '../../host/pipe';
import { ACCESS_LEVELS, type Access, type Actor } from '../../sessions/access/actor';
import { announceWindow, type Greeting } from './editor-windows';
import { parseGroups } from '../catalog';
import type { Service } from '../server';
import { serveStream } from './stream';

/** Our client sends its greeting at once, and it is a line of some hundred bytes. */
const GREETING_LIMIT = 5000;
const LONGEST_GREETING = 4096;

/** The first line, leaving the rest in the socket. */
function readGreeting(socket: Socket): Promise<Partial<Greeting>> {
  return new Promise((resolve, reject) => {
    let bytes = Buffer.alloc(0);
    const onData = (chunk: Buffer): void => {
      bytes = Buffer.concat([bytes, chunk]);
      const end = bytes.indexOf('\n');
      if (end < 0) {
        if (bytes.length > LONGEST_GREETING) socket.destroy();
        return;
      }
      socket
        .off('data', onData)
        .setTimeout(0)
        .pause()
        .unshift(bytes.subarray(end + 1));
      Promise.resolve()
        .then(() => resolve(JSON.parse(bytes.toString('utf8', 0, end)) as Partial<Greeting>))
        .catch(reject);
    };
    socket.on('data', onData).setTimeout(GREETING_LIMIT, () => socket.destroy());
  });
}

/** `agent` is read at each call, so that a changed setting holds at once. A client may ask for less access, never for more. */
export async function serveWindow(
  service: () => Service,
  agent: () => Omit<Actor, 'id'>,
  folders: string[],
): Promise<{ note: string } & Disposable> {
  const pipe = newPipeName();
  const token = randomBytes(24).toString('hex');
  const sockets = new Set<Socket>();
  let count = 0;
  const admit = async (socket: Socket): Promise<void> => {
    const greeting = await readGreeting(socket);
    if (!sameSecret(String(greeting.token), token)) return;
    const id = `client ${++count}`;
    const lower = (own: Access): Access => ACCESS_LEVELS.find((level) => level === own || level === greeting.access)!;
    const actor = (): Actor => ({ ...agent(), id, access: lower(agent().access), kind: greeting.operator ? 'operator' : 'agent' });
    const shared = service();
    await serveStream(
      { ...shared, groups: shared.groups.filter((group) => parseGroups(greeting.tools).includes(group)) },
      actor,
      socket,
      socket,
    );
  };
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    sockets.add(socket.on('error', () => undefined).on('close', () => sockets.delete(socket)));
    void admit(socket)
      .catch(() => undefined)
      .finally(() => socket.destroySoon());
  });
  await once(server.listen(pipe), 'listening');
  const note = announceWindow({ pipe, token, folders });
  return {
    note,
    [Symbol.dispose]: () => {
      rmSync(note, { force: true });
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
