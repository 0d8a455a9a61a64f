// Any data-model collection as plain records, read lazily. Nothing here is particular to traces but the shape of a position.
import { badExpression } from '../../common/errors/target';
import { hex } from '../../common/hex';
import { attempt, ComError, E_BOUNDS } from '../com/call';
import type { IModelIterator, IModelObject } from '../com/interfaces.generated';
import { link } from '../io/link';
import type { Args, Json, ModelRecord, RecordFilter, Result } from '../../protocol';
import type { Target } from '../target/target';
import { Arena, conceptOf, CURRENT_CONTEXT, dataModel, displayOf, ObjectKind, readVariant } from '../values/model';
import { exact } from '../values/scalars';
import { formatPosition, rank } from './position';

/** TTD's records have at most a dozen keys; a call's parameters may be more. */
const MOST_KEYS = 40;
/** Of a list within a record, which is there to be glanced at. */
const MOST_ITEMS = 16;
/** A record and its parts, such as an event and its exception. What lies deeper is shown as text. */
const RECORD_DEPTH = 2;
/** The keys whose numbers are addresses, codes or raw values. */
const IN_HEX = /address|^ip$|counter|^code$|value$|^flags$/i;

const snakeCase = (name: string): string => name.replace(/(?<=[a-z\d])(?=[A-Z])/g, '_').toLowerCase();

export function evaluateModel({ engine }: Target, expression: string, arena: Arena): IModelObject {
  try {
    return arena.first(dataModel(engine).evaluator.EvaluateExtendedExpression(CURRENT_CONTEXT, expression, null))!;
  } catch (error) {
    throw error instanceof ComError && error.detail ? badExpression(expression, error.detail.trim()) : error;
  }
}

function keysOf(object: IModelObject, arena: Arena): [string, IModelObject][] {
  const keys = arena.keep(attempt(() => object.EnumerateKeyValues()));
  const found: [string, IModelObject][] = [];
  for (let tries = 0; keys && tries < MOST_KEYS; tries++) {
    try {
      const [name = '', value, metadata] = keys.GetNext();
      if (arena.first([value, metadata]) && value!.GetKind() !== ObjectKind.method) found.push([name, value!]);
    } catch (error) {
      if (!(error instanceof ComError)) throw error;
      if (error.hresult === E_BOUNDS) break;
    }
  }
  return found;
}

const scalarOf = (object: IModelObject | undefined): ReturnType<typeof readVariant> =>
  object?.GetKind() === ObjectKind.intrinsic ? readVariant((variant) => object.GetIntrinsicValue(variant)) : undefined;

function iteratorOf(object: IModelObject, arena: Arena): IModelIterator | undefined {
  return arena.keep(attempt(() => arena.keep(conceptOf(object, 'IIterableConcept'))?.GetIterator(object)));
}

const nextItem = (iterator: IModelIterator, arena: Arena): IModelObject | undefined =>
  attempt(() => arena.first(iterator.GetNext(0n, null)));

export function toJson(object: IModelObject, arena: Arena, depth = RECORD_DEPTH, name = ''): Json {
  const scalar = scalarOf(object);
  if (typeof scalar === 'bigint') return IN_HEX.test(name) && scalar >= 0n ? hex(scalar) : exact(scalar);
  if (scalar !== undefined) return scalar;
  const [sequence, steps] = ['Sequence', 'Steps'].map((key) => scalarOf(attempt(() => arena.first(object.GetKeyValue(key)))));
  if (typeof sequence === 'bigint' && typeof steps === 'bigint') return formatPosition(sequence, steps);
  if (depth === 0 || object.GetKind() !== ObjectKind.synthetic || name.startsWith('SystemTime')) return displayOf(object) ?? null;
  const keys = keysOf(object, arena);
  const iterator = keys.length ? undefined : iteratorOf(object, arena);
  if (!iterator)
    return Object.fromEntries(
      keys.map(([key, value]) => [name === 'Parameters' ? key : snakeCase(key), toJson(value, arena, depth - 1, key)]),
    );
  const items: Json[] = [];
  while (items.length < MOST_ITEMS) {
    const item = nextItem(iterator, arena);
    if (!item) break;
    items.push(toJson(item, arena, depth - 1, 'Value'));
  }
  return items;
}

function passes(record: ModelRecord, { thread, from, to, type }: RecordFilter): boolean {
  const position = record.time_start ?? record.position;
  const inRange = typeof position !== 'string' || ((!from || rank(position) >= rank(from)) && (!to || rank(position) <= rank(to)));
  const owner = record.thread_id ?? (record.thread as ModelRecord | undefined)?.id;
  return inRange && (thread === undefined || owner === thread) && (!type || String(record.type).toLowerCase() === type.toLowerCase());
}

/** An iterator that is kept between pages, so that a page costs only itself. */
class Reading extends Arena {
  position = 0;
  iterator?: IModelIterator;
}

export function readRecords(
  target: Target,
  expression: string,
  { start = 0, limit = 25, filter = {} }: Omit<Args<'trace_query'>, 'query'>,
): Result<'trace_query'> {
  const reading = target.untilResumed(`records ${expression}`, () => new Reading());
  if (!reading.iterator || reading.position > start) {
    reading[Symbol.dispose]();
    reading.position = 0;
    // The old one has been released, and the evaluation may throw.
    reading.iterator = undefined;
    reading.iterator = iteratorOf(evaluateModel(target, expression, reading), reading);
  }
  if (!reading.iterator) throw badExpression(expression, 'it is not a collection');
  const records: ModelRecord[] = [];
  while (records.length < limit) {
    link.checkCancelled();
    using arena = new Arena();
    const item = nextItem(reading.iterator, arena);
    if (!item) {
      // An interrupt ends the iteration too.
      link.checkCancelled();
      return { records, total: start === 0 ? records.length : undefined };
    }
    reading.position++;
    if (reading.position <= start) continue;
    const json = toJson(item, arena);
    const record = typeof json === 'object' && json !== null && !Array.isArray(json) ? json : { value: json };
    if (passes(record, filter)) records.push(record);
  }
  return { records, next: reading.position };
}
