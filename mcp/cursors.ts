import { randomBytes } from 'node:crypto';
import { staleHandle } from '../common/errors/session';
import type { SessionView } from '../sessions/view';

export interface ListPlace {
  tool: string;
  /** Those of the call that started the list. */
  args: object;
  start: number;
  /** The whole list, where it was costly to make. */
  held?: unknown;
}

export interface TextPlace {
  text: string;
  offset: number;
}

interface Entry {
  place: ListPlace | TextPlace;
  /** Weak, because a cursor must not keep an ended session in memory. */
  owner?: { session: WeakRef<SessionView>; epoch: number };
}

/** An agent goes back to recent results only. The text limit holds four raw commands' largest output. */
const MOST_CURSORS = 500;
const MOST_TEXT = 32 << 20;

/** Where the rest of a result is. A cursor belongs to one stop of one session. */
export class Cursors {
  private readonly entries = new Map<string, Entry>();

  add(place: ListPlace | TextPlace, session?: SessionView): string {
    const cursor = `c${randomBytes(6).toString('hex')}`;
    this.entries.set(cursor, { place, owner: session && { session: new WeakRef(session), epoch: session.epoch } });
    if (this.entries.size > MOST_CURSORS) this.dropOldest();
    while ('text' in place && this.entries.size > 1 && this.textHeld() > MOST_TEXT) this.dropOldest();
    return cursor;
  }

  private dropOldest(): void {
    this.entries.delete(this.entries.keys().next().value!);
  }

  /** Several cursors may point into one text, which counts once. */
  private textHeld(): number {
    const texts = new Set([...this.entries.values()].map(({ place }) => ('text' in place ? place.text : '')));
    return [...texts].reduce((sum, text) => sum + text.length, 0);
  }

  get(cursor: string): { place: ListPlace | TextPlace; session?: SessionView } {
    const entry = this.entries.get(cursor);
    const session = entry?.owner?.session.deref();
    if (!entry || (entry.owner && session?.epoch !== entry.owner.epoch)) throw staleHandle('cursor');
    return { place: entry.place, session };
  }
}
