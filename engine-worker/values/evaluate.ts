import { parseExpression, type Expression, type Format } from '../../analysis/expression/parse';
import { FirstChanceError } from '../../common/errors/error';
import { badExpression, notLive, notReadOnly, unknownName } from '../../common/errors/target';
import type { Effects } from '../../protocol';
import type { Target } from '../target/target';
import { addressOf, beside, binary, convert, isTrue, refuse, scalar, unary } from './arithmetic';
import { store } from './assign';
import { cast } from './casts';
import { elementsOf, viewOf } from './containers';
import { isStandard } from './containers/standard';
import type { View } from './containers/view';
import { builtInType, BUILT_IN, type CType } from './ctype';
import { Datum, NotFound, Unavailable } from './datum';
import { mostDerived } from './dynamic-type';
import { findKey } from './keys';
import type { Arena } from './model';
import { nullPointer, resolveGlobal, resolveName } from './names';
import { staticMember, typeInScope } from './scoped-names';
import { RustEvaluator } from './rust/evaluate';
import { referentOf } from './rust/shape';
import { inRustFrame } from './rust/types';
import { fieldsOf } from './shape';
import { callStringFunction, callStringMethod } from './string-functions';
import { typesOf } from './types';

type Of<Kind extends Expression['kind']> = Extract<Expression, { kind: Kind }>;

/** A count in a format is an `int` in Visual Studio too. */
const LARGEST_COUNT = 2 ** 31;
/** Braces build their value in our own memory. They are for keys and small structures. */
const LARGEST_BRACED_VALUE = 1 << 16;
/** How many members an error lists. */
const MOST_SUGGESTIONS = 20;
const CHAR_TYPES: Record<number, string> = { 1: 'char', 2: 'wchar_t', 4: 'char32_t' };

function notFound(why: string): never {
  throw new NotFound(why);
}

/** `name`, or `Base::name` for one that another hides. The class may be written without its namespace. */
function qualifiedMember(object: Datum, name: string): Datum | undefined {
  const at = name.lastIndexOf('::');
  if (at < 0) return object.member(name);
  const scope = name.slice(0, at);
  return object.base((base) => base === scope || base.endsWith(`::${scope}`))?.member(name.slice(at + 2));
}

/** Of a container or a string, where it is known. */
const sizeOf = (view: View): number | undefined => view.count ?? view.text?.length;

/**
 * Evaluates C++ in the frame that was last entered. It runs no code of the target, and writes nothing, unless `effects` allows.
 *
 * Two things are passed down the tree. `expected` is the type that the context wants, which gives a meaning to bare enumerators and
 * braces. `leading` says that the node starts the whole expression, as the call does in `f().x + 1`; `effects` may allow only such calls.
 */
export class Evaluator {
  /** Something was assigned or called. */
  changed = false;

  constructor(
    private readonly target: Target,
    private readonly arena: Arena,
    private readonly effects: Effects,
    /** Runs one of the target's functions, and puts the scope back afterwards. */
    private readonly callInTarget?: (name: string, self: Datum | undefined, args: Datum[]) => Datum,
  ) {}

  /** Turns what cannot be evaluated into an error that names the expression. */
  guarded<T>(text: string, work: () => T): T {
    try {
      return work();
    } catch (problem) {
      if (!(problem instanceof Unavailable)) throw problem;
      if (problem instanceof NotFound) throw unknownName(text, problem.why);
      throw badExpression(text, problem.kind === 'optimized-away' ? `a value in it is optimised away (${problem.why})` : problem.why);
    }
  }

  private isType(name: string): boolean {
    // A variable hides a type of the same name.
    const isVariable = /^\w+$/.test(name) && !BUILT_IN.has(name) && resolveName(this.target, name) !== undefined;
    return !isVariable && typeInScope(this.target, name) !== undefined;
  }

  /** In a frame of Rust's, it takes over the expressions that mean something else there. */
  private get rust(): RustEvaluator | undefined {
    return inRustFrame(this.target)
      ? new RustEvaluator(this.target, this.arena, (operand) => this.evaluate(operand, undefined, false))
      : undefined;
  }

  parse(text: string, isRust = inRustFrame(this.target)): { expression: Expression; format: Format } {
    return parseExpression(text, (name) => this.isType(name), isRust);
  }

  /** `pointer,COUNT`. */
  private asArray(pointer: Datum, countExpression: Expression): Datum {
    const first = scalar(this.held(pointer.referent));
    const count = Number(this.value(countExpression).integer);
    if (first.type.kind !== 'pointer' || !first.type.inner?.size || count < 0 || count > LARGEST_COUNT) {
      refuse('a count needs a pointer to a type with a size');
    }
    return first.at(first.integer, typesOf(this.target).arrayOf(first.type.inner, count));
  }

  run(text: string, expected?: CType): { datum: Datum; format: Format } {
    return this.guarded(text, () => {
      const { expression, format } = this.parse(text);
      const datum = this.evaluate(expression, expected, true);
      return { datum: format.count ? this.asArray(datum, format.count) : datum, format };
    });
  }

  /** For a condition. */
  test(text: string): boolean {
    return this.guarded(text, () => isTrue(this.held(referentOf(this.run(text).datum))));
  }

  private view(datum: Datum): View | undefined {
    return datum.type.kind === 'struct' || datum.type.kind === 'array' ? viewOf(datum, this.arena) : undefined;
  }

  /** An atomic, an optional or a smart pointer stands for what it holds, and an iterator for its place. */
  private held(datum: Datum): Datum {
    const view = datum.type.kind === 'struct' ? this.view(datum) : undefined;
    if (view?.operand) return view.operand;
    if (view?.same) return view.same;
    return view?.empty && !view.warning ? nullPointer(this.target) : datum;
  }

  /** As `evaluate`, but a reference gives what it refers to. */
  private value(expression: Expression, expected?: CType, leading = false): Datum {
    return referentOf(this.evaluate(expression, expected, leading));
  }

  private holds(condition: Expression, leading = false): boolean {
    return isTrue(this.held(this.value(condition, undefined, leading)));
  }

  private type(name: string): CType {
    return typeInScope(this.target, name) ?? notFound(`there is no type ${name}`);
  }

  private size(value: number): Datum {
    return Datum.of(this.target, this.type('size_t'), BigInt(value));
  }

  private bool(value: boolean): Datum {
    return Datum.of(this.target, 'bool', value);
  }

  private name({ name, global }: Of<'name'>, expected: CType | undefined): Datum {
    const enumerator = expected?.kind === 'enum' ? expected.enumerators?.get(name.replace(/^.*::/, '')) : undefined;
    if (expected && enumerator !== undefined) return Datum.of(this.target, expected, enumerator);
    const found = global ? resolveGlobal(this.target, name) : resolveName(this.target, name);
    return found ?? notFound(`there is no ${name} in this scope`);
  }

  private dereference(datum: Datum): Datum {
    if (datum.type.kind === 'struct') return this.view(datum)?.pointee ?? refuse(`${datum.type.name} is empty, or is not a pointer`);
    const pointer = scalar(datum);
    return pointer.type.kind === 'pointer' ? pointer.pointee : refuse(`${datum.type.name} is not a pointer`);
  }

  /** `.` and `->` are both accepted for either. */
  private member(object: Datum, name: string): Datum {
    if (object.storage.problem) throw object.storage.problem;
    const owner = object.type.kind === 'pointer' || object.type.kind === 'array' ? scalar(object).pointee : object;
    const found = qualifiedMember(owner, name) ?? qualifiedMember(mostDerived(owner), name);
    if (found) return found;
    const view = this.view(owner);
    if (view?.pointee) return this.member(view.pointee, name);
    const [, item] = view?.named?.find(([label]) => label === name || label === `[${name}]`) ?? [];
    // A base with a visualizer is listed as a member, so it can be asked for as one.
    const [, base] = fieldsOf(owner, ({ type }) => type.name === name).find(([label]) => label === name) ?? [];
    const other = item ?? base ?? staticMember(owner, name);
    if (other) return other;
    const names = fieldsOf(owner).map(([field]) => field);
    const suggestions = names.length ? `; it has ${names.slice(0, MOST_SUGGESTIONS).join(', ')}` : '';
    return notFound(`${owner.type.name} has no member ${name}${suggestions}`);
  }

  /** The value under a key; in a set, the key itself. */
  lookUp(view: View, key: Expression): Datum | undefined {
    if (this.rust) return this.rust.lookUp(view, key);
    const entry = findKey(view, (sample) => this.value(key, sample.type), this.arena);
    return view.keyed === 'map' ? entry?.member('second') : entry;
  }

  private underKey(view: View, key: Expression): Datum {
    return this.lookUp(view, key) ?? refuse(view.warning ?? 'the map does not have that key');
  }

  private element(object: Datum, view: View, index: number): Datum {
    const size = sizeOf(view);
    if (index < 0 || index >= (size ?? Infinity)) refuse(view.warning ?? `index ${index} is outside its size of ${size}`);
    if (view.text) {
      const { address, charSize } = view.text;
      return object.at(address + BigInt(index * charSize), builtInType(CHAR_TYPES[charSize] ?? 'char32_t'));
    }
    // A pair or a tuple has named children in place of elements.
    const found = view.at || view.walk ? elementsOf(object, view, index, 1).items[0]?.() : view.named?.[index]?.[1];
    return found ?? refuse(view.warning ?? `it has no element ${index}`);
  }

  /** A class that extends a standard container has that one's elements, unless its own visualizer says otherwise. */
  private containerIn(object: Datum): Datum {
    const base = object.type.kind === 'struct' && !isStandard(object) ? object.base((name) => name.startsWith('std::')) : undefined;
    return base && !this.view(object) ? base : object;
  }

  private index(expression: Of<'index'>, leading: boolean): Datum {
    const object = this.containerIn(this.value(expression.object, undefined, leading));
    const view = object.type.kind === 'struct' ? (this.view(object) ?? refuse(`${object.type.name} has no elements`)) : undefined;
    if (view?.keyed === 'map') return this.underKey(view, expression.index);
    const index = scalar(this.value(expression.index));
    if (view && !view.same && !view.operand) return this.element(object, view, index.number);
    // An array in a register has no address to add to.
    if (object.type.kind === 'array' && object.address === undefined) return this.element(object, this.view(object)!, index.number);
    return this.dereference(binary('+', this.held(object), index, this.arena));
  }

  /** The accessors of the standard containers are answered from their memory. `undefined` for any other method. */
  private accessor(object: Datum, name: string, args: Expression[]): Datum | undefined {
    const [argument] = args;
    const owner = object.type.kind === 'pointer' ? object.pointee : object;
    const view = isStandard(owner) ? this.view(owner) : undefined;
    if (!view) return undefined;
    if (view.methods && Object.hasOwn(view.methods, name)) return view.methods[name];
    // An iterator has no such methods, so they are its element's, as in `it->size()`.
    if (view.operand) return view.pointee && this.accessor(view.pointee, name, args);
    const size = sizeOf(view);
    const isWrapper = Boolean(view.same ?? view.empty);
    switch (name) {
      case 'size':
      case 'length':
        return size === undefined ? undefined : this.size(size);
      case 'empty':
        return size === undefined ? undefined : this.bool(size === 0);
      case 'front':
        return size === undefined ? undefined : this.element(owner, view, 0);
      case 'back':
        return size === undefined ? undefined : this.element(owner, view, size - 1);
      case 'top':
        // A heap has its top first.
        return size === undefined ? undefined : this.element(owner, view, owner.type.name.startsWith('std::stack<') ? size - 1 : 0);
      case 'data':
      case 'c_str':
        return size ? addressOf(this.element(owner, view, 0)) : undefined;
      case 'contains':
      case 'count':
        return argument && view.keyed && this.bool(this.lookUp(view, argument) !== undefined);
      case 'at':
        if (!argument) return undefined;
        return view.keyed ? this.underKey(view, argument) : this.element(owner, view, this.value(argument).number);
      case 'has_value':
        return isWrapper ? this.bool(!view.empty) : undefined;
      case 'get':
      case 'value':
      case 'load':
        return isWrapper ? this.held(owner) : undefined;
      default:
        return undefined;
    }
  }

  /** The object that a method is called on, through a pointer or a smart pointer. */
  private receiver(object: Datum): Datum {
    return object.type.kind === 'struct' ? (this.view(object)?.pointee ?? object) : this.dereference(object);
  }

  private call({ callee, args }: Of<'call'>, leading: boolean): Datum {
    if (callee.kind !== 'name' && callee.kind !== 'member') refuse('only a function or a method can be called, by its name');
    const object = callee.kind === 'member' ? this.value(callee.object, undefined, leading) : undefined;
    const evaluateArguments = (): Datum[] => args.map((argument) => this.value(argument));
    const answered = object
      ? (callStringMethod(object, this.arena, callee.name, args.length, evaluateArguments) ?? this.accessor(object, callee.name, args))
      : callStringFunction(this.target, this.arena, callee.name, evaluateArguments);
    if (answered) return answered;
    if (this.effects === 'none') throw notReadOnly(`the call to ${callee.name}`);
    if (this.effects === 'calls' && !leading) throw notReadOnly(`the call to ${callee.name}, which does not lead the expression,`);
    if (!this.callInTarget) throw notLive('A call');
    const self = object && this.receiver(object);
    const values = evaluateArguments();
    this.changed = true;
    return this.callInTarget(callee.name, self, values);
  }

  private assign({ operator, left, right, postfix }: Of<'assign'>): Datum {
    if (this.effects !== 'all') throw notReadOnly('assignment');
    const place = this.held(this.value(left));
    const before = postfix ? convert(place, place.type) : undefined;
    const value = this.value(right, place.type);
    this.changed = true;
    const after = store(place, operator ? binary(operator, place, value, this.arena) : value);
    return before ?? after;
  }

  private braces({ type: name, items }: Of<'braces'>, expected: CType | undefined): Datum {
    const type = name ? this.type(name) : (expected ?? refuse('braces need a type before them'));
    const built = new Datum(this.target, type, { bytes: Buffer.alloc(Math.min(type.size, LARGEST_BRACED_VALUE)) });
    const fields = fieldsOf(built);
    if (type.kind !== 'struct' || items.length > fields.length) refuse(`${type.name} does not have ${items.length} members`);
    for (const [index, item] of items.entries()) {
      const [, field] = fields[index]!;
      const value = this.value(item, field.type);
      const converted = field.type.kind === 'struct' ? value : convert(value, field.type);
      converted.bytes().copy(field.bytes(), 0, 0, field.type.size);
    }
    return built;
  }

  private binary({ operator, left, right }: Of<'binary'>, leading: boolean): Datum {
    if (operator === '&&') return this.bool(this.holds(left, leading) && this.holds(right));
    if (operator === '||') return this.bool(this.holds(left, leading) || this.holds(right));
    const first = this.held(this.value(left, undefined, leading));
    return binary(operator, first, this.held(this.value(right, first.type)), this.arena);
  }

  private unary({ operator, operand }: Of<'unary'>, leading: boolean): Datum {
    const value = this.value(operand, undefined, leading);
    if (operator === 'sizeof')
      return value.storage.narrow ? refuse('the size of a string literal is not known here') : this.size(value.type.size);
    if (operator === '&') return addressOf(value);
    return operator === '*' ? this.dereference(value).asIndirect : unary(operator, this.held(value));
  }

  /** The side that is not taken still has a say in the type, if that can be had without running anything. */
  private choice({ test, yes, no }: Of<'choice'>, expected: CType | undefined): Datum {
    const isYes = this.holds(test);
    const chosen = this.evaluate(isYes ? yes : no, expected, false);
    try {
      return beside(chosen, new Evaluator(this.target, this.arena, 'none').value(isYes ? no : yes, expected));
    } catch (problem) {
      if (problem instanceof Unavailable || (problem instanceof FirstChanceError && problem.code === 'read-only')) return chosen;
      throw problem;
    }
  }

  private evaluate(expression: Expression, expected: CType | undefined, leading: boolean): Datum {
    const { target } = this;
    const inRust = this.rust?.evaluate(expression);
    if (inRust) return inRust;
    switch (expression.kind) {
      case 'integer':
      case 'float':
      case 'character':
        return Datum.of(target, expression.type, expression.value);
      case 'string':
        return Datum.text(target, expression.value, expression.bytes);
      case 'name':
        return this.name(expression, expected);
      case 'member':
        return this.member(this.value(expression.object, undefined, leading), expression.name);
      case 'index':
        return this.index(expression, leading);
      case 'call':
        return this.call(expression, leading);
      case 'assign':
        return this.assign(expression);
      case 'braces':
        return this.braces(expression, expected);
      case 'binary':
        return this.binary(expression, leading);
      case 'unary':
        return this.unary(expression, leading);
      case 'choice':
        return this.choice(expression, expected);
      case 'cast': {
        const type = this.type(expression.type);
        return cast(this.value(expression.operand, type, leading), type, expression.keyword);
      }
      case 'sizeof':
        return this.size(this.type(expression.type).size);
    }
  }
}
