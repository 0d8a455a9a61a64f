import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { workerDidNotStart } from '../../common/errors/engine';
import { FirstChanceError } from '../../common/errors/error';
import { readLines } from '../../common/lines';
import { sameSecret } from '../../common/secret';
import { mapStrings } from '../../common/text';
import { within } from '../../common/time';
import { PORT_VARIABLE, TOKEN_VARIABLE, type Args, type FromWorker, type Operation, type Result, type ToWorker } from '../../protocol';
import type { Launcher, WindowsProcess } from '../../host/launcher';
import { WorkerGone, type CallListener, type PendingCall, type Worker } from './worker';

const START_LIMIT = 60_000;

class WorkerProcess implements Worker {
  readonly exited: Promise<string>;
  onEvent?: Worker['onEvent'];
  onWanted?: Worker['onWanted'];
  channel?: Socket;
  private gone?: WorkerGone;
  private lastWords = '';
  private lastId = 0;
  private readonly calls = new Map<number, CallListener & { resolve(result: never): void; reject(error: Error): void }>();

  constructor(
    readonly launcher: Launcher,
    private readonly process: WindowsProcess,
  ) {
    this.exited = new Promise<unknown>((resolve) =>
      process.child.once('exit', (code, signal) => resolve(signal ?? code)).once('error', resolve),
    ).then((status) => {
      const details =
        `${this.lastWords} ${process.logTail()}`.trim() ||
        `It ended with ${typeof status === 'number' ? `status ${status}` : String(status)}.`;
      this.gone = new WorkerGone(details);
      this.channel?.destroy();
      for (const call of this.calls.values()) call.reject(this.gone);
      return details;
    });
  }

  get pid(): number | undefined {
    return this.process.child.pid;
  }

  private send(message: ToWorker): void {
    this.channel?.write(`${JSON.stringify(message)}\n`);
  }

  private localised<T>(value: T): T {
    return mapStrings(value, (text, key) => (key === 'file' || key.endsWith('_path') ? this.launcher.paths.fromEngine(text) : text));
  }

  receive(message: FromWorker): void {
    if ('event' in message) return this.onEvent?.(this.localised(message.event));
    if ('wanted' in message)
      return void (this.onWanted?.(message.wanted) ?? Promise.resolve({})).catch(() => ({})).then((symbols) => this.send({ symbols }));
    if ('token' in message) return;
    const call = this.calls.get(message.id);
    if ('output' in message) return message.id ? call?.onOutput?.(message.output) : void (this.lastWords = message.output);
    if ('progress' in message) return call?.onProgress?.(message.progress);
    this.calls.delete(message.id);
    if ('error' in message) call?.reject(new FirstChanceError(message.error));
    else call?.resolve(this.localised(message.result) as never);
  }

  call<Op extends Operation>(op: Op, args: Args<Op>, listener?: CallListener): PendingCall<Op> {
    const id = ++this.lastId;
    const result = new Promise<Result<Op>>((resolve, reject) =>
      this.gone ? reject(this.gone) : this.calls.set(id, { ...listener, resolve, reject }),
    );
    this.send({ id, op, args });
    return { result, cancel: () => this.send({ cancel: id }) };
  }

  input(text: string): void {
    this.send({ input: text });
  }

  async kill(): Promise<void> {
    this.process.child.kill('SIGKILL');
    await within(5000, this.exited);
  }
}

/** Starts a worker, and waits until it has proved over the loopback that it is ours. */
export async function startWorker(launcher: Launcher, script: string): Promise<Worker> {
  const token = randomBytes(24).toString('hex');
  const server = createServer({ noDelay: true });
  const strangers = new Set<Socket>();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    const started = launcher.start(script, { [PORT_VARIABLE]: String((server.address() as AddressInfo).port), [TOKEN_VARIABLE]: token });
    const worker = new WorkerProcess(launcher, await started);
    const connected = new Promise<true>((resolve) => {
      server.on('connection', (socket) => {
        strangers.add(socket.on('error', () => undefined));
        const onLine = (line: string): void => {
          if (worker.channel === socket) return worker.receive(JSON.parse(line) as FromWorker);
          if (worker.channel || !sameSecret(line, JSON.stringify({ token }))) return void socket.destroy();
          strangers.delete(socket);
          // A worker without its channel is of no use, whatever it is doing.
          worker.channel = socket.on('close', () => void within(1000, worker.exited).then(() => worker.kill()));
          resolve(true);
        };
        readLines(socket, onLine, { limit: () => (worker.channel === socket ? Infinity : 256), onTooLong: () => socket.destroy() });
      });
    });
    const outcome = await within(START_LIMIT, Promise.race([connected, worker.exited]));
    if (outcome === true) return worker;
    await worker.kill();
    throw workerDidNotStart(outcome ?? `It did not connect within ${START_LIMIT / 1000} seconds.`);
  } finally {
    server.close();
    for (const socket of strangers) socket.destroy();
  }
}
