// What threads wait for: the report's entries, and their words.
import type { Hex } from '../common/hex';

const NOUNS = {
  'critical-section': 'critical section',
  'srw-lock': 'SRW lock',
  'std-mutex': 'std::mutex',
  mutex: 'kernel mutex',
  monitor: '.NET lock',
  'condition-variable': 'condition variable',
  event: 'event',
  semaphore: 'semaphore',
  timer: 'timer',
  thread: 'thread',
  process: 'process',
  handle: 'handle',
};

/** `mutex` is a kernel mutex. `handle` is a kernel object whose type is not known. */
export type WaitKind = keyof typeof NOUNS;

/** A thread, and one thing that it waits for. */
export interface LockWait {
  thread: number;
  kind: WaitKind;
  /** The object's address, or the handle. */
  lock?: Hex;
  /** The variable that holds it. */
  name?: string;
  /** The thread that holds the lock, or whose end is waited for. */
  owner?: number;
  /** The owner's process, if it is another. */
  owner_process?: number;
  /** Nothing records the owner. It follows from the code of the threads' frames. */
  inferred?: boolean;
  /** The owner has exited without releasing it. */
  orphaned?: boolean;
  /** The wait has a time limit, or another object may end it. */
  may_end?: boolean;
}

/** A thread holds it. Waiting for anything else is what idle threads do. */
export const isLock = ({ kind }: Pick<LockWait, 'kind'>): boolean =>
  ['critical-section', 'srw-lock', 'std-mutex', 'mutex', 'monitor'].includes(kind);

export const nounOf = ({ kind }: Pick<LockWait, 'kind'>): string => NOUNS[kind];
export const withArticle = (noun: string): string => `${/^(SRW|e)/.test(noun) ? 'an' : 'a'} ${noun}`;

/** "the SRW lock orders"; "an SRW lock" where neither its name nor its address is known. */
export function objectLabel(wait: LockWait, article = 'the '): string {
  const name = wait.name ?? wait.lock;
  return name ? `${article}${nounOf(wait)} ${name}` : withArticle(nounOf(wait));
}

export function ownerLabel({ thread, owner, owner_process: process, inferred, orphaned }: LockWait): string {
  const who = owner === thread && !process ? 'that same thread' : `thread ${owner}`;
  return `${who}${process ? ` of process ${process}` : ''}${inferred ? ' (inferred)' : ''}${orphaned ? ', which has exited' : ''}`;
}

function awaitedLabel(wait: LockWait): string {
  const object = objectLabel(wait, '');
  if (wait.kind !== 'thread') return wait.owner === undefined ? object : `${object}, held by ${ownerLabel(wait)}`;
  if (wait.owner === undefined) return `${object} to end`;
  return `${ownerLabel(wait)} to end${wait.name ? `, through ${wait.name}` : ''}`;
}

export const waitLabel = (wait: LockWait): string =>
  `Thread ${wait.thread} waits for ${awaitedLabel(wait)}${wait.may_end ? '; the wait can end without it' : ''}`;
