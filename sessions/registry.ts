import { randomBytes } from 'node:crypto';
import { asFirstChanceError, type FirstChanceError } from '../common/errors/error';
import { handleRetired, noSession, sessionEnded, tooManySessions, unknownSession } from '../common/errors/session';
import { badConnection } from '../common/errors/target';
import { within } from '../common/time';
import { checkPaths, mayOpen, noSessionFor } from './access/policy';
import type { Actor } from './access/actor';
import type { CaseLog } from './cases/case';
import { Handle } from './handle';
import type { CallOptions } from './worker/job';
import type { SessionEvent } from './journal';
import { DEFAULT_LIMITS, type Limits } from './limits';
import { prepareOpening, type Opening, type OpenRequest } from './open/opening';
import { Session, type Ending } from './session';
import { SymbolPlaces, type SymbolSettings } from '../symbols/places';
import type { WorkerSource } from './worker/worker';

export interface RegistryOptions {
  workers: WorkerSource & { keepWarm?(): void; close?(): Promise<void> };
  /** Read at each use: the editor's settings change. */
  symbols?(): SymbolSettings;
  limits?(): Partial<Limits>;
  /** Natvis files that every session gets. */
  visualizers?(): Promise<string[]>;
  sourceFolders?(): string[];
  /** Kernel profiles beyond those in the file and the environment. */
  profile?(name: string): Promise<string | undefined>;
  /** Whether Source Link may download from a host. */
  allowSourceHost?(host: string, actor: Actor): Promise<boolean>;
  /** Throws when targets of this kind may not be opened now. */
  checkOpen?(request: OpenRequest): void;
  prepare?: typeof prepareOpening;
}

/** A kernel's handle is returned while its link is still coming up. */
const KERNEL_PATIENCE = 2000;
const MOST_REMEMBERED = 500;
const MOST_FAILED_LISTED = 8;

/** The open sessions, shared by every front end in the process. */
export class Registry {
  /** Oldest first. One whose worker died stays listed until it is ended or pushed out. */
  sessions: Session[] = [];
  /** Where calls are recorded, if anywhere. */
  caseLog?: CaseLog;
  private readonly former = new Map<string, Session | FirstChanceError>();
  private readonly listeners = new Set<(session: Session, event?: SessionEvent) => void>();
  private readonly endings = new Set<Promise<unknown>>();
  /** An id from before a restart must not name a new session. */
  private readonly suffix = randomBytes(2).toString('hex');
  private count = 0;
  private closed = false;

  constructor(readonly options: RegistryOptions) {}

  get limits(): Limits {
    return { ...DEFAULT_LIMITS, ...this.options.limits?.() };
  }

  get symbolSettings(): SymbolSettings {
    return this.options.symbols?.() ?? { paths: [] };
  }

  /** Called for every session's events, and when the list changes. */
  listen(listener: (session: Session, event?: SessionEvent) => void): Disposable {
    this.listeners.add(listener);
    return { [Symbol.dispose]: () => this.listeners.delete(listener) };
  }

  private notify(session: Session, event?: SessionEvent): void {
    for (const listener of this.listeners) listener(session, event);
  }

  private nextId(): string {
    return `s${++this.count}-${this.suffix}`;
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
    const usable = this.sessions.filter((session) => session.isUsable);
    const holder = usable.find((session) => opening.exclusive && session.opening.exclusive === opening.exclusive);
    if (holder) throw badConnection(`session ${holder.id} is using it`, 'Use that session, or end it first.');
    for (const failed of this.sessions.filter((session) => !session.isUsable).slice(0, -MOST_FAILED_LISTED))
      void this.end(failed, 'its worker died');
    if (usable.length < this.limits.sessions) return;
    const idle = usable.find((session) => session.isIdle);
    if (!idle)
      throw tooManySessions(
        usable.length,
        usable.map(({ id, kind, state, opening: { label } }) => `${id} (${kind}, ${state}, ${label})`),
      );
    void this.end(idle, 'it was the oldest idle one, and was reclaimed for a new session');
  }

  /** `watch` sees the session before its first event. */
  async open(actor: Actor, request: OpenRequest, options: CallOptions = {}, watch?: (handle: Handle) => void): Promise<Handle> {
    mayOpen(actor);
    checkPaths(actor, ...(request.symbols?.paths ?? []), request.kind === 'file' ? request.path : undefined);
    this.options.checkOpen?.(request);
    const opening = await (this.options.prepare ?? prepareOpening)(
      request,
      (symbols, beside) => new SymbolPlaces(this.symbolSettings, symbols, beside),
      options,
    );
    try {
      this.makeRoom(opening);
    } catch (error) {
      opening[Symbol.dispose]();
      throw error;
    }
    const session = new Session(this.nextId(), opening, actor, this.limits, this.options.workers);
    const handle = this.handle(session, actor, actor.kind === 'person' ? undefined : session.id);
    this.sessions.push(session);
    session.cause = actor;
    session.sources.folders.push(...(this.options.sourceFolders?.() ?? []), ...opening.folders);
    session.journal.listen((event) => this.notify(session, event));
    watch?.(handle);
    this.notify(session);
    // Taken before anything is awaited, so that calls which arrive meanwhile wait for the target.
    const turn = session.queue.enter('opening the target', Infinity);
    const started = turn.then(async (leave) => {
      try {
        await session.start(session.kind === 'kernel' ? {} : options);
      } catch (error) {
        const failure = asFirstChanceError(error);
        await this.end(session, `it could not be opened. ${failure.message.replace(/\.$/, '')}`);
        throw failure;
      } finally {
        leave();
        this.notify(session);
      }
    });
    started.catch(() => undefined);
    await (session.kind === 'kernel' ? within(KERNEL_PATIENCE, started) : started);
    return handle;
  }

  /** The newest usable session: the actor's own, if it has opened any. */
  current(actor: Actor, kind?: 'etw'): Session | undefined {
    const usable = this.sessions.filter((session) => session.isUsable && (session.kind === 'etw') === (kind === 'etw'));
    return usable.findLast((session) => actor.separate && session.openedBy.id === actor.id) ?? usable.at(-1);
  }

  resolve(actor: Actor, id?: string, kind?: 'etw'): Handle {
    if (id === undefined) {
      const session = this.current(actor, kind);
      if (!session) throw this.sessions.at(-1)?.failure ?? noSessionFor(actor) ?? noSession();
      return this.handle(session, actor);
    }
    const known = this.sessions.find((session) => session.id === id) ?? this.former.get(id);
    if (!known)
      throw unknownSession(
        id,
        this.sessions.filter((session) => session.isUsable).map((session) => session.id),
      );
    if (!(known instanceof Session)) throw known;
    if (known.id !== id) throw known.failure ?? handleRetired(id, known.id);
    return this.handle(known, actor, id);
  }

  /** For a person's view, which stays with the session when its handle is retired. */
  follow(actor: Actor, id: string): Handle {
    return this.handle(this.resolve(actor, id).session, actor);
  }

  end(session: Session, why: string, options?: Parameters<Session['end']>[1]): Promise<Ending> {
    this.sessions = this.sessions.filter((other) => other !== session);
    const ending = session.end(why, options);
    for (const [id, known] of this.former) if (known === session) this.former.set(id, session.failure!);
    this.remember(session.id, session.failure!);
    this.endings.add(ending);
    void ending.finally(() => this.endings.delete(ending)).catch(() => undefined);
    this.notify(session);
    return ending;
  }

  /** Releases every target together. `hurry` cuts the grace short. */
  async close(hurry?: AbortSignal): Promise<void> {
    this.closed = true;
    const { sessions } = this;
    hurry?.addEventListener('abort', () => sessions.forEach((session) => session.hurry?.()));
    for (const session of this.sessions) void this.end(session, 'the server has shut down', { limit: this.limits.shutdown });
    await Promise.allSettled(this.endings);
    await this.options.workers.close?.();
  }
}
