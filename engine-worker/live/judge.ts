// Whether an event is a reason to stop.
import { exceptionName } from '../../analysis/codes/names';
import { BREAKPOINT, STACK_OVERFLOW, WOW64_BREAKPOINT } from '../../analysis/diagnosis/exceptions';
import type { ExceptionRecord } from '../../analysis/formats/minidump';
import { hex } from '../../common/hex';
import { matchesWildcard } from '../../common/text';
import { link } from '../io/link';
import type { Breakpoint, Stop } from '../../protocol';
import type { Place } from '../target/places';
import type { Target } from '../target/target';
import { exceptionStop } from '../triage/exception';
import { type LastEvent } from './events';
import { isSignal, noteThreadName, wantsStop } from './exceptions';
import { placesAt, type Move, type Plan } from './stepper';

export type Reason = Omit<Stop, 'thread' | 'frame'> & { hidden?: number; thread?: number };

/** What the target has been asked to do. */
export interface Course {
  plan?: Plan;
  move?: Move;
  thread: number;
  process: number;
  /** Where a single step began. */
  from?: bigint;
  /** Reached by any thread. */
  address?: bigint;
  /** An execution status for the engine to carry out by itself: a raw command's, or a reverse one. */
  status?: number;
  raw?: boolean;
}

export const isStep = ({ code }: ExceptionRecord): boolean => code === 0x80000004 || code === 0x4000001e;
export const isTrap = ({ code }: ExceptionRecord): boolean => code === BREAKPOINT || code === WOW64_BREAKPOINT;

/** Which of the functions that share the current instruction a breakpoint means. */
export function levelOf(target: Target, { line, expression = '', watch }: Breakpoint): number {
  const context = target.threads.context();
  const meant = ({ function: name = '?', line: at }: Place): boolean =>
    line === undefined ? name.replace(/<.*/, '').endsWith(expression.replace(/^.*!|[<(].*/g, '')) : at === line;
  return watch ? 0 : Math.max(0, placesAt(target, context.ip, context).reverse().findIndex(meant));
}

function judgeException(
  target: Target,
  { record, firstChance }: Extract<LastEvent, { type: 'exception' }>,
  course: Course,
): Reason | undefined {
  const runner = target.runner!;
  const { pump } = runner;
  if (isTrap(record) && target.spec.kind === 'trace') return link.hasRequest() ? undefined : { reason: 'step' };
  if (pump.landmarks.isBreakIn(record, pump.notes)) return undefined;
  // A step that another thread's event overtook, or a watch that has just been removed. Passed on, it would end the program.
  if (firstChance && isStep(record) && (pump.traps.wereUsed || course.move)) return undefined;
  noteThreadName(target, record);
  const stopsEarly = firstChance && !(target.spec.kind === 'attach' && target.spec.pause === 'per_query');
  const ownTrap = stopsEarly && isTrap(record);
  pump.passOn = !ownTrap;
  if (firstChance && isSignal(record)) return undefined;
  // With no stack left for its handlers, an overflow may end the process with no second chance.
  if (!ownTrap && !(stopsEarly && record.code === STACK_OVERFLOW) && !wantsStop(target, runner.settings.exceptions, record, firstChance)) {
    if (!course.raw)
      link.emit({
        type: 'exception',
        code: hex(record.code),
        name: exceptionName(record.code),
        address: hex(record.address),
        thread: pump.eventThread,
      });
    return undefined;
  }
  runner.exception = record;
  return { reason: 'exception', exception: { ...exceptionStop(target, record, target.threads.context())!, first_chance: firstChance } };
}

/** `undefined` lets the target go on. */
export function judge(target: Target, event: LastEvent, course: Course): Reason | undefined {
  const runner = target.runner!;
  const { pump } = runner;
  const loaded = pump.notes.loaded
    .splice(0)
    .find((name) =>
      runner.settings.modules.some((pattern) => [name, name.replace(/\.\w+$/, '')].some((form) => matchesWildcard(pattern, form))),
    );
  if (loaded) return { reason: 'module-load', description: `${loaded} has loaded` };
  if (event.type === 'wake' || event.type === 'exit') return undefined;
  if (event.type === 'exception') return judgeException(target, event, course);
  if (event.type !== 'breakpoint')
    return (event.type === 'other' ? course.move !== 'single' : course.raw && !pump.notes.wantsModules) ? { reason: 'step' } : undefined;
  const { stopping, remark } = runner.breakpoints.hit(event.id);
  const [first] = stopping;
  if (first?.entry && stopping.length === 1) return { reason: 'entry' };
  if (first)
    return {
      reason: first.watch ? 'data-breakpoint' : 'breakpoint',
      breakpoints: stopping.filter(({ entry }) => !entry).map(({ id }) => id),
      description: remark,
      hidden: levelOf(target, first),
    };
  const site = pump.traps.siteOf(event.id);
  if (site?.address === course.address && site) return { reason: 'address' };
  if (!site && course.raw) return { reason: 'step' };
  return site && pump.landmarks.reached(site.address) === 'abort' && target.spec.kind === 'launch'
    ? { reason: 'exception', description: 'abort() was called; for C++, an exception may not have been caught' }
    : undefined;
}
