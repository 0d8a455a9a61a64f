// The collections of Rust's standard library. Members are found by name, since the compiler orders them as it likes.
import { rustTypeName } from '../../../analysis/rust/names';
import { hex } from '../../../common/hex';
import { corrupt, indexed, linked, pointerAt } from '../containers/view';
import type { CType } from '../ctype';
import { Unavailable, type Datum } from '../datum';
import { enumView } from './enums';
import { elementsAt, utf8At } from './pointers';
import { rustType, typeArgument, unwrapped } from './types';
import type { RustView } from './view';

/** hashbrown has a control byte for each bucket. Those of empty and deleted buckets have this bit. */
const VACANT = 0x80;
const CONTROL_BYTES_PER_READ = 4096;
/** A node has at least 6 children, so no tree that fits in memory is higher. */
const HIGHEST_TREE = 32;

/** `RawVec` has had a member `inner` since Rust 1.82. */
function bufferOf(datum: Datum): { start: bigint; capacity: bigint; length: bigint } | undefined {
  const start = unwrapped(datum.find('buf.inner.ptr', 'buf.ptr'));
  const capacity = unwrapped(datum.find('buf.inner.cap', 'buf.cap'));
  const length = datum.member('len');
  return start && capacity && length && { start: start.integer, capacity: capacity.integer, length: length.integer };
}

export const capacityOf = (datum: Datum): bigint | undefined => bufferOf(datum.member('vec') ?? datum)?.capacity;

export function vecView(datum: Datum): RustView | undefined {
  const buffer = bufferOf(datum);
  if (!buffer) return undefined;
  const element = typeArgument(datum);
  if (element.size && buffer.length > buffer.capacity) return corrupt(`its length of ${buffer.length} is above its capacity`);
  return elementsAt(datum, buffer.start, buffer.length, element);
}

/** The text in a `Vec<u8>`. */
export function textView(bytes: Datum | undefined): RustView | undefined {
  const buffer = bytes && bufferOf(bytes);
  return buffer && utf8At(buffer.start, buffer.length);
}

export function dequeView(datum: Datum): RustView | undefined {
  const buffer = bufferOf(datum);
  const head = datum.member('head')?.integer;
  if (!buffer || head === undefined) return undefined;
  const { start, capacity, length } = buffer;
  const element = typeArgument(datum);
  if (!element.size) return elementsAt(datum, start, length, element);
  if (length > capacity) return corrupt(`its length of ${length} is above its capacity`);
  return indexed(length, (index) => datum.at(start + ((head + BigInt(index)) % capacity) * BigInt(element.size), element));
}

/** What the iterator of a slice or of a `Vec` has yet to give. */
export function iteratorView(datum: Datum): RustView | undefined {
  const first = unwrapped(datum.member('ptr'));
  const end = datum.find('end_or_len', 'end');
  const element = first?.type.inner;
  if (!first || !end || !element?.size) return undefined;
  return elementsAt(datum, first.integer, (end.integer - first.integer) / BigInt(element.size), element);
}

/** What an `Option` holds. */
const insideOption = (option: Datum | undefined): Datum | undefined => option && enumView(option)?.named?.[0]?.[1];

export function linkedListView(datum: Datum): RustView | undefined {
  const length = datum.member('len');
  if (!length) return undefined;
  const first = unwrapped(insideOption(datum.member('head')));
  const node = (address: bigint): Datum => datum.at(address, first!.type.inner!);
  function* nodes(): Generator<bigint, void> {
    for (let pointer = first; pointer; pointer = unwrapped(insideOption(node(pointer.integer).member('next')))) yield pointer.integer;
  }
  return linked(length.integer, nodes, (address) => node(address).member('element')!);
}

/** A key and its value, wherever each lies, as the pair that every map's elements are. */
function entry(key: Datum, value: Datum): Datum {
  const members = [
    { name: 'first', type: key.type, offset: 0 },
    { name: 'second', type: value.type, offset: Number(value.address! - key.address!) },
  ];
  const name = `tuple$<${rustTypeName(key.type.name)},${rustTypeName(value.type.name)}>`;
  return key.part(0, { name, kind: 'struct', size: key.type.size, members });
}

function* fullBuckets({ target }: Datum, control: bigint, buckets: bigint): Generator<bigint, void> {
  for (let first = 0n; first < buckets; first += BigInt(CONTROL_BYTES_PER_READ)) {
    const bytes = target.memory.exact(control + first, Math.min(CONTROL_BYTES_PER_READ, Number(buckets - first)));
    if (!bytes) throw new Unavailable('memory-missing', `the memory at ${hex(control + first)} cannot be read`);
    for (const [index, byte] of bytes.entries()) if (!(byte & VACANT)) yield first + BigInt(index);
  }
}

/** The standard map and set wrap hashbrown's. Its buckets lie before its control bytes, the first one last. */
export function hashView(datum: Datum, keyed: 'map' | 'set'): RustView | undefined {
  const table = datum.find('base.map.table', 'base.table', 'map.table', 'table');
  const control = unwrapped(table?.find('table.ctrl'))?.integer;
  const mask = table?.find('table.bucket_mask')?.integer;
  const count = table?.find('table.items')?.integer;
  if (!table || control === undefined || mask === undefined || count === undefined) return undefined;
  if (count === 0n) return { count: 0, keyed, walk: function* () {} };
  if ((mask & (mask + 1n)) !== 0n || count > mask + 1n) return corrupt(`it has ${count} elements in ${mask + 1n} buckets`);
  const pair = typeArgument(table);
  const elementOf = (bucket: bigint): Datum => {
    const stored = datum.at(control - (bucket + 1n) * BigInt(pair.size), pair);
    const key = stored.member('__0')!;
    return keyed === 'map' ? entry(key, stored.member('__1')!) : key;
  };
  return Object.assign(
    linked(count, () => fullBuckets(datum, control, mask + 1n), elementOf),
    { keyed },
  );
}

/** A node's keys and values are in two arrays. An internal node is a leaf with an array of children after it. */
function btreeWalk(root: Datum, height: number, elementAt: (leaf: Datum, index: number) => Datum): Generator<Datum, void> {
  const leafType = root.type;
  const edges = rustType(root, leafType.name.replace('::LeafNode<', '::InternalNode<'))?.members?.find(({ name }) => name === 'edges');
  const word = root.target.memory.pointerSize;
  function* walk(leaf: Datum, level: number): Generator<Datum, void> {
    const length = leaf.member('len')!.number;
    const child = (index: number): Datum =>
      leaf.at(pointerAt(leaf, leaf.address! + BigInt((edges?.offset ?? leafType.size) + index * word)), leafType);
    for (let index = 0; index <= length; index++) {
      if (level > 0) yield* walk(child(index), level - 1);
      if (index < length) yield elementAt(leaf, index);
    }
  }
  return walk(root, height);
}

export function btreeView(datum: Datum, keyed: 'map' | 'set'): RustView | undefined {
  const map = datum.member('map') ?? datum;
  const count = map.member('length')?.integer;
  if (count === undefined) return undefined;
  const root = insideOption(map.member('root'));
  const node = unwrapped(root?.member('node'));
  const height = root?.member('height')?.number;
  if (count === 0n) return { count: 0, keyed, walk: function* () {} };
  if (!node || height === undefined) return undefined;
  if (height > HIGHEST_TREE) return corrupt(`its height is ${height}`);
  const slot = (leaf: Datum, array: string, index: number, type: CType): Datum => leaf.member(array)!.part(index * type.size, type);
  const keyType = typeArgument(map);
  const valueType = keyed === 'map' ? typeArgument(map, 1) : undefined;
  const elementAt = (leaf: Datum, index: number): Datum => {
    const key = slot(leaf, 'keys', index, keyType);
    return valueType ? entry(key, slot(leaf, 'vals', index, valueType)) : key;
  };
  // A key's address stands for its element, so that a cycle among the nodes is noticed.
  let current = datum;
  function* addresses(): Generator<bigint, void> {
    for (current of btreeWalk(node!.pointee, height!, elementAt)) yield current.address!;
  }
  return Object.assign(
    linked(count, addresses, () => current),
    { keyed },
  );
}
