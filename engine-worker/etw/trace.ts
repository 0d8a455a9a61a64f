import { join } from 'node:path';
import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { etwFailed } from '../../common/errors/target';
import type { EtwEvent, Result, TargetSpec } from '../../protocol';
import { hresultFromWin32, reasonFor } from '../engine';
import { enableTrace } from './api';
import type { ConsumerData } from './consumer-thread';
import { Counter } from './counters';
import { hasEtw } from './libraries';
import { providerId } from './providers';
import { eventsLost, SESSION_NAME, startSession, stopSession, sweepTraces } from './session';

const EVENT_CONTROL_CODE_ENABLE_PROVIDER = 1;
const TRACE_LEVEL_VERBOSE = 5;
const ERROR_TIMEOUT = 1460;
/** A thread starts in well under a second; this is for one that never does. */
const START_LIMIT_MS = 10_000;

/** One real-time trace. Its events are read and decoded on a thread of their own. */
export class EtwTrace {
  private readonly events = new MessageChannel();
  private readonly counters = new Int32Array(new SharedArrayBuffer(Object.keys(Counter).length * Int32Array.BYTES_PER_ELEMENT));
  /** Taken from the port, but too large for the last page. */
  private next?: EtwEvent;

  constructor({ provider, level = TRACE_LEVEL_VERBOSE, keywords = '0' }: Extract<TargetSpec, { kind: 'etw' }>) {
    if (!hasEtw()) throw etwFailed('Wine has no ETW; it only pretends to start a trace', 'Run FirstChance on Windows for this.');
    const id = providerId(provider);
    sweepTraces();
    const { error, handle } = startSession();
    this.check(error);
    this.check(this.startConsumer());
    this.check(enableTrace(handle, id, EVENT_CONTROL_CODE_ENABLE_PROVIDER, level, BigInt(keywords), 0, 0, null));
  }

  private check(win32Error: number): void {
    if (win32Error === 0) return;
    this.stop();
    throw etwFailed(reasonFor(hresultFromWin32(win32Error)), 'It needs an administrator, or a member of Performance Log Users.');
  }

  /** Returns a Win32 error, or 0. */
  private startConsumer(): number {
    const workerData: ConsumerData = { name: SESSION_NAME, events: this.events.port2, counters: this.counters };
    new Worker(join(__dirname, 'etw-thread.js'), { workerData, transferList: [this.events.port2], stdout: true, stderr: true }).unref();
    if (Atomics.wait(this.counters, Counter.started, 0, START_LIMIT_MS) === 'timed-out') return ERROR_TIMEOUT;
    return Atomics.load(this.counters, Counter.started) - 1;
  }

  /** The oldest events: as many as fit into `bytes` of JSON, but at least one. */
  take(limit: number, bytes = Infinity): Result<'etw_events'> {
    const events: EtwEvent[] = [];
    let size = 0;
    while (events.length < limit) {
      this.next ??= receiveMessageOnPort(this.events.port1)?.message as EtwEvent | undefined;
      if (!this.next) break;
      size += Buffer.byteLength(JSON.stringify(this.next));
      if (size > bytes && events.length > 0) break;
      events.push(this.next);
      this.next = undefined;
    }
    const heldBefore = Atomics.sub(this.counters, Counter.held, events.length);
    return {
      events,
      remaining: Math.max(0, heldBefore - events.length),
      lost: eventsLost() + Atomics.load(this.counters, Counter.dropped),
    };
  }

  stop(): void {
    stopSession();
  }
}
