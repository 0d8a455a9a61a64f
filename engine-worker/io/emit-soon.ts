import { workerData } from 'node:worker_threads';
import type { WorkerEvent } from '../../protocol';
import { link } from './link';
import { Outbox } from './outbox';
import type { ThreadData } from './shared';

const outbox = new Outbox((workerData as ThreadData).outbox);

/** On the engine thread, for events that come in floods. They are sent after a moment, or else before whatever is sent next. */
export function emitSoon(event: WorkerEvent): void {
  const outcome = outbox.put(`${JSON.stringify({ event })}\n`);
  if (outcome === 'first') link.tell({ outbox: true });
  if (outcome === 'full') link.emit(event);
}
