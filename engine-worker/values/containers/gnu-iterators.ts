// The iterators of libstdc++. As in its containers, nodes are read by their fixed layouts.
import type { Datum } from '../datum';
import { TREE_NODE, elementsPerBlock } from './gnu';
import { inArray, inBits, inList, inTree, type Cursor, type CursorReader } from './iterators';
import { afterLinks, argumentOf, pointerAt } from './view';

/** _Rb_tree_color. */
const RED = 0;

/** `links` is how many pointers precede the element in a node. */
function linked(iterator: Datum, field: string, links: number): Cursor | undefined {
  const node = iterator.member(field);
  const element = argumentOf(iterator, 0);
  return node && element && inList(iterator, node.integer, afterLinks(iterator, links * node.type.size, element));
}

function tree(iterator: Datum): Cursor | undefined {
  const node = iterator.member('_M_node');
  const element = argumentOf(iterator, 0);
  if (!node || !element) return undefined;
  const word = node.type.size;
  const parent = TREE_NODE._M_parent * word;
  // The header and the root are each other's parents, and the root is black. An empty tree has no root.
  const isEnd = (at: bigint): boolean => {
    if (at === 0n) return true;
    const above = pointerAt(iterator, at + BigInt(parent));
    return above === 0n || (iterator.target.memory.uint32(at) === RED && pointerAt(iterator, above + BigInt(parent)) === at);
  };
  const links = { parent, left: TREE_NODE._M_left * word, right: TREE_NODE._M_right * word, isEnd };
  return inTree(iterator, node.integer, links, afterLinks(iterator, TREE_NODE.size * word, element));
}

function deque(iterator: Datum): Cursor | undefined {
  const current = iterator.member('_M_cur');
  const first = iterator.member('_M_first');
  const entry = iterator.member('_M_node');
  const inBlock = inArray(current);
  if (!current || !first || !entry || !inBlock) return undefined;
  const type = current.type.inner!;
  const lastOfBlockBefore = (): Datum => {
    const block = pointerAt(iterator, entry.integer - BigInt(entry.type.size));
    return iterator.at(block + (elementsPerBlock(type) - 1n) * BigInt(type.size), type);
  };
  const previous = current.integer === first.integer ? lastOfBlockBefore : inBlock.previous;
  return { element: inBlock.element, place: [entry.integer, current.integer], previous };
}

/** By the template's name, without `const_`. */
export const GNU_ITERATORS: Record<string, CursorReader> = {
  '__gnu_cxx::__normal_iterator': (iterator) => inArray(iterator.member('_M_current')),
  _Bit_iterator: (iterator) => inBits(iterator.member('_M_p'), iterator.member('_M_offset')),
  _Deque_iterator: deque,
  _List_iterator: (iterator) => linked(iterator, '_M_node', 2),
  _Fwd_list_iterator: (iterator) => linked(iterator, '_M_node', 1),
  _Rb_tree_iterator: tree,
  '__detail::_Node_iterator': (iterator) => linked(iterator, '_M_cur', 1),
};
