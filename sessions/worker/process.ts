import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { workerDidNotStart } from '../../common/errors/engine';
import { FirstChanceError } from '../../common/errors/error';
import { readLines } from '../../common/lines';
import { sameSecret } from '../../common/secret';
import { mapStrings } from '../../common/text';
import { within } from '../../common/time';
import {
  CODE_CACHE_VARIABLE,
  PORT_VARIABLE,
  SCRATCH_VARIABLE,
  TOKEN_VARIABLE,
  type Args,
  type FromWorker,
  type ModuleIdentity,
  type Operation,
  type Result,
  type ToWorker,
  type WorkerEvent,
} from '../../protocol';
import { homeFolder } from '../../host/home';
import type { Launcher, WindowsProcess } from '../../host/launcher';
import { removeQuietly, scratchFolder } from '../../host/scratch';
import { Receipts } from './receipts';
import { WorkerGone, type CallListener, type PendingCall, type Worker } from './worker';

/** Judged: Wine's first start, or a virus scanner's first look at the engine, can take tens of seconds. */
const START_LIMIT = 60_000;
/** Judged: a killed process goes at once, unless it is stuck in the kernel; then waiting is no help. */
const KILL_LIMIT = 5000;
/** Judged: a worker that closes its channel is usually exiting, and its own exit status says more than a kill's. */
const EXIT_LIMIT = 1000;
/** Room for the line that holds the token. */
const LONGEST_GREETING = 256;

class WorkerProcess implements Worker {
  readonly exited: Promise<string>;
  onEvent?: Worker['onEvent'];
  untilShown?: Worker['untilShown'];
  onWanted?: Worker['onWanted'];
  channel?: Socket;
  private gone?: WorkerGone;
  private lastWords = '';
  private lastId = 0;
  private readonly receipts = new Receipts(
    async () => this.untilShown?.(),
    (shown) => this.send({ shown }),
  );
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

  /** Turns the engine's paths into this computer's. */
  private localised<T>(value: T): T {
    return mapStrings(value, (text, key) => (key === 'file' || key.endsWith('_path') ? this.launcher.paths.fromEngine(text) : text));
  }

  /** The engine thread is waiting, so even a failed search is answered. */
  private async answer(question: number, wanted: ModuleIdentity[]): Promise<void> {
    const symbols = await this.onWanted?.(wanted).catch(() => undefined);
    this.send({ answer: question, symbols: symbols ?? {} });
  }

  receive(message: FromWorker): void {
    if ('event' in message) this.receiveEvent(message.event);
    else if ('question' in message) void this.answer(message.question, message.wanted);
    // Output that belongs to no request is what a failing worker says last.
    else if ('output' in message && message.id === 0) this.lastWords = message.output;
    else if ('id' in message) this.receiveForCall(message);
  }

  private receiveEvent(event: WorkerEvent): void {
    this.onEvent?.(this.localised(event));
    if (event.type === 'output') this.receipts.received(event.text);
  }

  private receiveForCall(message: Extract<FromWorker, { id: number }>): void {
    const call = this.calls.get(message.id);
    if ('output' in message) return call?.onOutput?.(message.output);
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

  input(text: string, close: boolean): void {
    this.send({ input: text, close });
  }

  async kill(): Promise<void> {
    this.process.child.kill('SIGKILL');
    await within(KILL_LIMIT, this.exited);
  }
}

/** Starts a worker, and waits until it has proved over the loopback that it is ours. */
export async function startWorker(launcher: Launcher, script: string): Promise<Worker> {
  const token = randomBytes(24).toString('hex');
  const server = createServer({ noDelay: true });
  const strangers = new Set<Socket>();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    const scratch = scratchFolder();
    const started = launcher.start(script, {
      [PORT_VARIABLE]: String((server.address() as AddressInfo).port),
      [TOKEN_VARIABLE]: token,
      [SCRATCH_VARIABLE]: launcher.paths.toEngine(scratch),
      [CODE_CACHE_VARIABLE]: launcher.paths.toEngine(homeFolder('code-1')),
    });
    const worker = new WorkerProcess(launcher, await started);
    void worker.exited.then(() => removeQuietly(scratch));
    const connected = new Promise<true>((resolve) => {
      server.on('connection', (socket) => {
        strangers.add(socket.on('error', () => undefined));
        const onLine = (line: string): void => {
          if (worker.channel === socket) return worker.receive(JSON.parse(line) as FromWorker);
          if (worker.channel || !sameSecret(line, JSON.stringify({ token }))) {
            socket.destroy();
            return;
          }
          strangers.delete(socket);
          // A worker without its channel is of no use, whatever it is doing.
          worker.channel = socket.on('close', () => void within(EXIT_LIMIT, worker.exited).then(() => worker.kill()));
          resolve(true);
        };
        readLines(socket, onLine, {
          limit: () => (worker.channel === socket ? Infinity : LONGEST_GREETING),
          onTooLong: () => socket.destroy(),
        });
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
