import { FirstChanceError } from '../../common/errors/error';
import { interrupted, timedOut } from '../../common/errors/session';
import type { TaskOptions } from '../../common/progress';
import { onAbort } from '../../common/time';
import type { Args, Operation, Result } from '../../protocol';
import type { Worker } from './worker';

export interface CallOptions extends TaskOptions {
  timeout?: number;
  onOutput?(text: string): void;
}

/** One operation on a worker, with its time limit. */
export class Job<Op extends Operation = Operation> {
  /** For the caller: settles within the limit and its grace, even if the worker does not. */
  readonly answer: Promise<Result<Op>>;
  /** When the worker has really finished with it. */
  readonly done: Promise<unknown>;
  /** Aborted on cancellation, for the work that the supervisor does on the job's behalf. */
  readonly cancellation = new AbortController();
  private timer?: NodeJS.Timeout;
  private expired = false;
  private finished = false;
  private giveUp = (_error: Error): void => undefined;
  private readonly cancelCall: () => void;

  constructor(
    worker: Worker,
    op: Op,
    args: Args<Op>,
    readonly options: CallOptions & { timeout: number },
    private readonly grace: number,
  ) {
    const call = worker.call(op, args, options);
    this.cancelCall = call.cancel;
    this.startClock();
    const listening = onAbort(options.signal, () => this.cancel());
    const finish = (): void => {
      this.finished = true;
      clearTimeout(this.timer);
      listening[Symbol.dispose]();
    };
    this.done = call.result.then(finish, finish);
    this.answer = new Promise((resolve, reject) => {
      this.giveUp = reject;
      call.result.then(resolve, (error: Error) => {
        // What the worker says of an interrupt that the clock caused is no use to the caller; that it has died is.
        const isTimeout = this.expired && error instanceof FirstChanceError;
        reject(isTimeout ? this.timeout(false) : error);
      });
    });
  }

  private timeout(stillRunning: boolean): Error {
    return timedOut(this.options.timeout / 1000, stillRunning);
  }

  private startClock(): void {
    if (!Number.isFinite(this.options.timeout) || this.finished) return;
    this.timer = setTimeout(() => {
      this.expired = true;
      this.cancel();
    }, this.options.timeout);
  }

  /** The work has visibly got further, so its time starts again. */
  noteProgress(): void {
    if (!this.cancellation.signal.aborted) this.timer?.refresh();
  }

  /** Downloads have limits of their own, and do not count against the job's. */
  async offTheClock<T>(work: Promise<T>): Promise<T> {
    if (!this.cancellation.signal.aborted) clearTimeout(this.timer);
    try {
      return await work;
    } finally {
      if (!this.cancellation.signal.aborted) this.startClock();
    }
  }

  cancel(): void {
    if (this.finished) return;
    this.cancelCall();
    if (this.cancellation.signal.aborted) return;
    this.cancellation.abort();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.giveUp(this.expired ? this.timeout(true) : interrupted()), this.grace);
  }
}
