// The last part of opening a target, and of every restart: what a new worker is given before anyone's first call.
import { specOf, type Breakpoint } from '../../protocol';
import type { Session } from '../session';
import type { CallOptions } from '../worker/job';
import { loadVisualizers } from './visualizers';

/** A plain address, a register, or an offset from a name. */
const FIXED_PLACE = /^(\d|@|poi\()|[+-]\s*\d\w*$/;

/** Why a breakpoint would be wrong in a new run of the program, if it would. */
function whyLost({ watch, raw, file, expression = '' }: Breakpoint, rebuilt: boolean): string | undefined {
  if (watch) return 'It watched memory of the earlier run.';
  if (raw) return 'A raw command set it in the earlier run.';
  // In other code it could land inside an instruction, and corrupt it.
  if (rebuilt && file === undefined && FIXED_PLACE.test(expression)) return 'Its address was that of the earlier build.';
  return undefined;
}

async function restoreStops(session: Session, rebuilt: boolean): Promise<void> {
  const { stops } = session;
  const breakpoints = [];
  for (const breakpoint of session.breakpoints) {
    const message = whyLost(breakpoint, rebuilt);
    if (message) session.loseBreakpoint(breakpoint, message);
    else breakpoints.push({ id: breakpoint.id, owner: breakpoint.owner, spec: specOf(breakpoint) });
  }
  await session.run('restore_breakpoints', { breakpoints, lastId: stops.lastId }, {});
  await session.run('set_stops', { exceptions: stops.exceptionUnion }, {});
}

/** The caller holds the queue. `earlier` is given when the session's stops are those of an earlier run, and names its build. */
export async function startTarget(session: Session, options: CallOptions, earlier?: { build?: number }): Promise<void> {
  await session.start(options);
  if (session.state === 'exited' || !session.can.inspect) {
    for (const breakpoint of session.breakpoints) session.loseBreakpoint(breakpoint, 'The program does not run under the debugger.');
    return;
  }
  if (session.can.history) await session.keepHistory();
  await loadVisualizers(session, (files) => session.run('set_visualizers', { files }, {}));
  if (earlier) await restoreStops(session, earlier.build !== session.opening.build);
}
