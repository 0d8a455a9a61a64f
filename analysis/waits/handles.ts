// What a handle stands for: as the system says, or else by the calls that make it and use it.
import type { WaitKind } from '../../reports/waits';
import { useOf } from '../cause/definitions';
import { plainName } from './calls';
import { trailOf, valueOf, type Invocation, type Operand } from './invocation';

export interface HandleFacts {
  kind: WaitKind;
  /** The thread itself, or the one that owns the mutex. */
  thread?: number;
  /** Of that thread, where it is another process's. */
  process?: number;
}

/** Gives nothing where the target has no data about handles, as most small dumps have not. */
export type ReadHandle = (handle: bigint) => HandleFacts | undefined;

/** By the kernel's names for its types. */
export const KINDS_OF_OBJECT: Record<string, WaitKind> = {
  Mutant: 'mutex',
  Event: 'event',
  Semaphore: 'semaphore',
  Thread: 'thread',
  Process: 'process',
  Timer: 'timer',
};

const MAKERS: [names: RegExp, kind: WaitKind][] = [
  [/^(Create|Open)Mutex(Ex)?[AW]$/, 'mutex'],
  [/^(Create|Open)Event(Ex)?[AW]$/, 'event'],
  [/^(Create|Open)Semaphore(Ex)?[AW]$/, 'semaphore'],
  [/^(Create|Open)WaitableTimer(Ex)?[AW]$/, 'timer'],
  [/^(CreateThread|beginthreadex)$/, 'thread'],
  [/^OpenProcess$/, 'process'],
];
/** Each of these takes one kind of handle. */
const USERS: [names: RegExp, kind: WaitKind][] = [
  [/^ReleaseMutex$/, 'mutex'],
  [/^(Set|Reset|Pulse)Event$/, 'event'],
  [/^ReleaseSemaphore$/, 'semaphore'],
];
/** A guard's constructor or destructor, and the method that it calls. */
const DEEPEST_USE = 2;
/** Of CreateThread and of _beginthreadex: the start routine, and its parameter, which is often the function that does the work. */
const START_POSITIONS = [2, 3];

export interface Making {
  kind: WaitKind;
  /** Of a thread: what may be the function that it was started in. */
  starts: bigint[];
}

export function makingOf(operand: Operand | undefined): Making | undefined {
  for (const { invocation, use } of trailOf(operand)) {
    const made = invocation.activation.flow.madeBy(use);
    if (made?.kind !== 'returned') continue;
    const name = plainName(invocation.calleeName(made.by) ?? '');
    const kind = MAKERS.find(([names]) => names.test(name))?.[1];
    const positions = kind === 'thread' ? START_POSITIONS : [];
    if (kind) return { kind, starts: positions.flatMap((position) => valueOf(invocation.argument(made.by, position)) ?? []) };
  }
  return undefined;
}

/** By what a function does with the handle, on any of its paths. */
export function kindByUse(invocation: Invocation, handle: bigint, depth = 0): WaitKind | undefined {
  for (const call of invocation.calls) {
    const name = plainName(invocation.calleeName(call) ?? '');
    const kind = USERS.find(([names]) => names.test(name))?.[1];
    if (kind && invocation.firstArgument(call) === handle) return kind;
    const callee = depth < DEEPEST_USE ? invocation.enterUnlessLibrary(call) : undefined;
    const inner = callee && kindByUse(callee, handle, depth + 1);
    if (inner) return inner;
  }
  return undefined;
}

/** For each address at which a function, or a constructor or other helper of it, stores a new handle: how it made that handle. */
export function handlesStoredBy(invocation: Invocation, depth = 0): [address: bigint, making: Making][] {
  const helpers = depth < DEEPEST_USE ? invocation.calls.flatMap((call) => invocation.enterUnlessLibrary(call) ?? []) : [];
  return [...helpers.flatMap((helper) => handlesStoredBy(helper, depth + 1)), ...storedIn(invocation)];
}

function storedIn(invocation: Invocation): [address: bigint, making: Making][] {
  const { code, flow, pointerSize } = invocation.activation;
  return code.graph.instructions.flatMap((instruction): [bigint, Making][] => {
    const [target, source] = instruction.operands;
    if (instruction.mnemonic !== 'Mov' || target?.kind !== 'memory' || target.size !== pointerSize || source?.kind !== 'register')
      return [];
    const use = useOf(code.layout, instruction, source);
    const making = use && flow.madeBy(use)?.kind === 'returned' ? makingOf({ invocation, use }) : undefined;
    const store = making && useOf(code.layout, instruction, target);
    const address = store && invocation.addressOf(store);
    return making && address !== undefined ? [[address, making]] : [];
  });
}
