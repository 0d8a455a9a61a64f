import type { ExceptionFilter, Owner, WorkerEvent } from '../protocol';
import type { Actor } from './access/actor';

export type SessionChange =
  | Exclude<WorkerEvent, { type: 'guard' }>
  /** Memory, registers, variables or symbols may be different. */
  | { type: 'changed' }
  /** What someone did, in words, for the others to see. */
  | { type: 'action'; text: string }
  | { type: 'exception-stops'; owner: Owner; filters: ExceptionFilter[] }
  | { type: 'retired'; session_id: string }
  | { type: 'restarted' }
  | { type: 'ended'; why: string };

export type SessionEvent = SessionChange & { seq: number; by?: Actor['kind'] };

export type JournalListener = (event: SessionEvent, actor?: Actor) => void;

/** These keep a chatty program's journal to a few megabytes, and are far more than a caller reads between two stops. */
const MOST_EVENTS = 2000;
const MOST_TEXT = 1 << 20;

/** A session's recent events. When it is full the oldest go, but never a stop. */
export class Journal {
  private readonly listeners = new Set<JournalListener>();
  private readonly stops: SessionEvent[] = [];
  private readonly others: SessionEvent[] = [];
  private textSize = 0;
  last = 0;

  add(change: SessionChange, actor?: Actor): void {
    this.last++;
    const event: SessionEvent = { seq: this.last, ...change, by: actor?.kind };
    if (event.type === 'stopped' || event.type === 'exited') this.stops.push(event);
    else this.others.push(event);
    if (event.type === 'output') this.textSize += event.text.length;
    while (this.others.length > MOST_EVENTS || this.textSize > MOST_TEXT) {
      const dropped = this.others.shift();
      if (dropped?.type === 'output') this.textSize -= dropped.text.length;
    }
    for (const listener of [...this.listeners]) listener(event, actor);
  }

  since(seq: number): { events: SessionEvent[]; dropped: number } {
    const after = (events: SessionEvent[]): SessionEvent[] => events.slice(events.findLastIndex((event) => event.seq <= seq) + 1);
    const events = [...after(this.stops), ...after(this.others)].sort((a, b) => a.seq - b.seq);
    return { events, dropped: Math.max(0, this.last - seq) - events.length };
  }

  listen(listener: JournalListener): Disposable {
    this.listeners.add(listener);
    return { [Symbol.dispose]: () => this.listeners.delete(listener) };
  }
}
