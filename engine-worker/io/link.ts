import { parentPort, receiveMessageOnPort, workerData, type MessagePort } from 'node:worker_threads';
import { interrupted } from '../../common/errors/session';
import type { Progress } from '../../common/progress';
import type { FromWorker, Request, WorkerEvent } from '../../protocol';
import { Cell, type Answer, type Callbacks, type Internal, type Question, type ThreadData } from './shared';

/** A cancellation does not wake a sleeper, so one with a limit looks this often. Judged: sooner than a person notices. */
const POLL_INTERVAL = 50;
/** As long as the supervisor waits for a worker. */
const START_LIMIT = 60_000;

const { cells, requests, answers, output } = workerData as ThreadData;
let lastQuestion = 0;

/** The port's next message; `undefined` at `deadline`, or when `giveUp` says so. */
function receive<Message>(port: MessagePort, deadline = Infinity, giveUp = (): boolean => false): Message | undefined {
  for (;;) {
    const seen = Atomics.load(cells, Cell.sent);
    const received = receiveMessageOnPort(port);
    if (received) return received.message as Message;
    if (Date.now() >= deadline || giveUp()) return undefined;
    Atomics.wait(cells, Cell.sent, seen, deadline === Infinity ? Infinity : POLL_INTERVAL);
  }
}

/** The engine thread's side of the worker. That thread has no event loop: it sleeps here or inside the engine. */
export const link = {
  callbacks: receive<Callbacks>(answers)!,

  /** If the I/O thread fails at its part, it ends the process. */
  untilStarted(): void {
    Atomics.wait(cells, Cell.started, 0, START_LIMIT);
  },

  tell(message: Internal): void {
    parentPort?.postMessage(message);
  },

  send(message: FromWorker): void {
    link.tell(`${JSON.stringify(message)}\n`);
  },

  emit(event: WorkerEvent): void {
    if (event.type === 'output') link.tell({ output: event });
    else link.send({ event });
  },

  /** Adds to the output of the request that is being served. */
  print(text: string): void {
    link.send({ id: Atomics.load(cells, Cell.current), output: text });
  },

  /** Of the request that is being served. */
  progress(progress: Progress): void {
    link.send({ id: Atomics.load(cells, Cell.current), progress });
  },

  /** Waits for the answer; `undefined` on cancellation or after `limit`. Late answers to earlier questions are dropped. */
  ask<Value>(question: Question, limit: number): Value | undefined {
    lastQuestion++;
    link.tell({ id: lastQuestion, question });
    const deadline = Date.now() + limit;
    for (;;) {
      const answer = receive<Answer>(answers, deadline, link.isCancelled);
      if (!answer || answer.to === lastQuestion) return answer?.value as Value | undefined;
    }
  },

  nextRequest(limit = Infinity): Request | undefined {
    const request = receive<Request>(requests, Date.now() + limit);
    if (request) Atomics.sub(cells, Cell.waiting, 1);
    return request;
  },

  hasRequest: (): boolean => Atomics.load(cells, Cell.waiting) > 0,

  isHeld: (): boolean => Atomics.load(cells, Cell.held) === 1,

  serving(id: number): void {
    Atomics.store(cells, Cell.current, id);
  },

  isCancelled(): boolean {
    const id = Atomics.load(cells, Cell.current);
    return id !== 0 && id === Atomics.load(cells, Cell.cancelled);
  },

  /** Long loops of our own call this: the engine's interrupt does not reach them. */
  checkCancelled(): void {
    if (link.isCancelled()) throw interrupted();
  },

  setRunning(running: boolean, echo = false): void {
    Atomics.store(cells, Cell.echo, Number(echo));
    Atomics.store(cells, Cell.running, running ? 1 : 0);
  },

  /** While on, the engine's output goes to the supervisor as it comes. */
  setStreaming(on: boolean): void {
    Atomics.store(cells, Cell.streaming, on ? Atomics.load(cells, Cell.current) : 0);
  },

  /** What the engine has printed since this was last called. */
  takeOutput(): string {
    let text = '';
    for (let piece = receiveMessageOnPort(output); piece; piece = receiveMessageOnPort(output)) text += String(piece.message);
    return text;
  },
};
