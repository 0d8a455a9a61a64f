import { parentPort, receiveMessageOnPort, workerData, type MessagePort } from 'node:worker_threads';
import { interrupted } from '../../common/errors/session';
import type { FromWorker, Request, WorkerEvent } from '../../protocol';
import { Cell, type Callbacks, type Internal, type ThreadData } from './shared';

const { cells, requests, answers, output } = workerData as ThreadData;

function waitOn(port: MessagePort, limit: number, giveUp: () => boolean): { message: unknown } | undefined {
  for (const end = Date.now() + limit; ;) {
    const seen = Atomics.load(cells, Cell.sent);
    const received = receiveMessageOnPort(port);
    if (received || Date.now() >= end || giveUp()) return received;
    Atomics.wait(cells, Cell.sent, seen, limit === Infinity ? Infinity : 50);
  }
}

/** The engine thread's side of the worker. That thread has no event loop: it sleeps here or inside the engine. */
export const link = {
  callbacks: waitOn(answers, Infinity, () => false)!.message as Callbacks,

  tell(message: Internal): void {
    parentPort?.postMessage(message);
  },

  send(message: FromWorker): void {
    link.tell(`${JSON.stringify(message)}\n`);
  },

  emit(event: WorkerEvent): void {
    link.send({ event });
  },

  /** Adds to the output of the request that is being served. */
  print(text: string): void {
    link.send({ id: Atomics.load(cells, Cell.current), output: text });
  },

  /** Runs `question`, then waits for the I/O thread's answer; `undefined` on cancellation or after `limit`. */
  ask<Answer>(question: () => void, limit: number): Answer | undefined {
    while (receiveMessageOnPort(answers));
    question();
    return waitOn(answers, limit, link.isCancelled)?.message as Answer | undefined;
  },

  nextRequest(limit = Infinity): Request | undefined {
    const request = waitOn(requests, limit, () => false)?.message as Request | undefined;
    if (request) Atomics.sub(cells, Cell.waiting, 1);
    return request;
  },

  hasRequest: (): boolean => Atomics.load(cells, Cell.waiting) > 0,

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
