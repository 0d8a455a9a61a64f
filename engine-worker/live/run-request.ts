import type { Move, Plan } from './stepper';

/** What the target has been asked to do. It stands until the target stops. */
export interface RunRequest {
  /** For a step. */
  plan?: Plan;
  /** The part of the plan that is under way. */
  move?: Move;
  thread: number;
  process: number;
  /** For a step in a kernel, where `thread` is only the processor that this KTHREAD is on. */
  kernelThread?: bigint;
  /** Where a single step began. */
  from?: bigint;
  /** Reached by any thread. */
  address?: bigint;
  /** An execution status for the engine to carry out by itself: a raw command's, or a reverse one. */
  status?: number;
  /** A raw command has set the target going. */
  raw?: boolean;
}
