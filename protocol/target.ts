import type { UnityLog } from '../analysis/formats/unity-log';
import type { UnrealContext } from '../analysis/formats/unreal';
import type { Architecture, Warning } from '../reports/schema';
import type { Hex } from '../common/hex';
import type { Where } from './arguments';
import type { MomentFacts } from './history';
import type { Stop } from './live';
import type { DacIdentity } from './managed';

export interface OutputFile {
  path: string;
  append: boolean;
}

/** Files in place of a program's standard streams. */
export interface Redirections {
  stdin?: string;
  stdout?: OutputFile;
  stderr?: OutputFile;
}

export interface LaunchSpec {
  commandLine: string;
  cwd?: string;
  /** Added to the worker's own; null removes a variable. */
  env?: Record<string, string | null>;
  /** `pipes` sends its output as events; `window` gives it a console of its own; a number shares that process's console. */
  console?: 'pipes' | 'window' | number;
  redirections?: Redirections;
  children?: boolean;
  debugHeap?: boolean;
  /** Of what it writes to its pipes; UTF-8 by default. */
  outputEncoding?: string;
  /** Run it with no debugger attached. */
  noDebug?: boolean;
}

export type PauseMode = 'frozen' | 'per_query';

export type TargetSpec =
  /** `unreal` and `unity` are the crash context and the logs that lie beside a dump. */
  | {
      kind: 'dump' | 'image' | 'trace';
      path: string;
      unreal?: UnrealContext;
      unity?: UnityLog[];
      /** It is a moment of another worker's history. */ moment?: MomentFacts;
    }
  | ({ kind: 'launch' } & LaunchSpec)
  | { kind: 'attach'; pid?: number; name?: string; noninvasive?: boolean; pause?: PauseMode; children?: boolean }
  /** A debug server; or, with `pid`, `name` or `commandLine`, a process server. */
  | { kind: 'remote'; connection: string; pid?: number; name?: string; commandLine?: string }
  /** `local` is this computer's kernel. */
  | { kind: 'kernel'; connection: string }
  | { kind: 'etw'; provider: string; level?: number; keywords?: string };

export type TargetKind = TargetSpec['kind'];

export interface SymbolSetup {
  /** Local folders only: the supervisor does all downloading. */
  folders: string[];
  /** Those of them that the engine is not to search. The supervisor does, and puts links to what it finds into `view`. */
  crowded?: { folders: string[]; view: string };
  /** Some of them are symbol stores. An engine may not read that layout, so the supervisor searches those too. */
  hasStores?: boolean;
  /** There are places, such as servers, that only the supervisor can search. */
  ask: boolean;
  /** Modules whose symbols are not to be loaded, or the only ones that are. */
  filter?: { mode: 'exclude' | 'include'; modules: string[]; /** Also those whose PDB lies beside them. */ beside?: boolean };
}

export interface ModuleIdentity {
  base: Hex;
  image: string;
  /** Timestamp and size, as a symbol store's folder is named. */
  imageKey: string;
  /** The target's memory lacks the image's code and unwind data. */
  needsImage: boolean;
  hasPdb?: boolean;
  /** The engine could not load the PDB that it was given. */
  pdbRejected?: boolean;
  /** Only the crowded folders and the stores on this computer are to be searched. */
  onDisk?: boolean;
  pdb?: { name: string; key: string };
  /** The worker reads these files itself, so it needs their paths from any folder. */
  isManaged?: boolean;
  dac?: DacIdentity;
}

export interface FilesFound {
  arrived: boolean;
  /** Where the PDB and the image really lie. */
  pdb?: string;
  image?: string;
  /** For managed code. */
  dac?: string;
  /** Where a Breakpad symbol file lies, if there is no PDB. */
  sym?: string;
  /** Folders to add to the symbol path. */
  folders?: string[];
  /** Why the PDB is missing. */
  reason?: string;
  /** A path element for the engine's symsrv, which can use Windows sign-in. */
  signIn?: string;
}

/** By each module's base. */
export type SymbolAnswer = Record<Hex, FilesFound>;

export interface Opened {
  state: 'stopped' | 'running';
  mode?: 'user' | 'kernel';
  arch?: Architecture;
  os?: string;
  process?: { name?: string; id?: number };
  thread_count?: number;
  module_count?: number;
  stop?: Stop;
  warnings?: Warning[];
}

export interface TargetOperations {
  /** Loads the symbol engine ahead of the first target. */
  prime(args: object): { version?: string };
  /** Triages the sample, so that a spare worker has run all that code before its session needs it. */
  rehearse(args: object): object;
  open(args: { target: TargetSpec; symbols: SymbolSetup; secure?: boolean }): Opened;
  /** `confirmed` is false when a kernel may have been left halted. */
  close(args: { how?: 'detach' | 'terminate' }): { outcome: 'closed' | 'detached' | 'terminated' | 'resumed'; confirmed: boolean };
  set_symbols(args: { symbols: SymbolSetup; reload: boolean; module?: string }): object;
  /** The output is streamed. `console` names whose thread and frame the command sees and moves. */
  execute(args: Where & { command: string; console: string }): {
    replaced: boolean;
    running: boolean;
    changed: boolean;
    has_target: boolean;
    interrupted: boolean;
    /** The first `!` command or extension that the engine did not find. */
    missing?: { name: string; engineHasNone: boolean };
  };
  /** The processes on this computer. */
  list_processes(args: object): { processes: { id: number; name: string; description?: string }[] };
}
