// The Sessions view: every session of the window, and under each, the breakpoints and exception stops that the editor cannot show.
import * as vscode from 'vscode';
import { describeAction, describePlace, describeThrowStops } from '../adapter/breakpoint-text';
import { baseName } from '../common/text';
import type { Breakpoint, ExceptionStops } from '../protocol';
import { changeBreakpoints, clearThrowStopsOf } from '../sessions/actions/stops';
import type { SessionEvent } from '../sessions/journal';
import type { SessionView } from '../sessions/view';
import { localSource } from '../symbols/source';
import { TYPE } from './debugging';
import { command, PERSON, type Product } from './product';

type StopNode = { session: SessionView } & ({ breakpoint: Breakpoint } | { exceptions: ExceptionStops });
type Node = SessionView | StopNode;

/** The person at this view. Their debug sessions are other callers, and so are told of what is removed here. */

const SHOWN_EVENTS: SessionEvent['type'][] = ['stopped', 'running', 'exited', 'ended', 'retired', 'breakpoint', 'exception-stops'];
/** A restart or a module's load changes many breakpoints together, and one refresh serves them all. */
const REFRESH_DELAY = 50;

function stopsOf(session: SessionView): StopNode[] {
  if (session.failure || session.state === 'exited') return [];
  // What a person sets in the editor is in its own Breakpoints view.
  const breakpoints = session.breakpoints.filter(({ by, raw }) => by !== 'person' || raw);
  const exceptions = session.exceptionStops.filter(({ by, filters }) => by !== 'person' && describeThrowStops(filters));
  return [...breakpoints.map((breakpoint) => ({ session, breakpoint })), ...exceptions.map((stops) => ({ session, exceptions: stops }))];
}

function sessionItem(session: SessionView): vscode.TreeItem {
  const { id, kind, state, label, can, openedBy, inEditor } = session;
  const isConnection = label.includes('=');
  const canJoin = can.inspect && !inEditor;
  return {
    id,
    label: isConnection ? label : baseName(label),
    description: `${id} · ${kind} · ${state} · ${openedBy.kind}`,
    tooltip: label,
    iconPath: new vscode.ThemeIcon(openedBy.kind === 'person' ? 'account' : 'hubot'),
    contextValue: 'session',
    collapsibleState: can.stop ? vscode.TreeItemCollapsibleState.Expanded : vscode.TreeItemCollapsibleState.None,
    command: canJoin ? { command: 'firstchance.joinSession', title: 'Show in the Debugger', arguments: [session] } : undefined,
  };
}

function iconOf({ bound, watch, log, ioctl, condition, hits, file }: Breakpoint): string {
  if (!bound) return 'debug-breakpoint-unverified';
  if (watch) return 'debug-breakpoint-data';
  if (log || ioctl) return 'debug-breakpoint-log';
  if (condition || hits) return 'debug-breakpoint-conditional';
  return file ? 'debug-breakpoint' : 'debug-breakpoint-function';
}

function placeOf({ file, source_path: whole, line }: Breakpoint, { sources }: SessionView): vscode.Location | undefined {
  const path = file && localSource(whole ?? file, sources);
  return path && line ? new vscode.Location(vscode.Uri.file(path), new vscode.Position(line - 1, 0)) : undefined;
}

function stopItem(node: StopNode): vscode.TreeItem {
  if ('exceptions' in node) {
    const { owner, by, filters } = node.exceptions;
    const label = describeThrowStops(filters);
    return {
      id: `${node.session.id} ${owner}`,
      label,
      description: `${by} · stops when thrown`,
      iconPath: new vscode.ThemeIcon('zap'),
      contextValue: 'stop',
    };
  }
  const { breakpoint, session } = node;
  const label = describePlace(breakpoint);
  const description = `${breakpoint.by} · ${describeAction(breakpoint)}`;
  const place = placeOf(breakpoint, session);
  return {
    id: `${session.id} ${breakpoint.id}`,
    label,
    description,
    tooltip: [label, description, breakpoint.message].filter(Boolean).join('\n'),
    iconPath: new vscode.ThemeIcon(iconOf(breakpoint)),
    contextValue: 'stop',
    command: place && { command: 'vscode.open', title: 'Show the Line', arguments: [place.uri, { selection: place.range }] },
  };
}

/** MSVC often records a path in lower case. */
function isSameFile(a: vscode.Uri, b: vscode.Uri): boolean {
  return process.platform === 'win32' ? a.fsPath.toLowerCase() === b.fsPath.toLowerCase() : a.fsPath === b.fsPath;
}

/** The gutter cannot show another's condition or message, so they are written at the end of their line. */
function annotateLines(sessions: readonly SessionView[], style: vscode.TextEditorDecorationType): void {
  const notes = sessions.flatMap(stopsOf).flatMap((node) => {
    if (!('breakpoint' in node)) return [];
    const place = placeOf(node.breakpoint, node.session);
    return place ? [{ place, text: `${node.breakpoint.by}'s breakpoint: ${describeAction(node.breakpoint)}` }] : [];
  });
  for (const editor of vscode.window.visibleTextEditors) {
    const { document } = editor;
    const here = notes.filter(({ place }) => isSameFile(place.uri, document.uri) && place.range.start.line < document.lineCount);
    const decorations = here.map(({ place, text }) => {
      const { end } = document.lineAt(place.range.start.line).range;
      return { range: new vscode.Range(end, end), renderOptions: { after: { contentText: text } } };
    });
    editor.setDecorations(style, decorations);
  }
}

export function registerSessionsView(product: Product): vscode.Disposable[] {
  const { registry } = product;
  const changed = new vscode.EventEmitter<undefined>();
  const style = vscode.window.createTextEditorDecorationType({
    after: { color: new vscode.ThemeColor('editorCodeLens.foreground'), fontStyle: 'italic', margin: '0 0 0 2em' },
  });
  let timer: NodeJS.Timeout | undefined;
  const refresh = (): void => {
    timer ??= setTimeout(() => {
      timer = undefined;
      changed.fire(undefined);
      annotateLines(registry.sessions, style);
    }, REFRESH_DELAY);
  };
  const listening = registry.listen((_, event) => {
    if (!event || SHOWN_EVENTS.includes(event.type)) refresh();
  });
  return [
    style,
    new vscode.Disposable(() => {
      listening[Symbol.dispose]();
      clearTimeout(timer);
    }),
    vscode.debug.onDidChangeActiveDebugSession(refresh),
    vscode.window.onDidChangeVisibleTextEditors(refresh),
    vscode.window.registerTreeDataProvider<Node>('firstchance.sessions', {
      onDidChangeTreeData: changed.event,
      getChildren(parent) {
        if (!parent) return [...registry.sessions];
        return 'session' in parent ? [] : stopsOf(parent);
      },
      getTreeItem: (node) => ('session' in node ? stopItem(node) : sessionItem(node)),
    }),
    command('joinSession', ({ id }: Pick<SessionView, 'id'>) =>
      vscode.debug.startDebugging(undefined, { type: TYPE, request: 'attach', name: `Session ${id}`, sessionId: id }),
    ),
    command('endSession', ({ id }: Pick<SessionView, 'id'>) =>
      product.recorded({ session: id, call: 'end_session' }, registry.end(registry.resolve(PERSON, id).session, 'the person ended it')),
    ),
    command('removeStop', (node: StopNode) => {
      const handle = registry.follow(PERSON, node.session.id);
      const session = node.session.id;
      if ('exceptions' in node)
        return product.recorded({ session, call: 'set_exception_stops' }, clearThrowStopsOf(node.exceptions.owner, handle));
      const ids = [node.breakpoint.id];
      return product.recorded(
        { session, call: 'clear_breakpoints', arguments: { ids } },
        changeBreakpoints(handle, { remove: ids, lenient: true }),
      );
    }),
  ];
}
