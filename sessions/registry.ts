import { randomBytes } from 'node:crypto';
import { asFirstChanceError, type FirstChanceError } from '../common/errors/error';
import { handleRetired, noSession, restartedAs, restarting, sessionEnded, tooManySessions, unknownSession } from '../common/errors/session';
import { badConnection } from '../common/errors/target';
import { within } from '../common/time';
import type { Actor } from './access/actor';
import { noSessionFor } from './access/policy';
import type { CaseLog } from './cases/case';
import { Handle } from './handle';
import type { SessionEvent } from './journal';
import { DEFAULT_LIMITS, type Limits } from './limits';
import { prepareOpening, type Opening } from './open/opening';
import type { OpenRequest } from './open/request';
import { startTarget } from './open/start';
import type { RegistryOptions } from './options';
import { Session, sessionOf, type Ending, type EndOptions } from './session';
import type { SessionView } from './view';
import type { CallOptions } from './worker/job';

/** How long an opener waits for a link that connects late. A guest that is up answers within this. */
const LINK_PATIENCE = 2000;
/** Ids of ended sessions that still get their own error, and dead sessions that stay listed. Both only bound memory and clutter. */
const MOST_REMEMBERED = 500;
const MOST_FAILED_LISTED = 8;
/** VS Code waits two seconds for the answer to `disconnect`, then builds. By then the program's files must be free. */
const RESTART_RELEASE_LIMIT = 1200;
/** Time for a long build, or to mend one that failed. A later launch is a fresh start. */
const RELAUNCH_LIMIT = 30 * 60_000;

/** The open sessions, shared by every front end in the process. */
export class Registry {
  /** Where calls are recorded, if anywhere. */
  caseLog?: CaseLog;
  private listed: Session[] = [];
  /** Sessions that a person has ended in order to launch their program again, by its path. */
  private readonly awaitingRelaunch = new Map<string, Session>();
  private readonly former = new Map<string, Session | FirstChanceError>();
  private readonly listeners = new Set<(session: SessionView, event?: SessionEvent) => void>();
  private readonly endings = new Set<Promise<unknown>>();
  /** An id from before a restart must not name a new session. */
  private readonly suffix = randomBytes(2).toString('hex');
  private count = 0;
  private closed = false;

  constructor(readonly options: RegistryOptions) {}

  /** Oldest first. One whose worker died stays listed until it is ended or pushed out. */
  get sessions(): readonly SessionView[] {
    return this.listed;
  }

  get limits(): Limits {
    return { ...DEFAULT_LIMITS, ...this.options.limits?.() };
  }

  /** Called for every session's events, and when the list changes. */
  listen(listener: (session: SessionView, event?: SessionEvent) => void): Disposable {
    this.listeners.add(listener);
    return { [Symbol.dispose]: () => this.listeners.delete(listener) };
  }

  private notify(session: Session, event?: SessionEvent): void {
    for (const listener of this.listeners) listener(session, event);
  }

  private nextId(): string {
    this.count++;
    return `s${this.count}-${this.suffix}`;
  }

  private remember(id: string, what: Session | FirstChanceError): void {
    this.former.set(id, what);
    if (this.former.size > MOST_REMEMBERED) this.former.delete(this.former.keys().next().value!);
  }

  private handle(session: Session, actor: Actor, promised?: string): Handle {
    return new Handle(session, actor, promised, () => {
      this.remember(session.id, session);
      session.id = this.nextId();
    });
  }

  private makeRoom(opening: Opening): void {
    if (this.closed) throw sessionEnded('new', 'the server is shutting down');
    const usable = this.listed.filter((session) => session.isUsable);
    const holder = usable.find((session) => opening.exclusive && session.opening.exclusive === opening.exclusive);
    if (holder) throw badConnection(`session ${holder.id} is using it`, 'Use that session, or end it first.');
    for (const failed of this.listed.filter((session) => !session.isUsable).slice(0, -MOST_FAILED_LISTED))
      void this.end(failed, 'its worker died');
    if (usable.length < this.limits.sessions) return;
    const idle = usable.find((session) => session.isIdle);
    if (!idle)
      throw tooManySessions(
        usable.length,
        usable.map(({ id, kind, state, label }) => `${id} (${kind}, ${state}, ${label})`),
      );
    void this.end(idle, 'it was the oldest idle one, and was reclaimed for a new session');
  }

  /** If a person is launching the program of a session that they restarted, its agents go on in the new one. Returns the old one. */
  private succeed(session: Session): Session | undefined {
    const former = this.awaitingRelaunch.get(session.label);
    if (!former || session.openedBy.kind !== 'person' || !session.can.restart) return undefined;
    session.stops.inherit(former.stops);
    return former;
  }

  private async start(session: Session, options: CallOptions): Promise<void> {
    const former = this.succeed(session);
    // Asked for before anything is awaited, so that calls which arrive meanwhile wait for the target.
    const leave = await session.queue.enter('opening the target', Infinity);
    try {
      await startTarget(session, options, former?.opening);
    } catch (error) {
      await this.abandon(session, 'opened', error);
      throw asFirstChanceError(error);
    } finally {
      leave();
      this.notify(session);
    }
    if (!former) return;
    this.awaitingRelaunch.delete(former.label);
    this.remember(former.id, restartedAs(former.id, session.id));
  }

  /** The one way to open a target. `watch` sees the session before its first event. */
  async open(actor: Actor, request: OpenRequest, options: CallOptions = {}, watch?: (handle: Handle) => void): Promise<Handle> {
    const opening = await prepareOpening(actor, request, this.options, options);
    try {
      this.makeRoom(opening);
    } catch (error) {
      opening[Symbol.dispose]();
      throw error;
    }
    const session = new Session(this.nextId(), opening, actor, this.limits, this.options);
    const handle = this.handle(session, actor, actor.kind === 'person' ? undefined : session.id);
    this.listed.push(session);
    session.journal.listen((event) => this.notify(session, event));
    watch?.(handle);
    this.notify(session);
    const started = this.start(session, options);
    if (session.can.connectLate) {
      // A later failure is the session's, and its next caller is told.
      started.catch(() => undefined);
      await within(LINK_PATIENCE, started);
    } else await started;
    return handle;
  }

  /** The newest usable session: the actor's own, if it has opened any. */
  current(actor: Actor, kind?: 'etw'): SessionView | undefined {
    const usable = this.listed.filter((session) => session.isUsable && (session.kind === 'etw') === (kind === 'etw'));
    return usable.findLast((session) => actor.separate && session.openedBy.id === actor.id) ?? usable.at(-1);
  }

  resolve(actor: Actor, id?: string, kind?: 'etw'): Handle {
    if (id === undefined) {
      const session = this.current(actor, kind);
      if (session) return this.handle(sessionOf(session), actor);
      // An agent that was told only that nothing is open would launch the program itself, and lock it against the person's build.
      const gone = this.listed.at(-1) ?? [...this.awaitingRelaunch.values()].at(-1);
      throw gone?.failure ?? noSessionFor(actor) ?? noSession();
    }
    const known = this.listed.find((session) => session.id === id) ?? this.former.get(id);
    if (!known)
      throw unknownSession(
        id,
        this.listed.filter((session) => session.isUsable).map((session) => session.id),
      );
    if (!(known instanceof Session)) throw known;
    if (known.id !== id) throw known.failure ?? handleRetired(id, known.id);
    return this.handle(known, actor, id);
  }

  /** For a person's view, which stays with the session when its handle is retired. */
  follow(actor: Actor, id: string): Handle {
    return this.handle(sessionOf(this.resolve(actor, id).session), actor);
  }

  end(view: SessionView, why: string, options?: EndOptions): Promise<Ending> {
    const session = sessionOf(view);
    this.listed = this.listed.filter((other) => other !== session);
    const ending = session.end(why, options);
    for (const [id, known] of this.former) if (known === session) this.former.set(id, session.failure!);
    this.remember(session.id, session.failure!);
    this.endings.add(ending);
    void ending.finally(() => this.endings.delete(ending)).catch(() => undefined);
    this.notify(session);
    return ending;
  }

  /** Ends a session whose target did not start. */
  async abandon(session: SessionView, step: 'opened' | 'restarted', error: unknown): Promise<void> {
    await this.end(session, `it could not be ${step}. ${asFirstChanceError(error).message.replace(/\.$/, '')}`);
  }

  /**
   * For an editor that restarts by ending the session, building, and launching again.
   * The next launch of the same program gets the agents' breakpoints and exception stops.
   */
  endForRelaunch(view: SessionView, actor: Actor): Promise<Ending> {
    const session = sessionOf(view);
    const { label } = session;
    this.awaitingRelaunch.set(label, session);
    setTimeout(() => {
      if (this.awaitingRelaunch.get(label) === session) this.awaitingRelaunch.delete(label);
    }, RELAUNCH_LIMIT).unref();
    return this.end(session, 'the person is restarting the program', {
      actor,
      limit: RESTART_RELEASE_LIMIT,
      error: restarting(session.id),
    });
  }

  /** Releases every target together. `hurry` cuts the grace short. */
  async close(hurry?: AbortSignal): Promise<void> {
    this.closed = true;
    const sessions = this.listed;
    hurry?.addEventListener('abort', () => sessions.forEach((session) => session.hurry?.()));
    for (const session of this.listed) void this.end(session, 'the server has shut down', { limit: this.limits.shutdown });
    await Promise.allSettled(this.endings);
    await this.options.workers.close?.();
  }
}
