import type { Thread } from '../../protocol';
import { attempt } from '../com/call';
import { isOwnCode } from '../target/places';
import type { Frame } from '../target/stacks';
import type { Target } from '../target/target';

/** Judged: waits inside COM or a window procedure lie some tens of frames above the program's own call. */
const DEEPEST_SEARCH = 64;
/** Most threads have their own code this near the top, which spares the rest of the walk. */
const FIRST_SEARCH = 12;

/** Where a thread is in the user's code. With no source, that is its first frame outside the system; failing that, its top. */
export function ownFrameOf(target: Target, thread: number): Thread['frame'] {
  const { stacks, modules } = target;
  const isOwn = (frame: Frame): boolean => isOwnCode(target, frame.site, stacks.place(frame));
  const frames =
    attempt(() => {
      target.threads.select(thread);
      const first = stacks.take(FIRST_SEARCH);
      return first.some(isOwn) ? first : stacks.take(DEEPEST_SEARCH);
    }) ?? [];
  const own = frames.find(isOwn);
  const chosen = own ?? frames.find((frame) => (stacks.managedPlace(frame) ?? modules.at(frame.site))?.system === false) ?? frames[0];
  if (!chosen) return undefined;
  const { address, module, function: name, file, line, trust } = stacks.describe(chosen);
  const isExact = trust === 'context' || trust === 'unwind';
  return {
    index: frames.indexOf(chosen),
    address,
    module,
    function: name,
    file,
    line,
    trust: isExact ? undefined : trust,
    external: own ? undefined : true,
  };
}
