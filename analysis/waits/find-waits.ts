// What each thread of a process waits for, and who has it.
import { hex } from '../../common/hex';
import { shorten } from '../../common/text';
import { isLock, type LockWait, type WaitKind } from '../../reports/waits';
import type { StackFrame } from '../cause/call-stack';
import { namerOf } from '../cause/suspect';
import type { TargetReader } from '../target-reader';
import { ThreadCode, type Awaited } from './blocking-call';
import { handlesStoredBy, kindByUse, makingOf, type Making, type ReadHandle } from './handles';
import { holds, type Lock } from './held-locks';
import { trailOf, type Helpers } from './invocation';
import { pthreadAt, threadNamedBy } from './lock-records';
import { waitByShape } from './lock-shapes';
import { globalName, localName, RESERVED_MEMBER } from './object-names';

export interface ThreadStack {
  id: number;
  /** Innermost first. */
  frames: StackFrame[];
}

// Choices that bound the time that a triage takes: each thread's code is decoded, at a few milliseconds for a function.
const MOST_THREADS_WITH_ONE_STACK = 32;
const MOST_THREADS_READ = 256;
const MOST_LOCKS_INFERRED = 64;
/** The report has 8 KiB for everything. */
const LONGEST_NAME = 120;

/** A pool's many threads must not crowd out the few that differ. */
function worthReading(threads: ThreadCode[]): ThreadCode[] {
  const seen = new Map<string, number>();
  const ranked = threads.map((thread) => {
    const key = thread.stack.frames.map(({ context }) => context.ip).join();
    const rank = seen.get(key) ?? 0;
    seen.set(key, rank + 1);
    return { thread, rank };
  });
  const kept = ranked.filter(({ rank }) => rank < MOST_THREADS_WITH_ONE_STACK).sort((a, b) => a.rank - b.rank);
  return kept.slice(0, MOST_THREADS_READ).map(({ thread }) => thread);
}

/** For what only the code names, such as `locks[index]` through a bare pointer. */
function nameInCode({ operand }: Awaited): string | undefined {
  for (const { invocation, use } of trailOf(operand)) {
    const name = namerOf(invocation.activation).name(use);
    if (name && name.kind !== 'call' && !/^&?this\b/.test(name.text) && !RESERVED_MEMBER.test(name.text))
      return name.text.replace(/^&/, '');
  }
  return undefined;
}

class WaitFinder {
  private readonly read: ThreadCode[];
  private readonly holders = new Map<string, { certain: number[]; possible: number[] }>();
  private readonly kindsByUse = new Map<bigint, WaitKind | undefined>();
  private storedHandles?: Map<bigint, Making>;

  constructor(
    private readonly reader: TargetReader,
    private readonly threads: ThreadCode[],
    private readonly readHandle: ReadHandle,
  ) {
    this.read = worthReading(threads);
  }

  private nameOf(thread: ThreadCode, awaited: Awaited): string | undefined {
    const { reader } = this;
    const namings = [
      (place: bigint) => globalName(reader, thread.frames, place),
      // An object on a stack is a variable of that stack's thread, whoever waits for it.
      (place: bigint) => localName(reader, this.read.find((each) => each.hasOnStack(place))?.frames ?? [], place),
      (place: bigint) => localName(reader, thread.frames, place),
    ];
    for (const naming of namings) {
      for (const place of awaited.places) {
        const name = naming(place);
        if (name) return name;
      }
    }
    return nameInCode(awaited) ?? this.nameInFirstThread(awaited);
  }

  /** An optimiser drops the waiter's variable once it has the lock's address. The first thread mostly owns what the others share. */
  private nameInFirstThread({ places: [place] }: Awaited): string | undefined {
    const name = place === undefined ? undefined : localName(this.reader, this.threads[0]!.frames, place);
    return name && !/^this\b/.test(name) ? name : undefined;
  }

  private holdersOf(lock: Lock): { certain: number[]; possible: number[] } {
    const key = `${lock.isHandle} ${lock.value}`;
    if (!this.holders.has(key) && this.holders.size < MOST_LOCKS_INFERRED) {
      const answers = this.read.map((thread) => ({ id: thread.id, answer: !thread.hasLent(lock.value) && holds(thread.running, lock) }));
      const answering = (wanted: string): number[] => answers.filter(({ answer }) => answer === wanted).map(({ id }) => id);
      this.holders.set(key, { certain: answering('does'), possible: answering('may') });
    }
    return this.holders.get(key) ?? { certain: [], possible: [] };
  }

  /** Somebody has the lock, or the thread would not wait. Several have it only if they share it. */
  private inferredOwners({ thread, kind }: LockWait, value: bigint): number[] {
    const { certain, possible } = this.holdersOf({ value, isHandle: kind === 'mutex' });
    const others = certain.filter((id) => id !== thread);
    if (others.length) return others.length === 1 || kind === 'srw-lock' ? others : [];
    // A thread may take these again, so it never waits for itself.
    const isRecursive = kind === 'mutex' || kind === 'critical-section';
    if (certain.length && !isRecursive) return [thread];
    const candidates = possible.filter((id) => id !== thread);
    return candidates.length === 1 ? candidates : [];
  }

  private makingOf({ operand, places }: Awaited): Making | undefined {
    const direct = makingOf(operand);
    if (direct) return direct;
    this.storedHandles ??= new Map(this.read.flatMap(({ frames }) => frames.flatMap((frame) => handlesStoredBy(frame))));
    return places.map((place) => this.storedHandles!.get(place)).find(Boolean);
  }

  /** The one other thread that runs the function. */
  private threadStartedIn(start: bigint, waiter: number): number | undefined {
    const { address } = this.threads[0]!.stack.callees.at(start);
    const [only, other] = this.threads.filter(
      ({ id, stack }) => id !== waiter && stack.frames.some((frame) => this.reader.functionAt(stack.siteOf(frame))?.start === address),
    );
    return address !== undefined && !other ? only?.id : undefined;
  }

  private aboutHandle(thread: ThreadCode, awaited: Awaited): Partial<LockWait> {
    const { value } = awaited;
    const known = value ? this.readHandle(value) : undefined;
    if (known) return { kind: known.kind, owner: known.thread, owner_process: known.process };
    const making = this.makingOf(awaited);
    const owner = making?.starts.map((start) => this.threadStartedIn(start, thread.id)).find(Boolean);
    if (making) return { kind: making.kind, ...(owner && { owner, inferred: true }) };
    if (value && !this.kindsByUse.has(value) && this.kindsByUse.size < MOST_LOCKS_INFERRED) {
      const kinds = this.read.flatMap(({ frames }) => frames.flatMap((frame) => kindByUse(frame, value) ?? []));
      this.kindsByUse.set(value, kinds[0]);
    }
    return { kind: this.kindsByUse.get(value ?? 0n) ?? 'handle' };
  }

  /** The thread behind a std::thread, by a call further in. */
  private joined(thread: ThreadCode, inner: Awaited[]): number | undefined {
    const handle = thread.systemHandle;
    const known = handle ? this.readHandle(handle) : undefined;
    const recorded = inner.find((each) => each.thread)?.thread ?? (known?.kind === 'thread' ? known.thread : undefined);
    if (recorded) return recorded;
    // pthread_join keeps the thread's record in a register while it waits.
    const { stack } = thread;
    const joining = stack.frames.find((frame) => this.reader.placeOf(stack.siteOf(frame)).function === 'pthread_join');
    const ids = [...(joining?.context.general.values() ?? [])].map((value) => pthreadAt(this.reader, value));
    const [only, other] = new Set(ids.filter((id) => id !== thread.id && this.threads.some((each) => each.id === id)));
    return other ? undefined : only;
  }

  private waitFor(thread: ThreadCode, awaited: Awaited, inner: Awaited[]): LockWait[] {
    const { call, value, mayEnd } = awaited;
    const name = this.nameOf(thread, awaited);
    const wait: LockWait = {
      thread: thread.id,
      kind: call.kind,
      lock: value === undefined ? undefined : hex(value),
      name: name && shorten(name, LONGEST_NAME),
      owner: awaited.thread ?? (call.kind === 'thread' ? this.joined(thread, inner) : undefined),
      ...(mayEnd && { may_end: true }),
      ...(call.kind === 'handle' && this.aboutHandle(thread, awaited)),
    };
    const hasExited = wait.owner !== undefined && !wait.owner_process && !this.reader.threadIds().includes(wait.owner);
    // A wait for several threads goes on when some of them have ended.
    if (!isLock(wait)) return hasExited ? [] : [wait];
    if (wait.owner !== undefined) return [{ ...wait, ...(hasExited && { orphaned: true }) }];
    const owners = value === undefined ? [] : this.inferredOwners(wait, value);
    return owners.length ? owners.map((owner) => ({ ...wait, owner, inferred: true })) : [wait];
  }

  /** Where the program's code cannot be read, the names of the system's frames still tell the kind. */
  private withoutCode(thread: ThreadCode): Awaited[] {
    const call = thread.namedCall;
    const isProgram = thread.stack.frames.some(({ context }) => this.reader.moduleAt(context.ip)?.system === false);
    if (!call || !isProgram) return [];
    if (call.kind !== 'handle') return [{ call, places: [] }];
    const value = thread.systemHandle;
    return value && this.readHandle(value) ? [{ call, value, places: [] }] : [];
  }

  waitsOf(thread: ThreadCode): LockWait[] {
    if (!thread.isBlocked) return [];
    const [outer = this.withoutCode(thread), ...inner] = this.read.includes(thread) ? thread.awaitedCalls : [];
    const [first] = outer;
    const { relocking } = thread;
    const lent = first?.lent?.at(-1);
    if (relocking && lent)
      return this.waitFor(
        thread,
        { call: relocking, value: lent, places: [lent], thread: threadNamedBy(this.reader, relocking.record, lent) },
        [],
      );

    // A lock's own fields are the best evidence, and need no symbols.
    const mayBeLock = !first || isLock(first.call) || thread.isUncertain;
    const shaped = mayBeLock && first?.thread === undefined ? waitByShape(this.reader, thread.id, thread.stack.frames) : undefined;
    if (!shaped) return outer.flatMap((awaited) => this.waitFor(thread, awaited, inner.flat()));

    const value = BigInt(shaped.lock);
    // The program may have called something that has the lock inside, as GCC 13's std::mutex has a critical section.
    const isSame = first !== undefined && isLock(first.call) && (first.value ?? value) === value;
    const call = isSame ? first.call : { action: 'acquire' as const, kind: shaped.kind };
    return this.waitFor(thread, { call, value, operand: isSame ? first.operand : undefined, places: [value], thread: shaped.owner }, []);
  }
}

/** In the order of the threads. One that waits for several objects, or for a lock that several share, has an entry for each. */
export function findWaits(reader: TargetReader, stacks: ThreadStack[], readHandle: ReadHandle): LockWait[] {
  const helpers: Helpers = new Map();
  const threads = stacks.map(({ id, frames }) => new ThreadCode(reader, id, frames, helpers));
  const finder = new WaitFinder(reader, threads, readHandle);
  return threads.flatMap((thread) => finder.waitsOf(thread));
}
