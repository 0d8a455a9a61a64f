// What a visualizer makes of a value, and the shapes that the standard libraries share.
import { splitTemplate } from '../../../analysis/expression/type-names';
import { hex } from '../../../common/hex';
import { link } from '../../io/link';
import { alignmentOf, alignUp, builtInType, type CType } from '../ctype';
import { Datum, Unavailable } from '../datum';
import type { Shown, TextRange } from '../scalars';
import { typesOf } from '../types';

export type Child = [name: string, datum: Datum];

export interface View {
  text?: TextRange;
  /** The value is shown as this one. */
  same?: Datum;
  /** The type of `same`, where the value's own type does not tell it. */
  heldType?: CType;
  /** It is one number or text, as a duration is. */
  shown?: Shown;
  /** What operators work on, where that is not `same`: an iterator is shown as its element, and compared by its place. */
  operand?: Datum;
  /** What its methods without arguments return. */
  methods?: Record<string, Datum>;
  /** It holds nothing: an empty optional, a null smart pointer. */
  empty?: string;
  display?: string;
  /** Children that have names. */
  named?: Child[];
  /** What `*` and `->` reach. */
  pointee?: Datum;
  count?: number;
  /** Where any element can be reached at once. */
  at?(index: number): Datum;
  /** Otherwise. It sets `warning` and ends if the container is corrupt. */
  walk?(): Generator<Datum, void>;
  /** Its walk holds the engine's objects, which are released when the request ends. */
  endsWithRequest?: boolean;
  /** Its elements are pairs of a key and a value, or are keys. */
  keyed?: 'map' | 'set';
  /** For a tree whose order is known. `compare` is negative when the wanted key comes before the element. */
  descend?(compare: (element: Datum) => number): Datum | undefined;
  warning?: string;
}

/** `undefined` when the value does not have the layout that the visualizer knows. */
export type Visualizer = (datum: Datum) => View | undefined;

// Larger sizes than these are taken for garbage, as in a variable whose constructor has not run.
const MOST_ELEMENTS = 2 ** 32;
const LONGEST_TEXT = 2 ** 31;
/** A red-black tree of n nodes is at most 2·log2(n) deep, and n is below 2^64. */
export const DEEPEST_TREE = 128;
/** To find a cycle, a walk notes the nodes that it passes. Further on it notes only some, and so finds one a few elements late. */
const EVERY_NODE_NOTED = 10_000;
const NOTED_ONE_IN = 32;
/** Windows maps nothing below this. */
const LOWEST_ADDRESS = 0x10000n;

export const argumentOf = ({ target, type }: Datum, index: number): CType | undefined => typesOf(target).argument(type, index);

export const numberArgument = ({ type }: Datum, index: number): bigint =>
  BigInt(/-?\d+/.exec(splitTemplate(type.name).args[index] ?? '')?.[0] ?? 0);

export function pointerAt({ target }: Datum, address: bigint): bigint {
  const value = target.memory.pointer(address);
  if (value === undefined) throw new Unavailable('memory-missing', `the memory at ${hex(address)} cannot be read`);
  return value;
}

const corruptWarning = (why: string): string => `The container is corrupt or not constructed yet: ${why}.`;

export const corrupt = (why: string): View => ({ count: 0, walk: function* () {}, warning: corruptWarning(why) });

export const corruptText = (why: string): View => ({ empty: '<corrupt>', warning: corruptWarning(why) });

export function indexed(count: bigint, at: (index: number) => Datum): View {
  return count < 0n || count > MOST_ELEMENTS ? corrupt(`its size is ${count}`) : { count: Number(count), at };
}

/** Of a built-in array. `count` is for one whose type says otherwise, as in an empty `std::array`. */
export function arrayView(array: Datum, count?: bigint): View {
  const element = array.type.inner!;
  const bySize = element.size ? Math.floor(array.type.size / element.size) : 0;
  return indexed(count ?? BigInt(bySize), (index) => array.part(index * element.size, element));
}

/** `near` is any value of the same target, here and below. */
export function contiguous(near: Datum, first: bigint, count: bigint, element: CType): View {
  if (first < LOWEST_ADDRESS && count !== 0n) return corrupt(`it has ${count} elements at ${hex(first)}`);
  const view = indexed(count, (index) => near.at(first + BigInt(index * element.size), element));
  const { memory } = near.target;
  if (view.count && memory.exact(first, 1) && !memory.exact(first + count * BigInt(element.size) - 1n, 1))
    view.warning = 'Its last elements cannot be read: the size is wild, or the dump lacks them.';
  return view;
}

/** Between two pointers, with room up to a third. */
export function between(first: Datum | undefined, last: Datum | undefined, end: Datum | undefined): View | undefined {
  const element = first?.type.inner;
  if (!first || !last || !element?.size) return undefined;
  const bytes = last.integer - first.integer;
  if (bytes % BigInt(element.size) || (end && end.integer < last.integer)) return corrupt('its pointers do not agree');
  return contiguous(first, first.integer, bytes / BigInt(element.size), element);
}

/** The elements of a `vector<bool>`. */
export function bitsAt({ target }: Datum, first: bigint, count: bigint): View {
  return indexed(count, (index) => {
    const address = first + BigInt(Math.floor(index / 8));
    return new Datum(target, builtInType('bool'), { address, bits: { offset: index % 8, length: 1 } });
  });
}

export function textAt(address: bigint, length: bigint, char: CType | undefined): View | undefined {
  if (!char) return undefined;
  if (length > LONGEST_TEXT || (address === 0n && length > 0n)) return corruptText(`its length is ${length}`);
  return { text: { address, length: Number(length), charSize: char.size } };
}

export function stringView(data: Datum | undefined, size: Datum | undefined): View | undefined {
  return data && size && textAt(data.integer, size.integer, data.type.inner);
}

export function smartPointer(pointer: Datum | undefined, display?: string): View | undefined {
  if (pointer?.type.kind !== 'pointer') return undefined;
  return pointer.integer === 0n ? { empty: 'nullptr', pointee: pointer.pointee } : { same: pointer, pointee: pointer.pointee, display };
}

/** In both libraries the control block starts with a pointer to its virtual table, and then the use count. */
export function sharedPointer(pointer: Datum | undefined, controlBlock: Datum | undefined): View | undefined {
  const uses = controlBlock?.integer ? controlBlock.target.memory.uint32(controlBlock.integer + BigInt(controlBlock.type.size)) : undefined;
  if (uses === 0) return { empty: 'expired' };
  return smartPointer(pointer, uses ? `use_count ${uses}` : undefined);
}

export function optional(engaged: Datum | undefined, value: Datum | undefined): View | undefined {
  if (!engaged || !value) return undefined;
  return engaged.integer ? { same: value, pointee: value } : { empty: 'nullopt' };
}

/** Nodes in order, checked against the container's size and against cycles. */
export function linked(count: bigint | undefined, nodes: () => Iterable<bigint>, elementOf: (node: bigint) => Datum): View {
  if (count !== undefined && count > MOST_ELEMENTS) return corrupt(`its size is ${count}`);
  const view: View = {
    count: count === undefined ? undefined : Number(count),
    *walk() {
      const seen = new Set<bigint>();
      let passed = 0;
      const stop = (why: string): void => {
        view.warning = corruptWarning(why);
      };
      try {
        for (const node of nodes()) {
          link.checkCancelled();
          if (seen.has(node)) return stop(`its links form a cycle after ${passed} elements`);
          if (passed === view.count) return stop(`its links go on past its size of ${count}`);
          if (passed < EVERY_NODE_NOTED || passed % NOTED_ONE_IN === 0) seen.add(node);
          passed++;
          yield elementOf(node);
        }
        if (view.count !== undefined && passed < view.count) stop(`its links end after ${passed} of ${count} elements`);
      } catch (error) {
        if (!(error instanceof Unavailable)) throw error;
        // An interrupt makes the engine's reads fail.
        link.checkCancelled();
        view.warning = `The elements after the first ${passed} cannot be reached: ${error.why}.`;
      }
    },
  };
  return view;
}

/** Nodes whose first field points to the next, from the one that `head` points to, up to `end`. */
export function* chain(near: Datum, head: bigint, end: bigint): Generator<bigint, void> {
  for (let node = pointerAt(near, head); node !== end; node = pointerAt(near, node)) yield node;
}

export interface TreeShape {
  root: bigint;
  /** What stands for no child. */
  nil: bigint;
  /** The offsets of a node's pointers to its children. */
  left: number;
  right: number;
}

const isMap = ({ type }: Datum): boolean => splitTemplate(type.name).template.endsWith('map');

export function tree(datum: Datum, count: bigint, shape: TreeShape, elementOf: (node: bigint) => Datum): View {
  const child = (node: bigint, side: number): bigint => pointerAt(datum, node + BigInt(side));
  const tooDeep = (): Unavailable => new Unavailable('error', 'the tree is corrupt, and its links form a cycle');
  function* inOrder(): Generator<bigint, void> {
    const path: bigint[] = [];
    let node = shape.root;
    while (node !== shape.nil || path.length > 0) {
      while (node !== shape.nil) {
        if (path.length === DEEPEST_TREE) throw tooDeep();
        path.push(node);
        node = child(node, shape.left);
      }
      const next = path.pop()!;
      yield next;
      node = child(next, shape.right);
    }
  }
  const keyed = isMap(datum) ? 'map' : 'set';
  const comparator = splitTemplate(datum.type.name).args[keyed === 'map' ? 2 : 1] ?? '';
  const direction = /^std::(less|greater)</.exec(comparator)?.[1];
  const descend: View['descend'] = (compare) => {
    let found: Datum | undefined;
    for (let node = shape.root, depth = 0; node !== shape.nil; depth++) {
      if (depth > DEEPEST_TREE) throw tooDeep();
      const order = compare(elementOf(node)) * (direction === 'less' ? 1 : -1);
      // In a multimap, the first of equal keys is further left.
      if (order === 0) found = elementOf(node);
      node = child(node, order <= 0 ? shape.left : shape.right);
    }
    return found;
  };
  return Object.assign(linked(count, inOrder, elementOf), { keyed, descend: direction && descend });
}

/** The element type of a set or map, from its template arguments alone: node types are often left out of a PDB. */
export function keyedElement(datum: Datum): CType | undefined {
  const first = argumentOf(datum, 0);
  if (!isMap(datum)) return first;
  const second = argumentOf(datum, 1);
  if (!first || !second) return undefined;
  const offset = alignUp(first.size, alignmentOf(second));
  const size = alignUp(offset + second.size, Math.max(alignmentOf(first), alignmentOf(second)));
  return {
    name: `std::pair<const ${first.name},${second.name}>`,
    kind: 'struct',
    size,
    members: [
      { name: 'first', type: first, offset: 0 },
      { name: 'second', type: second, offset },
    ],
  };
}

/** An element that follows a node's `header` bytes of links. */
export function afterLinks(near: Datum, header: number, element: CType): (node: bigint) => Datum {
  const offset = BigInt(alignUp(header, alignmentOf(element)));
  return (node) => near.at(node + offset, element);
}

/** A tuple is a chain of classes, each of which adds one element in a member called `field`. */
export function tupleElements(datum: Datum, field: string): Datum[] {
  const members = datum.type.members ?? [];
  const own = members.filter(({ name, base }) => !base && name === field).map((member) => datum.of(member));
  // In libstdc++ a level's own element is in its last base, and the rest of the tuple in its first.
  const bases = members.filter(({ base }) => base).toReversed();
  return [...own, ...bases.flatMap((member) => tupleElements(datum.of(member), field))];
}

export const numbered = (items: Datum[]): Child[] => items.map((item, index) => [`[${index}]`, item]);

/** Both libraries keep the alternatives at the start of the object. */
export function variant(datum: Datum, index: Datum | undefined): View | undefined {
  if (!index) return undefined;
  const type = index.integer >= 0n ? argumentOf(datum, Number(index.integer)) : undefined;
  if (!type) return { empty: 'valueless' };
  const value = datum.part(0, type);
  return { same: value, pointee: value, display: `index ${index.integer}` };
}
