// The editor's own settings that decide how files are read and downloaded.
import * as vscode from 'vscode';
import { nameEncodingsWith } from '../host/files/text';
import { useEditorFetch } from '../host/http';

/** Users often set `files.encoding` for one language alone. An open document is not asked: it keeps its encoding when the setting changes. */
const LANGUAGES: [RegExp, string][] = [
  [/\.c$/i, 'c'],
  [/\.(cc|cpp|cxx|h|hh|hpp|hxx|inl|ipp|ixx|cppm)$/i, 'cpp'],
  [/\.rs$/i, 'rust'],
  [/\.natvis$/i, 'xml'],
  [/\.json$/i, 'json'],
];

function encodingOf(path: string): string | undefined {
  const uri = vscode.Uri.file(path);
  const languageId = LANGUAGES.find(([pattern]) => pattern.test(path))?.[1] ?? 'plaintext';
  return vscode.workspace.getConfiguration('files', { uri, languageId }).get('encoding');
}

function proxySupportIsOn(): boolean {
  const http = vscode.workspace.getConfiguration('http');
  return http.get('proxySupport') !== 'off' && http.get('fetchAdditionalSupport') !== false;
}

export function followEditorSettings(): void {
  nameEncodingsWith(encodingOf);
  useEditorFetch(proxySupportIsOn);
}
