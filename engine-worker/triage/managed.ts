// Adds what the .NET runtime knows of a failure to its facts.
import { STACK_OVERFLOW } from '../../analysis/diagnosis/exceptions';
import type { FactFrame, Facts, ManagedFacts, ManagedThrown } from '../../analysis/diagnosis/facts';
import { throwFrames } from '../../analysis/diagnosis/managed';
import { isProgram } from '../../analysis/diagnosis/ownership';
import type { ExceptionRecord } from '../../analysis/formats/exception-record';
import { foldRecursion } from '../../analysis/stack/fold';
import { hex } from '../../common/hex';
import type { ReportException, Warning } from '../../reports/schema';
import { clrOf, runtimeOf, TOO_THIN, type Clr } from '../target/clr/clr';
import { innerExceptions, type ExceptionObject, type TraceFrame } from '../target/clr/exceptions';
import { isStubMethod, managedFrame, managedPlace, variantOfMethod } from '../target/clr/methods';
import type { Frame } from '../target/stacks';
import type { Target } from '../target/target';
import { failureOn } from './managed-crash';

/** A choice, as for a thread's stack. */
const MOST_FRAMES_DESCRIBED = 1000;

const STACK_RECORDED: Warning = {
  code: 'stack-recorded',
  message: 'These frames are those that the exception recorded. The thread has left them, and its own frames have other numbers.',
};

function thrownFacts(clr: Clr, { type, message, depth, trace }: ExceptionObject): ManagedThrown {
  const passed = trace.filter(({ method }) => !isStubMethod(clr, method));
  const shown = foldRecursion(passed.map(({ site }) => site)).slice(0, MOST_FRAMES_DESCRIBED);
  const frames = shown.map(({ index, recursion }): FactFrame => {
    const { address, site, method } = passed[index]!;
    const place = managedPlace(clr, method, site);
    return { ...managedFrame(address, place), trust: 'unwind', recursion, system: place.system };
  });
  return { type, message, depth, frames };
}

function linesInMethods(clr: Clr, frames: TraceFrame[]): ManagedFacts['linesInMethods'] {
  const described = frames.slice(0, MOST_FRAMES_DESCRIBED);
  const lineOf = ({ site, method }: TraceFrame): string =>
    `${variantOfMethod(clr, method)} ${managedPlace(clr, method, site).lineInMethod}`;
  return Object.fromEntries(described.map((frame) => [hex(frame.address), lineOf(frame)]));
}

function managedFacts(clr: Clr, { thread, frames }: Facts, stack: Frame[], record: ExceptionRecord | undefined): ManagedFacts | undefined {
  if (record?.code === STACK_OVERFLOW) {
    const filling = frames.find(({ recursion }) => recursion) ?? frames.find(isProgram);
    return filling?.runtime === 'clr' ? { kind: 'stack-overflow', inner: [], linesInMethods: {} } : undefined;
  }
  const failure = failureOn(clr, thread.id, record);
  if (!failure) return undefined;
  const exceptions = failure.exception ? [failure.exception, ...innerExceptions(clr, failure.exception.address)] : [];
  const chain = exceptions.map((exception) => thrownFacts(clr, exception));
  const onStack = stack.flatMap(({ physical: { context, method }, site }) => (method ? [{ address: context.ip, site, method }] : []));
  const lines = linesInMethods(clr, [...exceptions.flatMap(({ trace }) => trace), ...onStack]);
  if (failure.kind !== 'exception') return { kind: failure.kind, message: failure.message, inner: chain, linesInMethods: lines };
  return { kind: 'exception', thrown: chain[0], inner: chain.slice(1), linesInMethods: lines };
}

function lineWarnings(frames: FactFrame[]): Warning[] {
  const own = frames.filter(({ runtime, system }) => runtime === 'clr' && !system);
  const hasLines = new Set(own.filter(({ file }) => file).map(({ module }) => module));
  const modules = [...new Set(own.flatMap(({ module }) => (module && !hasLines.has(module) ? [module] : [])))];
  const message = `No source lines for ${modules.join(', ')}. They need the portable PDB of the very build that ran, or an assembly that has it embedded.`;
  return modules.length ? [{ code: 'symbols-missing', message, modules }] : [];
}

export function withManaged(target: Target, facts: Facts, stack: Frame[], record: ExceptionRecord | undefined): Facts {
  const clr = runtimeOf(target);
  if (!clr) return facts;
  if (clr.problem) return { ...facts, warnings: [clr.problem, ...facts.warnings] };
  const managed = managedFacts(clr, facts, stack, record);
  const recorded = managed ? throwFrames(managed) : [];
  const origin = recorded.find(isProgram);
  // After an await or a wrapper, the frame that threw has left the thread's stack. The exception's own record is then the one to show.
  const hasLeft = origin && !facts.frames.some(({ address }) => address === origin.address);
  const shown = hasLeft ? { frames: recorded, depth: recorded.length } : { frames: facts.frames };
  const isThin = !target.isLive && clr.unwalkable.has(facts.thread.id);
  const warnings = [...(isThin ? [TOO_THIN] : []), ...(hasLeft ? [STACK_RECORDED] : []), ...lineWarnings(shown.frames), ...facts.warnings];
  return { ...facts, ...shown, managed, warnings };
}

/** For the stop of the current thread at an exception. */
export function managedStop(target: Target, record: ExceptionRecord): Pick<ReportException, 'type' | 'message' | 'detail'> | undefined {
  const clr = record.code === STACK_OVERFLOW ? undefined : clrOf(target);
  const failure = clr && failureOn(clr, target.threads.current.id, record);
  if (!failure) return undefined;
  if (failure.kind !== 'exception') return { message: failure.message, detail: ['FailFast', failure.message].filter(Boolean).join(': ') };
  const { type, message } = failure.exception;
  return { type, message, detail: [type, message].filter(Boolean).join(': ') };
}
