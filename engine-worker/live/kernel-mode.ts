// How a live kernel runs.
import * as C from '../com/constants.generated';
import { INFINITE, type Engine } from '../engine';
import { isTrap } from './exception-codes';
import type { Execution } from './execution';

export function connectedKernel({ control }: Engine): Execution {
  return {
    canRun: true,
    canCall: false,
    isLocalProcess: false,
    stepsOverBreakpoints: false,
    startsAtEntry: false,
    hasChances: true,
    stopsAtDebugBreak: true,
    stopsAtAbort: false,
    needsOutput: false,
    goStatus: C.DEBUG_STATUS_GO_HANDLED,
    ending: 'resume',
    wait: () => control.WaitForEvent(0, INFINITE),
    isBreakIn: (record, requested) => requested && isTrap(record),
  };
}

/** This computer's own kernel never stops. */
export function localKernel(engine: Engine): Execution {
  return { ...connectedKernel(engine), canRun: false };
}
