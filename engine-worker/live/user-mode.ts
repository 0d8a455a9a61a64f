// How user-mode processes run: on this computer, behind a process server, or under another debugger's engine.
import * as C from '../com/constants.generated';
import { INFINITE, type Engine } from '../engine';
import type { Target } from '../target/target';
import type { Execution } from './execution';
import { answersBreakInRequest } from './kernel-mode';

/** A remote client cannot wait for events, so it polls. This is short enough that a stop seems to be reported at once. */
const REMOTE_POLL_MS = 50;

export function attachedProcess({ control }: Engine): Execution {
  return {
    canRun: true,
    canCall: true,
    isLocalProcess: true,
    stepsOverBreakpoints: true,
    startsAtEntry: false,
    stopsAtDebugBreak: true,
    stopsAtAbort: false,
    needsOutput: false,
    goStatus: C.DEBUG_STATUS_GO_HANDLED,
    ending: 'detach',
    wait: () => control.WaitForEvent(0, INFINITE),
  };
}

export function launchedProcess(engine: Engine): Execution {
  return { ...attachedProcess(engine), startsAtEntry: true, stopsAtAbort: true, ending: 'terminate' };
}

/** Its threads are suspended, but it has no debugger. */
export function noninvasiveAttach(engine: Engine): Execution {
  return { ...attachedProcess(engine), canRun: false, canCall: false };
}

/** It is paused only while a query is answered, so it has to stop as seldom as it can. */
export function pausedPerQuery(engine: Engine): Execution {
  return { ...attachedProcess(engine), stopsAtDebugBreak: false };
}

export function behindProcessServer(engine: Engine, launchedByUs: boolean): Execution {
  return { ...attachedProcess(engine), isLocalProcess: false, ending: launchedByUs ? 'terminate' : 'detach' };
}

/** The debug server's engine owns the target, and other clients may resume it too. */
export function remoteClient(target: Target): Execution {
  const { engine } = target;
  return {
    ...attachedProcess(engine),
    isLocalProcess: false,
    stepsOverBreakpoints: false,
    ending: 'disconnect',
    // The server may be debugging a kernel.
    isBreakIn: (record, requested) => target.isKernel && requested && answersBreakInRequest(target, record),
    wait() {
      while (![C.DEBUG_STATUS_BREAK, C.DEBUG_STATUS_NO_DEBUGGEE].includes(engine.status)) engine.client.DispatchCallbacks(REMOTE_POLL_MS);
    },
  };
}
