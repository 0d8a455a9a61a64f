// The expressions that mean something else in Rust than in C++. Names and most arithmetic are left to the evaluator of C++.
import type { Expression } from '../../../analysis/expression/parse';
import { rustTypeName } from '../../../analysis/rust/names';
import type { Target } from '../../target/target';
import { addressOf, binary, convert, isTrue, refuse, scalar } from '../arithmetic';
import { Datum, NotFound } from '../datum';
import type { Arena } from '../model';
import { typesOf } from '../types';
import { saturated, shifted } from './arithmetic';
import { contentsOf, matcher, textOf } from './equality';
import { callMethod, elementAt, lengthOf, METHOD_NAMES, search } from './methods';
import { innermost, inside, layersOf } from './shape';
import { primitiveType } from './types';
import { rustFields, type RustView } from './view';

type Of<Kind extends Expression['kind']> = Extract<Expression, { kind: Kind }>;

/** These give the same value in another form, or what a wrapper holds, which is how it reads anyway. */
const SAME_VALUE = ['as_str', 'as_slice', 'as_ref', 'as_deref', 'borrow', 'borrow_mut', 'clone', 'copied', 'cloned', 'deref', 'load'];
/** These give a `Result` of what a lock holds. */
const LOCKING = ['lock', 'read', 'write'];
/** How many fields an error lists. */
const MOST_SUGGESTIONS = 20;

const nameOf = ({ type }: Datum): string => rustTypeName(type.name);
const isCallOf = (expression: Expression, names: string[]): boolean =>
  expression.kind === 'call' && expression.callee.kind === 'member' && names.includes(expression.callee.name);

/** It can only stand on the right of `==`, where the other side gives it a type. */
const isPattern = (expression: Expression): boolean =>
  expression.kind === 'braces' ||
  (expression.kind === 'name' && expression.name === 'None') ||
  (expression.kind === 'call' && expression.callee.kind === 'name' && /(^|::)[A-Z]\w*$/.test(expression.callee.name));

export class RustEvaluator {
  constructor(
    private readonly target: Target,
    private readonly arena: Arena,
    /** Evaluates any expression, and follows no reference. */
    private readonly operand: (expression: Expression) => Datum,
  ) {}

  private readonly value = (expression: Expression): Datum => innermost(this.operand(expression));

  private bool(value: boolean): Datum {
    return Datum.of(this.target, 'bool', value);
  }

  /** The value's own fields come first, since a wrapper's are private. */
  private member({ object, name }: Of<'member'>): Datum {
    const layers = layersOf(this.operand(object)).toReversed();
    const { datum, view } = layers[0]!;
    // A pointer that is still there is null or wild. Its field has an address all the same.
    const owner = datum.type.kind === 'pointer' ? datum.pointee : datum;
    const fields = view?.named ?? rustFields(owner);
    const shown = fields.find(([field]) => field === name)?.[1];
    const found = shown ?? [owner, ...layers.map((layer) => layer.datum)].map((each) => each.member(name)).find(Boolean);
    if (found) return found;
    const names = fields.slice(0, MOST_SUGGESTIONS).map(([field]) => field);
    throw new NotFound(`${view?.variant ?? nameOf(owner)} has no field ${name}${names.length ? `; it has ${names.join(', ')}` : ''}`);
  }

  lookUp(view: RustView, key: Expression): Datum | undefined {
    return search(view, key, this.value);
  }

  private slice(self: Datum, view: RustView, start: number, range: NonNullable<Of<'index'>['range']>): Datum {
    const length = lengthOf(view)!;
    const end = range.end ? this.value(range.end).number + Number(range.inclusive) : length;
    if (start < 0 || start > end || end > length) refuse(`the range ${start}..${end} is outside its length of ${length}`);
    if (view.text) return Datum.text(this.target, Buffer.from(textOf(self)!).subarray(start, end).toString());
    const first = view.at && !self.type.name.includes('::VecDeque<') ? view.at(start) : refuse(`${nameOf(self)} cannot be sliced`);
    return first.part(0, typesOf(this.target).arrayOf(first.type, end - start));
  }

  private index({ object, index, range }: Of<'index'>): Datum {
    const layers = layersOf(this.operand(object));
    const self = layers.at(-1)!.datum;
    const view = contentsOf(self);
    if (view?.keyed === 'map') return this.lookUp(view, index) ?? refuse('the map does not have that key');
    if (view && lengthOf(view) !== undefined) {
      const position = this.value(index).number;
      if (range) return this.slice(self, view, position, range);
      return elementAt(self, view, position) ?? refuse(view.warning ?? `index ${position} is outside its length of ${lengthOf(view)}`);
    }
    const pointer = layers.findLast(({ datum }) => datum.type.kind === 'pointer')?.datum ?? refuse(`${nameOf(self)} has no elements`);
    return pointer.pointee.part(this.value(index).number * pointer.pointee.type.size, pointer.pointee.type);
  }

  private method({ object, name }: Of<'member'>, args: Expression[]): Datum {
    const receiver = this.operand(object);
    if (name === 'is_null' && receiver.type.kind === 'pointer') return this.bool(receiver.integer === 0n);
    const self = innermost(receiver);
    const readsWrapper = self !== receiver && (LOCKING.includes(name) || (name === 'get' && args.length === 0));
    if (SAME_VALUE.includes(name) || readsWrapper) return self;
    if (name === 'unwrap' && isCallOf(object, LOCKING)) return self;
    const view = contentsOf(self);
    const argument = (): Expression => (args.length === 1 ? args[0]! : refuse(`${name} takes one argument`));
    const answer = view && callMethod(name, { self, view, argument, evaluate: this.value });
    // Rust's calling convention is not specified, so none of its functions can be run safely.
    return (
      answer ??
      refuse(`Rust's methods are not run, and ${name} cannot be read from ${nameOf(self)}; those that can are ${METHOD_NAMES.join(', ')}`)
    );
  }

  private equality({ operator, left, right }: Of<'binary'>): Datum {
    const isEqual = isPattern(left) ? matcher(left, this.value)(this.operand(right)) : matcher(right, this.value)(this.operand(left));
    return this.bool(isEqual === (operator === '=='));
  }

  private dereference(operand: Expression): Datum {
    const datum = this.operand(operand);
    // Where Rust's methods give a reference or a guard, ours give the value.
    if (operand.kind === 'call' && datum.type.kind !== 'pointer') return datum;
    if (datum.type.kind === 'pointer') return datum.pointee;
    // A `&str` or a `&[T]` reads as what it points to.
    return inside(datum) ?? (contentsOf(datum) ? datum : refuse(`${nameOf(datum)} is not a reference`));
  }

  /** `&v[1..]` and `&text` are the value itself, as they are where Rust passes them. */
  private reference(operand: Expression): Datum {
    const datum = this.operand(operand);
    return operand.kind === 'index' && operand.range ? datum : addressOf(datum);
  }

  private bitwise({ operator, left, right }: Of<'binary'>): Datum {
    const a = scalar(this.value(left));
    const b = scalar(this.value(right));
    const isShift = operator === '<<' || operator === '>>';
    if (isShift && a.type.kind === 'int') return shifted(operator, a, b, left.kind === 'integer' && !left.suffix);
    const result = binary(operator, a, b, this.arena);
    // C++ makes an `int` of two `bool`s.
    return !isShift && a.type.kind === 'bool' && b.type.kind === 'bool' ? convert(result, a.type) : result;
  }

  /** `-128i8` fits its type only with its sign. */
  private negative(operand: Expression): Datum | undefined {
    return operand.kind === 'integer' && operand.suffix ? this.evaluate({ ...operand, value: -operand.value }) : undefined;
  }

  /** Of an integer, it flips each bit. */
  private not(operand: Expression): Datum {
    const value = scalar(this.value(operand));
    return value.type.kind === 'int' ? Datum.of(this.target, value.type, ~value.integer) : this.bool(!isTrue(value));
  }

  /** A pointer gives its address only to a type that can hold one. */
  private cast({ type: name, operand }: Of<'cast'>): Datum | undefined {
    const [, pointeeName] = /^\*\s*(?:const|mut)\s+(.+)$/.exec(name) ?? [];
    const types = typesOf(this.target);
    const named = (text: string) => primitiveType(this.target, text) ?? types.find(text) ?? types.find(`enum2$<${text}>`);
    const pointee = pointeeName === undefined ? undefined : named(pointeeName);
    const type = pointee ? types.pointerTo(pointee) : named(name);
    if (!type) return undefined;
    const datum = this.operand(operand);
    const wantsAddress = datum.type.kind === 'pointer' && (type.kind === 'pointer' || name === 'usize');
    const value = wantsAddress ? datum : innermost(datum);
    return value.type.kind === 'float' && type.kind === 'int' ? saturated(value, type) : convert(value, type);
  }

  /** `undefined`, before anything is evaluated, for an expression that means the same in C++. */
  evaluate(expression: Expression): Datum | undefined {
    switch (expression.kind) {
      case 'member':
        return this.member(expression);
      case 'index':
        return this.index(expression);
      case 'call':
        if (isPattern(expression)) refuse('a variant with data can be compared with, but not built; set its fields instead');
        return expression.callee.kind === 'member' ? this.method(expression.callee, expression.args) : undefined;
      case 'binary':
        if (['<<', '>>', '&', '|', '^'].includes(expression.operator)) return this.bitwise(expression);
        return ['==', '!='].includes(expression.operator) ? this.equality(expression) : undefined;
      case 'unary':
        if (expression.operator === '&') return this.reference(expression.operand);
        if (expression.operator === '!') return this.not(expression.operand);
        if (expression.operator === '-') return this.negative(expression.operand);
        return expression.operator === '*' ? this.dereference(expression.operand) : undefined;
      case 'cast':
        return this.cast(expression);
      case 'integer':
        return expression.suffix ? Datum.of(this.target, primitiveType(this.target, expression.suffix)!, expression.value) : undefined;
      case 'character':
        return Datum.of(this.target, 'char32_t', expression.value);
      default:
        return undefined;
    }
  }
}
