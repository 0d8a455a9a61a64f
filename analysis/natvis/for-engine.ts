// Natvis is written for Visual Studio. This rewrites what the engine would read otherwise.
import { BRACES, type Element } from './document';
import { mendCasts, mendShown } from './expressions';
import { inView, type ViewName } from './views';

/** Highest first. */
const PRIORITIES = ['High', 'MediumHigh', 'Medium', 'MediumLow', 'Low'];

function rankOf({ attributes }: Element): number {
  const rank = PRIORITIES.indexOf(attributes.Priority ?? '');
  return rank < 0 ? PRIORITIES.indexOf('Medium') : rank;
}

/**
 * A library has an entry for each of its layouts, and the one that fits is used. The engine tries another only if its priority is
 * lower; of equals, it keeps just the last. So equals get priorities that differ, as far as there are enough.
 */
function rankEquals(entries: Element[]): Element[] {
  const byName = new Map<string | undefined, Element[]>();
  for (const entry of entries.filter(({ name }) => name === 'Type')) {
    const group = byName.get(entry.attributes.Name) ?? [];
    group.push(entry);
    byName.set(entry.attributes.Name, group);
  }
  const ranked = new Map<Element, Element[]>();
  for (const group of byName.values()) {
    if (new Set(group.map(rankOf)).size === group.length) continue;
    const ordered = group.reverse().sort((a, b) => rankOf(a) - rankOf(b));
    const first = Math.max(0, Math.min(rankOf(ordered[0]!), PRIORITIES.length - ordered.length));
    for (const [index, entry] of ordered.entries()) {
      const Priority = PRIORITIES[first + index];
      ranked.set(entry, Priority ? [{ ...entry, attributes: { ...entry.attributes, Priority } }] : []);
    }
  }
  return entries.flatMap((entry) => ranked.get(entry) ?? [entry]);
}

/** The elements whose text is a value to show. */
const SHOWN = ['Item', 'ExpandedItem', 'ValueNode', 'ValuePointer', 'StringView'];

/** Visual Studio takes a closing brace alone for the character, and real files rely on that. */
function mendBraces(piece: string): string {
  if (piece === '}') return '}}';
  return piece === '{{' || piece === '}}' ? piece : `{${mendShown(piece.slice(1, -1))}}`;
}

function mendText({ name, text }: Element): string {
  if (name === 'DisplayString') return text.replace(BRACES, mendBraces);
  return SHOWN.includes(name) ? mendShown(text) : mendCasts(text);
}

function mendExpressions(element: Element): Element {
  const { attributes, children } = element;
  return {
    ...element,
    attributes: { ...attributes, Condition: attributes.Condition && mendCasts(attributes.Condition) },
    text: mendText(element),
    children: children.map(mendExpressions),
  };
}

/** `{pointer,[count]}`, with no specifier after it. */
const COUNTED = /\{([^{},]+),\s*(\[[^\]{}]+\])\s*(?:na)?\}/;
/** By the size of a character. */
const TEXT_SPECIFIERS = { 1: 's8', 2: 'su', 4: 's32' };

/** Visual Studio shows counted characters as text, and the engine shows only the first. A `<StringView>` says that they are characters. */
function withCountedText(entry: Element): Element {
  if (!entry.children.some(({ name }) => name === 'StringView')) return entry;
  const forEachSize = (child: Element): Element[] => {
    const [counted, pointer, count] = (child.name === 'DisplayString' && COUNTED.exec(child.text)) || [];
    if (!counted) return [child];
    const own = child.attributes.Condition ? `(${child.attributes.Condition}) && ` : '';
    const variants = Object.entries(TEXT_SPECIFIERS).map(([size, specifier]) => ({
      ...child,
      attributes: { ...child.attributes, Condition: `${own}sizeof(*(${pointer})) == ${size}` },
      text: child.text.replace(COUNTED, () => `{${pointer},${count}${specifier}}`),
    }));
    return [...variants, child];
  };
  return { ...entry, children: entry.children.flatMap(forEachSize) };
}

export function forEngine(root: Element, view?: ViewName): Element {
  return { ...root, children: rankEquals(inView(root, view).children).map(withCountedText).map(mendExpressions) };
}
