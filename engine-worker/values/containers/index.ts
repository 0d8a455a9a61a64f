// Finds the view of a value, and pages through a view's elements.
import { splitTemplate } from '../../../analysis/expression/type-names';
import type { Datum } from '../datum';
import type { Arena } from '../model';
import { natvisView } from '../natvis';
import { GNU } from './gnu';
import { MICROSOFT } from './microsoft';
import { argumentOf, arrayView, type View, type Visualizer } from './view';

const adaptor: Visualizer = (datum) => {
  const container = datum.member('c');
  return container && standardView(container);
};

function pair(datum: Datum): View | undefined {
  const first = datum.member('first');
  const second = datum.member('second');
  return first && second && { named: Object.entries({ first, second }) };
}

function atomic(datum: Datum): View | undefined {
  const type = argumentOf(datum, 0);
  // An atomic smart pointer has a layout of its own.
  if (!type || type.size > datum.type.size || /^std::(shared|weak)_ptr/.test(type.name)) return undefined;
  return { same: (datum.member('_Storage') ?? datum).part(0, type) };
}

/** The same in both libraries. */
const COMMON: Record<string, Visualizer> = {
  pair,
  atomic,
  stack: adaptor,
  queue: adaptor,
  priority_queue: adaptor,
};

function standardView(datum: Datum): View | undefined {
  if (!datum.type.name.startsWith('std::')) return undefined;
  const name = splitTemplate(datum.type.name).template.replace(/^std::(__cxx11::)?/, '');
  const from = (table: Record<string, Visualizer>): View | undefined => (Object.hasOwn(table, name) ? table[name]!(datum) : undefined);
  return from(COMMON) ?? from(MICROSOFT) ?? from(GNU);
}

/** Ours come first for the standard types, since they can page and search; natvis covers the rest. */
export function viewOf(datum: Datum, arena: Arena): View | undefined {
  const { type } = datum;
  if (type.kind === 'array') return arrayView(datum);
  return (type.kind === 'struct' ? standardView(datum) : undefined) ?? natvisView(datum, arena);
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
