// A program's history: one moment for each stop. A moment is named by its stop's `position`.
import type { Hex } from '../common/hex';
import type { Stop } from './live';
import type { Value } from './values';

export interface HistoryBudget {
  /** For all moments together. The oldest go first. */
  megabytes: number;
  /** For taking one moment. */
  milliseconds: number;
}

/** A function's result, on its way from one worker to another. `bytes` is in hex. */
export interface PackedReturn {
  callee: Hex;
  address?: Hex;
  bytes?: string;
  shown: Value;
}

/** What a dump cannot say about the moment that it holds. */
export interface MomentFacts {
  stop: Stop;
  /** Inline frames to leave off the top of the stopped thread's stack. */
  hiddenFrames: number;
  /** During the step that led there. */
  returned?: PackedReturn[];
}

export interface HistoryOperations {
  /** From now on, each stop keeps a moment. `position` is that of the present stop, if it is kept. */
  keep_history(args: HistoryBudget): { position?: string };
  /** Oldest first. `off` says why there are none any more. */
  moments(args: object): { moments: Stop[]; off?: string };
  /** Writes a moment as a dump. With `reuse`, the file is the worker's own, and only what it lacks is added. */
  write_moment(args: { position: string; path: string; reuse?: boolean; small?: boolean }): MomentFacts;
  /** For each moment, a digest of these bytes; null where it lacks them. */
  moment_digests(args: { address: Hex; size: number }): { digests: (string | null)[] };
}
