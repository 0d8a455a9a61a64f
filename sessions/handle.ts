import { FirstChanceError } from '../common/errors/error';
import { handleRetired, noTarget, stillOpening, targetExited, targetRunning } from '../common/errors/session';
import { effectOf, type Args, type Operation, type Result } from '../protocol';
import { authorize } from './access/policy';
import type { Actor } from './access/actor';
import type { CallOptions } from './worker/job';
import { linkAdvice } from './open/kernel-link';
import type { Session } from './session';

/** A call may wait this many times its own limit for its turn. */
const QUEUE_PATIENCE = 3;

/** One actor's way to one session. Every front end calls through this, so the session rules hold for all of them. */
export class Handle {
  constructor(
    readonly session: Session,
    readonly actor: Actor,
    /** The id that the caller named: its calls reach that target or fail. */
    private promised: string | undefined,
    private readonly rename: (session: Session) => void,
  ) {}

  private checkState(op: Operation): void {
    const { session } = this;
    if (session.failure) throw session.failure;
    if (this.promised !== undefined && this.promised !== session.id) throw handleRetired(this.promised, session.id);
    if (op === 'breakpoints' || op === 'list_processes' || op === 'etw_events') return;
    if (session.state === 'exited') throw targetExited(session.exitCode);
    if (session.state === 'no_target' && op !== 'execute') throw noTarget();
    const effect = effectOf(op);
    if (session.state === 'running' && effect !== 'configure' && !(session.opening.perQuery && effect !== 'resume')) throw targetRunning();
  }

  /** Runs `work` in this session's queue. The turn lasts until the worker is really free, even if `work` gives up first. */
  async inTurn<T>(name: string, options: CallOptions, work: () => Promise<T>): Promise<T> {
    const { session } = this;
    if (session.failure) throw session.failure;
    if (session.kind === 'kernel' && session.state === 'opening') throw stillOpening(session.id, linkAdvice(session).advice);
    const leave = await session.queue.enter(name, QUEUE_PATIENCE * (options.timeout ?? session.limits.call), options.signal);
    try {
      return await work();
    } finally {
      session.lastUsed = Date.now();
      if (session.job) void session.job.done.then(leave);
      else leave();
    }
  }

  /** `settle` runs before the next call's turn, whether this one succeeded or not. */
  async call<Op extends Operation>(
    op: Op,
    args: Args<Op>,
    options: CallOptions = {},
    settle?: (result: Result<Op> | undefined) => void,
  ): Promise<Result<Op>> {
    const { session, actor } = this;
    authorize(actor, op, args);
    return this.inTurn(op, options, async () => {
      // Here, at the front of the queue: the call before this one may have changed everything.
      this.checkState(op);
      if (effectOf(op) !== 'read') session.cause = actor;
      let result: Result<Op> | undefined;
      try {
        const answer = await session.run(op, args, options);
        result = answer;
        if (effectOf(op) === 'write' || op === 'set_symbols' || op === 'set_visualizers' || (result as { changed?: boolean }).changed)
          session.journal.add({ type: 'changed' }, actor);
        return answer;
      } catch (error) {
        // The worker knows of an exit a moment before we do.
        throw error instanceof FirstChanceError && error.code === 'exited' ? targetExited(session.exitCode) : error;
      } finally {
        settle?.(result);
      }
    });
  }

  /** Gives the session a new id. This handle follows it, since its holder is being told. */
  retire(): void {
    this.rename(this.session);
    this.promised &&= this.session.id;
    this.session.epoch++;
    this.session.journal.add({ type: 'retired', session_id: this.session.id }, this.actor);
  }

  /** Tells the others what this actor is doing. */
  announce(text: string): void {
    this.session.journal.add({ type: 'action', text }, this.actor);
  }
}
