import type { Context } from '../../analysis/stack/context';
import type { Target } from '../target/target';
import type { Site } from './engine-breakpoints';

/**
 * Threads whose call was given up while they waited in the system. Such a thread's registers can be put back, but when its wait
 * ends, the system overwrites the volatile ones. So a breakpoint catches it at its first instruction, and they are put back again.
 */
export class AbandonedCalls {
  private readonly waiting = new Map<number, { site: Site; goOnWith(): Context }>();

  constructor(private readonly target: Target) {}

  get sites(): Site[] {
    return [...this.waiting.values()].map(({ site }) => site);
  }

  has(thread: number): boolean {
    return this.waiting.has(thread);
  }

  /** For the current thread, whose registers have just been put back. */
  add(goOnWith: () => Context): void {
    const { threads } = this.target;
    const { id, process } = threads.current;
    this.waiting.set(id, { site: { process: process.id, address: threads.context().ip }, goOnWith });
  }

  /** At a breakpoint. True if the current thread has just come out of its wait. */
  catchReturn(): boolean {
    const { threads } = this.target;
    const call = this.waiting.get(threads.current.id);
    if (!call || threads.context().ip !== call.site.address) return false;
    this.waiting.delete(threads.current.id);
    threads.setContext(call.goOnWith());
    return true;
  }
}
