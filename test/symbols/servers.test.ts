import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findLauncher } from '../../host/engine';
import { startAgent } from '../support/agent';
import { compile, compiler } from '../support/compiler';
import { fixture, sourceOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { cliJson, crowd, sampleDump, temporary, until } from '../support/product';
import { keyOfPdb, send, useSymbolServer } from '../support/symbol-server';

const pdbPath = sampleDump.replace(/dmp$/, 'pdb');
const pdb = readFileSync(pdbPath);
const key = keyOfPdb(pdb);
const entry = `/inventory.pdb/${key}/inventory.pdb`;
const named = { blame: { function: 'take' } };
const lacking = (message) => ({
  category: 'null-dereference',
  blame: { function: undefined },
  warnings: [{ code: 'symbols-missing', message }],
});

describe('symbol servers', () => {
  const server = useSymbolServer();
  let routes, asked, url, cache, dump;
  // Naming a server keeps Microsoft's from being the default, so only the loopback one is reached.
  const online = { FIRSTCHANCE_OFFLINE: '', FIRSTCHANCE_SYMBOL_TIMEOUT_MS: '500' };
  const triage = (env = {}) => cliJson(['triage', dump], { ...online, _NT_SYMBOL_PATH: `srv*${cache}*${url}`, ...env });

  beforeEach(() => {
    ({ routes, asked, url } = server);
    cache = temporary();
    dump = join(temporary(), 'crash.dmp');
    copyFileSync(sampleDump, dump);
  });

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

  const proxies = {
    'the environment': () => ({ http_proxy: server.host, HTTP_PROXY: server.host, no_proxy: '', NO_PROXY: '' }),
    // It wins over the environment's, which is given an address that would be refused.
    _NT_SYMBOL_PROXY: () => ({ _NT_SYMBOL_PROXY: server.host, http_proxy: 'none://', HTTP_PROXY: 'none://' }),
  };
  for (const [setting, env] of Object.entries(proxies)) {
    it(`are reached through the proxy that ${setting} names`, async () => {
      routes[entry] = send(pdb);
      assertHas(await triage({ _NT_SYMBOL_PATH: `srv*${cache}*http://symbols.invalid${server.root}`, ...env() }), named);
      assert.deepEqual([...new Set(server.tunnels)], ['symbols.invalid:80']);
    });
  }

  it('may have two tiers', async () => {
    routes['/index2.txt'] = send('');
    routes[`/in${entry}`] = send(pdb);
    assertHas(await triage(), named);
    assert.ok(existsSync(join(cache, entry)));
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
    routes['*'] = (response) => {
      waiting.push(response);
      if (waiting.length < 2) return;
      for (const held of waiting.filter(({ headersSent }) => !headersSent)) held.writeHead(404).end();
    };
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
      (response) => {
        const drip = setInterval(() => response.write('x'), 100);
        response.on('close', () => clearInterval(drip));
      },
      /too slow|did not answer/,
    ],
    lying: [send('<html>Sign in</html>'), /not the one asked for/],
    'cut short with no sign of it': [(response) => response.end(pdb.subarray(0, -4096)), /cut short/],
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
    const agent = await startAgent(['--symbols', `srv*${cache}*${url}`], { ...online, FIRSTCHANCE_SYMBOL_TIMEOUT_MS: '600000' });
    const controller = new AbortController();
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

  (compiler === 'msvc' ? it.skip : it)('that want a Windows sign-in are left to symsrv, here a stand-in', async () => {
    const engine = temporary();
    const served = temporary();
    const { engine: installed, paths } = await findLauncher();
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

  /** It has the right key and size, but a version of its debug stream that no engine knows. */
  function unloadable() {
    const DBI_HEADER = Buffer.from('ffffffff77093101', 'hex');
    const bytes = Buffer.from(pdb);
    const header = bytes.indexOf(DBI_HEADER);
    return bytes.fill(0x7f, header + 4, header + 8).fill(0x7f, header + 12, header + 64);
  }

  const damaged = { 'cut short': () => pdb.subarray(0, -4096), 'beyond the engine': unloadable };
  for (const [kind, bytes] of Object.entries(damaged)) {
    it(`replace a cached file that is ${kind}`, async () => {
      mkdirSync(dirname(join(cache, entry)), { recursive: true });
      writeFileSync(join(cache, entry), bytes());
      routes[entry] = send(pdb);
      assertHas(await triage(), named);
      assert.ok(readFileSync(join(cache, entry)).equals(pdb));
    });
  }

  it('leave no download in the cache that the engine cannot load', async () => {
    routes[entry] = send(unloadable());
    assertHas(await triage(), lacking(/could not load it/));
    assert.deepEqual([existsSync(join(cache, entry)), asked.filter((path) => path === entry).length], [false, 1]);
    routes[entry] = send(pdb);
    assertHas(await triage(), named);
  });

  it("go on with a shared download for one session when another's call is cancelled", async () => {
    const held = [];
    routes[entry] = (response) => held.push(response);
    const agent = await startAgent(['--symbols', `srv*${cache}*${url}`], { ...online, FIRSTCHANCE_SYMBOL_TIMEOUT_MS: '600000' });
    try {
      const first = await agent.call('open_dump', { path: dump });
      const second = await agent.call('open_dump', { path: dump });
      const controller = new AbortController();
      const cancelled = agent.raw('triage', { session_id: first.session_id }, { signal: controller.signal });
      await until(() => held.length > 0);
      let joined = false;
      const going = agent.raw(
        'triage',
        { session_id: second.session_id },
        { onprogress: ({ message }) => (joined ||= /inventory\.pdb/.test(message)) },
      );
      await until(() => joined, 'the second session to wait for the download');
      controller.abort();
      await assert.rejects(cancelled);
      await agent.call('read_memory', { session_id: first.session_id, address: '0', size: 1 });
      held[0].end(pdb);
      assertHas([(await going).structuredContent, held.length], [named, 1]);
    } finally {
      await agent.close();
    }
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
    copyFileSync(fixture('plugin', { kind: 'dll' }).replace(/dll$/, 'pdb'), join(dump, '..', 'inventory.pdb'));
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
      const built = temporary();
      const source = join(built, 'gone', 'plugin.cpp');
      const link = join(built, 'link.json');
      mkdirSync(join(built, 'gone'));
      copyFileSync(sourceOf('plugin'), source);
      writeFileSync(link, index(source));
      const library = compile(source, join(built, 'plugin.dll'), { kind: 'dll', flags: [`-Wl,-Xlink=-pdbstream:${stream}=${link}`] });
      rmSync(join(built, 'gone'), { recursive: true });
      routes['/src/plugin.cpp'] = send(readFileSync(sourceOf('plugin')));
      copyFileSync(fixture('app'), join(built, 'app.exe'));
      for (const consent of [[], ['--source-host', server.host]]) {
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
