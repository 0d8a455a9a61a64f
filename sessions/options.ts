import type { SymbolSettings } from '../symbols/places';
import type { Actor } from './access/actor';
import type { Limits } from './limits';
import type { OpenRequest } from './open/request';
import type { WorkerSource } from './worker/worker';

/** What the program that holds a registry gives it. The functions are called at each use, since the editor's settings change. */
export interface RegistryOptions {
  workers: WorkerSource;
  symbols?(): SymbolSettings;
  limits?(): Partial<Limits>;
  /** Natvis files that every session gets. */
  visualizers?(): Promise<string[]>;
  /** Where a launch's relative paths start, if not in the current folder. */
  workspace?(): string | undefined;
  sourceFolders?(): string[];
  /** Prefixes in PDBs, and what they are here. A session's own come first. */
  sourceMap?(): [from: string, to: string][];
  /** Kernel profiles beyond those in the file and the environment. */
  profile?(name: string): Promise<string | undefined>;
  /** Whether Source Link may download from a host. */
  allowSourceHost?(host: string, actor: Actor): Promise<boolean>;
  /** Throws when targets of this kind may not be opened now. */
  checkOpen?(request: OpenRequest): void;
}
