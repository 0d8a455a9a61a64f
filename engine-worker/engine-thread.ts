// The engine thread: it owns DbgEng, and serves one request at a time.
import './win32/library';
import { attempt } from './com/call';
import { Engine } from './engine';
import { link } from './io/link';
import type { Slot } from './open/kinds';
import { handlers } from './operations';
import type { Handler } from './operations/handler';
import type { Operation, Request } from '../protocol';

const EXIT_POLL = 100;
const slot: Slot = { engine: Engine.create() };

function serve({ id, op, args }: Request): void {
  link.serving(id);
  link.takeOutput();
  try {
    link.checkCancelled();
    const result = (handlers[op as Operation] as Handler<Operation>)(args as never, slot);
    link.send({ id, result });
  } catch (error) {
    link.send({ id, error: slot.engine.explain(error, `do ${op.replaceAll('_', ' ')}`).data });
  }
  const cancelled = link.isCancelled();
  link.serving(0);
  // Reading the interrupt flag clears it, so that it cannot hit the next request.
  if (cancelled) attempt(() => slot.engine.control.GetInterrupt());
  if (id < 0) link.tell({ exit: true });
}

for (;;) {
  // A running target keeps the thread until it stops or a request needs the engine.
  if (slot.runner?.wantsToRun && !link.hasRequest()) slot.runner.run();
  else {
    const request = link.nextRequest(slot.plain ? EXIT_POLL : Infinity);
    if (request) serve(request);
    else if (slot.plain?.reportIfExited()) slot.plain = undefined;
  }
}
