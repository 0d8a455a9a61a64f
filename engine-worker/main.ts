// The engine's thread is started first, so that the two threads load their code side by side.
import { join } from 'node:path';
import { MessageChannel, Worker } from 'node:worker_threads';
import { outboxMemory } from './io/outbox';
import { Cell, type ThreadData } from './io/shared';
import { TOKEN_VARIABLE } from '../protocol/messages';

const token = process.env[TOKEN_VARIABLE] ?? '';
// Programs that the engine starts inherit this environment.
delete process.env[TOKEN_VARIABLE];
delete process.env.ELECTRON_RUN_AS_NODE;

const cells = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT * Cell.count));
const requests = new MessageChannel();
const answers = new MessageChannel();
const output = new MessageChannel();
const outbox = outboxMemory();
const workerData: ThreadData = { cells, outbox, requests: requests.port2, answers: answers.port2, output: output.port2 };
const transferList = [requests.port2, answers.port2, output.port2];
const thread = new Worker(join(__dirname, 'engine-start.js'), { workerData, transferList, stdout: true, stderr: true });

void Promise.all([import('./io-thread'), import('./wine-start')]).then(([{ serve }, { startEngineAhead, prepareSignatureChecks }]) => {
  serve(thread, { cells, outbox, requests: requests.port1, answers: answers.port1, output: output.port1 }, token);
  startEngineAhead();
  Atomics.store(cells, Cell.started, 1);
  Atomics.notify(cells, Cell.started);
  prepareSignatureChecks();
});
