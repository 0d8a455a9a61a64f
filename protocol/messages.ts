import type { ErrorData } from '../common/errors/error';
import type { Advice } from '../common/errors/remedy';
import type { Progress } from '../common/progress';
import type { Breakpoint, Guard, Stop } from './live';
import type { ModuleIdentity, SymbolAnswer } from './target';

export const PORT_VARIABLE = 'FIRSTCHANCE_WORKER_PORT';
export const TOKEN_VARIABLE = 'FIRSTCHANCE_WORKER_TOKEN';
/** Names a folder for the worker's own files. The supervisor removes it, since a worker is ended by force. */
export const SCRATCH_VARIABLE = 'FIRSTCHANCE_WORKER_SCRATCH';
/** Names the folder in which the worker keeps its compiled code. */
export const CODE_CACHE_VARIABLE = 'FIRSTCHANCE_WORKER_CODE_CACHE';

export type OutputCategory = 'stdout' | 'stderr' | 'debug' | 'log' | 'notice';

/** How much output may be on its way to its readers. A stop waits behind it, so it is what an editor shows in a moment. */
export const OUTPUT_WINDOW = 256 << 10;
/** Judged: an editor spends on each piece of output about what it does on this many characters. */
const WEIGHT_OF_A_PIECE = 256;

export const weightOf = (output: string): number => output.length + WEIGHT_OF_A_PIECE;

export type WorkerEvent =
  | { type: 'running' }
  | { type: 'stopped'; stop: Stop }
  | { type: 'exited'; exit_code?: number }
  | { type: 'output'; category: OutputCategory; text: string; /** For a notice. */ next?: Advice }
  | { type: 'module'; change: 'loaded' | 'unloaded'; name: string; base: string; image_path?: string }
  | { type: 'thread'; change: 'started' | 'exited'; thread: number; exit_code?: number }
  | { type: 'process'; change: 'started' | 'exited'; pid: number; name?: string; exit_code?: number }
  | { type: 'exception'; code: string; name?: string; detail?: string; address: string; thread: number }
  | { type: 'breakpoint'; change: 'added' | 'changed' | 'removed'; breakpoint: Breakpoint }
  | { type: 'ioctl'; code: string; input_length: number; output_length: number; irp: string }
  | { type: 'guard'; guard: Guard };

export interface Request {
  id: number;
  op: string;
  args: unknown;
}

export type ToWorker =
  | Request
  | { cancel: number }
  /** `answer` is the question's id: the worker may have given up on it, and asked another. */
  | { answer: number; symbols: SymbolAnswer }
  /** Output of this weight has been shown. */
  | { shown: number }
  /** For the target's standard input. */
  | { input: string; close: boolean };

export type FromWorker =
  | { token: string }
  | { id: number; result: unknown }
  | { id: number; error: ErrorData }
  | { id: number; output: string }
  | { id: number; progress: Progress }
  | { event: WorkerEvent }
  /** The engine thread waits for the answer. */
  | { question: number; wanted: ModuleIdentity[] };
