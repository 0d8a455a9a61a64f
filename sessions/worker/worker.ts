import type { Progress } from '../../common/progress';
import type { Args, ModuleIdentity, Operation, Result, SymbolAnswer, WorkerEvent } from '../../protocol';
import type { Launcher } from '../../host/launcher';

export interface CallListener {
  onOutput?(text: string): void;
  onProgress?(progress: Progress): void;
}

export interface PendingCall<Op extends Operation> {
  result: Promise<Result<Op>>;
  cancel(): void;
}

/** One engine worker. Paths in its results are this computer's; those in arguments must be the engine's. */
export interface Worker {
  readonly pid: number | undefined;
  readonly launcher: Launcher;
  /** Settles, with the end of the worker's log, once it is gone. */
  readonly exited: Promise<string>;
  onEvent?: (event: WorkerEvent) => void;
  /** Resolves once the output so far has been shown. Until then the worker sends little more. */
  untilShown?: () => Promise<unknown>;
  onWanted?: (modules: ModuleIdentity[]) => Promise<SymbolAnswer>;
  call<Op extends Operation>(op: Op, args: Args<Op>, listener?: CallListener): PendingCall<Op>;
  input(text: string, close: boolean): void;
  kill(): Promise<void>;
}

export interface WorkerSource {
  /** The file that holds the workers' analysis. */
  readonly code?: string;
  take(): Promise<Worker>;
  launcher(): Promise<Launcher>;
  /** Takes back a worker that has only read a file, to use it again. Without this, such a worker is killed like any other. */
  giveBack?(worker: Worker): Promise<void>;
  keepWarm?(): void;
  close?(): Promise<void>;
}

/** What a call rejects with when its worker has gone. */
export class WorkerGone extends Error {}
