// The MCP server that the editor's agent gets is a relay into this window, so the agent sees the person's sessions.
import * as vscode from 'vscode';
import { VERSION } from '../common/version';
import { parseGroups } from '../mcp/catalog';
import { Cursors } from '../mcp/cursors';
import { serveWindow } from '../mcp/transports/window';
import type { Access, Actor } from '../sessions/access/actor';
import { setting, showError, workspaceFolders, type Product } from './product';

interface CursorApi {
  cursor?: {
    mcp?: { registerServer(definition: { name: string; server: { command: string; args: string[]; env: Record<string, string> } }): void };
  };
}

/** These settings are machine-scoped, so a workspace cannot raise them. */
function agent(): Omit<Actor, 'id'> {
  const access = setting<Access>('access') ?? 'debug';
  const trusted = vscode.workspace.isTrusted;
  return { kind: 'agent', access: trusted ? access : 'inspect', allowCalls: trusted && setting('allowCalls') };
}

export function registerAgentAccess(product: Product): vscode.Disposable[] {
  const { registry, cli } = product;
  const cursors = new Cursors();
  const window = serveWindow(
    () => ({ registry, cursors, groups: parseGroups(setting<string[]>('tools')), screens: setting('screen') ?? [] }),
    agent,
    workspaceFolders(),
  );
  const server = window.then(({ note }) => {
    const { FIRSTCHANCE_HOME } = process.env;
    return {
      command: cli[0]!,
      args: [cli[1]!, 'mcp', '--join'],
      env: { ELECTRON_RUN_AS_NODE: '1', FIRSTCHANCE_WINDOW: note, ...(FIRSTCHANCE_HOME && { FIRSTCHANCE_HOME }) },
    };
  });
  server
    .then((definition) => (vscode as CursorApi).cursor?.mcp?.registerServer({ name: 'firstchance', server: definition }))
    .catch(showError);
  const changed = new vscode.EventEmitter<void>();
  const provideMcpServerDefinitions = async (): Promise<vscode.McpServerDefinition[]> => {
    const { command, args, env } = await server;
    // A new version makes the editor ask for the tools again.
    return [
      new vscode.McpStdioServerDefinition('FirstChance', command, args, env, `${VERSION} ${JSON.stringify([agent(), setting('tools')])}`),
    ];
  };
  return [
    new vscode.Disposable(() => void window.then((served) => served[Symbol.dispose]())),
    vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration('firstchance') && changed.fire()),
    vscode.workspace.onDidGrantWorkspaceTrust(() => changed.fire()),
    // Cursor lacks this API.
    ...(vscode.lm?.registerMcpServerDefinitionProvider
      ? [
          vscode.lm.registerMcpServerDefinitionProvider('firstchance', {
            onDidChangeMcpServerDefinitions: changed.event,
            provideMcpServerDefinitions,
          }),
        ]
      : []),
  ];
}
