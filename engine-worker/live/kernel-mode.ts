// How a live kernel runs.
import type { ExceptionRecord } from '../../analysis/formats/exception-record';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { INFINITE } from '../engine';
import { link } from '../io/link';
import type { Target } from '../target/target';
import { isBreakpoint } from './exception-codes';
import type { Execution } from './execution';

/** Why the kernel called DbgBreakPointWithStatus, as wdm.h has it. */
const DBG_STATUS_CONTROL_C = 1n;
const DBG_STATUS_BUGCHECK_FIRST = 3n;
const DBG_STATUS_BUGCHECK_SECOND = 4n;
const DBG_STATUS_FATAL = 5n;
const STATUS_REGISTER = { x64: 'rcx', x86: 'eax', arm: 'r0', arm64: 'x0' };

/** A pending break-in comes with the guest's next clock tick. This leaves time for a slow link; if none comes, we break in. */
const PENDING_BREAK_IN_MS = 2000;

/** The argument of DbgBreakPointWithStatus, if the current processor has stopped there. */
function breakStatus(target: Target): bigint | undefined {
  const address = Buffer.alloc(8);
  attempt(() => target.engine.data.ReadDebuggerData(C.DEBUG_DATA_BreakpointWithStatusAddr, address, address.length));
  const context = attempt(() => target.threads.context());
  if (context?.ip !== target.memory.fromEngine(address.readBigUInt64LE())) return undefined;
  return BigInt.asUintN(32, context.general.get(STATUS_REGISTER[target.arch]) ?? 0n);
}

export const isAtBreakIn = (target: Target): boolean => breakStatus(target) === DBG_STATUS_CONTROL_C;

/** A bug check, or a driver's own breakpoint, may come just as we ask for a break-in, and must not pass for it. */
export function answersBreakInRequest(target: Target, record: ExceptionRecord): boolean {
  if (!isBreakpoint(record) || target.modules.at(record.address)?.system === false) return false;
  return ![DBG_STATUS_BUGCHECK_FIRST, DBG_STATUS_BUGCHECK_SECOND, DBG_STATUS_FATAL].includes(breakStatus(target) ?? 0n);
}

/**
 * The break-in that opens a connection leaves one more pending. It would stop the guest at its first resume, and if that is
 * the one that ends the session, with no debugger left to let it go. This resumes the guest, and `wait` takes that break-in.
 */
export function takePendingBreakIn({ engine }: Target, wait: () => void): void {
  link.tell({ watchdog: PENDING_BREAK_IN_MS });
  try {
    engine.control.SetExecutionStatus(C.DEBUG_STATUS_GO);
    wait();
  } finally {
    link.tell({ watchdog: 0 });
  }
}

export function connectedKernel(target: Target): Execution {
  let connected = false;
  /** Besides the connection's own, it may be one that we asked for, and that another event overtook. */
  let breakInPending = true;
  const wait = (): void => {
    target.engine.control.WaitForEvent(0, INFINITE);
    if (connected && (breakInPending || link.hasRequest())) breakInPending = !isAtBreakIn(target);
    connected = true;
  };
  return {
    canRun: true,
    canCall: false,
    isLocalProcess: false,
    stepsOverBreakpoints: false,
    startsAtEntry: false,
    stopsAtDebugBreak: true,
    stopsAtAbort: false,
    needsOutput: false,
    goStatus: C.DEBUG_STATUS_GO_HANDLED,
    ending: 'resume',
    wait,
    // One that was not requested is late: another event overtook it, and that served the request.
    isBreakIn: (record, requested) => (requested ? answersBreakInRequest(target, record) : isBreakpoint(record) && isAtBreakIn(target)),
    prepareToEnd() {
      if (connected && breakInPending) attempt(() => takePendingBreakIn(target, wait));
    },
  };
}

/** This computer's own kernel never stops. */
export function localKernel(target: Target): Execution {
  return { ...connectedKernel(target), canRun: false, prepareToEnd: undefined };
}
