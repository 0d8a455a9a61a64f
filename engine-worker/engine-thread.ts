// The engine thread: it owns DbgEng, and serves one request at a time.
import './win32/library';
import { attempt } from './com/call';
import { Engine } from './engine';
import { link } from './io/link';
import { BREAK_IN } from './io/shared';
import type { Slot } from './open/kinds';
import { handlers } from './operations';
import type { Handler } from './operations/handler';
import { releaseFiles } from './values/release-files';
import { effectOf, type FromWorker, type Operation, type Request } from '../protocol';

/** How often a program that runs without the debugger is checked for its exit. Judged: sooner than a person notices. */
const EXIT_POLL = 100;
/** An editor's requests after a stop follow each other more closely than this, so history copies when they are over. */
const QUIET_BEFORE_COPY = 50;
/** How often a target that waits for its output to be shown is looked at again. */
const HELD_POLL = 50;
const slot: Slot = { engine: Engine.create() };

/** The copy of the present stop has to be whole before anything changes the target. */
function completeMoment(op: Operation): void {
  const effect = effectOf(op);
  if (effect === 'resume') slot.runner?.history?.finish();
  if (effect === 'write' || effect === 'raw') slot.runner?.history?.beforeWrite();
}

function replyTo({ id, op, args }: Request): FromWorker {
  try {
    link.checkCancelled();
    slot.runner?.pump.stepOver.leaveCopies();
    completeMoment(op as Operation);
    return { id, result: (handlers[op as Operation] as Handler<Operation>)(args as never, slot) };
  } catch (error) {
    return { id, error: slot.engine.explain(error, `do ${op.replaceAll('_', ' ')}`).data };
  }
}

function serve(request: Request, hooks: Hooks): void {
  if (request.op === BREAK_IN.op) return;
  link.serving(request.id);
  link.takeOutput();
  const reply = replyTo(request);
  // Before the reply: whoever gets it may start a build at once.
  if (slot.target) releaseFiles(slot.target);
  if ('result' in reply && ['triage', 'rehearse'].includes(request.op)) hooks.afterTriage();
  link.send(reply);
  const cancelled = link.isCancelled();
  link.serving(0);
  // Reading the interrupt flag clears it, so that it cannot hit the next request.
  if (cancelled) attempt(() => slot.engine.control.GetInterrupt());
  // The I/O thread's own `close`, sent when the supervisor has gone, has a negative id.
  if (request.id < 0) link.tell({ exit: true });
}

export interface Hooks {
  /** By then most of the code that a triage needs has been compiled. */
  afterTriage(): void;
}

export function serveForEver(hooks: Hooks): never {
  for (;;) {
    if (slot.runner?.wantsToRun && link.isHeld()) {
      const request = link.nextRequest(HELD_POLL);
      if (request) serve(request, hooks);
    } else if (slot.runner?.wantsToRun && !link.hasRequest()) {
      // A running target keeps the thread until it stops or a request needs the engine.
      slot.runner.run();
      if (slot.target) releaseFiles(slot.target);
    } else if (slot.runner?.history?.hasWork) {
      const request = link.nextRequest(QUIET_BEFORE_COPY);
      if (request) serve(request, hooks);
      else slot.runner.history.work(link.hasRequest);
    } else {
      const request = link.nextRequest(slot.plain ? EXIT_POLL : Infinity);
      if (request) serve(request, hooks);
      else if (slot.plain?.reportIfExited()) slot.plain = undefined;
    }
  }
}
