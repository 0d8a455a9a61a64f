import { FirstChanceError } from '../common/errors/error';
import { handleRetired, noTarget, targetExited, targetRunning } from '../common/errors/session';
import { effectOf, type Args, type Operation, type Result } from '../protocol';
import { ownerOf, type Actor } from './access/actor';
import { authorize } from './access/policy';
import { History } from './history/history';
import type { JournalListener, SessionEvent } from './journal';
import type { Session } from './session';
import type { SessionView } from './view';
import type { CallOptions } from './worker/job';

/** These read the worker's own records, so the target's state does not matter. */
const NEEDS_NO_TARGET: Operation[] = ['breakpoints', 'list_processes', 'etw_events'];

function changesValues(op: Operation, result: object): boolean {
  if (effectOf(op) === 'write' || op === 'set_symbols' || op === 'set_visualizers') return true;
  return 'changed' in result && result.changed === true;
}

/**
 * One actor's way to one session. Every front end calls through this, or through a function in actions/ that takes one,
 * so the session rules hold for all of them.
 */
export class Handle {
  constructor(
    private readonly inner: Session,
    readonly actor: Actor,
    /** The id that the caller named: its calls reach that target or fail. */
    private promised: string | undefined,
    private readonly rename: () => void,
  ) {}

  get session(): SessionView {
    return this.inner;
  }

  private checkState(op: Operation, args: object): void {
    const { failure, id, state, exitCode, can } = this.inner;
    if (failure) throw failure;
    if (this.promised !== undefined && this.promised !== id) throw handleRetired(this.promised, id);
    if (NEEDS_NO_TARGET.includes(op)) return;
    if (state === 'exited' && !(can.history && History.travels(op, args))) throw targetExited(exitCode);
    if (state === 'no_target' && op !== 'execute') throw noTarget();
    const effect = effectOf(op);
    const servedWhileRunning = effect === 'configure' || (can.readWhileRunning && effect !== 'resume');
    if (state === 'running' && !servedWhileRunning) throw targetRunning();
  }

  /** `settle` runs before the next call's turn, whether this one succeeded or not. */
  async call<Op extends Operation>(
    op: Op,
    args: Args<Op>,
    options: CallOptions = {},
    settle?: (result: Result<Op> | undefined) => void,
  ): Promise<Result<Op>> {
    const { inner: session, actor } = this;
    authorize(actor, op, args);
    return session.inTurn(op, options, async () => {
      // Here, at the front of the queue: the call before this one may have changed everything.
      this.checkState(op, args);
      if (effectOf(op) !== 'read') session.cause = actor;
      let result: Result<Op> | undefined;
      try {
        const answer = await session.run(op, args, options);
        result = answer;
        if (changesValues(op, answer)) session.journal.add({ type: 'changed' }, actor);
        return answer;
      } catch (error) {
        // The worker knows of an exit a moment before we do.
        throw error instanceof FirstChanceError && error.code === 'exited' ? targetExited(session.exitCode) : error;
      } finally {
        settle?.(result);
      }
    });
  }

  /** For an action that reads through several operations, with no other call between them. It is checked as `op` would be. */
  inTurn<T>(op: 'moments', options: CallOptions, work: () => Promise<T>): Promise<T> {
    return this.inner.inTurn(op, options, () => {
      this.checkState(op, {});
      return work();
    });
  }

  /** Gives the session a new id. This handle follows it, since its holder is being told. */
  retire(): void {
    const session = this.inner;
    this.rename();
    this.promised &&= session.id;
    session.epoch++;
    session.journal.add({ type: 'retired', session_id: session.id }, this.actor);
  }

  /** Tells the others what this actor is doing. */
  announce(text: string): void {
    this.inner.journal.add({ type: 'action', text }, this.actor);
  }

  eventsSince(seq: number): { events: SessionEvent[]; dropped: number } {
    return this.inner.journal.since(seq);
  }

  /** For an editor. Until this is disposed, it gets every event, and the session is not reclaimed. A program that prints waits for `untilShown`. */
  view(listener: JournalListener, untilShown: () => Promise<unknown> = () => Promise.resolve()): Disposable {
    const { journal, viewers } = this.inner;
    const listening = journal.listen(listener);
    viewers.set(this.actor, untilShown);
    return {
      [Symbol.dispose]: () => {
        listening[Symbol.dispose]();
        viewers.delete(this.actor);
      },
    };
  }

  /** Replaces this actor's prefixes of source paths. They serve everyone. */
  mapSources(map: [from: string, to: string][]): void {
    this.inner.sourceMaps.set(ownerOf(this.actor), map);
  }
}
