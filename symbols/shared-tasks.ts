import type { Progress, TaskOptions } from '../common/progress';
import { onAbort } from '../common/time';

interface Running<T> {
  result: Promise<T>;
  controller: AbortController;
  waiters: Set<TaskOptions>;
  /** For those who join later. */
  latest: { progress?: Progress };
}

/** Callers that want the same thing at the same time share one run of the work. It is aborted only when the last of them cancels. */
export class SharedTasks<T> {
  private readonly running = new Map<string, Running<T>>();

  private start(key: string, work: (task: TaskOptions) => Promise<T>): Running<T> {
    const controller = new AbortController();
    const waiters = new Set<TaskOptions>();
    const latest: Running<T>['latest'] = {};
    const onProgress = (progress: Progress): void => {
      latest.progress = progress;
      for (const waiter of waiters) waiter.onProgress?.(progress);
    };
    const started = { result: work({ signal: controller.signal, onProgress }), controller, waiters, latest };
    this.running.set(key, started);
    return started;
  }

  /** Resolves with `undefined` as soon as this caller cancels. */
  async run(key: string, task: TaskOptions, work: (task: TaskOptions) => Promise<T>): Promise<T | undefined> {
    if (task.signal?.aborted) return undefined;
    // A copy, since one caller may wait twice.
    const waiter = { ...task };
    const shared = this.running.get(key) ?? this.start(key, work);
    shared.waiters.add(waiter);
    if (shared.latest.progress) waiter.onProgress?.(shared.latest.progress);
    let listening: Disposable | undefined;
    try {
      return await new Promise<T | undefined>((resolve, reject) => {
        listening = onAbort(task.signal, () => resolve(undefined));
        shared.result.then(resolve, reject);
      });
    } finally {
      listening?.[Symbol.dispose]();
      shared.waiters.delete(waiter);
      if (shared.waiters.size === 0) {
        this.running.delete(key);
        shared.controller.abort();
      }
    }
  }
}
