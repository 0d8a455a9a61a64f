// The values that functions returned during the last step, as locals and as `$ReturnValue`.
import { friendlyName } from '../../analysis/expression/type-names';
import { hex } from '../../common/hex';
import { shorten } from '../../common/text';
import type { PackedReturn, Stop, Value } from '../../protocol';
import { placeOf } from '../target/places';
import type { Target } from '../target/target';
import { opaqueType } from './ctype';
import { Datum, NotFound, Unavailable } from './datum';
import { Describer, type Node } from './describe';
import { functionTypeAt } from './function-type';

/** A value that a function returned during a step. It holds none of the engine's types, which go when a module is unloaded. */
export interface ReturnedValue {
  /** The function's start. */
  callee: bigint;
  /** Of a value in memory, or of what a reference refers to. */
  address?: bigint;
  /** A copy, unless it is large. */
  bytes?: Buffer;
  /** As it read when it was returned, under the function's name. */
  shown: Value;
}

/** In bytes. A larger value is known by its address alone. */
const LARGEST_COPY = 4096;
// These keep a stop well within the size of a default result, whatever templates a line calls.
const MOST_IN_STOP = 8;
const LONGEST_NAME = 100;
/** `$ReturnValue` is the last; `$ReturnValue1` the first. */
export const RETURN_VALUE = /^\$ReturnValue(\d*)$/;

function describe(datum: Datum, name: string): Value {
  using describer = new Describer(datum.target, {});
  return describer.value({ name, datum, format: {} }, 0, false);
}

/** At the return. A temporary is destroyed before the step ends. */
export function keepReturned(returned: Datum, callee: bigint): ReturnedValue {
  const datum = returned.referent;
  const { target, address, type, storage } = datum;
  const bytes = address !== undefined && type.size <= LARGEST_COPY ? target.memory.exact(address, type.size) : storage.bytes;
  return { callee, address, bytes, shown: describe(datum, friendlyName(placeOf(target, callee).function ?? '')) };
}

export function packReturned({ callee, address, bytes, shown }: ReturnedValue): PackedReturn {
  return { callee: hex(callee), address: address === undefined ? undefined : hex(address), bytes: bytes?.toString('hex'), shown };
}

export function unpackReturned({ callee, address, bytes, shown }: PackedReturn): ReturnedValue {
  return {
    callee: BigInt(callee),
    address: address ? BigInt(address) : undefined,
    bytes: bytes ? Buffer.from(bytes, 'hex') : undefined,
    shown,
  };
}

/** The end of a method's name says more than its class's template arguments. */
const shortName = (name: string): string => shorten(name.length > LONGEST_NAME ? name.replace(/<.*>(?=::)/, '<…>') : name, LONGEST_NAME);

/** For the stop's event. The locals have them all. */
export function summarizeReturned(all: ReturnedValue[]): Stop['returned'] {
  if (all.length === 0) return undefined;
  return all
    .slice(-MOST_IN_STOP)
    .map(({ shown }) => ({ ...shown, name: shortName(shown.name), type: shown.type && shorten(shown.type, LONGEST_NAME) }));
}

/** The object itself if it still reads as it did, else the copy if that does, else what was seen of it. */
function datumOf(target: Target, { callee, address, bytes, shown }: ReturnedValue): Datum {
  const declared = functionTypeAt(target, callee)?.returns;
  const type = declared?.reference ? declared.inner : declared;
  if (type && address === undefined && type.kind !== 'struct') return new Datum(target, type, { bytes });
  const candidates = type ? [new Datum(target, type, { address }), new Datum(target, type, { bytes })] : [];
  const unchanged = candidates.find((datum) => JSON.stringify(describe(datum, shown.name)) === JSON.stringify(shown));
  if (unchanged) return unchanged;
  const gone = opaqueType(shown.type);
  if (typeof shown.value === 'string' && !shown.truncated) return new Datum(target, gone, { text: shown.value });
  return new Datum(target, gone, { problem: new Unavailable('error', `no longer there; it was ${shown.display ?? shown.value}`) });
}

const lastStep = (target: Target): { values: ReturnedValue[] } => target.untilResumed('returned values', () => ({ values: [] }));

/** At the stop that ends a step. */
export function setReturned(target: Target, values: ReturnedValue[]): void {
  lastStep(target).values = values;
}

function returnedTo(target: Target): ReturnedValue[] {
  const { values } = lastStep(target);
  return values.length > 0 && target.stoppedAt?.thread === target.threads.current.id ? values : [];
}

/** For the top frame of the thread that has stepped. */
export function returnedLocals(target: Target): Node[] {
  const all = returnedTo(target);
  return all.map((value, index) => {
    const { name } = value.shown;
    // The editor tells variables apart by their names.
    const earlier = all.slice(0, index).filter(({ shown }) => shown.name === name).length;
    const label = earlier ? `${name} returned (${earlier + 1})` : `${name} returned`;
    return { name: label, datum: datumOf(target, value), format: {}, expression: `$ReturnValue${index + 1}` };
  });
}

export function returnValueNamed(target: Target, name: string): Datum {
  const position = RETURN_VALUE.exec(name)?.[1];
  const all = returnedTo(target);
  const value = position ? all[Number(position) - 1] : all.at(-1);
  if (value) return datumOf(target, value);
  if (all.length > 0) throw new NotFound(`the last step has returned values up to $ReturnValue${all.length}`);
  throw new Unavailable('error', 'no function is known to have returned a value during the last step');
}
