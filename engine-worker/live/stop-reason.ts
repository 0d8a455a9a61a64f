// Whether an event is a reason to stop.
import { exceptionName } from '../../analysis/codes/names';
import { STACK_OVERFLOW } from '../../analysis/diagnosis/exceptions';
import type { ExceptionRecord } from '../../analysis/formats/exception-record';
import { hex } from '../../common/hex';
import { matchesWildcard } from '../../common/text';
import type { Breakpoint, Stop, StopSettings } from '../../protocol';
import { emitSoon } from '../io/emit-soon';
import { link } from '../io/link';
import type { Target } from '../target/target';
import { exceptionStop } from '../triage/exception';
import type { Breakpoints } from './breakpoints';
import type { ExceptionEvent, LastEvent } from './events';
import { isStep, isBreakpoint, isUnwind, mayBeFault } from './exception-codes';
import { isOrdinary, isSignal, mayWantStop, mayWantStopAtCode, noteThreadName, wantsStop } from './exceptions';
import type { Execution } from './execution';
import { levelOf } from './inline-frames';
import type { Pump } from './pump';
import type { RunRequest } from './run-request';
import { describeWatched } from './watched-values';

export interface StopReason extends Omit<Stop, 'thread' | 'frame'> {
  /** By default, the thread of the last event. */
  thread?: number;
  /** How many inline frames to leave off the top of its stack. */
  hidden?: number;
  record?: ExceptionRecord;
}

/** What the decision depends on, besides the event and the request. */
export interface StopContext {
  readonly target: Target;
  readonly execution: Execution;
  readonly pump: Pump;
  readonly breakpoints: Breakpoints;
  readonly settings: Required<StopSettings>;
  snapshot(breakpoints: Breakpoint[]): void;
}

type BreakpointEvent = Extract<LastEvent, { type: 'breakpoint' }>;

const ENDINGS = {
  failFast: '.NET is ending the program at once',
  abort: 'abort() was called; for C++, an exception may not have been caught',
  assert: 'An assertion failed',
};

/** Tells of an exception that the target goes on from. */
function reportPassed({ floods }: Pump, { code, address }: ExceptionRecord, thread: number): void {
  floods.count(code);
  emitSoon({ type: 'exception', code: hex(code), name: exceptionName(code), address: hex(address), thread });
}

/** What is known about the target is that of one process. */
const takesExceptionsAlone = ({ target, execution, pump }: StopContext, pid: number): boolean =>
  execution.isLocalProcess && pump.takesExceptions.has(pid) && target.engine.system.GetNumberProcesses() === 1;

/**
 * Inside the engine's callback: true for a first-chance exception that plainly stops nothing. Ending the wait for each would
 * double its cost. Any other gets the whole of `stopReason`.
 */
export function passOnAtOnce(context: StopContext, record: ExceptionRecord, pid: number, thread: number): boolean {
  const { target, pump, settings } = context;
  if (!takesExceptionsAlone(context, pid) || pump.floods.hasNew || pump.stepOver.copies.placeAt(pid, record.address)) return false;
  if (isUnwind(record)) return true;
  if (!isOrdinary(record) || pump.engineFilters.stopsAt(record.code) || mayWantStop(target, settings.exceptions, record)) return false;
  reportPassed(pump, record, thread);
  return true;
}

/** Of the exceptions that flood, those that we need not even hear of. */
export function codesToMute(context: StopContext): number[] {
  const { target, pump, settings } = context;
  if (pump.floods.codes.size === 0 || !takesExceptionsAlone(context, target.threads.current.process.id)) return [];
  // A fault inside the copy of an instruction must not reach the program from there.
  const mayComeFromCopy = (code: number): boolean => mayBeFault(code) && pump.stepOver.copies.sent.size > 0;
  const mayStop = (code: number): boolean => pump.engineFilters.stopsAt(code) || mayWantStopAtCode(target, settings.exceptions, code);
  return [...pump.floods.codes].filter((code) => !mayComeFromCopy(code) && !mayStop(code));
}

function atException(context: StopContext, { record, firstChance }: ExceptionEvent, request: RunRequest): StopReason | undefined {
  const { target, execution, pump, settings } = context;
  if (pump.isBreakIn(record)) return undefined;
  // A step that another thread's event overtook, or a watch that has just been removed. Passed on, it would end the program.
  if (firstChance && isStep(record) && (pump.engineBreakpoints.wereUsed || request.move)) return undefined;
  noteThreadName(target, record);
  const stopsEarly = firstChance && execution.stopsAtDebugBreak;
  const isDebugBreak = stopsEarly && isBreakpoint(record);
  pump.passException = !isDebugBreak;
  if (firstChance && isSignal(record)) return undefined;
  // With no stack left for its handlers, an overflow may end the process with no second chance.
  const isOverflow = stopsEarly && record.code === STACK_OVERFLOW;
  const isAskedFor = firstChance && pump.engineFilters.stopsAt(record.code);
  if (isDebugBreak || isOverflow || isAskedFor || wantsStop(target, settings.exceptions, record, firstChance)) {
    const exception = { ...exceptionStop(target, record, target.threads.context())!, first_chance: firstChance };
    return { reason: 'exception', exception, record };
  }
  if (!request.raw) reportPassed(context.pump, record, context.pump.eventThread);
  return undefined;
}

/** The engine's first-chance flag means nothing in a replay, and nothing can be passed to the program. */
function atRecordedException(context: StopContext, { record }: ExceptionEvent, request: RunRequest): StopReason | undefined {
  const { target, execution, settings } = context;
  // A replay reports an interrupt, and either end of its trace, as a breakpoint exception.
  if (isBreakpoint(record)) return link.hasRequest() ? undefined : { reason: 'step' };
  noteThreadName(target, record);
  if (isSignal(record) || (isStep(record) && request.move)) return undefined;
  const wanted = (firstChance: boolean): boolean => wantsStop(target, settings.exceptions, record, firstChance);
  if (wanted(true) || context.pump.engineFilters.stopsAt(record.code) || (wanted(false) && execution.mayBeUnhandled!(record))) {
    const exception = exceptionStop(target, record, target.threads.context());
    return { reason: 'exception', exception, record, description: 'A trace does not record whether the program handled an exception.' };
  }
  if (!request.raw) reportPassed(context.pump, record, context.pump.eventThread);
  return undefined;
}

function atBreakpoint(context: StopContext, { id, alsoAt }: BreakpointEvent, request: RunRequest): StopReason | undefined {
  const { target, execution, pump, breakpoints } = context;
  const { stopping, snapshots, watched, remark } = breakpoints.hit(alsoAt === undefined ? [id] : [id, alsoAt]);
  const [first] = stopping;
  if (first?.entry && stopping.length === 1) return { reason: 'entry' };
  const changes = watched.length > 0 ? describeWatched(target, watched) : undefined;
  if (first)
    return {
      reason: first.watch ? 'data-breakpoint' : 'breakpoint',
      breakpoints: stopping.filter(({ entry }) => !entry).map((breakpoint) => breakpoint.id),
      ...changes,
      description: [changes?.description, remark].filter(Boolean).join(' ') || undefined,
      hidden: levelOf(target, first),
    };
  if (snapshots.length > 0) context.snapshot(snapshots);
  // A raw command, such as `g address`, has set this breakpoint for itself.
  if (request.raw && !pump.engineBreakpoints.siteOf(id)) return { reason: 'step' };
  const site = pump.engineBreakpoints.siteOf(alsoAt ?? id);
  if (!site) return undefined;
  if (request.addresses?.includes(site.address)) return { reason: 'address' };
  const ending = pump.wellKnown.reached(site.address);
  return ending && execution.stopsAtAbort ? { reason: 'exception', description: ENDINGS[ending] } : undefined;
}

/** The first module since the last event that the user wants to stop at. */
function awaitedModule({ pump, settings }: StopContext): string | undefined {
  const isAwaited = (name: string): boolean =>
    settings.modules.some((pattern) => matchesWildcard(pattern, name) || matchesWildcard(pattern, name.replace(/\.\w+$/, '')));
  return pump.events.loaded.splice(0).find(isAwaited);
}

/** `undefined` lets the target go on. */
export function stopReason(context: StopContext, event: LastEvent, request: RunRequest): StopReason | undefined {
  const loaded = awaitedModule(context);
  if (loaded) return { reason: 'module-load', description: `${loaded} has loaded` };
  switch (event.type) {
    case 'exception':
      return context.execution.mayBeUnhandled ? atRecordedException(context, event, request) : atException(context, event, request);
    case 'breakpoint':
      return atBreakpoint(context, event, request);
    case 'other':
      // The end of one of our single steps is the plan's business.
      return request.move === 'single' ? undefined : { reason: 'step' };
    case 'notice':
      // Unless we asked to hear of modules, it is the user's own `sxe` that has stopped the engine.
      return request.raw && !context.pump.events.wantsModules ? { reason: 'step' } : undefined;
    default:
      return undefined;
  }
}
