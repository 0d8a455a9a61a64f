// Values as results: a bounded tree for agents, one level with references for the editor.
import type { Format } from '../../analysis/expression/parse';
import { friendlyName } from '../../analysis/expression/type-names';
import { rustTypeName } from '../../analysis/rust/names';
import { staleHandle } from '../../common/errors/session';
import { hex } from '../../common/hex';
import { shorten } from '../../common/text';
import { link } from '../io/link';
import type { Value, ValueOptions } from '../../protocol';
import type { Target } from '../target/target';
import { elementsOf } from './containers';
import { builtInType, type CType } from './ctype';
import { asUnavailable, Datum } from './datum';
import { Arena } from './model';
import { rustLine } from './rust/line';
import { rustShape, type RustShape } from './rust/shape';
import { isKnownAsRust } from './rust/standard';
import { inRustFrame } from './rust/types';
import { orUnavailable, shapeOf, type Shape, type ShapeOptions } from './shape';
import { unavailableText } from './unavailable-text';

export interface Node {
  name: string;
  datum: Datum;
  format: Format;
  /** An expression that gives the same value. */
  expression?: string;
  /** It is written as Rust writes it. Where this is absent, the frame's language decides. */
  rust?: boolean;
}

// These keep one answer to a size that an agent can afford to read: enough to see a container's pattern, and to know to page on.
const MOST_ELEMENTS = 25;
const MOST_VALUES = 1500;
/** Characters of a text: of the value that was asked for, of one further down, and of one inside a line. */
const TEXT_LIMITS = { top: 4096, nested: 256, inLine: 60 };
/** About what a Variables view or a hover shows of a line. */
const LINE_LENGTH = 120;
const ELEMENTS_IN_LINE = 8;
/** A value's line shows its members and theirs: `{a={x=1, y={…}}}`. */
const LINE_DEPTH = 2;
/** The editor asks for ranges only of a container that knows its size. Of any other it gets this many elements. */
const UNCOUNTED_PAGE = 1000;
export const RAW_VIEW = '[Raw View]';
/** Never reused, so a reference from an earlier stop cannot reach another object. */
let lastReference = 0;

const nodesOf = (target: Target): Map<number, Node> => target.untilResumed('nodes', () => new Map<number, Node>());

export function nodeFor(target: Target, ref: number): Node {
  const node = nodesOf(target).get(ref);
  if (!node) throw staleHandle('variable');
  return node;
}

const isRust = ({ rust, datum }: Pick<Node, 'datum' | 'rust'>): boolean => (rust ?? inRustFrame(datum.target)) || isKnownAsRust(datum);

/** An expression for a child, where its name gives one. */
function childExpression({ expression, rust, datum: { type } }: Node, name: string): string | undefined {
  if (!expression) return undefined;
  const owner = /^[\w.:>[\]-]+$/.test(expression) ? expression : `(${expression})`;
  if (/^\[\d+\]$/.test(name)) return owner + name;
  if (name === '*') return `*${owner}`;
  if (!/^(\w+::)*\w+$/.test(name)) return undefined;
  return type.kind === 'pointer' && !type.reference && !rust ? `${owner}->${name}` : `${owner}.${name}`;
}

function childOf(parent: Node, name: string, datum: Datum): Node {
  const { radix, character, code, bare, noAddress } = parent.format;
  return {
    name,
    datum,
    format: { radix, character, code, bare, noAddress },
    expression: childExpression(parent, name),
    rust: isRust(parent),
  };
}

/** The declared type's name, or the real class's where that is another. */
function typeName(node: Node, dynamic?: CType): string | undefined {
  const declared = node.datum.type;
  if (isRust(node)) return rustTypeName(declared.name) + (dynamic ? ` (${rustTypeName(dynamic.name)})` : '') || undefined;
  // The engine calls them by Rust's names, in any language.
  if (declared.name === 'i128' || declared.name === 'u128') return declared.signed ? '__int128' : 'unsigned __int128';
  if (!dynamic) return friendlyName(declared.name) || undefined;
  if (declared.kind !== 'pointer') return `${friendlyName(declared.name)} (${friendlyName(dynamic.name)})`;
  return `${friendlyName(dynamic.name)} ${declared.reference ? '&' : '*'}`;
}

/** What the editor's memory view opens: what a pointer points to, and any other value itself. */
function memoryOf(datum: Datum): bigint | undefined {
  if (datum.type.kind === 'pointer') return datum.integer;
  return datum.storage.bits ? undefined : datum.address;
}

export class Describer implements Disposable {
  readonly arena: Arena;
  /** How many more values the tree may hold. */
  private budget = MOST_VALUES;

  constructor(
    private readonly target: Target,
    private readonly options: ValueOptions,
  ) {
    this.arena = options.editor ? target.untilResumed('arena', () => new Arena()) : new Arena();
  }

  private shapeOptions({ datum, format }: Pick<Node, 'datum' | 'format'>, textLimit: number): ShapeOptions {
    // With a radix, a C string would be shown as numbers.
    const inHex = this.options.hex && !format.radix && datum.type.inner?.kind !== 'char';
    return { format: inHex ? { ...format, radix: 16 } : format, arena: this.arena, textLimit };
  }

  shape(node: Pick<Node, 'datum' | 'format' | 'rust'>, textLimit: number): Shape {
    return (isRust(node) ? rustShape : shapeOf)(node.datum, this.shapeOptions(node, textLimit));
  }

  private named(parent: Node, shape: Shape): Node[] {
    return shape.named.map(([name, datum]) => childOf(parent, name, datum));
  }

  elements(parent: Node, { elements }: Shape, start: number, limit: number): { nodes: Node[]; more: boolean } {
    if (!elements) return { nodes: [], more: false };
    const { items, more } = elementsOf(elements.owner, elements.view, start, limit);
    // In an expression, `[i]` on a map is a key.
    const owner = elements.view.keyed ? { ...parent, expression: undefined } : parent;
    const nodes = items.map((get, index) => childOf(owner, `[${start + index}]`, orUnavailable(parent.datum, builtInType('void'), get)));
    return { nodes: this.options.editor && elements.view.keyed === 'map' ? nodes.map((node) => this.underKey(parent, node)) : nodes, more };
  }

  /** The editor shows a map's entry as its value, named by its key. */
  private underKey(map: Node, entry: Node): Node {
    const key = entry.datum.member('first');
    const datum = entry.datum.member('second');
    // An enum's line ends with its number, as in `Red (0)`.
    const text = key && this.line({ name: '', datum: key, format: entry.format, rust: entry.rust }, 0).replace(/ \(-?\w+\)$/, '');
    if (!datum || !text || /^[{<]/.test(text)) return entry;
    return { ...entry, name: `[${text}]`, datum, expression: map.expression && `${map.expression}[${text}]` };
  }

  /** The children that the editor asks for: members, then elements, remarks about them, and the raw view. */
  children(node: Node, filter: 'indexed' | 'named' | undefined, start = 0, limit?: number): Node[] {
    const shape = this.shape(node, 0);
    const children = filter === 'indexed' ? [] : this.named(node, shape);
    if (filter !== 'named') {
      const { nodes, more } = this.elements(node, shape, start, limit || UNCOUNTED_PAGE);
      const remark = (text: string): Node => ({ name: '[…]', datum: Datum.text(this.target, text), format: {} });
      for (const element of nodes) children.push(element);
      if (more && !limit) children.push(remark('more elements are not shown'));
      if (shape.elements?.view.warning) children.push(remark(shape.elements.view.warning));
    }
    if (filter !== 'indexed' && shape.visualized && this.options.editor) {
      children.push({ ...node, name: RAW_VIEW, format: { ...node.format, raw: true } });
    }
    return children;
  }

  /** `{1, 2, …}` or `{x=1, y=2}`. */
  private braces(node: Node, shape: Shape, depth: number): string {
    const { nodes, more } = shape.elements
      ? this.elements(node, shape, 0, ELEMENTS_IN_LINE)
      : { nodes: this.named(node, shape), more: false };
    const namesAreKeys = this.options.editor && shape.elements?.view.keyed === 'map';
    const parts: string[] = [];
    for (const child of nodes) {
      if (parts.join().length > LINE_LENGTH) break;
      const nameSaysNothing = !namesAreKeys && /^(\[\d+\]|\*|first|second)$/.test(child.name);
      const text = this.line(child, depth - 1);
      parts.push(nameSaysNothing ? text : `${child.name}=${text}`);
    }
    if (more || parts.length < nodes.length) parts.push('…');
    return `{${parts.join(', ')}}`;
  }

  /** One line, with the first members or elements down to `depth` levels. */
  private lineOf(node: Node, shape: Shape, depth: number): string {
    if (isRust(node) && !node.format.raw) return rustLine(shape, this.shapeOptions(node, TEXT_LIMITS.inLine));
    const { shown, summary, elements, indirect } = shape;
    const count = elements?.view.count;
    const contents = (): string => (count === undefined ? '' : `size=${count} `) + this.braces(node, shape, depth);
    if (shown) {
      // Only the outermost value is followed through its pointer, and has its remark.
      if (depth < LINE_DEPTH) return shown.display || contents();
      const text = indirect ? `${shown.display} ${contents()}`.trimStart() : shown.display;
      return summary ? `${text} (${summary})` : text;
    }
    if (summary) return summary;
    if (depth > 0) return contents();
    return count === undefined ? '{…}' : `{size=${count}}`;
  }

  /** The same for a value inside another's line. */
  private line(node: Node, depth: number): string {
    try {
      return this.lineOf(node, this.shape(node, TEXT_LIMITS.inLine), depth);
    } catch (problem) {
      return unavailableText(asUnavailable(problem));
    }
  }

  private forEditor(node: Node, shape: Shape): Partial<Value> {
    const isExpandable = shape.named.length > 0 || shape.elements || shape.visualized;
    const ref = isExpandable ? ++lastReference : undefined;
    if (ref) nodesOf(this.target).set(ref, node);
    const memory = memoryOf(node.datum);
    return { display: this.lineOf(node, shape, LINE_DEPTH), ref, address: memory ? hex(memory) : undefined, expression: node.expression };
  }

  private tree(node: Node, shape: RustShape, depth: number): Partial<Value> {
    const mayHaveElements = shape.elements !== undefined && shape.elements.view.count !== 0;
    // A variant's children do not tell which one it is.
    const summary = shape.isVariant ? this.lineOf(node, shape, LINE_DEPTH) : (shape.remark ?? shape.summary);
    const display = shape.shown?.saysMore ? shape.shown.display : summary;
    if (shape.named.length === 0 && !mayHaveElements) return shape.shown ? { display } : { children: [], display };
    if (depth <= 0 || this.budget <= 0) return { truncated: true, display: shorten(this.lineOf(node, shape, LINE_DEPTH), 2 * LINE_LENGTH) };
    // Whoever writes `pointer,COUNT` wants that many.
    const limit = node.format.count ? MOST_VALUES : MOST_ELEMENTS;
    const { nodes, more } = this.elements(node, shape, 0, Math.min(limit, this.budget));
    const children = [...this.named(node, shape), ...nodes];
    this.budget -= children.length;
    return {
      display,
      children: children.map((child) => this.value(child, depth - 1, false)),
      ...(more && { truncated: true }),
    };
  }

  /** `top`: it is the value that was asked for, not one under it. */
  value(given: Node, depth: number, top = true): Value {
    link.checkCancelled();
    // The editor comes back for the children, with no frame.
    const node = { ...given, rust: isRust(given) };
    const { name } = node;
    try {
      const shape = this.shape(node, top ? TEXT_LIMITS.top : TEXT_LIMITS.nested);
      // This comes first, because walking a container is what finds it corrupt.
      const contents = this.options.editor ? this.forEditor(node, shape) : this.tree(node, shape, depth);
      return {
        name,
        type: typeName(node, shape.dynamicType),
        value: shape.shown?.value,
        total: shape.elements?.view.count,
        truncated: shape.shown?.truncated,
        ...contents,
        warning: shape.warning ?? shape.elements?.view.warning,
      };
    } catch (thrown) {
      const problem = asUnavailable(thrown);
      const display = this.options.editor ? unavailableText(problem) : problem.why;
      return { name, type: typeName(node), unavailable: problem.kind, display };
    }
  }

  [Symbol.dispose](): void {
    if (!this.options.editor) this.arena[Symbol.dispose]();
  }
}
