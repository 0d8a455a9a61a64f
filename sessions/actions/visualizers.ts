// The user's natvis files. Each is checked here, where lines are known, and the engine gets a clean copy.
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { SaxesParser } from 'saxes';
import { messageOf } from '../../common/errors/error';
import type { VisualizerProblem } from '../../protocol';
import { readText } from '../../host/files/text';
import { scratchFolder } from '../../host/scratch';
import type { Handle } from '../handle';

const NAMESPACE = 'http://schemas.microsoft.com/vstudio/debugger/natvis/2010';
const ELEMENTS = new Set(
  `AutoVisualizer Version HResult HRValue HRDescription LocalizedStrings LocalizedString String UIVisualizer Type AlternativeType MostDerivedType Intrinsic Parameter Override SmartPointer DisplayString StringView
  CustomVisualizer Expand Item Synthetic ExpandedItem ArrayItems IndexListItems LinkedListItems TreeItems CustomListItems Size Direction Rank LowerBound ValuePointer ValueNode HeadPointer NextPointer
  LeftPointer RightPointer Variable Skip Loop If Elseif Else Exec Break`.split(/\s+/),
);

/** The first mistake that would make the engine drop the file, or the text to give it. */
function checkNatvis(text: string): { line: number; message: string } | string {
  const parser = new SaxesParser();
  const open: string[] = [];
  const body = text.replace(/^(\s*)<\?xml[^>]*\?>/, '$1');
  const fail = (message: string): never => {
    throw new Error(message);
  };
  parser.on('doctype', () => fail('a DOCTYPE is not allowed'));
  parser.on('opentag', ({ name, attributes }) => {
    if (open.length === 0 && (name !== 'AutoVisualizer' || attributes.xmlns !== NAMESPACE))
      fail(`the root must be <AutoVisualizer xmlns="${NAMESPACE}">`);
    if (!ELEMENTS.has(name)) fail(`natvis has no element <${name}>`);
    if (name === 'Type' && !attributes.Name) fail('<Type> needs a Name');
    open.push(name);
  });
  parser.on('closetag', () => open.pop());
  parser.on(
    'text',
    (content) =>
      open.at(-1) === 'DisplayString' &&
      /[{}]/.test(content.replace(/\{\{|\{[^{}]+\}|\}\}/g, '')) &&
      fail('a brace in <DisplayString> is not matched; write {{ or }} for the character'),
  );
  try {
    parser.write(body).close();
    return `\ufeff<?xml version="1.0" encoding="utf-8"?>${body}`;
  } catch (error) {
    return { line: parser.line, message: messageOf(error).replace(/^\d+:\d+: |\.$/g, '') };
  }
}

/** Replaces the session's visualizers. A file with a mistake is left out; the others still load. */
export async function loadVisualizers(handle: Handle, paths: string[]): Promise<VisualizerProblem[]> {
  const { session } = handle;
  const problems: VisualizerProblem[] = [];
  const files: { copy: string; file: string }[] = [];
  const hadAny = session.visualizers.length > 0;
  session.visualizers = [...new Set(paths.map((path) => resolve(path)))];
  for (const file of session.visualizers) {
    const checked = await readText(file).then(checkNatvis, (error: unknown) => ({ line: undefined, message: messageOf(error) }));
    if (typeof checked !== 'string') problems.push({ file, ...checked });
    else {
      const copy = join((session.scratch ??= scratchFolder()), `${Date.now()}-${files.length}.natvis`);
      writeFileSync(copy, checked);
      files.push({ copy: session.paths.toEngine(copy), file });
    }
  }
  return files.length || hadAny ? [...problems, ...(await handle.call('set_visualizers', { files })).problems] : problems;
}

export const describeProblem = ({ file, line, message }: VisualizerProblem): string => `${file}${line ? `:${line}` : ''}: ${message}`;
