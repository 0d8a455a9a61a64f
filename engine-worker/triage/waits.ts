// Hands every thread's frames to analysis/waits.
import { findWaits, type ThreadStack } from '../../analysis/waits/find-waits';
import type { LockWait } from '../../reports/waits';
import { readerOf } from '../target/reader';
import type { Target } from '../target/target';
import type { ThreadRef } from '../target/threads';
import { framesForAnalysis } from './fault';
import { readHandle } from './handles';
import { withManagedWaits } from './managed-waits';

/** By each thread's first `depth` frames. It makes each the current one in turn. */
export function waitFacts(target: Target, examined: ThreadRef[], depth: number): LockWait[] {
  const { stacks, threads } = target;
  // Addresses and handles mean something only within one process.
  const processes = new Set(examined.map(({ process }) => process.id));
  return [...processes].flatMap((processId) => {
    const threadStacks = examined
      .filter(({ process }) => process.id === processId)
      .map(({ id }): ThreadStack => {
        threads.select(id);
        const frames = stacks.walked(depth);
        return { id, frames: framesForAnalysis(target, frames, (index) => stacks.registersAt(frames.slice(0, index + 1))) };
      });
    const native = findWaits(readerOf(target), threadStacks, (handle) =>
      target.whileStopped(`handle ${processId} ${handle}`, () => readHandle(target, handle)),
    );
    return withManagedWaits(
      target,
      threadStacks.map(({ id }) => id),
      native,
    );
  });
}
