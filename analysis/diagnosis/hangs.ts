// The rules for a program in which nothing has failed: it is stuck, or it is well.
import { counted, threadNoun } from '../../reports/labels';
import { isLock, nounOf, objectLabel, ownerLabel, waitLabel, withArticle, type LockWait } from '../../reports/waits';
import { isAboutDac } from '../dotnet/codes';
import { findBlame } from './blame';
import { bucketKey, callersOf, callRankOf, frameKey, soundFrames, withoutIndices } from './bucket';
import { describeException } from './exception-rules';
import type { FactFrame, Facts, ThreadFacts } from './facts';
import { partsOf } from './function-names';
import { hasFailed } from './has-failed';
import { isOwn } from './ownership';
import type { Finding, Rule } from './rule';
import { summarize } from './summary';

/** A choice that keeps the summary of a long cycle to a line or two. */
const MOST_NAMED = 6;
const LOCKING_METHOD = /^(try_?)?(lock|acquire|enter|wait|join)(_?(shared|exclusive|read|write))?$/i;
/** Linked into the program, with no source to tell it by. */
const THREAD_LIBRARY = /^_*(pthread_|gthr_|gthread_|Mtx_|Thrd_|mtx_do_lock|do_sema_b_wait|rwlock_gain)/;
const GUARD_CLASS = /lock|guard|mutex|crit/i;

/** A program's own lock class or guard is in every wait, and so tells none from another. */
function isWaitingCode(frame: FactFrame): boolean {
  const parts = partsOf(frame.function ?? '');
  const method = parts.at(-1)!;
  const isWrapper = parts.length > 1 && (LOCKING_METHOD.test(method) || (method === parts.at(-2) && GUARD_CLASS.test(method)));
  return isOwn(frame) && !isWrapper && !THREAD_LIBRARY.test(method);
}

/** Waits that only the owner can end, each for the thread of the next, and the last for that of the first. */
function findCycle(waits: LockWait[]): LockWait[] | undefined {
  const binding = waits.filter(({ owner, owner_process, may_end }) => owner !== undefined && !owner_process && !may_end);
  const cleared = new Set<number>();
  const search = (thread: number, path: LockWait[]): LockWait[] | undefined => {
    const start = path.findIndex((wait) => wait.thread === thread);
    if (start >= 0) return path.slice(start);
    if (cleared.has(thread)) return undefined;
    for (const wait of binding.filter((each) => each.thread === thread)) {
      const cycle = search(wait.owner!, [...path, wait]);
      if (cycle) return cycle;
    }
    cleared.add(thread);
    return undefined;
  };
  for (const { thread } of binding) {
    const cycle = search(thread, []);
    if (cycle) return cycle;
  }
  return undefined;
}

const breakIn = ({ exception }: Facts): Finding['exception'] => (exception?.code ? describeException(exception) : undefined);

const threadOf = ({ threads = [] }: Facts, { thread }: LockWait): ThreadFacts => threads.find(({ id }) => id === thread)!;

/** A report that is shortened keeps the start of the list: what the finding is about, then other locks, then idle threads. */
function inOrder(waits: LockWait[] = [], stuck: LockWait[] = []): LockWait[] | undefined {
  const ordered = new Set([...stuck, ...waits.filter(isLock), ...waits]);
  return ordered.size ? [...ordered] : undefined;
}

/** The same whichever thread got where first, and whichever elements of an array of locks they met at. */
function stuckBucket(facts: Facts, category: string, stuck: LockWait[]): string {
  const members = stuck.map((wait) => {
    const frames = soundFrames(threadOf(facts, wait).frames);
    const waiting = frames.filter(isWaitingCode);
    const site = waiting[0] ?? frames[0] ?? {};
    return [frameKey(site), callRankOf(facts, waiting[0]), wait.kind, withoutIndices(wait.name ?? ''), ...callersOf(waiting)].join('\n');
  });
  const distinct = [...new Set(members)].sort();
  return bucketKey([category, distinct[0]!.split('\n')[0]], distinct);
}

/** The first of the `stuck` waits is the one that the finding is about. */
function stuckFinding(facts: Facts, category: 'deadlock' | 'hang', what: string, stuck: LockWait[]): Finding {
  const first = stuck[0]!;
  const thread = threadOf(facts, first);
  const found = findBlame(thread.frames, 0, thread.frames.some(isWaitingCode) ? isWaitingCode : isOwn);
  const holder = first.owner === undefined ? '' : `, which ${ownerLabel({ ...first, orphaned: false })} holds`;
  const reason = isLock(first) ? `It waits for ${objectLabel(first)}${holder}.` : `${waitLabel(first)}.`;
  const blame = found && { ...found, reason };
  return {
    crashed: false,
    category,
    evidence: stuck.map((wait) => `${waitLabel(wait)}.`).join(' '),
    exception: breakIn(facts),
    waits: inOrder(facts.waits, stuck),
    blame,
    stuckThread: thread,
    summary: summarize(what, blame, thread.frames),
    bucket: stuckBucket(facts, category, stuck),
  };
}

const listed = (items: (string | number)[]): string => items.slice(0, MOST_NAMED).join(', ') + (items.length > MOST_NAMED ? ', ...' : '');

function describeCycle(cycle: LockWait[]): string {
  const title = cycle.some(({ inferred }) => inferred) ? 'Deadlock (inferred)' : 'Deadlock';
  const first = cycle[0]!;
  if (cycle.length === 1 && isLock(first)) return `${title}: thread ${first.thread} already holds ${objectLabel(first)}, and waits for it`;
  if (!cycle.every(isLock)) {
    const steps = cycle.map((wait) =>
      isLock(wait)
        ? `thread ${wait.thread} needs ${objectLabel(wait)} from thread ${wait.owner}`
        : `thread ${wait.thread} joins thread ${wait.owner}`,
    );
    return `${title}: ${listed(steps)}; thread ${first.thread} is waiting`;
  }
  const noun = cycle.every(({ kind }) => kind === first.kind) ? nounOf(first) : 'lock';
  const locks = listed(cycle.map(({ name, lock }) => name ?? lock ?? 'unknown'));
  return `${title}: threads ${listed(cycle.map(({ thread }) => thread))} each hold ${withArticle(noun)} that another needs (${locks}), waiting`;
}

export const deadlockRule: Rule<Facts, Finding> = {
  name: 'deadlock',
  apply(facts) {
    const cycle = findCycle(facts.waits ?? []);
    if (!cycle || hasFailed(facts)) return undefined;
    return { ...stuckFinding(facts, 'deadlock', describeCycle(cycle), cycle), deadlock: cycle.map(({ thread }) => thread) };
  },
};

export const blockedRule: Rule<Facts, Finding> = {
  name: 'blocked',
  apply(facts) {
    const blocked = facts.waits?.filter((wait) => isLock(wait) && !wait.may_end) ?? [];
    // The end of a chain of waits is what holds up the rest.
    const first = blocked.find(({ owner }) => owner !== undefined && !blocked.some(({ thread }) => thread === owner)) ?? blocked[0];
    if (!first || hasFailed(facts)) return undefined;
    const holder = first.owner === undefined ? 'whose owner is not known' : `held by ${ownerLabel(first)}`;
    return stuckFinding(facts, 'hang', `Thread ${first.thread} is blocked on ${objectLabel(first)}, ${holder},`, [first]);
  },
};

/** The waits that only a signal ends, if every thread that runs the program's code is in one or joins another thread. */
function standstill({ threads = [], waits = [] }: Facts): LockWait[] {
  const running = threads.filter(({ frames }) => frames.some(isOwn));
  const isStill = running.every(({ id }) => waits.some(({ thread, may_end }) => thread === id && !may_end));
  return isStill ? waits.filter(({ kind, may_end }) => kind !== 'thread' && !may_end) : [];
}

export const snapshotRule: Rule<Facts, Finding> = {
  name: 'snapshot',
  apply(facts) {
    if (hasFailed(facts)) return undefined;
    const { process, kind, threadCount } = facts;
    const subject = kind === 'kernel' ? 'the kernel' : (process?.name ?? 'a process');
    // .NET's own crash dumps record no exception, so only its DAC can tell them from snapshots.
    const isOpen = !facts.stoppedByDebugger && facts.warnings.some(isAboutDac);
    const opening = isOpen
      ? 'No native code crashed, and .NET could not be read: this may be a managed crash, or'
      : 'Nothing crashed: this is';
    const summary = `${opening} a snapshot of ${subject} with ${counted(facts.machine?.processors ?? threadCount, threadNoun(facts))}.`;
    // An idle service looks the same as a program whose signal was lost, so this is no verdict of a hang.
    const still = standstill(facts);
    const awaited = [...new Set(still.map((wait) => objectLabel(wait)))];
    const inBucket = new Set(still.map(({ kind: awaitedKind, name = '' }) => `${awaitedKind} ${withoutIndices(name)}`));
    return {
      crashed: false,
      category: 'none',
      evidence: "There is no exception but a debugger's, and the runtime is reporting no failure.",
      exception: breakIn(facts),
      waits: inOrder(facts.waits),
      summary: still.length ? `${summary} It is idle or stuck: all its threads are waiting, for ${listed(awaited)}.` : summary,
      bucket: bucketKey(['none', kind === 'kernel' ? undefined : process?.name?.toLowerCase()], [...inBucket].sort()),
    };
  },
};
