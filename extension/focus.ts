// Brings a debug session to the front. The editor does that itself only for the first one, and has no API for it.
import * as vscode from 'vscode';

/** More than anyone runs side by side. */
const MOST_SESSIONS = 16;

export async function focusSession(session: vscode.DebugSession): Promise<void> {
  // This command moves the focus through the sessions, and from the first to the newest.
  for (let tries = 0; tries < MOST_SESSIONS && vscode.debug.activeDebugSession?.id !== session.id; tries++)
    await vscode.commands.executeCommand('workbench.action.debug.prevConsole');
  await vscode.commands.executeCommand('workbench.view.debug');
}

/** The session, unless it failed to start; the editor has then said why. */
export async function startFocused(configuration: vscode.DebugConfiguration): Promise<vscode.DebugSession | undefined> {
  let session: vscode.DebugSession | undefined;
  const listener = vscode.debug.onDidStartDebugSession((started) => {
    if (started.name === configuration.name) session = started;
  });
  try {
    if (!(await vscode.debug.startDebugging(undefined, configuration))) return undefined;
  } finally {
    listener.dispose();
  }
  if (session) await focusSession(session);
  return session;
}
