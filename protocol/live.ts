import type { ReportException, ReportFrame } from '../reports/schema';
import type { Hex } from '../common/hex';
import type { Where } from './target';

export type StopReason =
  | 'entry'
  | 'breakpoint'
  | 'data-breakpoint'
  | 'step'
  | 'pause'
  | 'exception'
  | 'address'
  | 'goto'
  | 'module-load'
  | 'dump'
  | 'trace-start'
  | 'trace-end';

export interface Stop {
  reason: StopReason;
  thread: number;
  frame?: ReportFrame;
  breakpoints?: number[];
  exception?: ReportException & { first_chance?: boolean };
  description?: string;
  /** In a trace. */
  position?: string;
}

export interface BreakpointSpec {
  /** `mod!fn`, an address, or with `watch` the memory to watch. */
  expression?: string;
  /** As a PDB might name it; the longest matching end of the path wins. */
  file?: string;
  line?: number;
  condition?: string;
  /** `5`, `>=5`, `>5`, `==5`, `<5`, `<=5` or `%5`; a bare number stops on that hit and every later one. */
  hits?: string;
  /** Logged in place of stopping; `{expression}` is replaced. */
  log?: string;
  watch?: { access: 'write' | 'read_write' | 'execute'; size?: number };
  /** Logs the request that a driver's dispatch routine has been given. */
  ioctl?: boolean;
  /** After a restart: the id and the owner that it had. */
  id?: number;
  by?: string;
  /** Removed at its first stop, which is reported as the entry. */
  entry?: boolean;
}

export interface Breakpoint extends BreakpointSpec {
  id: number;
  /** Who set it. */
  by: string;
  bound: boolean;
  addresses: Hex[];
  hit_count: number;
  /** Why it is not bound. */
  message?: string;
}

export interface ExceptionFilter {
  kind: 'cpp' | 'win32';
  chance: 'first' | 'second';
  /** C++ types and Win32 codes, joined by commas; a leading `!` inverts the list. */
  condition?: string;
}

export interface StopSettings {
  exceptions?: ExceptionFilter[];
  justMyCode?: boolean;
  /** Stop when a module with one of these names loads. */
  modules?: string[];
}

export interface Resume {
  how: 'go' | 'over' | 'into' | 'out';
  thread?: number;
  instruction?: boolean;
  /** With `go`: stop there. With `into`: the call instruction to step into. */
  address?: string;
  reverse?: boolean;
}

/** What the supervisor needs to repair the processes that we attached to, should the worker die or hang. */
export interface Guard {
  /** Where the engine believes the stopped thread to be; after a breakpoint it is really one byte further. */
  at?: { thread: number; ip: Hex };
  /** The bytes that breakpoints replace while a process runs, with the length of the instruction there. */
  processes: { pid: number; patches: [address: Hex, original: string, length: number][] }[];
}

export interface LiveOperations {
  /** Returns at once; the stop is an event. */
  resume(args: Resume): object;
  pause(args: object): object;
  /** Removes, then adds. */
  change_breakpoints(args: Where & { remove?: number[] | 'all'; add?: BreakpointSpec[]; by: string; lenient?: boolean }): {
    breakpoints: Breakpoint[];
    removed: number[];
  };
  breakpoints(args: object): { breakpoints: Breakpoint[] };
  set_stops(args: StopSettings): object;
  /** The calls that the current line has yet to make. */
  step_targets(args: Where): { targets: { address: Hex; name: string }[] };
  /** Where the thread's function has code for a line. */
  line_address(args: Where & { file: string; line: number }): { address?: Hex; line?: number };
  jump(args: { thread?: number; address: Hex }): object;
  write_memory(args: Where & { address: string; hex: string }): { address: Hex; written: number };
  write_dump(args: { path: string; full?: boolean }): object;
  /** Run in another worker than the one that failed. `freeze` comes before that one is killed, `release` after. */
  repair(args: { guard: Guard; phase: 'freeze' | 'release' }): { repaired: number[] };
}
