// The values of a frame's variables, at the ends of the lines that mention them.
import type { DebugProtocol as Dap } from '@vscode/debugprotocol';
import * as vscode from 'vscode';
import { TYPE } from './debugging';
import { mentionsUpTo, type Mention } from './mentions';

const LANGUAGES = ['c', 'cpp', 'cuda-cpp', 'rust'];

/** The editor asks again at every scroll. An adapter never uses a frame's id for another frame or stop. */
let lastAsked: { key: string; names: Promise<Set<string>> } | undefined;

async function variableNames(session: vscode.DebugSession, frameId: number): Promise<Set<string>> {
  const { scopes } = (await session.customRequest('scopes', { frameId })) as Dap.ScopesResponse['body'];
  const names = new Set<string>();
  for (const { presentationHint, variablesReference } of scopes) {
    if (presentationHint !== 'arguments' && presentationHint !== 'locals') continue;
    const { variables } = (await session.customRequest('variables', { variablesReference })) as Dap.VariablesResponse['body'];
    for (const { name } of variables) names.add(name);
  }
  return names;
}

async function provideInlineValues(
  document: vscode.TextDocument,
  _: vscode.Range,
  { frameId, stoppedLocation }: vscode.InlineValueContext,
): Promise<vscode.InlineValue[]> {
  const session = vscode.debug.activeDebugSession;
  if (session?.type !== TYPE) return [];
  const key = `${session.id} ${frameId}`;
  // It fails if the program has gone on since the editor asked.
  if (lastAsked?.key !== key) lastAsked = { key, names: variableNames(session, frameId).catch(() => new Set()) };
  const names = await lastAsked.names;
  const stoppedLine = stoppedLocation.start.line;
  const text = document.getText(new vscode.Range(0, 0, stoppedLine + 1, 0));
  // Further up, a name that hides another may mean that one.
  const isCertain = ({ name, line }: Mention): boolean => names.has(name) && (line === stoppedLine || !names.has(`${name}@1`));
  return mentionsUpTo(text, stoppedLine)
    .filter(isCertain)
    .map(({ name, line }) => new vscode.InlineValueVariableLookup(document.lineAt(line).range, name));
}

/** Only while one of our sessions is active: any provider for a language turns off the editor's own inline values for other debuggers. */
export function registerInlineValues(): vscode.Disposable[] {
  let provider: vscode.Disposable | undefined;
  const follow = (session?: vscode.DebugSession): void => {
    provider?.dispose();
    provider = session?.type === TYPE ? vscode.languages.registerInlineValuesProvider(LANGUAGES, { provideInlineValues }) : undefined;
  };
  return [vscode.debug.onDidChangeActiveDebugSession(follow), new vscode.Disposable(follow)];
}
