import type { MessagePort } from 'node:worker_threads';
import type { ModuleIdentity, Request, WorkerEvent } from '../../protocol';

/** The cells of the memory that the two threads share. */
export const Cell = {
  /** Counts the messages sent to the engine thread, which sleeps on it. */
  sent: 0,
  /** The requests that the engine thread has not taken yet. */
  waiting: 1,
  /** The id of the request being served. */
  current: 2,
  /** The id of the request that was cancelled last. */
  cancelled: 3,
  /** 1 while the engine waits for the target. */
  running: 4,
  /** The id of the request whose output goes straight to the supervisor. */
  streaming: 5,
  /** 1 while the engine's output is passed on as the target's log. */
  echo: 6,
  /** 1 while the target must wait for its output to be shown. */
  held: 7,
  /** 1 once the I/O thread has done its part of starting the engine. */
  started: 8,
  count: 9,
} as const;

/** It asks for nothing, but like any request it makes the engine break in, and so come back from its wait. */
export const BREAK_IN: Request = { id: 0, op: 'break in', args: {} };

export type Output = Extract<WorkerEvent, { type: 'output' }>;

export interface ThreadData {
  cells: Int32Array;
  /** The memory of an `Outbox`. */
  outbox: SharedArrayBuffer;
  requests: MessagePort;
  /** Carries the `Callbacks`, and after them each `Answer`. */
  answers: MessagePort;
  output: MessagePort;
}

/** The I/O thread's IDebugOutputCallbacksWide and IDebugInputCallbacks. */
export interface Callbacks {
  output: bigint;
  input: bigint;
}

/** A way to end the engine's wait: a thread that starts in this process at this address. */
export interface Wake {
  pid: number;
  start: bigint;
}

/** What the engine thread asks and waits for. */
export type Question =
  /** For the supervisor; answered with a `SymbolAnswer`. */
  | { wanted: ModuleIdentity[] }
  /** Serve the target's standard streams; answered with the pipes' names. */
  | { pipes: { input: boolean; encoding?: string } }
  /** Answered once the target's output has been sent on. */
  | { drain: true };

export interface Answer {
  /** The question's id. */
  to: number;
  value: unknown;
}

/** From the engine thread to the I/O thread. */
export type Internal =
  /** A line for the supervisor. */
  | string
  /** It is counted before it is sent on. */
  | { output: Output }
  /** The outbox has lines. */
  | { outbox: true }
  /** The IDebugControl to interrupt. */
  | { control: bigint }
  | { id: number; question: Question }
  /** Break in after this many milliseconds; 0 calls that off. */
  | { watchdog: number }
  | { wake: Wake | undefined }
  | { exit: true };
