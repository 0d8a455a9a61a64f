import { join } from 'node:path';
import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { etwFailed } from '../../common/errors/target';
import { reasonFor } from '../engine';
import type { EtwEvent, Result, TargetSpec } from '../../protocol';
import { controlTrace, enableTrace, startTrace } from './api';
import type { ConsumerData } from './consumer-thread';
import { Counter } from './counters';
import { Control, hasEtw, properties, providerId, SESSION_NAME, sweepTraces } from './session';

const [ENABLE, VERBOSE, START_LIMIT, EVENTS_LOST] = [1, 5, 10_000, 88];

/** One real-time trace. Its events are read and decoded on a thread of their own. */
export class EtwTrace {
  private readonly events = new MessageChannel();
  private readonly counters = new Int32Array(new SharedArrayBuffer(12));
  private next?: EtwEvent;

  constructor({ provider, level = VERBOSE, keywords = '0' }: Extract<TargetSpec, { kind: 'etw' }>) {
    if (!hasEtw()) throw etwFailed('Wine has no ETW; it only pretends to start a trace', 'Run FirstChance on Windows for this.');
    const [id, handle] = [providerId(provider), Buffer.alloc(8)];
    sweepTraces();
    const status =
      startTrace(handle, SESSION_NAME, properties(false)) ||
      this.consume() ||
      enableTrace(handle.readBigUInt64LE(), id, ENABLE, level, BigInt(keywords), 0, 0, null);
    if (status === 0) return;
    this.stop();
    throw etwFailed(reasonFor((0x80070000 | status) >>> 0), 'It needs an administrator, or a member of Performance Log Users.');
  }

  /** Returns a Win32 error, or 0. */
  private consume(): number {
    const workerData: ConsumerData = { name: SESSION_NAME, events: this.events.port2, counters: this.counters };
    new Worker(join(__dirname, 'etw-thread.js'), { workerData, transferList: [this.events.port2], stdout: true, stderr: true }).unref();
    const TIMEOUT = 1460;
    return Atomics.wait(this.counters, Counter.started, 0, START_LIMIT) === 'timed-out'
      ? TIMEOUT
      : Atomics.load(this.counters, Counter.started) - 1;
  }

  take(limit: number, bytes = Infinity): Result<'etw_events'> {
    const events: EtwEvent[] = [];
    for (
      let size = 0;
      events.length < limit && (this.next ??= receiveMessageOnPort(this.events.port1)?.message as EtwEvent | undefined);
      this.next = undefined
    ) {
      if ((size += Buffer.byteLength(JSON.stringify(this.next))) > bytes && events.length) break;
      events.push(this.next);
    }
    const state = properties();
    controlTrace(0, SESSION_NAME, state, Control.query);
    return {
      events,
      remaining: Atomics.sub(this.counters, Counter.held, events.length) - events.length,
      lost: state.readUInt32LE(EVENTS_LOST) + Atomics.load(this.counters, Counter.dropped),
    };
  }

  stop(): void {
    controlTrace(0, SESSION_NAME, properties(), Control.stop);
  }
}
