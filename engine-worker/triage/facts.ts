// Gathers the facts of a crash or a hang. It draws no conclusion: analysis/diagnosis does.
import { isProcessorFault } from '../../analysis/cause/find-cause';
import { isBreakIn } from '../../analysis/diagnosis/exceptions';
import type { FactFrame, Facts, ThreadFacts } from '../../analysis/diagnosis/facts';
import { hasFailed } from '../../analysis/diagnosis/has-failed';
import { withPrintfHelpers } from '../../analysis/diagnosis/ownership';
import { callRanks } from '../../analysis/facts/call-ranks';
import { exceptionFacts } from '../../analysis/facts/exception';
import type { ExceptionRecord } from '../../analysis/formats/exception-record';
import { DUMP_COMMENTS, givingUpIn } from '../../analysis/formats/minidump';
import type { Context } from '../../analysis/stack/context';
import { foldRecursion } from '../../analysis/stack/fold';
import { isLock } from '../../reports/waits';
import type { Warning } from '../../reports/schema';
import { attempt } from '../com/call';
import { readerOf } from '../target/reader';
import type { Frame } from '../target/stacks';
import { processOf, systemVersion } from '../target/summary';
import type { Target } from '../target/target';
import { framesOf, wholeStack } from '../target/whole-stack';
import { bugcheckFacts } from './bugcheck';
import { crashOnStack } from './crash';
import { faultFacts } from './fault';
import { withLastWords } from './last-words';
import { machineFacts } from './machine';
import { withManaged } from './managed';
import { failedManagedThread } from './managed-crash';
import { waitFacts } from './waits';
import { warningsAbout } from './warnings';

/** A default stack of 1 MiB holds about 22,000 of the smallest x64 frames, so even an irregular overflow is walked to its start. */
const DEEPEST_WALK = 30_000;
// Choices that bound the time and the size of a report.
const MOST_FRAMES_DESCRIBED = 1000;
const DEPTH_OF_OTHER_THREADS = 48;
const MOST_THREADS = 2000;

/** What the facts are about, on the current thread. */
interface Subject {
  record?: ExceptionRecord;
  outer?: ExceptionRecord;
  firstChance?: boolean;
  stoppedByDebugger?: boolean;
  stack: Frame[];
  /** The frames above `stack`, which belong to a handler. */
  skipped: number;
}

const stackOf = (target: Target): Frame[] => framesOf(wholeStack(target, DEEPEST_WALK));

function depthWarnings(target: Target): Warning[] {
  const { depth, isWhole } = wholeStack(target, DEEPEST_WALK);
  const message = `The stack goes on below its first ${depth} frames. The rest is not shown, and its depth and repeats are at least those given.`;
  return isWhole ? [] : [{ code: 'stack-cut', message }];
}

function describeFrames(target: Target, frames: Frame[], skipped = 0): FactFrame[] {
  const shown = foldRecursion(frames.map(({ site, level }) => `${site} ${level}`)).slice(0, MOST_FRAMES_DESCRIBED);
  const described = shown.map(({ index, recursion }, position) => ({
    ...target.stacks.describe(frames[index]!),
    ...(skipped + index !== position && { index: skipped + index }),
    recursion,
    system: target.stacks.isSystem(frames[index]!),
  }));
  return withPrintfHelpers(described);
}

/** `name` is that of the innermost function, as it was known when the dump was written. */
function withStoppedFunction(frames: FactFrame[], name: string | undefined): FactFrame[] {
  return frames.map((frame, index) => (index === 0 && name && !frame.function ? { ...frame, function: name } : frame));
}

/** The stacks that a failed or blocked call is on. A fault is told from another by its bad value instead. */
function stacksInCalls(facts: Facts, record: ExceptionRecord | undefined): FactFrame[][] {
  if (facts.kind === 'kernel' || (record && isProcessorFault(record))) return [];
  if (hasFailed(facts)) return [facts.frames];
  const blocked = new Set(facts.waits?.filter((wait) => isLock(wait) || wait.owner !== undefined).map((wait) => wait.thread));
  return (facts.threads ?? []).filter(({ id }) => blocked.has(id)).map(({ frames }) => frames);
}

function threadFacts(target: Target): ThreadFacts[] {
  return target.threads.all.slice(0, MOST_THREADS).map((thread) => {
    target.threads.select(thread.id);
    const frames = target.stacks.take(DEPTH_OF_OTHER_THREADS);
    return {
      id: thread.id,
      name: target.threads.name(thread),
      frames: describeFrames(target, frames),
    };
  });
}

/** Unwinding through a handler restores only the registers that functions preserve. The exception's own context has them all. */
function withRegisters(stack: Frame[], context: Context): Frame[] {
  const unwound = stack[0]!.physical;
  const physical: Frame['physical'] = { ...unwound, context, trust: 'context' };
  return stack.map((frame) => (frame.physical === unwound ? { ...frame, physical } : frame));
}

/** A live process that is ending, or shows a crash dialog, has the exception that matters on a stack, as its dump would. */
function beneathHandler(target: Target, { record, stack: [top] }: Subject): Subject | undefined {
  // A stop in the program's own code is one that the user asked for, even in a handler.
  if (!record && !(top && target.modules.at(top.site)?.system)) return undefined;
  const stopped = target.threads.current.id;
  const crash = crashOnStack(target, { thread: stopped, record });
  if (crash?.context) {
    const { ip, sp } = crash.context;
    target.threads.select(crash.thread);
    const whole = stackOf(target);
    const skipped = whole.findIndex(({ physical: { context } }) => context.ip === ip && context.sp === sp);
    if (skipped >= 0) return { record: crash.record, outer: record, stack: withRegisters(whole.slice(skipped), crash.context), skipped };
  }
  target.threads.select(stopped);
  return undefined;
}

function subjectOf(target: Target, firstChance: boolean | undefined): Subject {
  const { crash, stoppedAt, minidump } = target;
  const stack = stackOf(target);
  if (crash?.outer) return { record: crash.record, outer: crash.outer, stack, skipped: 0 };
  if (minidump?.comment === DUMP_COMMENTS.noException || givingUpIn(minidump?.comment))
    return { stoppedByDebugger: true, stack, skipped: 0 };
  if (crash || minidump) return { record: crash?.record, firstChance: minidump?.comment === DUMP_COMMENTS.firstChance, stack, skipped: 0 };

  const record = stoppedAt?.exception;
  const stop = { record, firstChance, stoppedByDebugger: !record && (target.isLive || stoppedAt !== undefined), stack, skipped: 0 };
  const mayBeEnding = target.isLive && !target.isKernel && (!firstChance || !record || isBreakIn(record));
  return (mayBeEnding && beneathHandler(target, stop)) || stop;
}

export function gatherFacts(target: Target, options: { allThreads?: boolean; firstChance?: boolean }): Facts {
  const { minidump, modules, threads } = target;
  const bugcheck = bugcheckFacts(target);
  // This is asked again after opening, since the DAC may have come later.
  const known = target.crash?.record ?? target.stoppedAt?.exception;
  const failed = !known || isBreakIn(known) ? failedManagedThread(target) : undefined;
  if (failed) threads.select(failed);
  const { record, outer, firstChance, stoppedByDebugger, stack, skipped } = subjectOf(target, options.firstChance);
  const thread = threads.current;
  const mayBeHang = !target.isKernel && !minidump?.assertion && (!record || isBreakIn(record));
  const time = minidump?.time || (target.isLive ? undefined : attempt(() => target.engine.control.GetCurrentTimeDate()));
  const { cause, libraryCall, ...ofInstruction } = record ? faultFacts(target, record, stack, skipped) : {};
  const kernel = target.isKernel ? machineFacts(target) : undefined;
  const facts: Facts = {
    kind: target.isKernel ? 'kernel' : 'user',
    arch: target.arch,
    stoppedByDebugger,
    os: systemVersion(target),
    time,
    process: kernel?.process ?? processOf(target),
    machine: kernel?.machine,
    thread: { id: thread.id, name: threads.name(thread) },
    threadCount: threads.all.length,
    moduleCount: modules.all.length,
    frames: withStoppedFunction(describeFrames(target, stack, skipped), givingUpIn(minidump?.comment)),
    depth: skipped + stack.length,
    exception: record && { ...exceptionFacts(readerOf(target), record, stack[0]?.physical.context), firstChance, ...ofInstruction },
    cause,
    libraryCall,
    outerCode: outer?.code,
    assertion: minidump?.assertion,
    bugcheck,
    warnings: [...warningsAbout(target, stack), ...depthWarnings(target), ...(kernel?.warnings ?? [])],
  };
  const withWords = withManaged(target, withLastWords(target, facts, stack), stack, record);
  const hasSpoken = withWords.managed !== undefined || withWords.words !== undefined || withWords.inHand !== undefined;
  const isWaiting = mayBeHang && !hasSpoken;
  // These come last, because they make each thread the current one in turn.
  const whole = {
    ...withWords,
    threads: isWaiting || options.allThreads ? threadFacts(target) : undefined,
    waits: isWaiting ? waitFacts(target, threads.all.slice(0, MOST_THREADS), DEPTH_OF_OTHER_THREADS) : undefined,
  };
  return { ...whole, callRanks: callRanks(readerOf(target), stacksInCalls(whole, record)) };
}
