import { asFirstChanceError } from '../../common/errors/error';
import { wrongTarget } from '../../common/errors/target';
import { mayOpen } from '../access/policy';
import type { Handle } from '../handle';
import { prepareOpening } from '../open/opening';
import type { OpenRequest } from '../open/request';
import { startTarget } from '../open/start';
import type { Registry } from '../registry';
import { sessionOf } from '../session';
import type { CallOptions } from '../worker/job';

/**
 * Starts a launched program again in the same session, with everyone's breakpoints and exception stops; as `changed`, if given.
 * What can be checked first is, and the program then runs on untouched. A start that fails later ends the session.
 */
export async function restart(registry: Registry, handle: Handle, changed: OpenRequest | undefined, options: CallOptions): Promise<void> {
  const { actor } = handle;
  const session = sessionOf(handle.session);
  const request = changed ?? session.opening.request;
  if (!session.can.restart || request.kind !== 'launch')
    throw wrongTarget('Restarting', 'a launched program', 'End the session and start another.');
  mayOpen(actor);
  // An unchanged request is still its opener's, who may name paths that this actor may not.
  const author = changed ? actor : session.openedBy;
  await session.inTurn('restarting', options, async () => {
    const opening = await prepareOpening(author, request, registry.options, options);
    const { build } = session.opening;
    try {
      await session.replaceTarget(opening, actor);
      await startTarget(session, options, { build });
    } catch (error) {
      await registry.abandon(session, 'restarted', error);
      throw asFirstChanceError(error);
    }
  });
}
