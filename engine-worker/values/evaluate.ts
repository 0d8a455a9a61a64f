import { parseExpression, type Expression, type Format } from '../../analysis/expression/parse';
import { badExpression, notLive, notReadOnly } from '../../common/errors/target';
import type { Effects } from '../../protocol';
import type { Target } from '../target/target';
import { addressOf, binary, convert, isTrue, refuse, scalar, unary } from './arithmetic';
import { elementsOf, viewOf } from './containers';
import type { View } from './containers/view';
import { Datum, Unavailable } from './datum';
import { mostDerived } from './dynamic-type';
import { findKey } from './keys';
import type { Arena } from './model';
import { resolveName, store } from './names';
import { fieldsOf } from './shape';
import { builtInType, typesOf, type CType } from './types';

type Of<Kind extends Expression['kind']> = Extract<Expression, { kind: Kind }>;

/** Evaluates C++ in the engine's current scope. It runs no code of the target, and writes nothing, unless `effects` allows. */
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
      throw problem instanceof Unavailable
        ? badExpression(text, problem.kind === 'optimized-away' ? `a value in it is optimised away` : problem.why)
        : problem;
    }
  }

  parse(text: string): { expression: Expression; format: Format } {
    // A variable hides a type of the same name.
    return parseExpression(
      text,
      (name) =>
        (!/^\w+$/.test(name) || builtInType(name) !== undefined || !resolveName(this.target, name)) &&
        typesOf(this.target).find(name) !== undefined,
    );
  }

  /** `expected` gives a meaning to bare enumerators and braces. */
  run(text: string, expected?: CType): { datum: Datum; format: Format } {
    return this.guarded(text, () => {
      const { expression, format } = this.parse(text);
      const datum = this.evaluate(expression, expected, true);
      if (!format.count) return { datum, format };
      const [first, count] = [scalar(this.plain(datum.referent)), Number(this.value(format.count).integer)];
      if (first.type.kind !== 'pointer' || !first.type.inner?.size || count < 0 || count > 2 ** 31)
        refuse('a count needs a pointer to a type with a size');
      return { datum: first.at(first.integer, typesOf(this.target).arrayOf(first.type.inner, count)), format };
    });
  }

  test(text: string): boolean {
    return this.guarded(text, () => isTrue(this.plain(this.run(text).datum.referent)));
  }

  private view(datum: Datum): View | undefined {
    return datum.type.kind === 'struct' || datum.type.kind === 'array' ? viewOf(datum, this.arena) : undefined;
  }

  /** An atomic, an optional or a smart pointer stands for what it holds. */
  private plain(datum: Datum): Datum {
    const view = datum.type.kind === 'struct' ? this.view(datum) : undefined;
    return view?.same ?? (view?.empty && !view.warning ? resolveName(this.target, 'nullptr')! : datum);
  }

  private value(expression: Expression, expected?: CType, leading = false): Datum {
    return this.evaluate(expression, expected, leading).referent;
  }

  private type(name: string): CType {
    return typesOf(this.target).find(name) ?? refuse(`there is no type ${name}`);
  }

  private dereference(datum: Datum): Datum {
    if (datum.type.kind === 'struct') return this.view(datum)?.pointee ?? refuse(`${datum.type.name} is empty, or is not a pointer`);
    return scalar(datum).type.kind === 'pointer' ? scalar(datum).pointee : refuse(`${datum.type.name} is not a pointer`);
  }

  /** `.` and `->` are both accepted for either. */
  private member(object: Datum, name: string): Datum {
    if (object.storage.problem) throw object.storage.problem;
    const owner = object.type.kind === 'pointer' ? object.pointee : object;
    const found = owner.member(name) ?? mostDerived(owner).member(name);
    if (found) return found;
    const view = this.view(owner);
    if (view?.pointee) return this.member(view.pointee, name);
    const names = fieldsOf(owner)
      .map(([field]) => field)
      .slice(0, 20);
    return (
      view?.named?.find(([item]) => item === name || item === `[${name}]`)?.[1] ??
      refuse(`${owner.type.name} has no member ${name}${names.length ? `; it has ${names.join(', ')}` : ''}`)
    );
  }

  /** The value under a key; in a set, the key itself. */
  lookUp(view: View, key: Expression): Datum | undefined {
    const entry = findKey(view, (model) => this.value(key, model.type), this.arena);
    return view.keyed === 'map' ? entry?.member('second') : entry;
  }

  private element(object: Datum, view: View, index: number): Datum {
    if (index < 0 || index >= (view.count ?? view.text?.length ?? Infinity))
      refuse(view.warning ?? `index ${index} is outside its size of ${view.count ?? view.text?.length}`);
    if (view.text)
      return object.at(
        view.text.address + BigInt(index * view.text.charSize),
        builtInType(view.text.charSize === 1 ? 'char' : view.text.charSize === 2 ? 'wchar_t' : 'char32_t'),
      );
    return (
      (view.at || view.walk ? elementsOf(object, view, index, 1).items[0]?.() : view.named?.[index]?.[1]) ??
      refuse(view.warning ?? `it has no element ${index}`)
    );
  }

  private index({ object: base, index }: Of<'index'>, leading: boolean): Datum {
    const object = this.value(base, undefined, leading);
    const view = object.type.kind === 'struct' ? (this.view(object) ?? refuse(`${object.type.name} has no elements`)) : undefined;
    if (view?.keyed === 'map') return this.lookUp(view, index) ?? refuse(view.warning ?? 'the map does not have that key');
    const position = scalar(this.value(index));
    if (object.type.kind === 'array' && object.address === undefined) return this.element(object, this.view(object)!, position.number);
    return view && !view.same
      ? this.element(object, view, position.number)
      : this.dereference(binary('+', view?.same ?? object, position, this.arena));
  }

  /** The accessors of the standard containers are answered from their memory. */
  private accessor(object: Datum, name: string, args: Expression[]): Datum | undefined {
    const owner = object.type.kind === 'pointer' ? object.pointee : object;
    const view = owner.type.name.startsWith('std::') ? this.view(owner) : undefined;
    const size = view?.count ?? view?.text?.length;
    if (!view) return undefined;
    if (size !== undefined && (name === 'size' || name === 'length')) return Datum.of(this.target, this.type('size_t'), BigInt(size));
    if (size !== undefined && name === 'empty') return Datum.of(this.target, 'bool', size === 0);
    if (size !== undefined && (name === 'front' || name === 'back')) return this.element(owner, view, name === 'front' ? 0 : size - 1);
    if (args[0] && view.keyed && (name === 'contains' || name === 'count'))
      return Datum.of(this.target, 'bool', this.lookUp(view, args[0]) !== undefined);
    if (args[0] && name === 'at')
      return view.keyed
        ? (this.lookUp(view, args[0]) ?? refuse('the map does not have that key'))
        : this.element(owner, view, this.value(args[0]).number);
    if (name === 'has_value' && (view.same ?? view.empty)) return Datum.of(this.target, 'bool', !view.empty);
    if (size && (name === 'data' || name === 'c_str')) return addressOf(this.element(owner, view, 0));
    return ['get', 'value', 'load'].includes(name) && (view.same ?? view.empty) ? this.plain(owner) : undefined;
  }

  private call({ callee, args }: Of<'call'>, leading: boolean): Datum {
    if (callee.kind !== 'name' && callee.kind !== 'member') return refuse('only a function or a method can be called, by its name');
    const object = callee.kind === 'member' ? this.value(callee.object, undefined, leading) : undefined;
    const answered = object && this.accessor(object, callee.name, args);
    if (answered) return answered;
    if (this.effects === 'none' || (this.effects === 'calls' && !leading))
      throw notReadOnly(`the call to ${callee.name}${this.effects === 'calls' ? ', which does not lead the expression,' : ''}`);
    const self = object && mostDerived(object.type.kind === 'struct' ? (this.view(object)?.pointee ?? object) : this.dereference(object));
    const values = args.map((argument) => this.value(argument));
    if (!this.callInTarget) throw notLive('A call');
    this.changed = true;
    return this.callInTarget(callee.name, self, values);
  }

  private assign({ operator, left, right, postfix }: Of<'assign'>): Datum {
    if (this.effects !== 'all') throw notReadOnly('assignment');
    const place = this.plain(this.value(left));
    const before = postfix ? convert(place, place.type) : undefined;
    const value = this.value(right, place.type);
    this.changed = true;
    const after = store(place, operator ? binary(operator, place, value, this.arena) : value);
    return before ?? after;
  }

  private braces({ type: name, items }: Of<'braces'>, expected: CType | undefined): Datum {
    const type = name ? this.type(name) : (expected ?? refuse('braces need a type before them'));
    const built = new Datum(this.target, type, { bytes: Buffer.alloc(Math.min(type.size, 1 << 16)) });
    const fields = fieldsOf(built);
    if (type.kind !== 'struct' || items.length > fields.length) refuse(`${type.name} does not have ${items.length} members`);
    for (const [index, item] of items.entries()) {
      const [, field] = fields[index]!;
      const value = this.value(item, field.type);
      (field.type.kind === 'struct' ? value : convert(value, field.type)).bytes().copy(field.bytes(), 0, 0, field.type.size);
    }
    return built;
  }

  private binary({ operator, left, right }: Of<'binary'>, leading: boolean): Datum {
    const a = this.plain(this.value(left, undefined, leading));
    if (operator !== '&&' && operator !== '||') return binary(operator, a, this.plain(this.value(right, a.type)), this.arena);
    return Datum.of(this.target, 'bool', isTrue(a) === (operator === '||') ? isTrue(a) : isTrue(this.plain(this.value(right))));
  }

  private evaluate(expression: Expression, expected: CType | undefined, leading: boolean): Datum {
    const { target } = this;
    switch (expression.kind) {
      case 'integer': {
        const { value, unsigned } = expression;
        return Datum.of(
          target,
          value >> 63n || (unsigned && value >> 32n) ? 'unsigned __int64' : unsigned ? 'unsigned int' : value >> 31n ? '__int64' : 'int',
          value,
        );
      }
      case 'float':
        return Datum.of(target, 'double', expression.value);
      case 'character':
        return Datum.of(target, expression.value > 0xff ? 'wchar_t' : 'char', expression.value);
      case 'string':
        return Datum.text(target, expression.value);
      case 'name': {
        const enumerator = expected?.kind === 'enum' ? expected.enumerators?.get(expression.name.replace(/^.*::/, '')) : undefined;
        return enumerator !== undefined
          ? Datum.of(target, expected!, enumerator)
          : (resolveName(target, expression.name) ?? refuse(`there is no ${expression.name} in this scope`));
      }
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
      case 'choice':
        return this.evaluate(isTrue(this.plain(this.value(expression.test))) ? expression.yes : expression.no, expected, false);
      case 'cast':
        return convert(this.value(expression.operand, this.type(expression.type), leading), this.type(expression.type));
      case 'sizeof':
        return Datum.of(target, this.type('size_t'), BigInt(this.type(expression.type).size));
      case 'unary': {
        const operand = this.value(expression.operand, undefined, leading);
        if (expression.operator === 'sizeof') return Datum.of(target, this.type('size_t'), BigInt(operand.type.size));
        return expression.operator === '&'
          ? addressOf(operand)
          : expression.operator === '*'
            ? this.dereference(operand)
            : unary(expression.operator, this.plain(operand));
      }
    }
  }
}
