// A natvis file as a tree. It is checked as it is read, and written back with a map to its own lines.
import { SaxesParser, type SaxesTagPlain } from 'saxes';
import { messageOf } from '../../common/errors/error';

export interface Element {
  name: string;
  attributes: Record<string, string | undefined>;
  children: Element[];
  text: string;
  line: number;
}

export interface Mistake {
  line?: number;
  message: string;
}

const NAMESPACE = 'http://schemas.microsoft.com/vstudio/debugger/natvis/2010';
const ELEMENTS = new Set(
  `AutoVisualizer Version HResult HRValue HRDescription LocalizedStrings LocalizedString String UIVisualizer Type AlternativeType
  MostDerivedType Intrinsic Parameter Override SmartPointer DisplayString StringView CustomVisualizer Expand Item Synthetic ExpandedItem
  ArrayItems IndexListItems LinkedListItems TreeItems CustomListItems Size Direction Rank LowerBound ValuePointer ValueNode HeadPointer
  NextPointer LeftPointer RightPointer Variable Skip Loop If Elseif Else Exec Break`.split(/\s+/),
);
/** What follows recurses over the tree. Real files nest about ten deep. */
const DEEPEST = 100;
/** In a display string: a doubled brace, which stands for the character, an expression, or a closing brace alone. */
export const BRACES = /\{\{|\{[^{}]+\}|\}\}?/g;

function checkElement({ name, attributes }: SaxesTagPlain, depth: number): void {
  if (depth === 0 && (name !== 'AutoVisualizer' || attributes.xmlns !== NAMESPACE))
    throw new Error(`the root must be <AutoVisualizer xmlns="${NAMESPACE}">`);
  if (!ELEMENTS.has(name)) throw new Error(`natvis has no element <${name}>`);
  if (name === 'Type' && !attributes.Name) throw new Error('<Type> needs a Name');
  if (depth > DEEPEST) throw new Error(`elements are nested more than ${DEEPEST} deep`);
}

function checkText({ name, text }: Element): void {
  if (name === 'DisplayString' && text.replace(BRACES, '').includes('{'))
    throw new Error('a brace in <DisplayString> is not matched; write {{ for the character');
}

/** The root, or the first mistake. */
export function parseNatvis(text: string): Element | Mistake {
  const parser = new SaxesParser();
  const open: Element[] = [];
  let root: Element | undefined;
  const addText = (content: string): void => {
    const current = open.at(-1);
    if (current) current.text += content;
  };
  parser.on('doctype', () => {
    throw new Error('a DOCTYPE is not allowed');
  });
  parser.on('opentag', (tag) => {
    checkElement(tag, open.length);
    const element: Element = { name: tag.name, attributes: tag.attributes, children: [], text: '', line: parser.line };
    open.at(-1)?.children.push(element);
    open.push(element);
    root ??= element;
  });
  parser.on('closetag', () => checkText(open.pop()!));
  parser.on('text', addText);
  parser.on('cdata', addText);
  try {
    // The text is decoded already, and people leave blank lines above the declaration.
    parser.write(text.replace(/^(\s*)<\?xml[^>]*\?>/, '$1')).close();
    return root!;
  } catch (error) {
    return { line: parser.line, message: messageOf(error).replace(/^\d+:\d+: |\.$/g, '') };
  }
}

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };
const escaped = (text: string): string => text.replace(/[&<>"]/g, (character) => ENTITIES[character]!).replace(/\s*[\r\n]\s*/g, ' ');

/** Where a written line comes from: the element's own line, and the root's child that holds it. */
export interface Origin {
  line: number;
  entry?: Element;
}

/** Each tag gets a line of its own, so `origins[n - 1]` says where line n comes from. */
export function writeNatvis(root: Element): { text: string; origins: Origin[] } {
  const lines: string[] = [];
  const origins: Origin[] = [];
  function write(element: Element, entry?: Element): void {
    const { name, attributes, children, text, line } = element;
    const add = (written: string): void => {
      lines.push(written);
      origins.push({ line, entry });
    };
    const pairs = Object.entries(attributes).flatMap(([key, value]) => (value === undefined ? [] : [` ${key}="${escaped(value)}"`]));
    const start = `<${name}${pairs.join('')}`;
    if (children.length === 0) return add(text ? `${start}>${escaped(text)}</${name}>` : `${start}/>`);
    add(`${start}>`);
    for (const child of children) write(child, entry ?? child);
    add(`</${name}>`);
  }
  write(root);
  return { text: lines.join('\n'), origins };
}
