import assert from 'node:assert/strict';
import { on } from 'node:events';
import { MessageChannel, Worker } from 'node:worker_threads';
import { buildSync } from 'esbuild';
import { Cell } from '../../engine-worker/io/shared';
import { root } from '../support/product';

/** In the engine thread's place: it gives up on one question, asks another, and reports that one's answer. */
const ENGINE_THREAD = `
  import { link } from './engine-worker/io/link';
  link.ask({ drain: true }, 0);
  link.tell(link.ask({ drain: true }, 60_000));
`;

describe("the engine thread's questions", () => {
  it('do not take a late answer for that of the next question', async () => {
    const [script] = buildSync({
      stdin: { contents: ENGINE_THREAD, resolveDir: root },
      bundle: true,
      platform: 'node',
      write: false,
    }).outputFiles;
    const cells = new Int32Array(new SharedArrayBuffer(4 * Cell.count));
    const { port1: answers, port2 } = new MessageChannel();
    const thread = new Worker(script.text, { eval: true, workerData: { cells, answers: port2 }, transferList: [port2] });
    const messages = on(thread, 'message');
    const next = async () => (await messages.next()).value[0];
    function post(message) {
      answers.postMessage(message);
      Atomics.add(cells, Cell.sent, 1);
      Atomics.notify(cells, Cell.sent);
    }

    post('the callbacks');
    const first = await next();
    const second = await next();
    post({ to: first.id, value: 'late' });
    post({ to: second.id, value: 'wanted' });
    assert.equal(await next(), 'wanted');
    answers.close();
  });
});
