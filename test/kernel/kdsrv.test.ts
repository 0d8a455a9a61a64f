import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { maskConnection, parseKernelConnection } from '../../sessions/open/connections';
import { useAgent } from '../support/agent';

describe('a kdsrv: connection', () => {
  it('takes each documented form as it is', () => {
    for (const text of [
      'kdsrv:server=@{npipe:server=lab,pipe=kd},trans=@{com:}',
      'kdsrv:server=@{tcp:clicon=lab,port=9001,ipversion=6},trans=@{1394:channel=9}',
      'kdsrv:server=@{ssl:proto=tls1,certuser=me,server=lab,port=9001},trans=@{usb2:targetname=box}',
      'kdsrv:server=@{tcp:server=lab,port=9001},trans=@{com:pipe,port=\\\\host\\pipe\\guest,resets=0,reconnect}',
      'kdsrv:server=@{tcp:server=lab,port=9001}',
    ])
      assert.equal(parseKernelConnection(text).text, text);
  });

  it("masks the server's password and the guest's key", () => {
    const text = 'KdSrv:Server=@{tcp:server=lab,port=9001,password=sesame},Trans=@{NET:Port=50005,Key=a.b.c.d}';
    assert.equal(maskConnection(text), 'kdsrv:server=@{tcp:server=lab,port=9001,password=***},trans=@{net:port=50005,key=***}');
    assert.deepEqual(parseKernelConnection(text).secrets, ['sesame', 'a.b.c.d']);
  });

  it('tells apart the same port on two servers', () => {
    const endpoint = (server) => parseKernelConnection(`kdsrv:server=@{tcp:server=${server},port=1},trans=@{com:port=COM1}`).endpoint;
    assert.notEqual(endpoint('one'), endpoint('two'));
  });

  it('is refused without being repeated when it does not parse', () => {
    for (const text of ['kdsrv:server=@{tcp:port=1,password=sesame', 'kdsrv:server=@{tcp:port=1},trans=@{net:sesame}'])
      assert.throws(
        () => parseKernelConnection(text),
        ({ message }) => message.includes('kdsrv:server=@{tcp:server=HOST') && !message.includes('sesame'),
      );
  });
});

// Microsoft's KdSrv is not among the engine's files, so this goes only as far as the engine's call to the server.
describe('attaching through a KD connection server', () => {
  const agent = useAgent();
  let callers = 0;
  const server = createServer((socket) => {
    callers++;
    socket.destroy();
  });
  after(() => server.close());

  it('has the engine call that server, and says what to check when it hangs up', async () => {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const connection = `kdsrv:server=@{tcp:server=127.0.0.1,port=${server.address().port},password=sesame},trans=@{com:port=COM1}`;
    // A refusal that comes late goes to the next call.
    const first = await agent.raw('attach_kernel', { connection });
    const { isError, content } = first.isError ? first : await agent.raw('wait_for_stop', { timeout_ms: 60_000 });
    assert.ok(isError && callers > 0);
    assert.match(content[0].text, /KD connection server is running/);
    assert.doesNotMatch(content[0].text, /sesame/);
  });
});
