// Paths in settings. The editor fills in variables for a launch configuration, but not for a setting or a report.
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import * as vscode from 'vscode';

type SourceFileMap = Record<string, string | { editorPath?: string } | null>;

/** The debug types whose `sourceFileMap` is about PDBs. */
const NATIVE_TYPES = ['firstchance', 'cppvsdbg'];

function valueOf(variable: string, argument: string | undefined, own: vscode.WorkspaceFolder | undefined): string | undefined {
  if (variable === 'userHome') return homedir();
  if (variable === 'env') return process.env[argument ?? ''];
  if (variable !== 'workspaceFolder' && variable !== 'workspaceRoot') return undefined;
  const folder = argument ? vscode.workspace.workspaceFolders?.find(({ name }) => name === argument) : own;
  return folder?.uri.fsPath;
}

/** A variable with no value stays as it is, so the warning about the missing folder shows it. */
export function withVariables(path: string, folder = vscode.workspace.workspaceFolders?.[0]): string {
  return path.replace(
    /\$\{(\w+)(?::([^}]+))?\}/g,
    (whole, variable: string, argument?: string) => valueOf(variable, argument, folder) ?? whole,
  );
}

export function sourceMapOf(map: SourceFileMap | undefined, folder = vscode.workspace.workspaceFolders?.[0]): [from: string, to: string][] {
  return Object.entries(map ?? {}).flatMap(([from, given]): [string, string][] => {
    const to = typeof given === 'string' ? given : given?.editorPath;
    return to ? [[withVariables(from, folder), resolve(folder?.uri.fsPath ?? '', withVariables(to, folder))]] : [];
  });
}

/** A report has no launch configuration, so it takes the maps of them all. */
export function launchSourceMaps(): [from: string, to: string][] {
  if (!vscode.workspace.isTrusted) return [];
  return (vscode.workspace.workspaceFolders ?? []).flatMap((folder) =>
    vscode.workspace
      .getConfiguration('launch', folder)
      .get<({ type?: string; sourceFileMap?: SourceFileMap } | null)[]>('configurations', [])
      .flatMap((configuration) =>
        NATIVE_TYPES.includes(configuration?.type ?? '') ? sourceMapOf(configuration?.sourceFileMap, folder) : [],
      ),
  );
}
