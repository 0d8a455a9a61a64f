// The iterators of Microsoft's standard library. In a debug build, some keep a start and an index in place of a pointer.
import type { Datum } from '../datum';
import { inArray, inBits, inList, inTree, type Cursor, type CursorReader } from './iterators';
import { dequeElement, hasNodeType, nodeValue, offsetInNode } from './microsoft';
import { argumentOf } from './view';

const contiguous: CursorReader = (iterator) => inArray(iterator.find('_Ptr', '_Myptr'), iterator.member('_Idx')?.integer);

const stringView: CursorReader = (iterator) =>
  contiguous(iterator) ?? inArray(iterator.member('_Mydata'), iterator.member('_Myoff')?.integer);

function list(iterator: Datum): Cursor | undefined {
  const node = iterator.member('_Ptr');
  return hasNodeType(node) ? inList(iterator, node.integer, nodeValue(node)) : undefined;
}

function tree(iterator: Datum): Cursor | undefined {
  const node = iterator.member('_Ptr');
  if (!hasNodeType(node)) return undefined;
  const isEnd = (at: bigint): boolean => at === 0n || node.at(at, node.type.inner!).member('_Isnil')?.integer !== 0n;
  const links = { left: offsetInNode(node, '_Left'), parent: offsetInNode(node, '_Parent'), right: offsetInNode(node, '_Right'), isEnd };
  return inTree(iterator, node.integer, links, nodeValue(node));
}

/** It reaches its deque's fields, whose type is its template argument, directly or through a proxy. */
function deque(iterator: Datum): Cursor | undefined {
  const offset = iterator.member('_Myoff')?.integer;
  const proxy = iterator.member('_Myproxy');
  const type = argumentOf(iterator, 0);
  if (offset === undefined || !type) return undefined;
  const owner = (proxy?.integer ? proxy.pointee : iterator).member('_Mycont')?.integer;
  if (!owner) return { place: [offset] };
  const fields = iterator.at(owner, type);
  const elementAt = dequeElement(fields);
  const start = fields.member('_Myoff')?.integer;
  const size = fields.member('_Mysize')?.integer;
  if (!elementAt || start === undefined || size === undefined) return undefined;
  const elementIfAny = (at: bigint): Datum | undefined => (at >= start && at < start + size ? elementAt(at) : undefined);
  return { element: elementIfAny(offset), place: [offset], previous: () => elementIfAny(offset - 1n) };
}

/** By the template's name, without `const_` and `unchecked_`. */
export const MICROSOFT_ITERATORS: Record<string, CursorReader> = {
  _Vector_iterator: contiguous,
  _String_iterator: contiguous,
  _Array_iterator: contiguous,
  _Span_iterator: contiguous,
  _String_view_iterator: stringView,
  _Vb_iterator: (iterator) => inBits(iterator.member('_Myptr'), iterator.member('_Myoff')),
  _Deque_iterator: deque,
  _List_iterator: list,
  _Flist_iterator: list,
  _Tree_iterator: tree,
};
