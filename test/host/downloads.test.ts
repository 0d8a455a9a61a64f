import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import { httpGet, Unreachable, useEditorFetch } from '../../host/http';
import { pickProxy } from '../../host/windows/proxy';
import { send, useSymbolServer } from '../support/symbol-server';

async function textAt(url, options = {}) {
  const chunks = [];
  for await (const chunk of (await httpGet(url, { timeout: 20_000, ...options })).body) chunks.push(chunk);
  return Buffer.concat(chunks).toString();
}

describe('a download', () => {
  const first = useSymbolServer();
  const second = useSymbolServer();
  const redirectTo = (location) => (response) => response.writeHead(302, { location }).end();
  const echoCredentials = (response, { headers }) => response.end(headers.authorization ?? 'none');

  for (const [route, inEditor] of Object.entries({ 'outside the editor': false, "through the editor's fetch": true })) {
    describe(route, () => {
      before(() => useEditorFetch(() => inEditor));
      after(() => useEditorFetch(() => false));

      it('keeps a token or a password through a redirect, but gives neither to another origin', async () => {
        first.routes['/near'] = redirectTo('/echo');
        first.routes['/far'] = redirectTo(`${second.url}/echo`);
        first.routes['/echo'] = echoCredentials;
        second.routes['/echo'] = echoCredentials;
        const withPassword = first.url.replace('//', '//me:p%40ss@');
        assert.equal(await textAt(`${first.url}/near`, { token: 'sesame' }), 'Bearer sesame');
        assert.equal(await textAt(`${first.url}/far`, { token: 'sesame' }), 'none');
        assert.equal(await textAt(`${withPassword}/near`), `Basic ${btoa('me:p@ss')}`);
        assert.equal(await textAt(`${withPassword}/far`), 'none');
      });

      it('gives up on a loop of redirects', async () => {
        first.routes['*'] = redirectTo('/again');
        await assert.rejects(textAt(first.url), /redirect count exceeded/);
      });

      it('gives up on a server that falls silent in the body', async () => {
        first.routes['*'] = (response) => response.write('half');
        await assert.rejects(textAt(first.url, { timeout: 300 }), Unreachable);
      });

      it('unpacks what the server has compressed for the way', async () => {
        first.routes['*'] = (response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync('whole'));
        assert.equal(await textAt(first.url), 'whole');
      });
    });
  }

  it('chooses its route anew after a redirect', async () => {
    first.routes['*'] = redirectTo('http://blobs.invalid/file');
    second.routes['/file'] = send('through the proxy');
    assert.equal(await textAt(first.url, { proxy: second.host }), 'through the proxy');
    assert.deepEqual(second.tunnels, ['blobs.invalid:80']);
  });

  it("does not repeat a proxy's address that is wrong", async () => {
    await assert.rejects(textAt('http://symbols.invalid/', { proxy: 'socks5://me:secret@127.0.0.1:1' }), {
      message: "the proxy's address is neither HOST:PORT nor an http(s) URL",
    });
  });
});

describe("Windows' proxy lists", () => {
  const cases = [
    ['https://a.example/', { proxy: 'proxy:8080' }, 'proxy:8080'],
    ['https://a.example/', { proxy: 'first:1;second:2' }, 'first:1'],
    ['https://a.example/', { proxy: 'http=plain:1;https=secure:2;socks=other:3' }, 'secure:2'],
    ['https://a.example/', { proxy: 'http=plain:1' }, undefined],
    ['https://a.example/', { proxy: null, bypass: null }, undefined],
    ['https://symbols.corp.example/', { proxy: 'proxy:1', bypass: '10.*; *.CORP.example' }, undefined],
    ['https://corp.example.org/', { proxy: 'proxy:1', bypass: '*.corp.example;<local>' }, 'proxy:1'],
    ['http://builds/', { proxy: 'proxy:1', bypass: '<local>' }, undefined],
  ];
  for (const [url, lists, proxy] of cases) {
    it(`send ${url} ${proxy ? `through ${proxy}` : 'direct'}, given ${JSON.stringify(lists)}`, () => {
      assert.equal(pickProxy(new URL(url), lists), proxy);
    });
  }
});
