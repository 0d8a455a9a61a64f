// A value's shape in Rust, where references, boxes and cells read as what they hold.
import { shortName } from '../../../analysis/rust/names';
import { Unavailable, type Datum } from '../datum';
import { readText, showScalar, showText, type Shown } from '../scalars';
import { shapeOf, type Shape, type ShapeOptions } from '../shape';
import { rustView } from './standard';
import { inRustFrame } from './types';
import { rustFields, type RustView } from './view';

export interface RustShape extends Shape {
  /** What its line has before its fields: a variant's or a structure's name, or nothing for a tuple. */
  label?: string;
  isVariant?: boolean;
  /** The state of the wrappers that were passed, such as `locked`. */
  remark?: string;
}

/** Corrupt memory can make a `Box<dyn Trait>` hold itself. */
const MOST_WRAPPERS = 32;

/** A pointer to one of these is only an address. */
const UNTYPED = /^tuple\$<>$|::c_void>?$/;

/** One that is null or wild is shown as its address, and so is one that an expression has made with `&` or a cast. */
function isFollowed({ type, target, integer }: Datum): boolean {
  const { inner } = type;
  const wasComputed = !type.host && type.name.endsWith('*');
  if (wasComputed || !inner || inner.kind === 'void' || inner.kind === 'function' || UNTYPED.test(inner.name)) return false;
  return inner.size === 0 ? integer !== 0n : target.memory.exact(integer, 1) !== undefined;
}

/** What a reference or a wrapper leads to, one step on. */
export function inside(datum: Datum, view = rustView(datum)): Datum | undefined {
  if (datum.storage.problem) return undefined;
  if (datum.type.kind === 'pointer') return isFollowed(datum) ? datum.pointee : undefined;
  return view?.same;
}

/** The value, and each that it leads to, with their views. */
export function layersOf(outermost: Datum): { datum: Datum; view?: RustView }[] {
  const layers = [];
  for (let datum: Datum | undefined = outermost; datum; datum = inside(datum, layers.at(-1)!.view)) {
    if (layers.length === MOST_WRAPPERS) throw new Unavailable('error', 'its pointers form a cycle');
    layers.push({ datum, view: datum.storage.problem ? undefined : rustView(datum) });
  }
  return layers;
}

export const innermost = (datum: Datum): Datum => layersOf(datum).at(-1)!.datum;

/** What a value stands for where it is used or changed, in the language of the frame that was last entered. */
export const referentOf = (datum: Datum): Datum => (inRustFrame(datum.target) ? innermost(datum) : datum.referent);

/** Where Rust's notation is not C++'s. */
function scalarInRust(datum: Datum, shown: Shown, { format }: ShapeOptions): Shown {
  const { kind } = datum.type;
  if (kind === 'pointer' && datum.integer === 0n) return { ...shown, display: 'null' };
  if (format.radix) return shown;
  if (kind === 'char') return { ...shown, display: shown.display.replace(/^\d+ /, '') };
  if (kind === 'enum' && typeof shown.value === 'string') return { ...shown, display: shown.value };
  return kind === 'float' && /^-?\d+$/.test(shown.display) ? { ...shown, display: `${shown.display}.0` } : shown;
}

function shapeOfView(datum: Datum, view: RustView, options: ShapeOptions): RustShape {
  if (view.variant && !view.named?.length) return { shown: { value: view.variant, display: view.variant }, named: [] };
  const common = { named: view.named ?? [], visualized: true, warning: view.warning };
  if (view.line) return { ...common, shown: { value: view.line, display: view.line } };
  if (view.text) return { ...common, shown: showText(readText(datum.target, view.text, options.textLimit), 1, options.format) };
  if (view.empty) return { ...common, shown: { value: null, display: view.empty } };
  if (view.at || view.walk) return { ...common, elements: { view, owner: datum } };
  return { ...common, label: view.variant ?? '', isVariant: view.variant !== undefined };
}

function plainShape(datum: Datum, options: ShapeOptions): RustShape {
  const { type } = datum;
  // `[char; N]` is an array, not a text.
  if (type.kind === 'array' && !options.format.text) return shapeOf(datum, { ...options, format: { ...options.format, raw: true } });
  if (type.kind === 'pointer' && !options.format.text && (datum.integer === 0n || UNTYPED.test(type.inner?.name ?? '')))
    return { shown: scalarInRust(datum, showScalar(datum, options.format), options), named: [] };
  const shape = shapeOf(datum, options);
  if (shape.shown) return { ...shape, shown: scalarInRust(datum, shape.shown, options) };
  // The program's own natvis has described it.
  if (type.kind !== 'struct' || shape.visualized) return shape;
  return { named: rustFields(datum), label: shortName(type.name) };
}

export function rustShape(outermost: Datum, options: ShapeOptions): RustShape {
  if (outermost.storage.problem) throw outermost.storage.problem;
  if (options.format.raw || (options.format.text && outermost.type.kind !== 'struct')) return shapeOf(outermost, options);
  const layers = layersOf(outermost);
  const { datum, view } = layers.at(-1)!;
  const shape = view ? shapeOfView(datum, view, options) : plainShape(datum, options);
  return {
    ...shape,
    remark: layers.flatMap((layer) => layer.view?.display ?? []).join(', ') || undefined,
    dynamicType: layers.findLast((layer) => layer.view?.concrete)?.view?.concrete,
    visualized: shape.visualized || layers.slice(0, -1).some((layer) => layer.view),
  };
}
