import { hex } from '../../common/hex';
import { shorten } from '../../common/text';
import { exceptionName } from '../codes/names';
import { counted, frameLabel } from '../../reports/labels';
import type { Category, TriageReport } from '../../reports/schema';
import { blameOn, cycleIn, findBlame, isOwn } from './blame';
import { bucketKey, crashBucket, cycleBucket } from './bucket';
import { bugcheckFinding } from './bugcheck';
import { BREAKPOINT, isBreakIn, judgeException, WOW64_BREAKPOINT, type Verdict } from './exceptions';
import { publicFrame, type Facts } from './facts';
import { located, type Finding } from './finding';
import { findDeadlock, groupThreads } from './hangs';
import { nextSteps } from './next-steps';
import { isCrashHandler } from './ownership';
import { signOn } from './stack-signs';

const DEFAULT_FRAMES = 24;
/** These say how the process ended, not why; the stack may know better. */
const VAGUE: Category[] = ['breakpoint', 'exception', 'abort', 'fast-fail', 'illegal-instruction'];

function verdictOf({ exception, assertion, frames }: Facts): Verdict & { from: number } {
  const verdict: Verdict = exception ? judgeException(exception) : { category: 'exception', what: 'A crash handler wrote this dump' };
  if (exception?.record.code === 0) verdict.what = 'A crash handler reported a fatal error with no exception code';
  const sign = signOn(frames);
  if (assertion?.kind) {
    const place = [assertion.function && `in ${assertion.function}`, assertion.file && `at ${assertion.file}:${assertion.line}`];
    const detail = [assertion.expression, ...place].filter(Boolean).join(' ') || undefined;
    const what =
      assertion.kind === 'pure-call'
        ? 'A pure virtual function was called'
        : `An invalid parameter${assertion.expression ? ` (${assertion.expression})` : ''} was passed to the C runtime`;
    return {
      category: assertion.kind,
      what,
      exception: verdict.exception && { ...verdict.exception, parameters: undefined, detail, message: assertion.expression || undefined },
      from: sign?.frame ?? 0,
    };
  }
  // A handler may end the process by writing to null, or may make an exception record up.
  const staged = frames[0] !== undefined && (isCrashHandler(frames[0]) || sign?.frame === 0) && verdict.category !== 'stack-overflow';
  const keepsCode = verdict.category === 'fast-fail' && (sign?.category === 'abort' || exception?.record.parameters[0] !== 7n);
  if (sign && (staged || VAGUE.includes(verdict.category)) && !keepsCode)
    return { ...verdict, category: sign.category, what: sign.what, from: sign.frame };
  return { ...verdict, from: sign && (keepsCode || sign.category === verdict.category) ? sign.frame : 0 };
}

function crashFinding(facts: Facts): Finding {
  const { frames, outer } = facts;
  const { category, what, exception, from } = verdictOf(facts);
  if (exception && outer && !isBreakIn(outer))
    exception.detail = [exception.detail, `found on the stack; the process then ended with ${exceptionName(outer.code) ?? hex(outer.code)}`]
      .filter(Boolean)
      .join('; ');
  const cycle = category === 'stack-overflow' ? cycleIn(frames) : undefined;
  if (cycle) {
    const blame = blameOn(
      frames,
      cycle.start + Math.max(0, cycle.frames.findIndex(isOwn)),
      `It is in the cycle of calls that fills the stack with ${cycle.depth} frames or more.`,
    );
    const names = [...new Set(cycle.frames.map((frame) => frame.function ?? frameLabel(frame)))];
    const detail = shorten(`recursion: ${[names[0], ...names.toReversed()].join(' → ')}`, 400);
    return {
      crashed: true,
      category,
      exception: exception && { ...exception, detail },
      blame,
      summary: located('Stack overflow from runaway recursion', blame, frames),
      bucket: cycleBucket(category, cycle.frames),
    };
  }
  // Data that was executed is not to blame, but whoever called it.
  const blame = findBlame(frames, from || Number(exception?.access === 'execute' && !frames[0]?.unloaded));
  const extra = [exception?.type, category === 'exception' && exception?.code, category === 'fast-fail' && exception?.detail]
    .filter(Boolean)
    .join();
  return {
    crashed: true,
    category,
    exception,
    blame,
    summary: located(
      shorten(frames[0]?.unloaded && exception?.access === 'execute' ? 'Call into an unloaded DLL' : what, 300),
      blame,
      frames,
    ),
    bucket: crashBucket(category, frames, blame?.frame, extra),
  };
}

function quietFinding({ threads = [], exception, threadCount, process, kind }: Facts): Finding {
  const waits = threads.flatMap(({ wait }) => (wait ? [wait] : []));
  const deadlock = findDeadlock(waits);
  const base = {
    crashed: false,
    exception: exception?.record.code ? judgeException(exception).exception : undefined,
    waits: waits.length ? waits : undefined,
  };
  const stuck = threads.filter(({ id }) => (deadlock ?? waits.slice(0, 1).map(({ thread }) => thread)).includes(id));
  const [first] = stuck;
  if (!first) {
    const summary = `Nothing crashed: this is a snapshot of ${process?.name ?? (kind === 'kernel' ? 'the kernel' : 'a process')} with ${counted(threadCount, 'thread')}.`;
    return { ...base, category: 'none', summary, bucket: bucketKey(['none', process?.name?.toLowerCase()]) };
  }
  const lockName = ({ wait }: (typeof threads)[number]): string => wait!.name ?? wait!.lock;
  const found = findBlame(first.frames);
  const blame = found && {
    ...found,
    reason: `It waits for the critical section ${lockName(first)}, which thread ${first.wait!.owner} holds.`,
  };
  const what = deadlock
    ? `Deadlock: threads ${deadlock.join(', ')} each hold a critical section that another needs (${stuck.map(lockName).join(', ')}), waiting`
    : `Thread ${first.id} is blocked on the critical section ${lockName(first)}, held by thread ${first.wait!.owner}${first.wait!.orphaned ? ', which has exited,' : ','}`;
  const category = deadlock ? 'deadlock' : 'hang';
  const waiters = stuck.flatMap(({ frames }) => frames.filter(isOwn).slice(0, 1));
  return {
    ...base,
    category,
    deadlock,
    blame,
    stack: first.frames,
    thread: { id: first.id, name: first.name },
    frame_count: first.frames.length,
    summary: located(what, blame, first.frames),
    bucket: cycleBucket(category, waiters),
  };
}

function hasCrashed({ exception, assertion, breakInThread, frames, kind }: Facts): boolean {
  if (assertion?.kind || (exception && !isBreakIn(exception.record))) return true;
  if (
    kind === 'kernel' ||
    frames.some((frame) => /^(DbgUiRemoteBreakin|LdrpDoDebuggerBreak|LdrInitializeThunk|LdrpInitialize\w*)$/.test(frame.function ?? ''))
  )
    return false;
  const code = exception?.record.code;
  if (code === BREAKPOINT || code === WOW64_BREAKPOINT) return !breakInThread && !frames.every((frame) => frame.system);
  // A handler that has no exception may make up a record with no code, or give none.
  if (code === 0 && exception!.record.address !== 0n && frames[0]?.system === false) return true;
  const sign = signOn(frames);
  return sign !== undefined && sign.category !== 'cpp-exception';
}

/** `limit` frames are given, and more if the blamed one lies deeper. */
export function diagnose(facts: Facts, limit = DEFAULT_FRAMES): TriageReport {
  const { stack = facts.frames, ...finding } = facts.bugcheck
    ? bugcheckFinding(facts)
    : hasCrashed(facts)
      ? crashFinding(facts)
      : quietFinding(facts);
  const frames = stack.slice(0, Math.max(limit, (finding.blame?.frame ?? 0) + 1)).map(publicFrame);
  const thread = finding.thread ?? facts.thread;
  return {
    schema: 1,
    file: '',
    kind: facts.kind,
    arch: facts.arch,
    os: facts.os,
    time: facts.time ? new Date(facts.time * 1000).toISOString() : undefined,
    process: facts.process,
    thread,
    frame_count: facts.depth,
    ...finding,
    frames,
    thread_count: facts.threadCount,
    module_count: facts.moduleCount,
    thread_groups: facts.threads && groupThreads(facts.threads, thread.id),
    warnings: facts.warnings,
    next_steps: nextSteps({ category: finding.category, blame: finding.blame, frames, warnings: facts.warnings }),
  };
}
