// libstdc++, as MinGW uses it. Nodes are read by their fixed layouts, because a PDB often lacks their types.
import type { CType } from '../ctype';
import type { Datum } from '../datum';
import * as views from './view';
import { argumentOf, numberArgument, pointerAt, type View, type Visualizer } from './view';

/** _GLIBCXX_DEQUE_BUF_SIZE. */
const DEQUE_BLOCK_BYTES = 512;
/** _Rb_tree_node_base, in words: the colour comes first. */
export const TREE_NODE = { _M_parent: 1, _M_left: 2, _M_right: 3, size: 4 };

const wordSize = (datum: Datum): number => datum.target.memory.pointerSize;

/** A pointer to the text, and then its length. clang often leaves the class's definition out of the PDB. */
function string(datum: Datum): View | undefined {
  const { address, type } = datum;
  if (!type.name.startsWith('std::__cxx11::') || address === undefined) return undefined;
  const text = pointerAt(datum, address);
  const length = pointerAt(datum, address + BigInt(wordSize(datum)));
  return views.textAt(text, length, argumentOf(datum, 0));
}

function vector(datum: Datum): View | undefined {
  const start = datum.find('_M_impl._M_start');
  const finish = datum.find('_M_impl._M_finish');
  // In a vector<bool>, each end is a pointer to a word and a bit's place in it.
  const firstWord = start?.member('_M_p');
  const lastWord = finish?.member('_M_p');
  const lastBits = finish?.member('_M_offset');
  if (!firstWord || !lastWord || !lastBits) return views.between(start, finish, datum.find('_M_impl._M_end_of_storage'));
  return views.bitsAt(datum, firstWord.integer, (lastWord.integer - firstWord.integer) * 8n + lastBits.integer);
}

export const elementsPerBlock = (element: CType): bigint => BigInt(Math.max(1, Math.floor(DEQUE_BLOCK_BYTES / element.size)));

/** Where a deque's iterator is: the address of its block's entry in the map of blocks, and its index in that block. */
function dequePosition(iterator: Datum, elementSize: bigint): { entry: bigint; index: bigint } {
  const field = (name: string): bigint => iterator.member(name)!.integer;
  return { entry: field('_M_node'), index: (field('_M_cur') - field('_M_first')) / elementSize };
}

function deque(datum: Datum): View | undefined {
  const start = datum.find('_M_impl._M_start');
  const finish = datum.find('_M_impl._M_finish');
  const element = start?.member('_M_cur')?.type.inner;
  if (!start || !finish || !element?.size) return undefined;
  const elementSize = BigInt(element.size);
  const entrySize = BigInt(wordSize(datum));
  const perBlock = elementsPerBlock(element);
  const first = dequePosition(start, elementSize);
  const end = dequePosition(finish, elementSize);
  if ([first, end].some(({ index }) => index < 0n || index > perBlock)) return views.corrupt('its pointers do not agree');
  const count = ((end.entry - first.entry) / entrySize) * perBlock + end.index - first.index;
  return views.indexed(count, (index) => {
    const position = first.index + BigInt(index);
    const block = pointerAt(datum, first.entry + (position / perBlock) * entrySize);
    return datum.at(block + (position % perBlock) * elementSize, element);
  });
}

/** A ring through the list's own head. A node is its two links, and then the element. */
function list(datum: Datum): View | undefined {
  const head = datum.find('_M_impl._M_node');
  const address = head?.address;
  const element = argumentOf(datum, 0);
  if (!head || address === undefined || !element) return undefined;
  const elementOf = views.afterLinks(datum, 2 * wordSize(datum), element);
  return views.linked(head.member('_M_size')?.integer, () => views.chain(datum, address, address), elementOf);
}

function forwardList(datum: Datum): View | undefined {
  const head = datum.find('_M_impl._M_head')?.address;
  const element = argumentOf(datum, 0);
  if (!head || !element) return undefined;
  return views.linked(undefined, () => views.chain(datum, head, 0n), views.afterLinks(datum, wordSize(datum), element));
}

function ordered(datum: Datum): View | undefined {
  const header = datum.find('_M_t._M_impl._M_header')?.address;
  const count = datum.find('_M_t._M_impl._M_node_count');
  const element = views.keyedElement(datum);
  if (!header || !count || !element) return undefined;
  const word = wordSize(datum);
  const root = pointerAt(datum, header + BigInt(TREE_NODE._M_parent * word));
  const shape = { root, nil: 0n, left: TREE_NODE._M_left * word, right: TREE_NODE._M_right * word };
  return views.tree(datum, count.integer, shape, views.afterLinks(datum, TREE_NODE.size * word, element));
}

/** All of a hash table's nodes are in one singly linked list. */
function unordered(datum: Datum, keyed: View['keyed']): View | undefined {
  const head = datum.find('_M_h._M_before_begin')?.address;
  const count = datum.find('_M_h._M_element_count');
  const element = views.keyedElement(datum);
  if (!head || !count || !element) return undefined;
  const view = views.linked(count.integer, () => views.chain(datum, head, 0n), views.afterLinks(datum, wordSize(datum), element));
  view.keyed = keyed;
  return view;
}

function array(datum: Datum): View | undefined {
  const elements = datum.member('_M_elems');
  return elements && views.arrayView(elements, numberArgument(datum, 1));
}

function span(datum: Datum): View | undefined {
  const data = datum.member('_M_ptr');
  if (!data?.type.inner) return undefined;
  const count = datum.find('_M_extent._M_extent_value')?.integer ?? numberArgument(datum, 1);
  return views.contiguous(datum, data.integer, count, data.type.inner);
}

function initializerList(datum: Datum): View | undefined {
  const data = datum.member('_M_array');
  const count = datum.member('_M_len');
  return data?.type.inner && count && views.contiguous(datum, data.integer, count.integer, data.type.inner);
}

function tuple(datum: Datum): View | undefined {
  return datum.member('_M_head_impl') && { named: views.numbered(views.tupleElements(datum, '_M_head_impl')) };
}

/** It holds a tuple of the pointer and the deleter. */
function uniquePointer(datum: Datum): View | undefined {
  const both = datum.find('_M_t._M_t');
  return views.smartPointer(both && views.tupleElements(both, '_M_head_impl')[0]);
}

const sharedPointer: Visualizer = (datum) => views.sharedPointer(datum.member('_M_ptr'), datum.find('_M_refcount._M_pi'));

function optional(datum: Datum): View | undefined {
  const type = argumentOf(datum, 0);
  return views.optional(datum.find('_M_payload._M_engaged'), type && datum.part(0, type));
}

export const GNU: Record<string, Visualizer> = {
  basic_string: string,
  basic_string_view: (datum) => views.stringView(datum.member('_M_str'), datum.member('_M_len')),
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
  initializer_list: initializerList,
  tuple,
  optional,
  variant: (datum) => views.variant(datum, datum.member('_M_index')),
  unique_ptr: uniquePointer,
  shared_ptr: sharedPointer,
  weak_ptr: sharedPointer,
};
