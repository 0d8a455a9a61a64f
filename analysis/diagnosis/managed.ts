// The rule for a .NET program that has failed: an exception, FailFast, a failed assertion or a stack overflow.
import { shorten } from '../../common/text';
import type { Category, InnerException, ReportException } from '../../reports/schema';
import { blameOn, findBlame } from './blame';
import { crashBucket, frameKey } from './bucket';
import { conclude, faultFinding } from './crash';
import type { FactFrame, Facts, ManagedFacts, ManagedThrown } from './facts';
import { isProgram } from './ownership';
import type { Finding, Rule, Verdict } from './rule';

// Choices that leave most of a result's 8 KiB to the stack.
const INNER_FRAMES = 6;
const LONGEST_INNER_MESSAGE = 300;
const LONGEST_QUOTE = 160;
/** The runtime and its libraries put these around whatever the program threw. */
const WRAPPERS = ['System.AggregateException', 'System.Reflection.TargetInvocationException', 'System.TypeInitializationException'];

const quoted = (message: string | undefined): string => (message ? ` (${JSON.stringify(shorten(message.trim(), LONGEST_QUOTE))})` : '');

/** The frames through which the exception has come, from the throw that the program is answerable for. */
export function throwFrames({ thrown, inner }: Pick<ManagedFacts, 'thrown' | 'inner'>): FactFrame[] {
  if (!thrown) return [];
  const chain = [thrown, ...inner];
  const unwrapped = chain.findIndex(({ type }) => !WRAPPERS.includes(type));
  return chain
    .slice(0, Math.max(0, unwrapped) + 1)
    .toReversed()
    .flatMap(({ frames }) => frames);
}

function innerException({ type, message, frames }: ManagedThrown): InnerException {
  const shown = frames.slice(0, Math.max(INNER_FRAMES, frames.findIndex(isProgram) + 1));
  return { type, message: message && shorten(message, LONGEST_INNER_MESSAGE), frames: shown.map(({ system: _system, ...frame }) => frame) };
}

function exceptionOf({ thrown, inner, message = thrown?.message }: ManagedFacts): Partial<ReportException> {
  return {
    type: thrown?.type,
    message,
    detail: thrown && [thrown.type, message].filter(Boolean).join(': '),
    inner: inner.length ? inner.map(innerException) : undefined,
  };
}

/** `path` has managed frames alone, so that the runtime's version does not count. Two bugs may be wrapped in one place, so inner exceptions do. */
function managedBucket(facts: Facts, managed: ManagedFacts, category: Category, path: FactFrame[]): string {
  const placeIn = (frames: FactFrame[]): string => {
    const origin = frames.find(isProgram);
    return origin ? `${frameKey(origin)} ${managed.linesInMethods[origin.address]}` : '';
  };
  const inner = new Set(managed.inner.map(({ type, frames }) => `${type} ${placeIn(frames)}`));
  const blamed = Math.max(0, path.findIndex(isProgram));
  return crashBucket(category, { ...facts, frames: path }, blamed, [managed.thrown?.type, placeIn(path), ...[...inner].sort()]);
}

function exceptionFinding(facts: Facts, managed: ManagedFacts, { type, message }: ManagedThrown): Finding {
  const category: Category = type === 'System.OutOfMemoryException' ? 'out-of-memory' : 'managed-exception';
  const cause = WRAPPERS.includes(type) ? managed.inner.find((inner) => !WRAPPERS.includes(inner.type)) : undefined;
  const subject = cause ? `${cause.type}${quoted(cause.message)}, inside a ${type},` : `${type}${quoted(message)}`;
  const verdict: Verdict = {
    category,
    what: facts.exception?.firstChance ? `${subject} was thrown` : `Unhandled ${subject}`,
    evidence: 'The .NET runtime holds this exception for the thread.',
    exception: exceptionOf(managed),
  };
  // Before the search for a handler, the exception has recorded no frames of its own.
  const recorded = throwFrames(managed);
  const path = recorded.some(isProgram) ? recorded : facts.frames.filter(({ runtime }) => runtime === 'clr');
  const origin = path.find(isProgram) ?? path[0];
  const index = facts.frames.findIndex(({ address }) => address === origin?.address);
  const reason =
    origin === path[0]
      ? 'It threw the exception.'
      : `It is the first of the program's methods that the exception reached, from ${path[0]?.function ?? '.NET'}.`;
  const blame = index < 0 ? findBlame(facts.frames) : blameOn(facts.frames, index, reason);
  return { ...conclude(facts, verdict, blame), bucket: managedBucket(facts, managed, category, path) };
}

function failFastFinding(facts: Facts, managed: ManagedFacts): Finding {
  const isAssertion = managed.kind === 'assertion';
  const verdict: Verdict = {
    category: isAssertion ? 'assertion' : 'fast-fail',
    what: `${isAssertion ? 'An assertion failed' : 'Environment.FailFast was called'}${quoted(managed.message)}`,
    evidence: 'The .NET runtime is ending the process through Environment.FailFast.',
    exception: exceptionOf(managed),
  };
  const blame = findBlame(facts.frames, 0, (frame) => frame.runtime === 'clr' && isProgram(frame));
  const path = facts.frames.slice(blame?.frame).filter(({ runtime }) => runtime === 'clr');
  const reason = isAssertion ? 'It has the assertion.' : 'It is the innermost frame outside .NET itself.';
  const finding = conclude(facts, verdict, blame && path.some(isProgram) ? { ...blame, reason } : blame);
  return { ...finding, bucket: managedBucket(facts, managed, verdict.category, path) };
}

export const managedRule: Rule<Facts, Finding> = {
  name: 'managed-failure',
  apply(facts) {
    const { managed } = facts;
    if (!managed) return undefined;
    if (managed.kind === 'stack-overflow') {
      const evidence = 'The stack ran out under managed code.';
      return faultFinding(facts, {
        category: 'stack-overflow',
        what: 'Stack overflow',
        evidence,
        exception: { type: 'System.StackOverflowException' },
      });
    }
    return managed.thrown ? exceptionFinding(facts, managed, managed.thrown) : failFastFinding(facts, managed);
  },
};
