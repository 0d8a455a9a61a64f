// Threads that wait in a `lock` statement or in Thread.Join, and whom they wait for.
import { hex } from '../../common/hex';
import type { LockWait } from '../../reports/waits';
import { link } from '../io/link';
import { clrOf, type Clr } from '../target/clr/clr';
import { managedPlace, nameOfMethod } from '../target/clr/methods';
import { fieldAddress, FIELDS_OFFSET, stackReferences, typeOfObject, type StackReference } from '../target/clr/objects';
import { staticReferences } from '../target/clr/statics';
import { DacpSyncBlockData } from '../target/clr/structures';
import { instanceFields } from '../target/clr/types';
import { managedFrames } from '../target/clr/walk';
import type { Target } from '../target/target';

type Awaited = { object: bigint } & Pick<LockWait, 'kind' | 'owner' | 'orphaned'>;

const MONITOR_ENTER = /^System\.Threading\.Monitor\.(Reliable|Try)?Enter/;
/** What `lock` uses on a System.Threading.Lock, from .NET 9 on. */
const LOCK_ENTER = /^System\.Threading\.Lock\.TryEnterSlow/;
const JOIN = /^System\.Threading\.Thread\.Join/;
const WITH_TIME_LIMIT = /^System\.Threading\.(Monitor\.(TryEnter|ReliableEnterTimeout)|Lock\.TryEnter(_Outlined)?)$/;
/** For damaged dumps. */
const MOST_SYNC_BLOCKS = 1_000_000;

/** The objects that are locked, each with the runtime's record of its owner. One that a thread waits for always has a sync block. */
function heldMonitors({ dac }: Clr): Map<bigint, bigint> {
  const held = new Map<bigint, bigint>();
  for (let number = 1, count = 1; number <= Math.min(count, MOST_SYNC_BLOCKS); number++) {
    link.checkCancelled();
    const block = dac.struct(DacpSyncBlockData, (data) => dac.sos.GetSyncBlockData(number, data));
    count = block?.SyncBlockCount ?? count;
    if (block && !block.bFree && block.HoldingThread) held.set(block.Object, block.HoldingThread);
  }
  return held;
}

function ownedBy(clr: Clr, owner: number | undefined): Pick<LockWait, 'owner' | 'orphaned'> {
  const hasExited = !clr.target.threads.all.some(({ id }) => id === owner);
  return owner ? { owner, orphaned: hasExited || undefined } : {};
}

function awaitedMonitor(clr: Clr, thread: number, references: StackReference[]): Awaited | undefined {
  const held = clr.cached('monitors', () => heldMonitors(clr));
  const ownerOf = (object: bigint): number | undefined => clr.threads.find(({ address }) => address === held.get(object))?.osThreadId;
  const object = references.find((reference) => held.has(reference.object) && ownerOf(reference.object) !== thread)?.object;
  return object === undefined ? undefined : { kind: 'monitor', object, ...ownedBy(clr, ownerOf(object)) };
}

/** The innermost object of a type that a thread's frames hold, and a number in it. */
function fieldOfNearest(clr: Clr, references: StackReference[], type: string, field: string): [bigint, number] | undefined {
  const object = references.find((each) => !each.isInterior && typeOfObject(clr, each.object)?.name === type)?.object;
  const address = object && fieldAddress(clr, object, field);
  const value = address ? clr.target.memory.uint32(address) : undefined;
  return object && value ? [object, value] : undefined;
}

function awaitedLock(clr: Clr, references: StackReference[]): Awaited | undefined {
  const [object, owner] = fieldOfNearest(clr, references, 'System.Threading.Lock', '_owningThreadId') ?? [];
  // Which of a thread's two ids it holds depends on the version.
  const thread = clr.threads.find(({ osThreadId }) => osThreadId === owner) ?? clr.threads.find(({ corThreadId }) => corThreadId === owner);
  return object === undefined ? undefined : { kind: 'monitor', object, ...ownedBy(clr, thread?.osThreadId) };
}

function awaitedThread(clr: Clr, references: StackReference[]): Awaited | undefined {
  const [object, id] = fieldOfNearest(clr, references, 'System.Threading.Thread', '_managedThreadId') ?? [];
  const owner = clr.threads.find(({ corThreadId }) => corThreadId === id)?.osThreadId;
  return object && owner ? { kind: 'thread', object, owner } : undefined;
}

/** The static field that holds an object, or else the field of another that the thread has at hand. */
function nameOf(clr: Clr, object: bigint, references: StackReference[]): string | undefined {
  const inStatic = staticReferences(clr).find((reference) => reference.object === object);
  if (inStatic) return inStatic.name;
  for (const holder of references) {
    const type = holder.isInterior ? undefined : typeOfObject(clr, holder.object);
    const field =
      type && instanceFields(clr, type).find(({ offset }) => clr.pointer(holder.object + FIELDS_OFFSET + BigInt(offset)) === object);
    if (field) return `${type.name}.${field.name}`;
  }
  return undefined;
}

function waitOf(clr: Clr, thread: number): LockWait | undefined {
  const frames = managedFrames(clr, thread);
  const own = frames.findIndex(({ method, context }) => !managedPlace(clr, method, context.ip - 1n).system);
  // The calls into .NET that the thread is inside. Before .NET 9, the innermost is native code with no managed frame.
  const methods = [frames[0]?.callee?.method, ...frames.slice(0, own < 0 ? undefined : own).map(({ method }) => method)];
  const calls = methods.map((method) => nameOfMethod(clr, method) ?? '');
  const isIn = (pattern: RegExp): boolean => calls.some((name) => pattern.test(name));
  if (![MONITOR_ENTER, LOCK_ENTER, JOIN].some(isIn)) return undefined;

  const references = stackReferences(clr, thread);
  let awaited;
  if (isIn(MONITOR_ENTER)) awaited = awaitedMonitor(clr, thread, references);
  else awaited = isIn(LOCK_ENTER) ? awaitedLock(clr, references) : awaitedThread(clr, references);
  if (!awaited) return undefined;
  const { object, ...wait } = awaited;
  const name = wait.kind === 'monitor' ? nameOf(clr, object, references) : undefined;
  return { thread, ...wait, lock: hex(object), name, may_end: isIn(WITH_TIME_LIMIT) || undefined };
}

/** The runtime waits on an event of its own in each case, so these take the place of the native waits of their threads. */
export function withManagedWaits(target: Target, threads: number[], native: LockWait[]): LockWait[] {
  const clr = clrOf(target);
  const managed = clr ? threads.flatMap((thread) => waitOf(clr, thread) ?? []) : [];
  return [...managed, ...native.filter(({ thread }) => !managed.some((wait) => wait.thread === thread))];
}
