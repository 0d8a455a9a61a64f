// The worker's I/O thread. It owns the channel, takes the engine's output, and interrupts the engine thread.
// The engine calls the output callback from threads of its own, and koffi queues such calls to the registering thread;
// were that the engine thread, both would wait for ever.
import { connect } from 'node:net';
import type { MessagePort, Worker } from 'node:worker_threads';
import { messageOf } from '../common/errors/error';
import type { Advice } from '../common/errors/remedy';
import { readLines } from '../common/lines';
import { attempt, wrap } from './com/call';
import {
  DEBUG_INTERRUPT_ACTIVE,
  DEBUG_OUTPUT_DEBUGGEE,
  DEBUG_OUTPUT_EXTENSION_WARNING,
  DEBUG_OUTPUT_NORMAL,
} from './com/constants.generated';
import { implement } from './com/implement';
import type { IDebugControl7 } from './com/interfaces.generated';
import { Backlog } from './io/backlog';
import { debugText } from './io/debug-text';
import { Outbox } from './io/outbox';
import { BREAK_IN, Cell, type Answer, type Callbacks, type Internal, type Question, type ThreadData, type Wake } from './io/shared';
import { TargetStreams } from './io/streams';
import { PORT_VARIABLE, type FromWorker, type OutputCategory, type ToWorker } from '../protocol';
import { exitNow } from './win32/library';
import { prepareThread, wake } from './wine';

/** How long the engine thread gets to release its target once nobody is listening. The supervisor allows the same at its shutdown. */
const GRACE = 5000;
/** Judged: ample for a line to cross the loopback. */
const LAST_WORDS_LIMIT = 500;
/** How often a request that waits, or has been cancelled, is looked at again: too short for a person to notice. */
const POLL = 50;
/** A break-in takes a few milliseconds; one that has not worked after this long may have been lost. */
const FIRST_REPEAT = 250;
/**
 * Each break-in starts a thread in the target, and each thread makes every event dearer for the engine. At a fixed rate,
 * break-ins can come faster than a slow engine takes them in, and its wait never ends. So the gap doubles, up to a few seconds.
 */
const slower = (delay: number): number => Math.min(Math.max(2 * delay, FIRST_REPEAT), 4000);
/** These are reported as events. */
const EVENT_NOTICE = /^(ModLoad:|Breakpoint \d+ hit|\(\w+\.\w+\): )/;
/** What a breakpoint's commands print, and that one of them does not exist. */
const ECHOED = DEBUG_OUTPUT_NORMAL | DEBUG_OUTPUT_EXTENSION_WARNING;

export function serve(thread: Worker, { cells, outbox: outboxMemory, requests, answers, output }: ThreadData, token: string): void {
  const outbox = new Outbox(outboxMemory);
  const channel = connect({ port: Number(process.env[PORT_VARIABLE]), host: '127.0.0.1', noDelay: true });
  const send = (message: FromWorker): boolean => channel.write(`${JSON.stringify(message)}\n`);
  const streams = new TargetStreams(sendOutput);
  const backlog = new Backlog({ holdStreams: (held) => streams.hold(held), holdTarget });
  let control: IDebugControl7 | undefined;
  let reminder: NodeJS.Timeout | undefined;
  let watchdog: NodeJS.Timeout | undefined;
  let waker: Wake | undefined;
  /** The question that the supervisor has yet to answer. */
  let openQuestion: number | undefined;

  function emptyOutbox(): void {
    const lines = outbox.take();
    if (lines) channel.write(lines);
  }

  function sendOutput(category: OutputCategory, text: string, next?: Advice): void {
    emptyOutbox();
    send({ event: { type: 'output', category, text, next } });
    backlog.sent(text);
  }

  function holdTarget(held: boolean): void {
    Atomics.store(cells, Cell.held, Number(held));
    // This may be inside the engine's output callback, from where the engine must not be called.
    if (held) setImmediate(() => receive(BREAK_IN));
  }

  function interrupt(): void {
    attempt(() => control?.SetInterrupt(DEBUG_INTERRUPT_ACTIVE));
  }

  function breakIn(): void {
    if (!waker || !wake(waker)) interrupt();
  }

  function fail(error: unknown): void {
    channel.end(`${JSON.stringify({ id: 0, output: messageOf(error) })}\n`, () => exitNow(1));
    setTimeout(() => exitNow(1), LAST_WORDS_LIMIT);
  }

  function post(to: MessagePort, message: unknown): void {
    to.postMessage(message);
    Atomics.add(cells, Cell.sent, 1);
    Atomics.notify(cells, Cell.sent);
  }

  function answer(to: number, value: unknown): void {
    post(answers, { to, value } satisfies Answer);
  }

  async function onQuestion(id: number, question: Question): Promise<void> {
    if ('pipes' in question) answer(id, await streams.serve(question.pipes));
    else if ('drain' in question) answer(id, await streams.drained());
    // With the supervisor gone, the engine thread must not wait: it has a target to release.
    else if (channel.destroyed) answer(id, undefined);
    else {
      openQuestion = id;
      send({ question: id, wanted: question.wanted });
    }
  }

  /** An interrupt that comes just before the engine starts to wait is lost, so it is repeated for as long as it is needed. */
  function interruptIfNeeded(delay = FIRST_REPEAT): void {
    const cell = (index: number): number => Atomics.load(cells, index);
    const cancelled = cell(Cell.current) !== 0 && cell(Cell.current) === cell(Cell.cancelled);
    clearTimeout(reminder);
    if (!cancelled && cell(Cell.waiting) === 0) return;
    if (cell(Cell.running) === 1) {
      breakIn();
      reminder = setTimeout(() => interruptIfNeeded(slower(delay)), delay);
    } else {
      if (cancelled) interrupt();
      reminder = setTimeout(interruptIfNeeded, POLL);
    }
  }

  function breakInAfter(delay: number): void {
    watchdog = setTimeout(() => {
      breakIn();
      breakInAfter(slower(delay));
    }, delay);
  }

  function receive(message: ToWorker): void {
    if ('input' in message) return streams.write(message.input, message.close);
    if ('shown' in message) return backlog.taken(message.shown);
    if ('answer' in message) return answer(message.answer, message.symbols);
    if ('cancel' in message) Atomics.store(cells, Cell.cancelled, message.cancel);
    else {
      Atomics.add(cells, Cell.waiting, 1);
      post(requests, message);
    }
    interruptIfNeeded();
  }

  function onEngineOutput(mask: number, text: string | null): void {
    const id = Atomics.load(cells, Cell.streaming);
    if (!text) return;
    // The engine thread learns from these that a `!` command does not exist.
    if (id && mask & DEBUG_OUTPUT_EXTENSION_WARNING) output.postMessage(text);
    if (mask & DEBUG_OUTPUT_DEBUGGEE) sendOutput('debug', debugText(text));
    else if (id) send({ id, output: text });
    else if (Atomics.load(cells, Cell.echo) && mask & ECHOED && !EVENT_NOTICE.test(text)) sendOutput('log', text);
    else output.postMessage(text);
  }

  /** Nobody can answer a prompt, so each gets an empty line. */
  function answerPrompt(): void {
    setImmediate(() => attempt(() => control?.ReturnInputWide('')));
  }

  async function onInternal(message: Internal): Promise<void> {
    if (typeof message === 'object' && 'outbox' in message) return void setTimeout(emptyOutbox, POLL);
    emptyOutbox();
    if (typeof message === 'string') channel.write(message);
    else if ('output' in message) sendOutput(message.output.category, message.output.text, message.output.next);
    else if ('control' in message) control = wrap('IDebugControl7', message.control);
    else if ('wake' in message) waker = message.wake;
    else if ('question' in message) await onQuestion(message.id, message.question);
    else if ('watchdog' in message) {
      clearTimeout(watchdog);
      if (message.watchdog) breakInAfter(message.watchdog);
    } else exitNow(0);
  }

  prepareThread();
  process.on('uncaughtException', fail);
  post(answers, {
    output: implement('IDebugOutputCallbacksWide', { Output: onEngineOutput }, fail),
    input: implement('IDebugInputCallbacks', { StartInput: answerPrompt }, fail),
  } satisfies Callbacks);
  thread.on('message', (message: Internal) => void onInternal(message).catch(fail)).on('error', fail);

  send({ token });
  readLines(channel, (line) => receive(JSON.parse(line) as ToWorker));
  channel
    .on('error', () => undefined)
    .on('close', () => {
      if (openQuestion) answer(openQuestion, undefined);
      receive({ cancel: Atomics.load(cells, Cell.current) });
      receive({ id: -1, op: 'close', args: {} });
      setTimeout(() => exitNow(1), GRACE);
    });
}
