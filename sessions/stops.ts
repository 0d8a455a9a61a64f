// Breakpoints and exception stops have owners. Each caller edits its own, the target gets the union, and everyone sees all.
import {
  DEFAULT_STOPS,
  kindOfOwner,
  type Breakpoint,
  type ExceptionFilter,
  type ExceptionStops,
  type Owner,
  type WorkerEvent,
} from '../protocol';

/** A session's record of them. It outlives the worker, so that a restart can set them again. */
export class Stops {
  /** As the worker last told of each. */
  readonly breakpoints = new Map<number, Breakpoint>();
  readonly exceptions = new Map<Owner, ExceptionFilter[]>();
  /** The highest id so far. None is used twice, since someone may still hold an old one. */
  lastId = 0;

  /** Unhandled exceptions and panics stop the target for whoever opened it, until that caller chooses otherwise. */
  constructor(opener: Owner) {
    this.exceptions.set(opener, DEFAULT_STOPS);
  }

  note({ change, breakpoint }: Extract<WorkerEvent, { type: 'breakpoint' }>): void {
    this.lastId = Math.max(this.lastId, breakpoint.id);
    if (change === 'removed') this.breakpoints.delete(breakpoint.id);
    else this.breakpoints.set(breakpoint.id, breakpoint);
  }

  get exceptionsByOwner(): ExceptionStops[] {
    return [...this.exceptions]
      .filter(([, filters]) => filters.length > 0)
      .map(([owner, filters]) => ({ by: kindOfOwner(owner), owner, filters }));
  }

  /** The target stops at an exception that any one filter wants. */
  get exceptionUnion(): ExceptionFilter[] {
    return [...this.exceptions.values()].flat();
  }

  /** Takes over from a session that a person has restarted. People's own are left out, since their editors set those again. */
  inherit(former: Stops): void {
    this.lastId = former.lastId;
    for (const [id, breakpoint] of former.breakpoints) if (breakpoint.by !== 'person') this.breakpoints.set(id, breakpoint);
    for (const [owner, filters] of former.exceptions) if (kindOfOwner(owner) !== 'person') this.exceptions.set(owner, filters);
  }
}
