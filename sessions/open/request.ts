import type { Input } from '../../host/files/input';
import type { LaunchSpec, PauseMode } from '../../protocol';
import type { SymbolRequest } from '../../symbols/places';

export interface LaunchRequest extends Omit<LaunchSpec, 'commandLine' | 'redirections'> {
  kind: 'launch';
  program?: string;
  /** `<` and `>` among these, or in `commandLine`, redirect. */
  args?: string[];
  commandLine?: string;
  /** A file for it to read. */
  stdin?: string;
  /** Where relative paths start. By default, the registry's workspace. */
  workspace?: string;
}

export interface FileRequest {
  kind: 'file';
  path: string;
  expect?: 'dump' | 'trace';
  /** The file, when the caller has taken it out of its archive already. */
  input?: Input;
}

/** A target, as a user names it. */
export type TargetRequest =
  | FileRequest
  | LaunchRequest
  | { kind: 'attach'; pid?: number; name?: string; noninvasive?: boolean; pause?: PauseMode; children?: boolean }
  | { kind: 'remote'; connection: string; pid?: number; name?: string; commandLine?: string }
  | { kind: 'kernel'; connection: string }
  | { kind: 'etw'; provider: string; level?: number; keywords?: string };

export type OpenRequest = TargetRequest & {
  symbols?: SymbolRequest;
  /** Natvis files for this session, before those that every session gets. */
  visualizers?: string[];
  /** Keep a moment at each stop. By default, a launched program does, and one that is attached to does not. */
  history?: boolean;
  /** For a dump: the engine's own secure mode. */
  secure?: boolean;
  /** The operator opens it for the server's lifetime, so it is never reclaimed. */
  pinned?: boolean;
};
