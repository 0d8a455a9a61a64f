// Microsoft's standard library, from Visual Studio 2015 on.
import type { CType } from '../ctype';
import type { Datum } from '../datum';
import * as views from './view';
import { numberArgument, pointerAt, type View, type Visualizer } from './view';

/** A string keeps text of fewer bytes than this inside itself. */
const SMALL_STRING_BYTES = 16n;
/** A deque's block holds as many elements as fit in this, rounded down to a power of two, and at least one. */
const DEQUE_BLOCK_BYTES = 16;

/** A container's own fields. It keeps them in a pair with its allocator, and a tree does so again with its comparator. */
const fieldsOf = (datum: Datum): Datum => datum.find('_Mypair._Myval2._Myval2', '_Mypair._Myval2') ?? datum;

// `head` is a pointer to a node, and is how the nodes' type is known.

export const offsetInNode = (head: Datum, name: string): number =>
  head.type.inner?.members?.find((member) => member.name === name)?.offset ?? 0;

export const hasNodeType = (head: Datum | undefined): head is Datum =>
  head?.type.inner?.members?.some(({ name }) => name === '_Myval') ?? false;

export function nodeValue(head: Datum): (node: bigint) => Datum {
  const { type, offset } = head.type.inner!.members!.find(({ name }) => name === '_Myval')!;
  return (node) => head.at(node + BigInt(offset), type);
}

function string(datum: Datum): View | undefined {
  const fields = fieldsOf(datum);
  const buffer = fields.find('_Bx._Buf');
  const pointer = fields.find('_Bx._Ptr');
  const size = fields.member('_Mysize');
  const capacity = fields.member('_Myres');
  const char = buffer?.type.inner;
  if (!char || !pointer || !size || !capacity || buffer.address === undefined) return undefined;
  if (size.integer > capacity.integer) return views.corruptText('its length is above its capacity');
  const isSmall = capacity.integer < SMALL_STRING_BYTES / BigInt(char.size);
  return views.textAt(isSmall ? buffer.address : pointer.integer, size.integer, char);
}

function vector(datum: Datum): View | undefined {
  // A vector<bool> is a vector of words, and a count of bits.
  const words = datum.member('_Myvec');
  const fields = fieldsOf(words ?? datum);
  const first = fields.member('_Myfirst');
  if (!words) return views.between(first, fields.member('_Mylast'), fields.member('_Myend'));
  return first && views.bitsAt(datum, first.integer, datum.member('_Mysize')?.integer ?? 0n);
}

const elementsPerBlock = (element: CType): bigint => BigInt([16, 8, 4, 2].find((count) => count * element.size <= DEQUE_BLOCK_BYTES) ?? 1);

/** A deque is a ring of blocks. Gives the element at a position in that ring. */
export function dequeElement(fields: Datum): ((position: bigint) => Datum) | undefined {
  const map = fields.member('_Map');
  const blockCount = fields.member('_Mapsize');
  const element = map?.type.inner?.inner;
  if (!map || !element?.size || !blockCount) return undefined;
  const perBlock = elementsPerBlock(element);
  return (position) => {
    const block = pointerAt(fields, map.integer + ((position / perBlock) % blockCount.integer) * BigInt(map.type.size));
    return fields.at(block + (position % perBlock) * BigInt(element.size), element);
  };
}

function deque(datum: Datum): View | undefined {
  const fields = fieldsOf(datum);
  const elementAt = dequeElement(fields);
  const start = fields.member('_Myoff');
  const size = fields.member('_Mysize');
  if (!elementAt || !start || !size) return undefined;
  const capacity = fields.member('_Mapsize')!.integer * elementsPerBlock(fields.member('_Map')!.type.inner!.inner!);
  if (size.integer > capacity) return views.corrupt(`its size is ${size.integer}`);
  return views.indexed(size.integer, (index) => elementAt(start.integer + BigInt(index)));
}

/** A ring through a node that holds no element. */
function list(datum: Datum): View | undefined {
  const head = fieldsOf(datum).member('_Myhead');
  const size = fieldsOf(datum).member('_Mysize');
  if (!hasNodeType(head) || !size) return undefined;
  return views.linked(size.integer, () => views.chain(datum, head.integer, head.integer), nodeValue(head));
}

function forwardList(datum: Datum): View | undefined {
  const head = fieldsOf(datum).member('_Myhead');
  const address = head?.address;
  if (!hasNodeType(head) || address === undefined) return undefined;
  return views.linked(undefined, () => views.chain(datum, address, 0n), nodeValue(head));
}

/** The head node's parent is the root, and leaves point back at the head. */
function ordered(datum: Datum): View | undefined {
  const head = fieldsOf(datum).member('_Myhead');
  const size = fieldsOf(datum).member('_Mysize');
  if (!hasNodeType(head) || !size) return undefined;
  const root = pointerAt(datum, head.integer + BigInt(offsetInNode(head, '_Parent')));
  const shape = { root, nil: head.integer, left: offsetInNode(head, '_Left'), right: offsetInNode(head, '_Right') };
  return views.tree(datum, size.integer, shape, nodeValue(head));
}

/** All of a hash table's elements are in one list. */
function unordered(datum: Datum, keyed: View['keyed']): View | undefined {
  const elements = datum.member('_List');
  const view = elements && list(elements);
  if (view) view.keyed = keyed;
  return view;
}

function array(datum: Datum): View | undefined {
  const elements = datum.member('_Elems');
  return elements && views.arrayView(elements, numberArgument(datum, 1));
}

function span(datum: Datum): View | undefined {
  const data = datum.member('_Mydata');
  if (!data?.type.inner) return undefined;
  const hasFixedExtent = datum.type.size <= data.type.size;
  const size = hasFixedExtent ? numberArgument(datum, 1) : datum.member('_Mysize')?.integer;
  return size === undefined ? undefined : views.contiguous(datum, data.integer, size, data.type.inner);
}

function tuple(datum: Datum): View | undefined {
  if (!datum.member('_Myfirst')) return undefined;
  const elements = views.tupleElements(datum, '_Myfirst').map((wrapper) => wrapper.member('_Val') ?? wrapper);
  return { named: views.numbered(elements) };
}

const sharedPointer: Visualizer = (datum) => views.sharedPointer(datum.member('_Ptr'), datum.member('_Rep'));

export const MICROSOFT: Record<string, Visualizer> = {
  basic_string: string,
  basic_string_view: (datum) => views.stringView(datum.member('_Mydata'), datum.member('_Mysize')),
  vector,
  array,
  span,
  deque,
  list,
  forward_list: forwardList,
  map: ordered,
  multimap: ordered,
  set: ordered,
  multiset: ordered,
  unordered_map: (datum) => unordered(datum, 'map'),
  unordered_multimap: (datum) => unordered(datum, 'map'),
  unordered_set: (datum) => unordered(datum, 'set'),
  unordered_multiset: (datum) => unordered(datum, 'set'),
  initializer_list: (datum) => views.between(datum.member('_First'), datum.member('_Last'), undefined),
  tuple,
  optional: (datum) => views.optional(datum.member('_Has_value'), datum.member('_Value')),
  variant: (datum) => views.variant(datum, datum.member('_Which')),
  unique_ptr: (datum) => views.smartPointer(datum.find('_Mypair._Myval2', '_Myptr')),
  shared_ptr: sharedPointer,
  weak_ptr: sharedPointer,
};
