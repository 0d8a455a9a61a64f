import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { Pdb } from '../../analysis/formats/pdb';
import { findLauncher } from '../../host/engine';
import { compile } from '../../scripts/compile.mjs';
import { startAgent } from '../support/agent';
import { fixture, sourceOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { cliJson, crowd, sampleDump, temporary } from '../support/product';

const pdbPath = sampleDump.replace(/dmp$/, 'pdb');
const pdb = readFileSync(pdbPath);
const { key } = Pdb.open((offset, size) => pdb.subarray(offset, offset + size));
const entry = `/inventory.pdb/${key}/inventory.pdb`;
const named = { blame: { function: 'take' } };
const lacking = (message) => ({
  category: 'null-dereference',
  blame: { function: undefined },
  warnings: [{ code: 'symbols-missing', message }],
});

describe('symbol servers', () => {
  let server, routes, asked, url, cache, dump;
  // Naming a server keeps Microsoft's from being the default, so only the loopback one is reached.
  const online = { FIRSTCHANCE_OFFLINE: '', FIRSTCHANCE_SYMBOL_TIMEOUT_MS: '500' };
  const triage = (env = {}) => cliJson(['triage', dump], { ...online, _NT_SYMBOL_PATH: `srv*${cache}*${url}`, ...env });
  const send = (bytes) => (response) => response.end(bytes);

  beforeEach(async () => {
    [routes, asked, cache, dump] = [{}, [], temporary(), join(temporary(), 'crash.dmp')];
    copyFileSync(sampleDump, dump);
    server = createServer((request, response) => {
      const path = request.url.replace(/^\/store-\w+/, '');
      asked.push(path);
      (routes[path] ?? routes['*'] ?? ((missing) => missing.writeHead(404).end()))(response, request);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    // Misses are remembered by address, and a port may be used again.
    url = `http://127.0.0.1:${server.address().port}/store-${Date.now()}`;
  });
  afterEach(() => server.close().closeAllConnections());

  it('are followed through a redirect, with a token, into a cache that offline mode reads', async () => {
    routes[entry] = (response) => response.writeHead(302, { location: '/blob' }).end();
    routes['/blob'] = (response, { headers }) =>
      headers.authorization === 'Bearer sesame' ? response.end(pdb) : response.writeHead(401).end();
    assertHas(await triage({ FIRSTCHANCE_OFFLINE: '1' }), lacking(/none of the symbol folders/));
    assert.deepEqual(asked, []);
    assertHas(await triage(), lacking(/sign-in/));
    assertHas(await triage({ FIRSTCHANCE_SYMBOL_TOKEN: 'sesame' }), named);
    assert.ok(existsSync(join(cache, entry)) && asked.some((path) => /^\/inventory\.exe\/\w+\/inventory\.exe$/.test(path)));
    assertHas(await triage({ FIRSTCHANCE_OFFLINE: '1' }), named);
  });

  it('are reached through the proxy that the environment names', async () => {
    const tunnels = [];
    routes[entry] = send(pdb);
    server.on('connect', (request, socket) => {
      tunnels.push(request.url);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      server.emit('connection', socket);
    });
    const { origin, pathname } = new URL(url);
    const env = {
      _NT_SYMBOL_PATH: `srv*${cache}*http://symbols.invalid${pathname}`,
      http_proxy: origin,
      HTTP_PROXY: origin,
      no_proxy: '',
      NO_PROXY: '',
    };
    assertHas([await triage(env), tunnels], [named, ['symbols.invalid:80']]);
  });

  it('may hold a pointer to the file', async () => {
    routes[entry.replace(/[^/]*$/, 'file.ptr')] = send(`PATH:${pdbPath}`);
    assertHas(await triage(), named);
  });

  (process.platform === 'win32' ? it.skip : it)('may hold a compressed entry', async () => {
    const cabinet = join(temporary(), 'entry.cab');
    execFileSync('gcab', ['-czn', cabinet, pdbPath]);
    routes[entry.replace(/b$/, '_')] = send(readFileSync(cabinet));
    assertHas(await triage(), named);
  });

  it('are asked for several files at once', async () => {
    const waiting = [];
    // Nothing is answered until two requests are open together.
    routes['*'] = (response) => waiting.push(response) >= 2 && waiting.forEach((held) => held.headersSent || held.writeHead(404).end());
    assertHas(await triage({ FIRSTCHANCE_SYMBOL_TIMEOUT_MS: '20000' }), lacking(/does not have it/));
  });

  it('are not asked for a name that would lead out of the store', async () => {
    const bytes = readFileSync(dump);
    const name = bytes.indexOf('inventory.pdb\0', bytes.indexOf('RSDS'));
    bytes.write('..\0', name);
    writeFileSync(dump, bytes);
    assertHas(await triage(), lacking(/not a plain file name/));
    assert.deepEqual([asked.filter((path) => !/^\/(\w+\.(exe|dll)\/|index2\.txt$)/.test(path)), readdirSync(cache)], [[], []]);
  });

  it('are not asked again for what they lack', async () => {
    assertHas(await triage(), lacking(/does not have it/));
    asked.length = 0;
    await triage();
    assert.deepEqual(asked, []);
  });

  const faults = {
    dead: [() => undefined, /timeout|did not answer/i],
    slow: [
      (response) =>
        response.on(
          'close',
          clearInterval.bind(
            null,
            setInterval(() => response.write('x'), 100),
          ),
        ),
      /too slow|did not answer/,
    ],
    lying: [send('<html>Sign in</html>'), /not the one asked for/],
    'cut short': [
      (response) => response.writeHead(200, { 'content-length': pdb.length }).write(pdb.subarray(0, 9000), () => response.destroy()),
      /failed/,
    ],
  };
  for (const [name, [answer, reason]] of Object.entries(faults)) {
    it(`that are ${name} cost the symbols, but not the report or the cache`, async () => {
      routes['*'] = answer;
      assertHas(await triage(), lacking(reason));
      assert.deepEqual(readdirSync(cache), []);
    });
  }

  it('show progress, and a download can be cancelled', async () => {
    routes['*'] = () => undefined;
    const [agent, controller] = [
      await startAgent(['--symbols', `srv*${cache}*${url}`], { ...online, FIRSTCHANCE_SYMBOL_TIMEOUT_MS: '600000' }),
      new AbortController(),
    ];
    try {
      await agent.call('open_dump', { path: dump });
      await assert.rejects(
        agent.raw(
          'triage',
          {},
          { signal: controller.signal, onprogress: ({ message }) => /Looking for inventory/.test(message) && controller.abort() },
        ),
      );
      assertHas(await agent.call('read_memory', { address: '0', size: 1 }), { hex: '??' });
    } finally {
      await agent.close();
    }
  });

  (process.platform === 'win32' ? it.skip : it)('that want a Windows sign-in are left to symsrv, here a stand-in', async () => {
    const [engine, served, { engine: installed, paths }] = [temporary(), temporary(), await findLauncher()];
    cpSync(installed.folder, engine, { recursive: true });
    copyFileSync(fixture('symsrv.c', { kind: 'dll' }), join(engine, 'symsrv.dll'));
    writeFileSync(join(served, 'inventory.pdb'), pdb);
    routes['*'] = (response) => response.writeHead(401, { 'www-authenticate': 'Negotiate' }).end();
    const env = { FIRSTCHANCE_ENGINE_DIR: engine, STAND_IN_SERVER: paths.toEngine(served) };
    const requests = () => readFileSync(join(served, 'asked.txt'), 'utf8').toLowerCase();
    assertHas(await triage(env), named);
    assert.ok(requests().includes(`inventory.pdb ${paths.toEngine(cache)}*${url}`.toLowerCase()), requests());
    cache = crowd(temporary());
    assertHas(await triage(env), named);

    // The engine would try the module's own path too, so the network stays shut unless that is plainly local.
    cache = temporary();
    writeFileSync(join(served, 'asked.txt'), '');
    const bytes = readFileSync(dump);
    bytes.write('\\\\.\\nobody', bytes.indexOf('C:\\samples\\inventory.exe', 0, 'utf16le'), 'utf16le');
    writeFileSync(dump, bytes);
    assertHas(await triage(env), lacking(/sign-in/));
    assert.doesNotMatch(requests(), /inventory/);
  });

  it('fill a cache that has grown large', async () => {
    routes[entry] = send(pdb);
    crowd(cache);
    assertHas([await triage(), await triage({ FIRSTCHANCE_OFFLINE: '1' })], [named, named]);
  });

  it('may be a local store, and a PDB of another build is called that', async () => {
    const store = temporary();
    mkdirSync(join(store, entry, '..'), { recursive: true });
    writeFileSync(join(store, entry), pdb);
    assertHas(await cliJson(['triage', dump, '--symbols', `cache*${cache};srv*${store}`]), named);
    compile(sourceOf('plugin'), join(dump, '..', 'inventory.dll'), { kind: 'dll' });
    assertHas(await cliJson(['triage', dump]), { warnings: [{ code: 'symbols-mismatched', message: /another build/ }] });
  });

  const sourceServer = (source, command) =>
    [
      'SRCSRV: variables ---',
      `ROOT=${url}`,
      'SRCSRVTRG=%root%/%var2%/%fnfile%(%var1%)',
      `SRCSRVCMD=${command}`,
      'SRCSRV: source files ---',
      `${source}*src`,
      'SRCSRV: end ---',
    ].join('\r\n');
  const indexes = {
    'Source Link, with consent': {
      stream: 'sourcelink',
      index: (source) => JSON.stringify({ documents: { [`${dirname(source)}/*`]: `${url}/src/*` } }),
    },
    'a source-server entry that is a URL, with consent': { stream: 'srcsrv', index: (source) => sourceServer(source, '') },
    'no source-server entry that needs a command': {
      stream: 'srcsrv',
      index: (source) => sourceServer(source, 'cmd /c echo'),
      command: true,
    },
  };
  for (const [kind, { stream, index, command }] of Object.entries(indexes)) {
    (process.platform === 'win32' ? it.skip : it)(`give source through ${kind}`, async () => {
      const [built, home] = [temporary(), new URL(url).host];
      const [source, link] = [join(built, 'gone', 'plugin.cpp'), join(built, 'link.json')];
      mkdirSync(join(built, 'gone'));
      copyFileSync(sourceOf('plugin'), source);
      writeFileSync(link, index(source));
      const library = compile(source, join(built, 'plugin.dll'), { kind: 'dll', flags: [`-Wl,-Xlink=-pdbstream:${stream}=${link}`] });
      rmSync(join(built, 'gone'), { recursive: true });
      routes['/src/plugin.cpp'] = send(readFileSync(sourceOf('plugin')));
      copyFileSync(fixture('app'), join(built, 'app.exe'));
      for (const consent of [[], ['--source-host', home]]) {
        const agent = await startAgent(['--symbols', `srv*${cache}*${url}`, ...consent], online);
        try {
          await agent.call('launch', { program: join(library, '..', 'app.exe'), args: ['plugin'] });
          await agent.call('set_breakpoint', { expression: 'plugin!plugin_entry' });
          await agent.call('go');
          const fetches = consent.length > 0 && !command;
          if (fetches) assertHas(await agent.call('source'), { lines: [{ text: /plugin-body/ }] });
          else await agent.refused('source', {}, command ? /plugin\.cpp/ : /need consent/);
          assert.equal(asked.includes('/src/plugin.cpp'), fetches);
        } finally {
          await agent.close();
        }
      }
    });
  }
});
