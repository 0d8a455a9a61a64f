import type { InspectOperations } from './inspect';
import type { KernelOperations } from './kernel';
import type { LiveOperations } from './live';
import type { TargetOperations } from './target';
import type { TraceOperations } from './trace';
import type { ValueOperations } from './values';

/** Every operation, as a function from its arguments to its result. Both sides compile against this. */
export type Operations = TargetOperations & InspectOperations & ValueOperations & LiveOperations & KernelOperations & TraceOperations;

export type Operation = keyof Operations;
export type Args<Op extends Operation> = Parameters<Operations[Op]>[0];
export type Result<Op extends Operation> = ReturnType<Operations[Op]>;

/**
 * What an operation does. `configure` may be served while the target runs, by stopping it for a moment;
 * `write` changes the target; `resume` makes every handle stale.
 */
export type Effect = 'read' | 'configure' | 'write' | 'resume' | 'raw';

const EFFECTS: Partial<Record<Operation, Effect>> = {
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
};

export const effectOf = (op: Operation): Effect => EFFECTS[op] ?? 'read';
