// Editing one's own breakpoints and exception stops.
import { othersBreakpoint } from '../../common/errors/access';
import { needsHistory } from '../../common/errors/history';
import type { TaskOptions } from '../../common/progress';
import type { Args, ExceptionFilter, Owner, Result } from '../../protocol';
import { ownerOf } from '../access/actor';
import type { Handle } from '../handle';
import { sessionOf } from '../session';

/**
 * Removes, then adds. `remove: 'own'` never touches another's. A person may remove anyone's by its id. So may an agent,
 * except a person's: an agent that has reconnected is a new caller, and must be able to clear what it left.
 */
export async function changeBreakpoints(
  handle: Handle,
  change: Omit<Args<'change_breakpoints'>, 'owner'>,
  task: TaskOptions = {},
): Promise<Result<'change_breakpoints'>> {
  const { session, actor } = handle;
  const { remove, add, lenient } = change;
  if (!lenient && !session.can.history && add?.some(({ snapshot }) => snapshot)) throw needsHistory('A snapshot');
  if (actor.kind === 'agent' && Array.isArray(remove)) {
    const persons = session.breakpoints.find(({ id, by }) => by === 'person' && remove.includes(id));
    if (persons) throw othersBreakpoint(persons.id);
  }
  return handle.call('change_breakpoints', { ...change, owner: ownerOf(actor) }, task);
}

async function setFiltersOf(owner: Owner, handle: Handle, filters: ExceptionFilter[], task: TaskOptions): Promise<void> {
  const session = sessionOf(handle.session);
  const { exceptions } = session.stops;
  const before = exceptions.get(owner) ?? [];
  // Recorded before the call waits for its turn, so that the union of another caller's call behind it holds these too.
  exceptions.set(owner, filters);
  try {
    await handle.call('set_stops', { exceptions: session.stops.exceptionUnion }, task);
  } catch (error) {
    exceptions.set(owner, before);
    throw error;
  }
  session.journal.add({ type: 'exception-stops', owner, filters }, handle.actor);
}

/** Replaces the caller's own. */
export function setExceptionStops(handle: Handle, filters: ExceptionFilter[], task: TaskOptions = {}): Promise<void> {
  return setFiltersOf(ownerOf(handle.actor), handle, filters, task);
}

/** For a person who removes another's. Unhandled exceptions go on stopping the target, as that caller was promised. */
export function clearThrowStopsOf(owner: Owner, handle: Handle): Promise<void> {
  const filters = handle.session.exceptionStops.find((stops) => stops.owner === owner)?.filters ?? [];
  const unhandled = filters.filter(({ chance }) => chance === 'second');
  return setFiltersOf(owner, handle, unhandled, {});
}

/** For a caller that leaves a session to the others. */
export async function withdrawStops(handle: Handle): Promise<void> {
  const { session, actor } = handle;
  const owner = ownerOf(actor);
  const isGoing = session.state === 'stopped' || session.state === 'running';
  if (!isGoing) return;
  if (session.breakpoints.some((breakpoint) => breakpoint.owner === owner)) await changeBreakpoints(handle, { remove: 'own' });
  if (session.exceptionStops.some((stops) => stops.owner === owner)) await setExceptionStops(handle, []);
}
