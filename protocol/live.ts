import type { ReportException, ReportFrame } from '../reports/schema';
import type { Hex } from '../common/hex';
import type { Where } from './arguments';
import type { Value } from './values';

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

/** What a data breakpoint's memory read as before the access and after it. */
export interface WatchedChange {
  breakpoint: number;
  name: string;
  old_value: string;
  new_value: string;
  changed: boolean;
}

export interface Stop {
  reason: StopReason;
  thread: number;
  /** The innermost; at a panic, the program's own, with its `index`. */
  frame?: ReportFrame;
  breakpoints?: number[];
  exception?: ReportException & { first_chance?: boolean };
  description?: string;
  /** After a step: the values that calls returned, each under its function's name, the latest last. */
  returned?: Value[];
  watched?: WatchedChange[];
  /** When a data breakpoint fires in a library: the user's code that called it. */
  own_frame?: ReportFrame & { index: number };
  /** In a trace, or in a program's history. */
  position?: string;
  /** It is an earlier moment of the program's history. */
  past?: boolean;
}

/** One caller: its kind, a space, and its id. */
export type Owner = string;

export const kindOfOwner = (owner: Owner): string => owner.slice(0, owner.indexOf(' '));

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
  /** Keeps a moment of history, in place of stopping. */
  snapshot?: boolean;
  /** Removed at its first stop, which is reported as the entry. */
  entry?: boolean;
}

export interface Breakpoint extends BreakpointSpec {
  id: number;
  owner: Owner;
  /** The kind of its owner. */
  by: string;
  bound: boolean;
  addresses: Hex[];
  hit_count: number;
  /** The line that was asked for, when that has no code and `line` is a later one. */
  requested_line?: number;
  /** The whole path of `file`, as the PDB has it. */
  source_path?: string;
  /** A raw command made it, so the engine may hold more of it than is shown here. */
  raw?: boolean;
  /** It is not bound, but will be when a module that has its code loads. */
  pending?: boolean;
  /** Why it is not bound. */
  message?: string;
  /** Of one that is removed though nobody asked: why. */
  lost?: string;
}

/** What was asked for, without what one run has made of it. */
export function specOf({
  expression,
  file,
  line,
  requested_line: requested,
  condition,
  hits,
  log,
  watch,
  ioctl,
  snapshot,
}: Breakpoint): BreakpointSpec {
  return { expression, file, line: requested ?? line, condition, hits, log, watch, ioctl, snapshot };
}

export interface ExceptionFilter {
  kind: 'cpp' | 'win32' | 'panic';
  chance: 'first' | 'second';
  /** C++ types and Win32 codes, joined by commas; a leading `!` inverts the list. */
  condition?: string;
}

export const UNHANDLED_ONLY: ExceptionFilter[] = [
  { kind: 'cpp', chance: 'second' },
  { kind: 'win32', chance: 'second' },
];

/** Rust catches every panic at the top of its thread, so a panic has no second chance. */
export const PANICS: ExceptionFilter = { kind: 'panic', chance: 'first' };

export const DEFAULT_STOPS = [...UNHANDLED_ONLY, PANICS];

/** One caller's filters. */
export interface ExceptionStops {
  owner: Owner;
  by: string;
  filters: ExceptionFilter[];
}

export interface StopSettings {
  /** Everyone's together. */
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
  /** With `go`: stop at this line, of which `address` is then only the name. */
  file?: string;
  line?: number;
  reverse?: boolean;
}

/** Code that a breakpoint replaces while a process runs. */
export interface Patch {
  address: Hex;
  /** The bytes, in hex. */
  original: string;
  instructionLength: number;
}

/** What the supervisor needs to repair the processes that we attached to, should the worker die or hang. */
export interface Guard {
  /** Where the engine believes the stopped thread to be; after a breakpoint it is really one byte further. */
  at?: { thread: number; ip: Hex };
  /** The CONTEXT, in hex, that each thread had before a call. */
  registers?: { thread: number; context: string }[];
  processes: { pid: number; patches: Patch[] }[];
}

export interface LiveOperations {
  /** Returns at once; the stop is an event. */
  resume(args: Resume): object;
  pause(args: object): object;
  /** Removes, then adds. With `lenient`, one that cannot be set comes back unbound with the reason, and an unknown id is passed over. */
  change_breakpoints(args: Where & { owner: Owner; remove?: number[] | 'own'; add?: BreakpointSpec[]; lenient?: boolean }): {
    breakpoints: Breakpoint[];
    removed: number[];
  };
  /** Sets those of an earlier run again. New ones are numbered after `lastId`. */
  restore_breakpoints(args: { breakpoints: { id: number; owner: Owner; spec: BreakpointSpec }[]; lastId: number }): object;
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
