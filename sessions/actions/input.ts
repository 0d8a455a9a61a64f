import { withheld } from '../../common/errors/access';
import { targetExited } from '../../common/errors/session';
import { noInput, wrongTarget } from '../../common/errors/target';
import type { Handle } from '../handle';
import { sessionOf } from '../session';

/** Never queues: the call in progress may be waiting for this very input. What the program has not read yet waits for it. */
export function writeInput({ session: view, actor }: Handle, text: string, close = false): void {
  const session = sessionOf(view);
  if (actor.access === 'inspect') throw withheld('Giving the program input');
  if (session.failure) throw session.failure;
  if (!session.can.restart) throw wrongTarget('Giving input', 'a launched program', 'Type into its own console.');
  if (session.state === 'exited') throw targetExited(session.exitCode);
  if (!session.can.input) throw noInput('it reads a file, or a console of its own');
  if (session.state === 'opening') throw noInput('it is still being started');
  if (session.isInputClosed) throw noInput('its input has been closed');
  session.worker?.input(text, close);
  session.isInputClosed = close;
}
