// Values as results: a bounded tree for agents, one level with references for the editor.
import type { Format } from '../../analysis/expression/parse';
import { friendlyName } from '../../analysis/expression/type-names';
import { staleHandle } from '../../common/errors/session';
import { hex } from '../../common/hex';
import { shorten } from '../../common/text';
import { link } from '../io/link';
import type { Value, ValueOptions } from '../../protocol';
import type { Target } from '../target/target';
import { elementsOf } from './containers';
import { Datum, Unavailable } from './datum';
import { Arena } from './model';
import { orUnavailable, shapeOf, type Shape } from './shape';
import { builtInType } from './types';

export interface Node {
  name: string;
  datum: Datum;
  format: Format;
  /** An expression that gives the same value. */
  expression?: string;
}

const [MOST_CHILDREN, MOST_VALUES, LINE_LENGTH] = [25, 1500, 120];
const UNCOUNTED_PAGE = 1000;
const RAW_VIEW = '[Raw View]';
/** Never reused, so a reference from an earlier stop cannot reach another object. */
let lastReference = 0;

const nodesOf = (target: Target): Map<number, Node> => target.untilResumed('nodes', () => new Map<number, Node>());

export function nodeFor(target: Target, ref: number): Node {
  const node = nodesOf(target).get(ref);
  if (!node) throw staleHandle('variable');
  return node;
}

const unavailableText = ({ kind, why }: Unavailable): string => `<${kind === 'error' ? why : kind.replace('-', ' ')}>`;

export class Describer implements Disposable {
  readonly arena: Arena;
  private budget = MOST_VALUES;

  constructor(
    private readonly target: Target,
    private readonly options: ValueOptions,
  ) {
    this.arena = options.editor ? target.untilResumed('arena', () => new Arena()) : new Arena();
  }

  shape({ datum, format }: Pick<Node, 'datum' | 'format'>, textLimit: number): Shape {
    return shapeOf(datum, {
      format: this.options.hex && !format.radix && datum.type.inner?.kind !== 'char' ? { ...format, radix: 16 } : format,
      arena: this.arena,
      textLimit,
    });
  }

  private childOf(parent: Node, name: string, datum: Datum): Node {
    const owner = parent.expression && (/^[\w.:>[\]-]+$/.test(parent.expression) ? parent.expression : `(${parent.expression})`);
    const path = /^\[\d+\]$/.test(name)
      ? `${owner}${name}`
      : name === '*'
        ? `*${owner}`
        : /^\w+$/.test(name)
          ? `${owner}${parent.datum.type.kind === 'pointer' && !parent.datum.type.reference ? '->' : '.'}${name}`
          : undefined;
    return { name, datum, format: { radix: parent.format.radix, character: parent.format.character }, expression: owner && path };
  }

  named(parent: Node, shape: Shape): Node[] {
    const children = shape.named.map(([name, datum]) => this.childOf(parent, name, datum));
    return shape.visualized && this.options.editor
      ? [...children, { ...parent, name: RAW_VIEW, format: { ...parent.format, raw: true } }]
      : children;
  }

  elements(parent: Node, { elements }: Shape, start: number, limit: number): { nodes: Node[]; more: boolean } {
    if (!elements) return { nodes: [], more: false };
    const { items, more } = elementsOf(elements.owner, elements.view, start, limit);
    // In an expression, `[i]` on a map is a key.
    const owner = elements.view.keyed ? { ...parent, expression: undefined } : parent;
    const nodes = items.map((get, index) =>
      this.childOf(owner, `[${start + index}]`, orUnavailable(parent.datum, builtInType('void'), get)),
    );
    return { nodes: this.options.editor && elements.view.keyed === 'map' ? nodes.map((node) => this.underKey(parent, node)) : nodes, more };
  }

  /** The editor shows a map's entry as its value, named by its key. */
  private underKey(map: Node, entry: Node): Node {
    const [key, datum] = [entry.datum.member('first'), entry.datum.member('second')];
    const text = key && this.line({ name: '', datum: key, format: entry.format }, 0).replace(/ \(-?\w+\)$/, '');
    if (!datum || !text || /^[{<]/.test(text)) return entry;
    return { ...entry, name: `[${text}]`, datum, expression: map.expression && `${map.expression}[${text}]` };
  }

  /** The children that the editor asks for. */
  children(node: Node, filter: 'indexed' | 'named' | undefined, start = 0, limit?: number): Node[] {
    const shape = this.shape(node, 0);
    const named = filter === 'indexed' ? [] : this.named(node, shape);
    const { nodes, more } = filter === 'named' ? { nodes: [], more: false } : this.elements(node, shape, start, limit || UNCOUNTED_PAGE);
    const notes = [more && !limit && 'more elements are not shown', shape.elements?.view.warning].flatMap((note) =>
      note ? [{ name: '[…]', datum: Datum.text(this.target, note), format: {} }] : [],
    );
    return [
      ...named.filter(({ name }) => name !== RAW_VIEW),
      ...nodes,
      ...(filter === 'named' ? [] : notes),
      ...named.filter(({ name }) => name === RAW_VIEW),
    ];
  }

  /** One line, with the first members or elements where `nesting` allows. */
  private line(node: Node, nesting: number, given?: Shape): string {
    let shape: Shape;
    try {
      shape = given ?? this.shape(node, 60);
    } catch (problem) {
      if (problem instanceof Unavailable) return unavailableText(problem);
      throw problem;
    }
    const { shown, summary, elements, indirect } = shape;
    if (shown && (!indirect || nesting < 2)) return summary && nesting === 2 ? `${shown.display} (${summary})` : shown.display;
    const prefix = shown ? `${shown.display} ` : '';
    if (summary && !shown) return summary;
    const size = elements?.view.count === undefined ? '' : `size=${elements.view.count} `;
    if (nesting === 0) return size ? `{${size.trim()}}` : '{…}';
    const { nodes, more } = elements
      ? this.elements(node, shape, 0, 8)
      : { nodes: shape.named.map(([name, datum]) => this.childOf(node, name, datum)), more: false };
    const parts: string[] = [];
    for (const child of nodes) {
      if (parts.join().length > LINE_LENGTH) break;
      const label =
        /^(\[\d+\]|\*|first|second)$/.test(child.name) && !(this.options.editor && elements?.view.keyed === 'map') ? '' : `${child.name}=`;
      parts.push(label + this.line(child, nesting - 1));
    }
    return `${prefix}${size}{${[...parts, ...(more || parts.length < nodes.length ? ['…'] : [])].join(', ')}}${shown && summary ? ` (${summary})` : ''}`;
  }

  private forEditor(node: Node, shape: Shape): Partial<Value> {
    const { address, storage, type } = node.datum;
    const expandable = shape.named.length > 0 || shape.elements || shape.visualized;
    if (expandable) nodesOf(this.target).set(++lastReference, node);
    const memory = type.kind === 'pointer' ? node.datum.integer : storage.bits ? undefined : address;
    return {
      display: this.line(node, 2, shape),
      ref: expandable ? lastReference : undefined,
      address: memory ? hex(memory) : undefined,
      expression: node.expression,
    };
  }

  private tree(node: Node, shape: Shape, depth: number): Partial<Value> {
    const count = shape.named.length + (shape.elements ? (shape.elements.view.count ?? 1) : 0);
    if (count === 0) return shape.shown ? { display: shape.summary } : { children: [], display: shape.summary };
    if (depth <= 0 || this.budget <= 0) return { truncated: true, display: shorten(this.line(node, 2, shape), 2 * LINE_LENGTH) };
    const limit = node.format.count ? MOST_VALUES : MOST_CHILDREN;
    const { nodes, more } = this.elements(node, shape, 0, Math.min(limit, this.budget));
    const children = [...this.named(node, shape), ...nodes];
    this.budget -= children.length;
    return {
      display: shape.summary,
      children: children.map((child) => this.value(child, depth - 1, false)),
      ...(more && { truncated: true }),
    };
  }

  value(node: Node, depth: number, top = true): Value {
    link.checkCancelled();
    const declared = friendlyName(node.datum.type.name) || undefined;
    try {
      const shape = this.shape(node, top ? 4096 : 256);
      const dynamic = shape.dynamicType && friendlyName(shape.dynamicType.name);
      const type = dynamic
        ? node.datum.type.kind === 'pointer'
          ? `${dynamic} ${node.datum.type.reference ? '&' : '*'}`
          : `${declared} (${dynamic})`
        : declared;
      const rest = this.options.editor ? this.forEditor(node, shape) : this.tree(node, shape, depth);
      return {
        name: node.name,
        type,
        value: shape.shown?.value,
        total: shape.elements?.view.count,
        truncated: shape.shown?.truncated,
        ...rest,
        warning: shape.warning ?? shape.elements?.view.warning,
      };
    } catch (problem) {
      if (!(problem instanceof Unavailable)) throw problem;
      return {
        name: node.name,
        type: declared,
        unavailable: problem.kind,
        display: this.options.editor ? unavailableText(problem) : problem.why,
      };
    }
  }

  [Symbol.dispose](): void {
    if (!this.options.editor) this.arena[Symbol.dispose]();
  }
}
