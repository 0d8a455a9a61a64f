// What the iterators of both standard libraries share. Each library says where its iterators are; this makes views of that.
import { builtInType, type CType } from '../ctype';
import { Datum } from '../datum';
import { typesOf } from '../types';
import { DEEPEST_TREE, pointerAt, type View } from './view';

/** Where an iterator is. */
export interface Cursor {
  /** Absent where it is known to be at the end, or to belong to no container. */
  element?: Datum;
  /** Two iterators are equal if these are. In a container with random access, they are also in its order. */
  place: bigint[];
  /** The pointer that it amounts to, in contiguous storage. */
  pointer?: Datum;
  /** For a reverse iterator. */
  previous?(): Datum | undefined;
}

/** `undefined` when the value does not have the layout that it knows. */
export type CursorReader = (iterator: Datum) => Cursor | undefined;

/** `index` elements after where `base` points. */
export function inArray(base: Datum | undefined, index = 0n): Cursor | undefined {
  const type = base?.type.kind === 'pointer' ? base.type.inner : undefined;
  if (!base || !type) return undefined;
  const address = base.integer + index * BigInt(type.size);
  const pointer = index === 0n ? base : Datum.of(base.target, typesOf(base.target).pointerTo(type), address);
  if (address === 0n) return { place: [address], pointer };
  return { element: base.at(address, type), place: [address], pointer, previous: () => base.at(address - BigInt(type.size), type) };
}

/** Of a `vector<bool>`. */
export function inBits(word: Datum | undefined, offset: Datum | undefined): Cursor | undefined {
  if (!word || !offset) return undefined;
  const place = word.integer * 8n + offset.integer;
  const bitAt = (bit: bigint): Datum =>
    new Datum(word.target, builtInType('bool'), { address: bit / 8n, bits: { offset: Number(bit % 8n), length: 1 } });
  return place === 0n ? { place: [place] } : { element: bitAt(place), place: [place], previous: () => bitAt(place - 1n) };
}

/** In both libraries, the second word of a list's node points to the node before. A forward list is never walked backwards. */
export function inList(near: Datum, node: bigint, elementOf: (node: bigint) => Datum): Cursor {
  if (node === 0n) return { place: [node] };
  const previous = (): Datum => elementOf(pointerAt(near, node + BigInt(near.target.memory.pointerSize)));
  return { element: elementOf(node), place: [node], previous };
}

export interface TreeLinks {
  /** The offsets of a node's pointers. */
  left: number;
  parent: number;
  right: number;
  /** Whether it is no element: the head, or what stands for a missing child. */
  isEnd(node: bigint): boolean;
}

function nodeBefore(near: Datum, start: bigint, { left, parent, right, isEnd }: TreeLinks): bigint {
  const follow = (node: bigint, link: number): bigint => pointerAt(near, node + BigInt(link));
  // The head's right link is the last element.
  if (isEnd(start)) return follow(start, right);
  let node = follow(start, left);
  if (!isEnd(node)) {
    for (let depth = 0; depth < DEEPEST_TREE && !isEnd(follow(node, right)); depth++) node = follow(node, right);
    return node;
  }
  node = start;
  for (let depth = 0; depth < DEEPEST_TREE; depth++) {
    const above = follow(node, parent);
    if (isEnd(above) || follow(above, left) !== node) return above;
    node = above;
  }
  return 0n;
}

export function inTree(near: Datum, node: bigint, links: TreeLinks, elementOf: (node: bigint) => Datum): Cursor {
  if (node === 0n) return { place: [node] };
  const elementIfAny = (at: bigint): Datum | undefined => (links.isEnd(at) ? undefined : elementOf(at));
  return { element: elementIfAny(node), place: [node], previous: () => elementIfAny(nodeBefore(near, node, links)) };
}

export const reversed = ({ place, previous }: Cursor): Cursor => ({ element: previous?.(), place: place.map((part) => -part) });

/** A structure, so that it can be compared and not added to. */
function placeValue({ target }: Datum, type: CType, place: bigint[]): Datum {
  const parts = place.map((part, index): [string, Datum] => [`[${index}]`, Datum.of(target, '__int128', part)]);
  return Datum.madeOf(target, type.name, parts);
}

/** An iterator is shown as its element. */
export function iteratorView(iterator: Datum, { element, place, pointer }: Cursor): View {
  const operand = pointer ?? placeValue(iterator, iterator.type, place);
  return element ? { same: element, pointee: element, operand } : { shown: { value: null, display: 'end', saysMore: true }, operand };
}
