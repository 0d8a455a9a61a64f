// How a time travel trace runs.
import type { Resume, Stop } from '../../protocol';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { INFINITE } from '../engine';
import type { Execution } from '../live/execution';
import type { Target } from '../target/target';
import { mayBeUnhandled } from './chances';
import { currentPosition, lastException, lifetime } from './navigate';
import { rank } from './position';

function edgeAt(target: Target, position: string, output: string): 'trace-start' | 'trace-end' | undefined {
  if (/Start of trace/i.test(output)) return 'trace-start';
  if (/End of trace/i.test(output)) return 'trace-end';
  const { start, end } = lifetime(target);
  if (rank(position) <= rank(start)) return 'trace-start';
  return rank(position) >= rank(end) ? 'trace-end' : undefined;
}

/** Adds the position, and names the two ends, which the engine reports as break exceptions. */
function describeStop(target: Target, { reason }: Stop, output: string): Partial<Stop> {
  const position = currentPosition(target);
  const edge = reason === 'step' ? edgeAt(target, position, output) : undefined;
  return edge ? { position, reason: edge } : { position };
}

function reverse({ engine }: Target, { how, instruction }: Resume): number {
  engine.control.SetCodeLevel(instruction ? C.DEBUG_LEVEL_ASSEMBLY : C.DEBUG_LEVEL_SOURCE);
  if (how === 'go') return C.DEBUG_STATUS_REVERSE_GO;
  if (how === 'over') return C.DEBUG_STATUS_REVERSE_STEP_OVER;
  if (how === 'into') return C.DEBUG_STATUS_REVERSE_STEP_INTO;
  // No status steps out backwards, so the command sets the replay going.
  attempt(() => engine.command('g-u'));
  return engine.status;
}

export function replay(target: Target): Execution {
  return {
    canRun: true,
    canCall: false,
    isLocalProcess: false,
    stepsOverBreakpoints: false,
    startsAtEntry: true,
    stopsAtDebugBreak: true,
    stopsAtAbort: false,
    needsOutput: true,
    goStatus: C.DEBUG_STATUS_GO,
    ending: 'detach',
    wait: () => target.engine.control.WaitForEvent(0, INFINITE),
    mayBeUnhandled: ({ code }) => mayBeUnhandled(code, currentPosition(target), lastException(target)),
    reverse: (request) => reverse(target, request),
    describeStop: (stop, output) => describeStop(target, stop, output),
  };
}
