// A value in one line, as `{:?}` would print it: `Some(7)`, `Point { x: 1, y: 2 }`, `{"bolt": 12}`.
import { elementsOf } from '../containers';
import { asUnavailable, type Datum } from '../datum';
import { unavailableText } from '../unavailable-text';
import type { ShapeOptions } from '../shape';
import { rustShape, type RustShape } from './shape';

/** About what a Variables view or a hover shows of a line. */
const LINE_LENGTH = 100;
const MOST_ELEMENTS = 16;
/** Enough for `[Some(Point { x: 1 })]`. */
const DEEPEST = 4;

/** Writes one line, and stops going into values when it is full. */
class LineWriter {
  private room = LINE_LENGTH;

  constructor(private readonly options: ShapeOptions) {}

  private spend(text: string): string {
    this.room -= text.length + ', '.length;
    return text;
  }

  value(get: () => Datum, depth: number): string {
    try {
      return this.shape(rustShape(get(), this.options), depth);
    } catch (problem) {
      return this.spend(unavailableText(asUnavailable(problem)));
    }
  }

  /** As many as there is room for. */
  private list(parts: (() => string)[], depth: number): string[] {
    const written: string[] = [];
    for (const part of parts) {
      if (this.room <= 0 || depth >= DEEPEST) return [...written, '…'];
      written.push(part());
    }
    return written;
  }

  private elements({ owner, view }: NonNullable<RustShape['elements']>, depth: number): string {
    const { items, more } = elementsOf(owner, view, 0, MOST_ELEMENTS);
    const side = (get: () => Datum, name: string): string => this.value(() => get().member(name)!, depth + 1);
    const write = (get: () => Datum): string =>
      view.keyed === 'map' ? `${side(get, 'first')}: ${side(get, 'second')}` : this.value(get, depth + 1);
    const parts = this.list(
      items.map((get) => () => write(get)),
      depth,
    );
    if (parts.at(-1) !== '…' && (more || view.warning)) parts.push('…');
    const text = view.keyed ? `{${parts.join(', ')}}` : `[${parts.join(', ')}]`;
    if (view.warning && items.length === 0) return '<corrupt>';
    return parts.at(-1) === '…' && view.count !== undefined ? `len=${view.count} ${text}` : text;
  }

  private fields({ named, label = '' }: RustShape, depth: number): string {
    if (named.length === 0) return this.spend(label || '()');
    this.spend(label);
    const isTuple = !label || named[0]![0] === '0';
    const write = (name: string, datum: Datum): string => (isTuple ? '' : `${this.spend(name)}: `) + this.value(() => datum, depth + 1);
    const parts = this.list(
      named.map(
        ([name, datum]) =>
          () =>
            write(name, datum),
      ),
      depth,
    );
    return isTuple ? `${label}(${parts.join(', ')})` : `${label} { ${parts.join(', ')} }`;
  }

  shape(shape: RustShape, depth: number): string {
    if (shape.shown) return this.spend(shape.shown.display);
    if (shape.summary) return this.spend(shape.summary);
    return shape.elements ? this.elements(shape.elements, depth) : this.fields(shape, depth);
  }
}

/** `options` are for the values inside it. */
export function rustLine(shape: RustShape, options: ShapeOptions): string {
  const line = new LineWriter(options).shape(shape, 0);
  return shape.remark ? `${line} (${shape.remark})` : line;
}
