// The user's natvis files. Each is checked here, where lines are known, so that the engine gets only clean UTF-8.
import { SaxesParser, type SaxesTagPlain } from 'saxes';
import { messageOf } from '../common/errors/error';

const NAMESPACE = 'http://schemas.microsoft.com/vstudio/debugger/natvis/2010';
const ELEMENTS = new Set(
  `AutoVisualizer Version HResult HRValue HRDescription LocalizedStrings LocalizedString String UIVisualizer Type AlternativeType
  MostDerivedType Intrinsic Parameter Override SmartPointer DisplayString StringView CustomVisualizer Expand Item Synthetic ExpandedItem
  ArrayItems IndexListItems LinkedListItems TreeItems CustomListItems Size Direction Rank LowerBound ValuePointer ValueNode HeadPointer
  NextPointer LeftPointer RightPointer Variable Skip Loop If Elseif Else Exec Break`.split(/\s+/),
);

function checkElement({ name, attributes }: SaxesTagPlain, isRoot: boolean): void {
  if (isRoot && (name !== 'AutoVisualizer' || attributes.xmlns !== NAMESPACE))
    throw new Error(`the root must be <AutoVisualizer xmlns="${NAMESPACE}">`);
  if (!ELEMENTS.has(name)) throw new Error(`natvis has no element <${name}>`);
  if (name === 'Type' && !attributes.Name) throw new Error('<Type> needs a Name');
}

function checkDisplayString(text: string): void {
  const outsideExpressions = text.replace(/\{\{|\{[^{}]+\}|\}\}/g, '');
  if (/[{}]/.test(outsideExpressions)) throw new Error('a brace in <DisplayString> is not matched; write {{ or }} for the character');
}

/** The first mistake that would make the engine drop the file, or the text to give it. */
export function checkNatvis(text: string): { line: number; message: string } | string {
  const parser = new SaxesParser();
  const open: string[] = [];
  parser.on('doctype', () => {
    throw new Error('a DOCTYPE is not allowed');
  });
  parser.on('opentag', (tag) => {
    checkElement(tag, open.length === 0);
    open.push(tag.name);
  });
  parser.on('closetag', () => open.pop());
  parser.on('text', (content) => {
    if (open.at(-1) === 'DisplayString') checkDisplayString(content);
  });
  // The declaration names the encoding that the file had, so it is replaced.
  const body = text.replace(/^(\s*)<\?xml[^>]*\?>/, '$1');
  try {
    parser.write(body).close();
    return `\ufeff<?xml version="1.0" encoding="utf-8"?>${body}`;
  } catch (error) {
    return { line: parser.line, message: messageOf(error).replace(/^\d+:\d+: |\.$/g, '') };
  }
}
