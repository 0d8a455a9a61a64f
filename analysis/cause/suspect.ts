// Of the values that make up a faulting address, the one that is wrong.
import type { Cause } from '../../reports/cause';
import type { Activation } from './activation';
import { passedAs, type CallStack } from './call-stack';
import type { Term, Use } from './definitions';
import { isNearNull, looksOf } from './looks';
import { isReusedZero, Namer } from './names';
import type { Name, Sum } from './naming';

export interface Suspect {
  role: Cause['role'];
  activation: Activation;
  /** Absent for an element whose index is not one value. */
  use?: Use;
  value?: bigint;
  name?: Name;
  /** Of an element. */
  index?: Name;
  passedTo?: string;
  /** The code spells out the null right there. */
  isLiteral?: boolean;
}

const PAGE_SIZE = 0x1000n;
/** A library's wrappers are a few calls deep. */
const MOST_LIBRARY_FRAMES = 12;

export const namerOf = (activation: Activation): Namer => new Namer(activation, activation.ownScopesAt(activation.at));

/** A term's value. One that no register holds any more follows from the others and the total. */
function valueOfTerm(activation: Activation, sum: Sum, term: Term, total: bigint | undefined): bigint | undefined {
  const signed = (use: Use): bigint | undefined => {
    const value = activation.valueOf(use);
    return value === undefined ? undefined : BigInt.asIntN(8 * activation.flow.width(use), value);
  };
  const held = signed(term.use);
  if (held !== undefined || total === undefined || term.scale === 0n) return held;
  let rest = total - sum.offset;
  const start = sum.slot ? activation.addressOf(sum.slot) : 0n;
  if (start === undefined) return undefined;
  rest -= start;
  for (const other of sum.terms.filter((each) => each !== term)) {
    const value = signed(other.use);
    if (value === undefined) return undefined;
    rest -= value * other.scale;
  }
  rest = BigInt.asIntN(8 * activation.pointerSize, rest);
  return rest % term.scale === 0n ? rest / term.scale : undefined;
}

/** The pointer was good, as far as anything shows, and the access lies beyond its page. */
export function ranOff({ reader }: Activation, pointer: bigint, address: bigint): boolean {
  return !isNearNull(pointer) && pointer / PAGE_SIZE !== address / PAGE_SIZE && looksOf(reader, pointer, false) === undefined;
}

/** The address that `v[i]` gave is bad: the container has no storage, or the index lies outside it. */
function missingElement({ activation, value }: Suspect, name: Name, { container, index }: NonNullable<Name['element']>): Suspect {
  const position = index && activation.valueOf(index);
  const elementSize = name.type.kind === 'pointer' ? BigInt(name.type.target.size) : 0n;
  const isEmpty = value === 0n || (position !== undefined && value === position * elementSize);
  if (isEmpty) return { role: 'pointer', activation, value: 0n, name: { ...name, text: `${container}.data()` } };
  const indexName = index && namerOf(activation).name(index);
  return { role: 'element', activation, name, ...(indexName && { use: index, index: indexName, value: position }) };
}

/** A value that a library's function, or one with no name for it, was given is named where the caller passed it. */
export function named(stack: CallStack, suspect: Suspect, depth = 0): Suspect {
  const { activation, use, value, role } = suspect;
  const name = use && namerOf(activation).name(use);
  if (role === 'pointer' && value === 0n && isReusedZero(activation, name)) return { role, activation, value };
  if (name?.element && role === 'pointer') return missingElement(suspect, name, name.element);
  if (name || !use || depth === MOST_LIBRARY_FRAMES || activation.flow.madeBy(use)?.kind !== 'entry') return { ...suspect, name };
  const call = stack.callOf(activation);
  const passed = call.kind === 'decoded' && call.isCertain ? passedAs(call.caller, activation.flow.source(use).location) : undefined;
  if (call.kind !== 'decoded' || !passed) return suspect;
  const passedTo = activation.code.routine.body.name;
  const outer =
    role === 'pointer'
      ? inAddress(stack, call.caller, namerOf(call.caller).expand([{ use: passed, scale: 1n }]), value, undefined, depth + 1)
      : named(stack, { ...suspect, activation: call.caller, use: passed }, depth + 1);
  return outer?.name ? { passedTo, ...outer } : suspect;
}

/** `address` is the sum's value, where that is known. `size` is that of the access. */
export function inAddress(
  stack: CallStack,
  activation: Activation,
  sum: Sum,
  address: bigint | undefined,
  size: number | undefined,
  depth = 0,
): Suspect | undefined {
  const namer = namerOf(activation);
  const pointer = namer.pointerIn(sum);
  const indexes = sum.terms.filter((term) => term !== pointer);
  if (pointer) {
    const signed = valueOfTerm(activation, sum, pointer, address);
    const value = signed === undefined ? undefined : BigInt.asUintN(8 * activation.pointerSize, signed);
    const isToBlame = value === undefined || address === undefined ? isNearNull(address ?? -1n) : !ranOff(activation, value, address);
    if (isToBlame || indexes.length === 0) return named(stack, { role: 'pointer', activation, use: pointer.use, value }, depth);
  }
  const name = indexes.length ? namer.objectAt(activation.at, sum, size) : undefined;
  const [index, other] = indexes;
  if (name && index && !other) {
    const value = valueOfTerm(activation, sum, index, address);
    const indexName = namer.name(index.use);
    // An optimiser may count in bytes, and that count is no index of the source.
    if (indexName && name.text.includes(`[${indexName.text}`))
      return { role: 'element', activation, name, use: index.use, index: indexName, value };
  }
  if (name) return { role: 'element', activation, name };
  // The access is to no one element, as when a loop has been vectorised.
  return pointer && named(stack, { role: 'buffer', activation, use: pointer.use }, depth);
}
