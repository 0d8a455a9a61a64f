// Finds the view of a value, and pages through a view's elements.
import type { Datum } from '../datum';
import type { Arena } from '../model';
import { natvisView } from '../natvis';
import { standardView } from './standard';
import { windowsTime } from './times';
import { arrayView, type View } from './view';
import { pageByWalking } from './walks';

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

/** At most `limit` elements, from `start` on. */
export function elementsOf(datum: Datum, view: View, start: number, limit: number): Page {
  if (!view.at || view.count === undefined) {
    const { elements, more } = pageByWalking(datum, view, start, limit);
    return { items: elements.map((element) => () => element), more };
  }
  const length = Math.max(0, Math.min(limit, view.count - start));
  return { items: Array.from({ length }, (_, index) => () => view.at!(start + index)), more: start + length < view.count };
}
