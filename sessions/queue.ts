import { interrupted, queuedTooLong } from '../common/errors/session';
import { onAbort } from '../common/time';

/** Turns, first in, first out. */
export class Queue {
  private readonly waiting: (() => void)[] = [];
  /** The name of the job whose turn it is. */
  current?: string;

  /** Resolves with the function that ends the turn. */
  async enter(name: string, limit: number, signal?: AbortSignal): Promise<() => void> {
    if (signal?.aborted) throw interrupted();
    if (this.current !== undefined) {
      let timer: NodeJS.Timeout | undefined;
      let leave = (_error: Error): void => undefined;
      const turn = new Promise<void>((resolve, reject) => {
        this.waiting.push(resolve);
        leave = (error) => {
          const index = this.waiting.indexOf(resolve);
          // Its turn may have come just now.
          if (index < 0) return;
          this.waiting.splice(index, 1);
          reject(error);
        };
        timer = setTimeout(() => leave(queuedTooLong(this.current ?? name)), limit);
      });
      using _listening = onAbort(signal, () => leave(interrupted()));
      await turn.finally(() => clearTimeout(timer));
    }
    this.current = name;
    return () => {
      const next = this.waiting.shift();
      if (next) next();
      else this.current = undefined;
    };
  }
}
