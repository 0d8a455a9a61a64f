// The table of rules. The first that applies decides, so the order is the ranking of evidence:
// a hardware fault outranks a function's name, and a name may only refine an exception that is vague.
import { bugcheckRule } from './bugcheck';
import { faultFinding, reportedFinding } from './crash';
import {
  FATAL_APP_EXIT_RULE,
  HARDWARE_FAULTS,
  judgeException,
  PANIC_RULE,
  SPECIFIC_EXCEPTIONS,
  VAGUE_EXCEPTIONS,
  type ExceptionRule,
} from './exception-rules';
import type { Facts } from './facts';
import { ENDING_CALLS, findCall, isRethrowCall, REASON_CALLS, TERMINATE_CALLS, type FailureCall } from './failure-calls';
import { blockedRule, deadlockRule, snapshotRule } from './hangs';
import { heapFaultRule } from './heap-faults';
import { exceptionInHandRule, lastWordsRule } from './last-words';
import { managedRule } from './managed';
import { panicFinding } from './panics';
import { firstAnswer, type Diagnosis, type Finding, type Rule, type Verdict } from './rule';

function byException(rule: ExceptionRule, locate: (facts: Facts, verdict: Verdict) => Finding): Rule<Facts, Finding> {
  return {
    name: rule.name,
    apply(facts) {
      const verdict = facts.exception && rule.apply(facts.exception);
      return verdict && locate(facts, verdict);
    },
  };
}

function byCall(call: FailureCall): Rule<Facts, Finding> {
  return {
    name: call.name,
    apply(facts) {
      const { frames, exception } = facts;
      // A first chance inside a destructor says nothing about the throw that is running it.
      if (call.routine && exception?.firstChance && !findCall(ENDING_CALLS, frames)) return undefined;
      const found = findCall([call], frames, { handlers: exception !== undefined });
      if (!found) return undefined;
      return reportedFinding(facts, {
        category: call.category,
        what: call.what,
        evidence: `${frames[found.frame]!.function} is on the stack, and no exception says more.`,
        exception: exception && judgeException(exception).exception,
        blameFrom: found.frame,
      });
    },
  };
}

/** Breakpad writes what the C runtime told its handler into a stream of the dump. */
const breakpadAssertionRule: Rule<Facts, Finding> = {
  name: 'breakpad-assertion',
  apply(facts) {
    if (!facts.assertion?.kind) return undefined;
    const { kind, expression, function: name, file, line } = facts.assertion;
    const detail = [expression, name && `in ${name}`, file && `at ${file}:${line}`].filter(Boolean).join(' ');
    const parameter = expression ? `An invalid parameter (${expression})` : 'An invalid parameter';
    return reportedFinding(facts, {
      category: kind,
      what: kind === 'pure-call' ? 'A pure virtual function was called' : `${parameter} was passed to the C runtime`,
      evidence: "The dump has Breakpad's assertion stream.",
      exception: { detail: detail || undefined, message: expression || undefined },
    });
  },
};

/** A terminate handler rethrows the exception, to catch it and print it. A debugger sees that first chance, but the program is ending. */
const rethrowInTerminateRule: Rule<Facts, Finding> = {
  name: 'rethrow-in-terminate',
  apply(facts) {
    const { exception, frames } = facts;
    const terminate = exception?.thrown && exception.firstChance ? findCall(TERMINATE_CALLS, frames) : undefined;
    if (!exception?.thrown || !terminate) return undefined;
    // Microsoft's `throw;` names no type.
    const isRethrow = exception.thrown.types.length === 0 || frames.slice(0, terminate.frame).some(isRethrowCall);
    if (!isRethrow) return undefined;
    const unhandled = { ...exception, firstChance: false };
    return reportedFinding({ ...facts, exception: unhandled }, { ...judgeException(unhandled), blameFrom: terminate.frame });
  },
};

export const RULES: Rule<Facts, Finding>[] = [
  // The writer of the dump says what happened.
  bugcheckRule,
  breakpadAssertionRule,

  // The program says why it ended. These facts are gathered only where they agree with the way that it did.
  managedRule,
  byException(PANIC_RULE, panicFinding),
  lastWordsRule,
  exceptionInHandRule,
  rethrowInTerminateRule,

  // Nothing has failed.
  deadlockRule,
  blockedRule,
  snapshotRule,

  // The exception says what happened.
  heapFaultRule,
  ...HARDWARE_FAULTS.map((rule) => byException(rule, faultFinding)),
  ...SPECIFIC_EXCEPTIONS.map((rule) => byException(rule, reportedFinding)),

  // The stack says why the program gave up, or else that it did.
  ...REASON_CALLS.map(byCall),
  byException(FATAL_APP_EXIT_RULE, reportedFinding),
  ...ENDING_CALLS.map(byCall),

  // Only the way it ended is known.
  ...VAGUE_EXCEPTIONS.map((rule) => byException(rule, reportedFinding)),
];

/** Some rule always applies: a failure has an exception or a failure call, and all else is a snapshot. */
export const diagnose = (facts: Facts): Diagnosis => firstAnswer(RULES, facts)!;
