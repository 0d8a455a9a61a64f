// Comparing values, and finding a key in a map, without running the target's code.
import { link } from '../io/link';
import { viewOf } from './containers';
import type { View } from './containers/view';
import { walkingFar } from './containers/walks';
import { Unavailable, type Datum } from './datum';
import type { Arena } from './model';
import { readText } from './scalars';
import { fieldsOf } from './shape';

/** In characters. A standard string knows its length, so its limit is only against a damaged one. */
const LONGEST_STRING = 1 << 16;
/** A C string is read this far at every comparison, to find its end. No literal in an expression is longer. */
const LONGEST_C_STRING = 4096;

function cStringOf(datum: Datum): string | undefined {
  const { type, target } = datum;
  const charSize = type.inner!.size;
  const address = type.kind === 'array' ? datum.address : datum.integer;
  const length = type.kind === 'array' ? type.size / charSize : undefined;
  return address ? readText(target, { address, charSize, length }, LONGEST_C_STRING, true).text : undefined;
}

/** The text of a literal, a standard string, or a character array or pointer. */
function textOf(datum: Datum, arena: Arena): string | undefined {
  const { type, storage, target } = datum;
  if (storage.text !== undefined) return storage.text;
  if (type.inner?.kind === 'char' && (type.kind === 'pointer' || type.kind === 'array')) return cStringOf(datum);
  const range = type.kind === 'struct' && type.name.startsWith('std::') ? viewOf(datum, arena)?.text : undefined;
  return range && readText(target, range, LONGEST_STRING).text;
}

function order<T>(a: T, b: T): number {
  if (a < b) return -1;
  return a > b ? 1 : 0;
}

/** `undefined` when neither is text. Two character pointers compare as addresses, as in C++. */
function compareTexts(a: Datum, b: Datum, arena: Arena): number | undefined {
  if (![a, b].some(({ type, storage }) => storage.text !== undefined || type.kind === 'struct')) return undefined;
  const left = textOf(a, arena);
  const right = textOf(b, arena);
  if (left === undefined && right === undefined) return undefined;
  if (left !== undefined && right !== undefined) return order(left, right);
  throw new Unavailable('error', `text cannot be compared with ${(left === undefined ? a : b).type.name}`);
}

/** An array's elements, or a structure's fields. */
function partsOf(datum: Datum, arena: Arena): Datum[] | undefined {
  if (datum.type.kind === 'struct') return fieldsOf(datum).map(([, field]) => field);
  const view = datum.type.kind === 'array' ? viewOf(datum, arena) : undefined;
  return view && Array.from({ length: view.count! }, (_, index) => view.at!(index));
}

/** Negative, zero or positive. Structures compare member by member, so padding does not count. */
export function compare(a: Datum, b: Datum, arena: Arena): number {
  const asTexts = compareTexts(a, b, arena);
  if (asTexts !== undefined) return asTexts;
  if (a.type.name.startsWith('std::chrono::') && a.type.name !== b.type.name) {
    throw new Unavailable('error', `${a.type.name} and ${b.type.name} may differ in their units; compare what count() gives`);
  }
  const left = partsOf(a, arena);
  const right = partsOf(b, arena);
  if (left?.length !== right?.length) throw new Unavailable('error', `${a.type.name} cannot be compared with ${b.type.name}`);
  if (!left || !right) return a.type.kind === 'float' || b.type.kind === 'float' ? order(a.number, b.number) : order(a.integer, b.integer);
  for (const [index, part] of left.entries()) {
    const result = compare(part, right[index]!, arena);
    if (result !== 0) return result;
  }
  return 0;
}

const keyOf = (view: View, element: Datum): Datum => (view.keyed === 'map' ? element.member('first')! : element);

/** Whether `compare` puts such keys in the order that the target's own `operator<` does. */
function isOrderKnown(sample: Datum, wanted: Datum, arena: Arena): boolean {
  // A map of character pointers is in the order of their addresses.
  if (sample.type.kind !== 'struct') return wanted.storage.text === undefined;
  // Of classes only strings have a known order, and that depends on the encoding unless they are ASCII.
  const text = textOf(wanted, arena);
  return text !== undefined && /^[ -~]*$/.test(text);
}

/** The element with this key. `keyLike` makes the wanted key, given one of the map's own as a sample. */
export function findKey(view: View, keyLike: (sample: Datum) => Datum, arena: Arena): Datum | undefined {
  const first = view.walk!().next().value;
  if (!first) return undefined;
  const sample = keyOf(view, first);
  const wanted = keyLike(sample);
  const compareTo = (element: Datum): number => compare(wanted, keyOf(view, element), arena);
  if (view.descend && isOrderKnown(sample, wanted, arena)) return view.descend(compareTo);
  return walkingFar(first.target, view.count ?? 0, () => {
    for (const element of view.walk!()) {
      link.checkCancelled();
      if (compareTo(element) === 0) return element;
    }
    return undefined;
  });
}
