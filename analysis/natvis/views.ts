// The engine takes no notice of IncludeView, ExcludeView or `,view()`. So it is given a file as that reads in one view.
import { BRACES, type Element } from './document';

/** `undefined` is the view that a value has when none is named. */
export type ViewName = string | undefined;

/** `*this,view(name)`, by which an entry shows itself in another view. Other specifiers may stand beside it. */
const SELF_IN_VIEW = /^\s*\(?\*?\s*this\s*\)?\s*,\s*\w*?\s*view\s*\(\s*([^()\s]+)\s*\)[\w\s]*$/;
/** Each reference multiplies an entry's display strings by those of the other view. Microsoft's `shared_ptr` comes to about 20. */
const MOST_DISPLAY_STRINGS = 200;

const namesIn = (list: string | undefined): string[] => list?.split(';').map((name) => name.trim()) ?? [];

function isShown({ attributes: { IncludeView, ExcludeView } }: Element, view: ViewName): boolean {
  if (view === undefined) return !IncludeView;
  return (!IncludeView || namesIn(IncludeView).includes(view)) && !namesIn(ExcludeView).includes(view);
}

export function viewsIn(element: Element, found = new Set<string>()): Set<string> {
  const { IncludeView, ExcludeView } = element.attributes;
  for (const name of [...namesIn(IncludeView), ...namesIn(ExcludeView)]) found.add(name);
  for (const child of element.children) viewsIn(child, found);
  return found;
}

/** An element that takes another's place holds only where both do. */
function standingIn(outer: Element, inner: Element): Element {
  const conditions = [outer.attributes.Condition, inner.attributes.Condition].filter(Boolean);
  const Condition = conditions.map((condition) => `(${condition})`).join(' && ') || undefined;
  const Optional = outer.attributes.Optional === 'true' ? 'true' : inner.attributes.Optional;
  return { ...inner, attributes: { ...inner.attributes, Condition, Optional } };
}

class Resolver {
  /** The entries that are written for some views alone. */
  private readonly forViews: Element[];

  constructor(root: Element) {
    this.forViews = root.children.filter(({ attributes }) => attributes.IncludeView);
  }

  private entryFor(type: Element, view: ViewName): Element {
    return this.forViews.find((other) => other.attributes.Name === type.attributes.Name && isShown(other, view)) ?? type;
  }

  /** `path` has the views that have led here, the present one last. */
  private inOtherView(type: Element, path: ViewName[], view: string, part: 'DisplayString' | 'Expand'): Element[] {
    if (path.includes(view)) return [];
    const entry = this.entryFor(type, view);
    return entry.children.filter(({ name }) => name === part).flatMap((child) => this.resolve(child, entry, [...path, view]));
  }

  private inlineDisplay(display: Element, type: Element, path: ViewName[]): Element[] {
    let variants = [display];
    for (const [reference] of display.text.matchAll(BRACES)) {
      const view = SELF_IN_VIEW.exec(reference.slice(1, -1))?.[1];
      if (!view) continue;
      const inner = this.inOtherView(type, path, view, 'DisplayString');
      const filled = (outer: Element): Element[] =>
        inner.map((one) => ({ ...standingIn(outer, one), text: outer.text.replace(reference, () => one.text) }));
      variants = variants.flatMap(filled).slice(0, MOST_DISPLAY_STRINGS);
    }
    return variants;
  }

  /** What an element of `type` becomes: nothing, itself, or the elements that it refers to. */
  resolve(element: Element, type: Element, path: ViewName[]): Element[] {
    if (!isShown(element, path.at(-1))) return [];
    const attributes = { ...element.attributes, IncludeView: undefined, ExcludeView: undefined };
    const plain = { ...element, attributes, children: element.children.flatMap((child) => this.resolve(child, type, path)) };
    if (element.name === 'DisplayString') return this.inlineDisplay(plain, type, path);
    const view = element.name === 'ExpandedItem' && SELF_IN_VIEW.exec(element.text)?.[1];
    if (!view) return [plain];
    return this.inOtherView(type, path, view, 'Expand').flatMap(({ children }) => children.map((child) => standingIn(plain, child)));
  }

  entry(type: Element, view: ViewName): Element[] {
    const isReplaced = !type.attributes.IncludeView && view !== undefined && this.entryFor(type, view) !== type;
    return isReplaced ? [] : this.resolve(type, type, [view]);
  }
}

export function inView(root: Element, view: ViewName): Element {
  const resolver = new Resolver(root);
  return { ...root, children: root.children.flatMap((entry) => resolver.entry(entry, view)) };
}
