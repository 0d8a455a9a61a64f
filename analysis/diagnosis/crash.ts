// From a verdict on what happened to the frame to blame, the summary and the bucket.
import { hex } from '../../common/hex';
import { shorten } from '../../common/text';
import type { Cause } from '../../reports/cause';
import { causeSentence } from '../../reports/cause-text';
import { frameLabel } from '../../reports/labels';
import type { Blame, Category, ReportException } from '../../reports/schema';
import { exceptionName } from '../codes/names';
import { blameOn, deepestRecursion, findBlame, type Recursion } from './blame';
import { callRankOf, crashBucket, cycleBucket, frameKey, soundFrames, withoutIndices, type Hidden } from './bucket';
import { describeException } from './exception-rules';
import { isBreakIn, isBreakpoint } from './exceptions';
import type { FactFrame, Facts } from './facts';
import { FAILURE_CALLS, FATAL_CALLS, findCall } from './failure-calls';
import { isNamedLikeHandler, isOwn, isProgram } from './ownership';
import type { Finding, Verdict } from './rule';
import { summarize } from './summary';

// Text from the target has any length. These are choices that leave most of a result's 8 KiB to the stack.
const LONGEST_WHAT = 300;
const LONGEST_CYCLE_TEXT = 400;

/** A debugger sees these before any handler, but no program carries on after them. A panic is a failure even where it is caught. */
const FATAL_AT_FIRST_CHANCE: Category[] = ['stack-overflow', 'breakpoint', 'fast-fail', 'heap-corruption', 'verifier-stop', 'panic'];

function withDetail(exception: ReportException, detail: string): ReportException {
  return { ...exception, detail: [exception.detail, detail].filter(Boolean).join('; ') };
}

function exceptionOf({ exception, outerCode }: Facts, verdict: Verdict): ReportException | undefined {
  // A program that is stopped in assert or abort has raised nothing, but may have said something.
  if (!exception) return verdict.exception?.message || verdict.exception?.type ? verdict.exception : undefined;
  const described = describeException(exception, verdict);
  if (outerCode === undefined || isBreakIn({ code: outerCode })) return described;
  return withDetail(described, `found on the stack; the process then ended with ${exceptionName(outerCode) ?? hex(outerCode)}`);
}

function runawayRecursion(frames: FactFrame[], cycle: Recursion, evidence: string, exception: ReportException | undefined): Finding {
  const blamed = cycle.start + Math.max(0, cycle.frames.findIndex(isOwn));
  const blame = blameOn(frames, blamed, `It is in the cycle of calls that fills the stack with ${cycle.depth} frames or more.`);
  const names = [...new Set(cycle.frames.map((frame) => frame.function ?? frameLabel(frame)))];
  const detail = shorten(`recursion: ${[names[0], ...names.toReversed()].join(' → ')}`, LONGEST_CYCLE_TEXT);
  return {
    crashed: true,
    category: 'stack-overflow',
    evidence,
    exception: exception && { ...exception, detail },
    blame,
    summary: summarize('Stack overflow from runaway recursion', blame, frames),
    bucket: cycleBucket('stack-overflow', cycle.frames),
  };
}

/** What tells two bugs in one function apart: the bad value's name, or which of the function's calls failed. */
function distinction(facts: Facts, { category, blame, exception, cause }: Omit<Finding, 'bucket'>): Hidden {
  const { frames } = facts;
  const index = blame?.frame ?? -1;
  const [callee, frame] = soundFrames(frames).includes(frames[index]!) ? [frames[index - 1], frames[index]] : [];
  // A library that is linked in has its names in the program's PDB. The system's names are there on some computers only.
  const isLinkedIn = callee?.function !== undefined && callee.module === frame?.module;
  return [
    exception?.type,
    category === 'exception' ? exception?.code : undefined,
    category === 'fast-fail' ? exception?.detail : undefined,
    exception?.access,
    cause?.expression && withoutIndices(cause.expression),
    category === 'panic' && isLinkedIn ? frameKey(callee) : undefined,
    callRankOf(facts, frame),
  ];
}

export function conclude(
  facts: Facts,
  verdict: Verdict,
  blame: Blame | undefined,
  exception = exceptionOf(facts, verdict),
  cause?: Cause,
): Finding {
  const { frames } = facts;
  const { category, evidence } = verdict;
  const looks = category === 'bad-pointer' && cause?.looks_like ? `, ${cause.looks_like},` : '';
  const summary = (cause && causeSentence(cause)) ?? summarize(shorten(verdict.what + looks, LONGEST_WHAT), blame, frames);
  const found = { crashed: true, category, evidence, exception, cause, blame, summary };
  const finding = { ...found, bucket: crashBucket(category, facts, blame?.frame, distinction(facts, found)) };
  if (!facts.exception?.firstChance || FATAL_AT_FIRST_CHANCE.includes(category) || isBreakpoint(facts.exception.code)) return finding;
  return { ...finding, crashed: false, firstChance: true, summary: `${summary} The program may yet handle it.` };
}

/** For a hardware fault, whose own instruction is at the top of the stack. */
export function faultFinding(facts: Facts, verdict: Verdict): Finding {
  const { frames, cause } = facts;
  const [top] = frames;
  const exception = exceptionOf(facts, verdict);
  const cycle = verdict.category === 'stack-overflow' ? deepestRecursion(frames) : undefined;
  if (cycle) return runawayRecursion(frames, cycle, verdict.evidence, exception);

  if (exception?.access === 'execute') {
    if (top?.unloaded)
      return { ...conclude(facts, { ...verdict, what: 'Call into an unloaded DLL' }, findBlame(frames, 0, isProgram)), cause };
    // Data that was executed is not to blame, but whoever called it. A jump to a non-canonical address faults before it leaves.
    return conclude(facts, verdict, findBlame(frames, facts.exception?.operand ? 0 : 1, isProgram), exception, cause);
  }

  // Some handlers end the process by writing to null. A function is believed to be one only if the runtime did call it.
  const handled = top && isNamedLikeHandler(top) ? findCall(FATAL_CALLS, frames) : undefined;
  if (!handled || !exception) return conclude(facts, verdict, findBlame(frames, 0, isProgram), exception, cause);
  return conclude(
    facts,
    verdict,
    findBlame(frames, handled.frame),
    withDetail(exception, `in a handler, after this: ${handled.call.what}`),
  );
}

/** For a failure that software reported, so that the top of the stack is the reporting. */
export function reportedFinding(facts: Facts, verdict: Verdict): Finding {
  const { frames, exception } = facts;
  const found = findCall(FAILURE_CALLS, frames, { handlers: true });
  const reportsThis = found && (found.call.category === verdict.category || verdict.category === 'fast-fail');
  const from = verdict.blameFrom ?? (reportsThis ? found.frame : 0);
  // Whoever throws or asserts is to blame, whatever it is named.
  const ignoresNames = exception?.thrown || facts.inHand || verdict.isAtNamedLine;
  return conclude(facts, verdict, findBlame(frames, from, ignoresNames ? isProgram : isOwn));
}
