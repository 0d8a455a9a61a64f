// Finds the view of a value, and pages through a view's elements.
import type { Datum } from '../datum';
import type { Arena } from '../model';
import { natvisView } from '../natvis';
import { standardView } from './standard';
import { windowsTime } from './times';
import { arrayView, type View } from './view';

/** Ours come first for the standard types, since they can page and search; natvis covers the rest. */
export function viewOf(datum: Datum, arena: Arena, viewName?: string): View | undefined {
  const { type } = datum;
  if (type.kind === 'array') return arrayView(datum);
  return (type.kind === 'struct' ? standardView(datum) : undefined) ?? natvisView(datum, arena, viewName) ?? windowsTime(datum);
}

interface Page {
  /** Each is read when it is called, so one that cannot be read does not cost the others. */
  items: (() => Datum)[];
  more: boolean;
}

/** A walk through a linked container. `position` counts the elements that it has passed. */
interface Walk {
  view: View;
  rest: Generator<Datum, void>;
  position: number;
}

/** A shorter walk is as soon done again, and those for a value's one line are many. */
const SHORTEST_KEPT_WALK = 50;

/** The walk goes on from where the container's last page ended, so paging through it takes linear time. */
function pageByWalking(datum: Datum, view: View, start: number, limit: number): Page {
  const kept = datum.target.whileStopped('walks', () => new Map<string, Walk>());
  const key = `${datum.address} ${datum.type.name}`;
  const earlier = kept.get(key);
  kept.delete(key);
  const walk = earlier && earlier.position <= start ? earlier : { view, rest: view.walk!(), position: 0 };

  const items: Page['items'] = [];
  let more = true;
  while (more && items.length < limit) {
    const { value } = walk.rest.next();
    more = value !== undefined;
    if (value && walk.position >= start) items.push(() => value);
    walk.position++;
  }

  const sizePromisesMore = view.count !== undefined && walk.position < view.count;
  // Otherwise only one more step can tell. Past the size, it finds links that should have ended.
  if (more && !sizePromisesMore) more = !walk.rest.next().done;
  else if (more && walk.position > SHORTEST_KEPT_WALK) kept.set(key, walk);
  view.warning ??= walk.view.warning;
  return { items, more };
}

/** At most `limit` elements, from `start` on. */
export function elementsOf(datum: Datum, view: View, start: number, limit: number): Page {
  if (!view.at || view.count === undefined) return pageByWalking(datum, view, start, limit);
  const length = Math.max(0, Math.min(limit, view.count - start));
  return { items: Array.from({ length }, (_, index) => () => view.at!(start + index)), more: start + length < view.count };
}
