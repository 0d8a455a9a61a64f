// The user's own frame under a library's.
import { isOwnCode } from '../target/places';
import type { Target } from '../target/target';

/** Judged: deeper than the standard library's calls go, and few enough to walk at every hit of a breakpoint. */
const MOST_LIBRARY_FRAMES = 32;

/** The current thread's first frame in the user's own code, or 0 if there is none. Symbols are not downloaded for this. */
export function ownFrameIndex(target: Target): number {
  const { stacks } = target;
  for (let index = 0; index < MOST_LIBRARY_FRAMES; index++) {
    const frame = stacks.walked(index + 1)[index];
    if (!frame) break;
    if (isOwnCode(target, frame.site, stacks.place(frame))) return index;
  }
  return 0;
}
