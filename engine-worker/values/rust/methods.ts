// The standard library's methods that only read. They are answered from memory, so they work in conditions and in dumps.
import type { Expression } from '../../../analysis/expression/parse';
import { rustTypeName } from '../../../analysis/rust/names';
import { refuse } from '../arithmetic';
import { builtInType, type CType } from '../ctype';
import { Datum } from '../datum';
import { capacityOf } from './collections';
import { elementsIn, matcher, textOf } from './equality';
import { primitiveType } from './types';
import type { RustView } from './view';

export interface Call {
  /** What the receiver leads to, through its references and wrappers. */
  self: Datum;
  view: RustView;
  /** The only argument. */
  argument(): Expression;
  evaluate(expression: Expression): Datum;
}

type Answer = Datum | boolean | number | bigint | undefined;

export const lengthOf = ({ count, text }: RustView): number | undefined => count ?? text?.length;

/** The value under a key; in a set or a sequence, the element that is equal to it. */
export function search(view: RustView, key: Expression, evaluate: Call['evaluate']): Datum | undefined {
  const isWanted = matcher(key, evaluate);
  for (const element of elementsIn(view)) {
    if (view.keyed !== 'map' && isWanted(element)) return element;
    if (view.keyed === 'map' && isWanted(element.member('first')!)) return element.member('second');
  }
  return undefined;
}

export function elementAt(self: Datum, view: RustView, index: number): Datum | undefined {
  if (index < 0 || index >= lengthOf(view)!) return undefined;
  if (view.text) return self.at(view.text.address + BigInt(index), builtInType('unsigned char'));
  if (view.at) return view.at(index);
  let position = 0;
  for (const element of elementsIn(view)) if (position++ === index) return element;
  return undefined;
}

/** An `Option` that the program does not have. It is laid out as rustc's own are, with both variants, so that it reads as they do. */
function option(near: Datum, value: Datum | undefined): Datum {
  const name = `enum2$<core::option::Option<${value ? rustTypeName(value.type.name) : '_'}> >`;
  const structure = (suffix: string, members: CType['members']): CType => ({ name: name + suffix, kind: 'struct', size: 0, members });
  const variant = (index: number, label: string, fields: CType['members']) => ({
    name: `variant${index}`,
    offset: 0,
    type: structure('', [{ name: 'value', offset: 0, type: structure(`::${label}`, fields) }]),
  });
  // With no tag, the first variant is the one.
  if (!value) return near.part(0, structure('', [variant(0, 'None', []), variant(1, 'Some', [])]));
  return value.part(0, structure('', [variant(0, 'Some', [{ name: '__0', offset: 0, type: value.type }]), variant(1, 'None', [])]));
}

const isVariant =
  (name: string, other: string) =>
  ({ view: { variant } }: Call): Answer =>
    variant === name || variant === other ? variant === name : undefined;

const unwrapping =
  (...names: string[]) =>
  ({ view: { variant, named } }: Call): Answer =>
    variant && names.includes(variant) ? named?.[0]?.[1] : refuse(`it is ${variant ?? 'no Option or Result'}`);

const onText =
  (test: (text: string, part: string) => boolean) =>
  ({ self, view, argument, evaluate }: Call): Answer => {
    if (!view.text) return undefined;
    const wanted = evaluate(argument());
    const part = wanted.type.kind === 'char' ? String.fromCodePoint(wanted.number) : textOf(wanted);
    return test(textOf(self)!, part ?? refuse('its argument must be a text or a character'));
  };

function contains(call: Call): Answer {
  if (call.view.count === undefined) return onText((text, part) => text.includes(part))(call);
  return search(call.view, call.argument(), call.evaluate) !== undefined;
}

function get({ self, view, argument, evaluate }: Call): Answer {
  if (view.count === undefined) return undefined;
  return option(self, view.keyed ? search(view, argument(), evaluate) : elementAt(self, view, evaluate(argument()).number));
}

const first = ({ self, view }: Call): Answer => (view.count === undefined ? undefined : option(self, elementAt(self, view, 0)));
const last = ({ self, view }: Call): Answer => (view.count === undefined ? undefined : option(self, elementAt(self, view, view.count - 1)));

const METHODS: Record<string, (call: Call) => Answer> = {
  len: ({ view }) => lengthOf(view),
  is_empty: ({ view }) => (lengthOf(view) === undefined ? undefined : lengthOf(view) === 0),
  capacity: ({ self }) => capacityOf(self),
  get,
  first,
  last,
  front: first,
  back: last,
  contains,
  contains_key: contains,
  starts_with: onText((text, part) => text.startsWith(part)),
  ends_with: onText((text, part) => text.endsWith(part)),
  is_some: isVariant('Some', 'None'),
  is_none: isVariant('None', 'Some'),
  is_ok: isVariant('Ok', 'Err'),
  is_err: isVariant('Err', 'Ok'),
  unwrap: unwrapping('Some', 'Ok'),
  unwrap_err: unwrapping('Err'),
};

export const METHOD_NAMES = Object.keys(METHODS);

/** `undefined` for a method that is not known, or that this value does not have. */
export function callMethod(name: string, call: Call): Datum | undefined {
  const { target } = call.self;
  if (call.view.warning && !call.view.count) refuse(call.view.warning);
  const answer = Object.hasOwn(METHODS, name) ? METHODS[name]!(call) : undefined;
  if (answer === undefined || answer instanceof Datum) return answer;
  return Datum.of(target, typeof answer === 'boolean' ? 'bool' : primitiveType(target, 'usize')!, answer);
}
