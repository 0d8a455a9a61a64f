// Pages of a container whose elements can only be reached one after another.
import type { Target } from '../../target/target';
import type { Datum } from '../datum';
import type { View } from './view';

/** A shorter walk is as soon done again, and those for a value's one line are many. */
const SHORTEST_KEPT_WALK = 50;
/** Judged: a few readers, each at its own place. */
const MOST_KEPT_WALKS = 4;
/** A page may start a little before the last one: an editor's user scrolls back. */
const KEPT_BEHIND = 1000;
/** From this many elements on, reading memory in large blocks saves more than it wastes. */
const FAR = 500;

/** Runs a walk that may pass this many elements. */
export function walkingFar<T>({ memory }: Target, elements: number, walk: () => T): T {
  return elements > FAR ? memory.inBlocks(walk) : walk();
}

class Walk {
  private readonly rest: Generator<Datum, void>;
  /** The last elements that it has passed. */
  private recent: Datum[] = [];
  /** The index of the first of them. */
  first = 0;

  constructor(
    readonly container: string,
    readonly view: View,
  ) {
    this.rest = view.walk!();
  }

  /** How many elements it has passed. */
  get position(): number {
    return this.first + this.recent.length;
  }

  /** The elements from `start` up to `end`, or up to the container's own. */
  slice(start: number, end: number): Datum[] {
    const dropped = Math.min(this.recent.length, Math.max(0, start - KEPT_BEHIND - this.first));
    this.recent = this.recent.slice(dropped);
    this.first += dropped;
    while (this.position < end) {
      const { value } = this.rest.next();
      if (!value) break;
      if (this.first < start - KEPT_BEHIND) this.first++;
      else this.recent.push(value);
    }
    return this.recent.slice(start - this.first, end - this.first);
  }
}

/** Of the kept walks, takes out the one that has least far to go. */
function takeNearest(kept: Walk[], container: string, start: number): Walk | undefined {
  const usable = kept.filter((walk) => walk.container === container && walk.first <= start);
  const [nearest] = usable.sort((a, b) => b.position - a.position);
  if (nearest) kept.splice(kept.indexOf(nearest), 1);
  return nearest;
}

/** A walk goes on from where an earlier page ended, so paging through a container takes linear time. */
export function pageByWalking(datum: Datum, view: View, start: number, limit: number): { elements: Datum[]; more: boolean } {
  const { target } = datum;
  const isKept = start + limit > SHORTEST_KEPT_WALK && datum.address !== undefined && !view.endsWithRequest;
  const kept = isKept ? target.whileStopped('walks', (): Walk[] => []) : [];
  const container = `${datum.address} ${datum.type.name}`;
  // It is put back only after it has succeeded: a generator that has thrown would pass for the container's end.
  const walk = takeNearest(kept, container, start) ?? new Walk(container, view);

  const sizePromisesMore = view.count !== undefined && start + limit < view.count;
  // Otherwise only one more step can tell. Past the size, it finds links that should have ended.
  const end = start + limit + (sizePromisesMore ? 0 : 1);
  const found = walkingFar(target, end - walk.position, () => walk.slice(start, end));

  kept.push(walk);
  if (kept.length > MOST_KEPT_WALKS) kept.shift();
  view.warning ??= walk.view.warning;
  return { elements: found.slice(0, limit), more: walk.position >= end };
}
