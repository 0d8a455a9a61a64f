// All of a value as a flat list, so that two moments can be compared where its line shows no difference.
import { hex } from '../../common/hex';
import { link } from '../io/link';
import type { Contents } from '../../protocol';
import { asUnavailable } from './datum';
import { RAW_VIEW, type Describer, type Node } from './describe';
import type { RustShape } from './rust/shape';
import { unavailableText } from './unavailable-text';

/** Judged: read in a few tenths of a second, which is paid for every moment. */
const MOST_PARTS = 10_000;
const LONGEST_TEXT = 100_000;
/** A visualizer can make a value hold itself. */
const DEEPEST = 16;
const SCALARS = ['bool', 'char', 'int', 'float', 'enum'];

/** What the value says by itself, without what lies under it. */
function ownText({ shown, summary, elements, isVariant, label }: RustShape): string | undefined {
  if (shown) return shown.display;
  if (elements?.view.count !== undefined) return `size=${elements.view.count}`;
  return isVariant ? label : summary;
}

/** Pointers are not followed: what they point to is another value. */
export function contentsOf(describer: Describer, root: Node): Contents {
  const parts: Contents['parts'] = [];
  let budget = MOST_PARTS;
  let isPartial = false;

  function add(node: Node, path: string, depth: number): void {
    const shape = describer.shape(node, LONGEST_TEXT);
    const text = ownText(shape);
    if (text !== undefined) parts.push([path, text]);
    if (shape.shown?.truncated) isPartial = true;
    if (shape.shown && (shape.indirect || !shape.elements)) return;
    link.checkCancelled();
    const children = describer.children(node, undefined, 0, budget + 1).filter(({ name }) => name !== RAW_VIEW);
    for (const child of children) {
      if (budget === 0 || depth === DEEPEST) {
        isPartial = true;
        return;
      }
      budget--;
      addOrExcuse(child, child.name.startsWith('[') ? path + child.name : `${path}.${child.name}`, depth + 1);
    }
  }

  function addOrExcuse(node: Node, path: string, depth: number): void {
    try {
      add(node, path, depth);
    } catch (problem) {
      parts.push([path, unavailableText(asUnavailable(problem))]);
    }
  }

  const value = describer.value(root, 0);
  if (value.unavailable) return { value, parts };
  addOrExcuse(root, '', 0);
  const { address, type } = root.datum.referent;
  const isScalar = SCALARS.includes(type.kind) || (type.kind === 'pointer' && parts[0]?.[1] === value.value);
  const place = address === undefined ? undefined : { address: hex(address), size: type.size };
  return { value, parts, isPartial, place, isScalar };
}
