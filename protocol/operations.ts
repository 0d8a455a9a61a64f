import type { HistoryOperations } from './history';
import type { InspectOperations } from './inspect';
import type { KernelOperations } from './kernel';
import type { LiveOperations } from './live';
import type { ManagedOperations } from './managed';
import type { TargetOperations } from './target';
import type { TraceOperations } from './trace';
import type { ValueOperations } from './values';

/** Every operation, as a function from its arguments to its result. Both sides compile against this. */
export type Operations = TargetOperations &
  InspectOperations &
  ValueOperations &
  LiveOperations &
  KernelOperations &
  ManagedOperations &
  TraceOperations &
  HistoryOperations;

export type Operation = keyof Operations;
export type Args<Op extends Operation> = Parameters<Operations[Op]>[0];
export type Result<Op extends Operation> = ReturnType<Operations[Op]>;

export type Effect =
  /** It changes nothing. An expression may change more, as far as its `effects` argument allows. */
  | 'read'
  /** It changes the debugger's settings. It may be served while the target runs, by stopping that for a moment. */
  | 'configure'
  /** It changes the target, or a file. */
  | 'write'
  /** It moves the target, so every frame, variable and cursor goes stale. */
  | 'resume'
  /** It may do anything. */
  | 'raw'
  /** It is part of a worker's life, which the supervisor alone manages. No front end may call it. */
  | 'supervise';

/** The access policy goes by this. An operation that is missing here does not compile. */
const EFFECTS: Record<Operation, Effect> = {
  prime: 'supervise',
  rehearse: 'supervise',
  open: 'supervise',
  close: 'supervise',
  repair: 'supervise',
  restore_breakpoints: 'supervise',
  etw_sweep: 'supervise',
  keep_history: 'supervise',
  write_moment: 'supervise',

  execute: 'raw',

  resume: 'resume',
  jump: 'resume',
  seek: 'resume',
  seek_last_write: 'resume',

  assign: 'write',
  write_memory: 'write',
  write_dump: 'write',
  switch_process: 'write',
  index_trace: 'write',

  pause: 'configure',
  change_breakpoints: 'configure',
  set_stops: 'configure',
  set_symbols: 'configure',
  set_visualizers: 'configure',
  replace_drivers: 'configure',

  list_processes: 'read',
  triage: 'read',
  sought_files: 'read',
  backtrace: 'read',
  threads: 'read',
  modules: 'read',
  processes: 'read',
  registers: 'read',
  read_memory: 'read',
  disassemble: 'read',
  lookup_symbol: 'read',
  source_origin: 'read',
  source_files: 'read',
  complete: 'read',
  locals: 'read',
  evaluate: 'read',
  contents: 'read',
  enumerate: 'read',
  map_get: 'read',
  children: 'read',
  locate: 'read',
  type_layout: 'read',
  breakpoints: 'read',
  step_targets: 'read',
  line_address: 'read',
  managed_heap: 'read',
  driver_object: 'read',
  device_object: 'read',
  irp_stack: 'read',
  kernel_drivers: 'read',
  kernel_handles: 'read',
  ioctl_map: 'read',
  reachability: 'read',
  etw_events: 'read',
  trace_query: 'read',
  trace_range: 'read',
  moments: 'read',
  moment_digests: 'read',
};

export const effectOf = (op: Operation): Effect => EFFECTS[op];
