// Exceptions that come in floods and stop nothing. The engine halts every thread for each exception that it tells us of, and is
// four times as fast when it passes one on by its own filters. So once a code floods, it is muted until the next stop.
import { exceptionName } from '../../analysis/codes/names';
import { hex } from '../../common/hex';
import * as C from '../com/constants.generated';
import { link } from '../io/link';
import type { EngineFilters, Filter } from './engine-filters';
import type { EventCallbacks } from './events';
import { companionsOf } from './exception-codes';

/** Judged: more than anyone reads, and enough to slow a program with many threads. */
const FLOOD = { count: 200, withinMs: 10_000 };

const passingFilter = (code: number): Filter => ({
  ExceptionCode: code,
  ExecutionOption: C.DEBUG_FILTER_SECOND_CHANCE_BREAK,
  ContinueOption: C.DEBUG_FILTER_GO_NOT_HANDLED,
});

function announce(code: number): void {
  const what = [hex(code), exceptionName(code)].filter(Boolean).join(' ');
  const text = `Exception ${what} is raised so often that it is no longer listed, until the next stop. An unhandled one still stops the program.`;
  link.emit({ type: 'output', category: 'notice', text });
}

export class Floods {
  private readonly counts = new Map<number, { count: number; since: number }>();
  private readonly announced = new Set<number>();
  /** Those that have flooded since the last stop. */
  readonly codes = new Set<number>();
  /** A code has begun to flood during this wait, which has to end for it to be muted. */
  hasNew = false;
  /** For one wait. */
  toMute: number[] = [];

  constructor(
    private readonly filters: EngineFilters,
    private readonly events: EventCallbacks,
  ) {}

  /** One more has been passed to the program. */
  count(code: number): void {
    if (this.codes.has(code)) return;
    const now = Date.now();
    const earlier = this.counts.get(code);
    const tally = earlier && now - earlier.since < FLOOD.withinMs ? earlier : { count: 0, since: now };
    this.counts.set(code, tally);
    if (++tally.count < FLOOD.count) return;
    this.codes.add(code);
    this.hasNew = true;
  }

  /** At a stop. */
  forget(): void {
    this.counts.clear();
    this.codes.clear();
    this.announced.clear();
  }

  /** Until the result is disposed of, the codes `toMute` are passed on unseen, and every other exception ends the wait. */
  mute(): Disposable | undefined {
    const { filters, events, toMute: codes } = this;
    this.toMute = [];
    this.hasNew = false;
    if (codes.length === 0) return undefined;
    const muted = codes.flatMap((code) => [code, ...companionsOf(code)]).map(passingFilter);
    // They may be the user's, from `sx` commands.
    const before = filters.read();
    const breaking = before.map((filter) => ({ ...filter, ExecutionOption: C.DEBUG_FILTER_BREAK }));
    if (filters.write([...breaking, ...muted])) {
      events.hearExceptions(false);
      for (const code of codes.filter((candidate) => !this.announced.has(candidate))) {
        this.announced.add(code);
        announce(code);
      }
    } else {
      filters.write(before);
    }
    const added = muted.filter(({ ExceptionCode }) => !before.some((filter) => filter.ExceptionCode === ExceptionCode));
    return {
      [Symbol.dispose]: () => {
        events.hearExceptions(true);
        filters.write([...before, ...added.map((filter) => ({ ...filter, ExecutionOption: C.DEBUG_FILTER_REMOVE }))]);
      },
    };
  }
}
