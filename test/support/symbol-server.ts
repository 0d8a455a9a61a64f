import { once } from 'node:events';
import { createServer } from 'node:http';
import { Pdb } from '../../analysis/formats/pdb';

export const send = (bytes) => (response) => response.end(bytes);
export const keyOfPdb = (bytes) => Pdb.open((offset, size) => bytes.subarray(offset, offset + size)).key;

/**
 * A new loopback server for each test. `routes` maps a path below `url`, or `*`, to its answer; `asked` lists the paths.
 * It is a proxy too: `tunnels` lists the hosts that were asked for, and it answers in their place.
 */
export function useSymbolServer() {
  const store = {};
  let server;
  beforeEach(async () => {
    Object.assign(store, { routes: {}, asked: [], tunnels: [] });
    server = createServer((request, response) => {
      const path = request.url.replace(/^\/store-\w+/, '');
      store.asked.push(path);
      const answer = store.routes[path] ?? store.routes['*'];
      if (answer) answer(response, request);
      else response.writeHead(404).end();
    });
    server.on('connect', (request, socket) => {
      store.tunnels.push(request.url);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      server.emit('connection', socket);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    store.host = `127.0.0.1:${server.address().port}`;
    // Misses are remembered by address, and a port may be used again.
    store.root = `/store-${Date.now()}`;
    store.url = `http://${store.host}${store.root}`;
  });
  afterEach(() => server.close().closeAllConnections());
  return store;
}
