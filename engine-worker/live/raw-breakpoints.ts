// `bc *` and `bd *` reach the engine's whole list. So what other callers have there is saved before a raw command, and put back after it.
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import type { Target } from '../target/target';

/** All that `bp`, `bu` and `ba` can say about a breakpoint. */
export interface SavedBreakpoint {
  id: number;
  flags: number;
  /** `bu` keeps its expression, and binds it again whenever a module loads. `bp` keeps only the address. */
  place: string | bigint;
  data?: [size: number, access: number];
  passCount: number;
  passesLeft: number;
  thread?: number;
  command?: string;
}

/** `undefined` when the engine has none with that id. */
export function saveBreakpoint({ engine: { control } }: Target, id: number): SavedBreakpoint | undefined {
  return attempt(() => {
    const breakpoint = control.GetBreakpointById2(id);
    const [type] = breakpoint.GetType();
    return {
      id,
      flags: breakpoint.GetFlags(),
      place: attempt(() => breakpoint.GetOffsetExpressionWide()) || breakpoint.GetOffset(),
      data: type === C.DEBUG_BREAKPOINT_DATA ? breakpoint.GetDataParameters() : undefined,
      passCount: breakpoint.GetPassCount(),
      passesLeft: breakpoint.GetCurrentPassCount(),
      thread: attempt(() => breakpoint.GetMatchThreadId()),
      command: attempt(() => breakpoint.GetCommandWide()),
    };
  });
}

/** The engine alone sets the flag that says a breakpoint is deferred. */
const settableFlags = ({ flags }: SavedBreakpoint): number => flags & ~C.DEBUG_BREAKPOINT_DEFERRED;

/** A second `bp` at one address redefines the first, and keeps its id. */
const definitionOf = ({ place, data, passCount, thread, command }: SavedBreakpoint): string =>
  [place, data, passCount, thread, command].join();

/** Gives a breakpoint its saved flags. False when it is gone, even if another has its id. */
export function restoreFlags(target: Target, saved: SavedBreakpoint): boolean {
  const present = saveBreakpoint(target, saved.id);
  if (!present || definitionOf(present) !== definitionOf(saved)) return false;
  attempt(() => target.engine.control.GetBreakpointById2(saved.id).SetFlags(settableFlags(saved)));
  return true;
}

/** Returns its id, which is the old one unless that has been taken. */
export function recreateBreakpoint(target: Target, saved: SavedBreakpoint): number | undefined {
  const { place, data, passesLeft, thread, command } = saved;
  const id = saveBreakpoint(target, saved.id) ? C.DEBUG_ANY_ID : saved.id;
  return attempt(() => {
    const breakpoint = target.engine.control.AddBreakpoint2(data ? C.DEBUG_BREAKPOINT_DATA : C.DEBUG_BREAKPOINT_CODE, id);
    if (data) breakpoint.SetDataParameters(...data);
    if (typeof place === 'string') breakpoint.SetOffsetExpressionWide(place);
    else breakpoint.SetOffset(place);
    breakpoint.SetPassCount(passesLeft);
    if (thread !== undefined) breakpoint.SetMatchThreadId(thread);
    if (command) breakpoint.SetCommandWide(command);
    breakpoint.SetFlags(settableFlags(saved));
    return breakpoint.GetId();
  });
}
