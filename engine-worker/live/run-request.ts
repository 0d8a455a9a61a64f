import type { ReturnedValue } from '../values/returned';
import type { Move, Plan } from './stepper';

/** What the target has been asked to do. It stands until the target stops. */
export interface RunRequest {
  /** For a step. */
  plan?: Plan;
  /** What the plan has seen on its way, once it is done. */
  findings?(): { returned: ReturnedValue[]; description?: string };
  /** The part of the plan that is under way. */
  move?: Move;
  thread: number;
  process: number;
  /** For a step in a kernel, where `thread` is only the processor that this KTHREAD is on. */
  kernelThread?: bigint;
  /** Where a single step began. */
  from?: bigint;
  /** Where to stop, when any thread reaches one of them. */
  addresses?: bigint[];
  /** An execution status for the engine to carry out by itself: a raw command's, or a reverse one. */
  status?: number;
  /** A raw command has set the target going. */
  raw?: boolean;
}
