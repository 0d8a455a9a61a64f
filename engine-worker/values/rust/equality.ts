// `==` on Rust's values, as `#[derive(PartialEq)]` has it. The right side may be written as a pattern: `Some(7)`, `(1, "a")`, `[1, 2]`.
import type { Expression } from '../../../analysis/expression/parse';
import { rustTypeName } from '../../../analysis/rust/names';
import { link } from '../../io/link';
import { refuse } from '../arithmetic';
import { arrayView, type View } from '../containers/view';
import { Unavailable, type Datum } from '../datum';
import { readText } from '../scalars';
import { variantNames } from './enums';
import { innermost } from './shape';
import { rustView } from './standard';
import { rustFields, type RustView } from './view';

/** In bytes. A longer text is not compared, since the answer for its start could be wrong for the whole. */
const LONGEST_TEXT = 1 << 24;
/** References can form a cycle. */
const DEEPEST = 200;

export const contentsOf = (datum: Datum): RustView | undefined => (datum.type.kind === 'array' ? arrayView(datum) : rustView(datum));

export function textOf(datum: Datum): string | undefined {
  const range = rustView(datum)?.text;
  if (!range) return datum.storage.text;
  const { text, truncated } = readText(datum.target, range, LONGEST_TEXT);
  if (truncated) throw new Unavailable('memory-missing', 'the whole of the text cannot be read');
  return text;
}

/** All of a collection's elements. It throws where they end early, so that "not found" is never said of a part. */
export function* elementsIn(view: View): Generator<Datum, void> {
  if (view.walk) yield* view.walk();
  for (let index = 0; view.at && index < view.count!; index++) {
    link.checkCancelled();
    yield view.at(index);
  }
  if (view.warning) refuse(view.warning);
}

/** A value's elements or fields. */
function partsOf(datum: Datum, view = contentsOf(datum)): { count: number; items: Iterable<Datum> } | undefined {
  if (view?.count !== undefined) return { count: view.count, items: elementsIn(view) };
  if (datum.type.kind !== 'struct') return undefined;
  const fields = view?.named ?? rustFields(datum);
  return { count: fields.length, items: fields.map(([, field]) => field) };
}

function incomparable(a: Datum, b: string): never {
  return refuse(`${rustTypeName(a.type.name)} cannot be compared with ${b}`);
}

function equalNumbers(a: Datum, b: Datum): boolean {
  const floats = [a, b].filter(({ type }) => type.kind === 'float');
  if (floats.length === 0) return a.integer === b.integer;
  // A literal takes the type of the other side.
  return floats.some(({ type }) => type.size === 4) ? Math.fround(a.number) === Math.fround(b.number) : a.number === b.number;
}

export function equal(left: Datum, right: Datum, depth = 0): boolean {
  if (depth > DEEPEST) refuse('the values are nested too deeply to compare');
  const a = innermost(left);
  const b = innermost(right);
  const other = b.storage.text === undefined ? rustTypeName(b.type.name) : 'text';
  const textA = textOf(a);
  const textB = textOf(b);
  if (textA !== undefined && textB !== undefined) return textA === textB;
  const viewA = contentsOf(a);
  const viewB = contentsOf(b);
  const partsA = partsOf(a, viewA);
  const partsB = partsOf(b, viewB);
  if ((textA ?? textB) !== undefined || !partsA !== !partsB) incomparable(a, other);
  if (!partsA || !partsB) return equalNumbers(a, b);
  if (viewA?.variant !== viewB?.variant || partsA.count !== partsB.count) return false;
  const others = [...partsB.items];
  // Equal hash tables need not have the same order.
  if (viewA?.keyed) return [...partsA.items].every((part) => others.some((each) => equal(part, each, depth + 1)));
  return [...partsA.items].every((part, index) => equal(part, others[index]!, depth + 1));
}

/** `Shape::Circle(1.5)` or `None`, if `value` is an enum with such a variant. */
function variantPattern(value: Datum, pattern: Expression): { name: string; fields: Expression[] } | undefined {
  const path = pattern.kind === 'call' ? pattern.callee : pattern;
  const name = path.kind === 'name' ? path.name.replace(/^.*::/, '') : '';
  return variantNames(value.type).includes(name) ? { name, fields: pattern.kind === 'call' ? pattern.args : [] } : undefined;
}

/** A test for being equal to `pattern`. Each value in the pattern is evaluated once, however many values are tested. */
export function matcher(pattern: Expression, evaluate: (expression: Expression) => Datum): (value: Datum) => boolean {
  const known = new Map<Expression, Datum>();
  const allMatch = (value: Datum, patterns: Expression[]): boolean => {
    const parts = partsOf(value) ?? incomparable(value, 'a tuple or an array');
    return parts.count === patterns.length && [...parts.items].every((part, index) => matches(part, patterns[index]!));
  };
  function matches(outer: Datum, expression: Expression): boolean {
    const value = innermost(outer);
    if (expression.kind === 'unary' && expression.operator === '&') return matches(value, expression.operand);
    if (expression.kind === 'braces') return allMatch(value, expression.items);
    const variant = variantPattern(value, expression);
    if (variant && value.type.kind === 'enum') return value.type.enumerators!.get(variant.name) === value.integer;
    if (variant) return rustView(value)?.variant === variant.name && allMatch(value, variant.fields);
    if (!known.has(expression)) known.set(expression, evaluate(expression));
    return equal(value, known.get(expression)!);
  }
  return (value) => matches(value, pattern);
}
