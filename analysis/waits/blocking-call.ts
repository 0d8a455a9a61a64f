// The call that a thread is blocked in, and the objects that it passed.
import { registerIn } from '../cause/activation';
import { CallStack, type StackFrame } from '../cause/call-stack';
import { pointerSizeOf, readPointer, type TargetReader } from '../target-reader';
import { syncCall, type SyncCall } from './calls';
import { Invocation, storesOf, valueOf, type Helpers, type Operand } from './invocation';
import { threadNamedBy } from './lock-records';

/** What a thread waits for. */
export interface Awaited {
  call: SyncCall;
  /** Its address; or the handle, for a call that takes one. */
  value?: bigint;
  /** The argument in the program's code. */
  operand?: Operand;
  /** The addresses at which the object lies or was read from, best for naming first. */
  places: bigint[];
  /** The thread that its own fields name. */
  thread?: number;
  /** The wait has a time limit, or any one of several objects ends it. */
  mayEnd?: boolean;
  /** Of a condition variable: where the lock may be that the thread gave up for the wait. */
  lent?: bigint[];
}

const INFINITE = 0xffffffffn;
const MAXIMUM_WAIT_OBJECTS = 64n;
const DWORD_SIZE = 4;
/** A choice: room for the frames of the system, of the runtime and of an unoptimised std::condition_variable_any. */
const DEEPEST_CALL = 20;
const SYSTEM_WAIT = /^(Nt|Zw)WaitFor/;

export class ThreadCode {
  readonly stack: CallStack;
  private invocations?: Invocation[];
  private calls?: Awaited[][];

  constructor(
    readonly reader: TargetReader,
    readonly id: number,
    frames: StackFrame[],
    private readonly helpers: Helpers,
  ) {
    this.stack = new CallStack(reader, frames);
  }

  /** Those of its frames whose code and symbols are at hand, innermost first. */
  get frames(): Invocation[] {
    this.invocations ??= this.stack.frames.flatMap((_, position) => this.invocationAt(position) ?? []);
    return this.invocations;
  }

  private invocationAt(position: number): Invocation | undefined {
    const isSystem = this.reader.moduleAt(this.stack.frames[position]!.context.ip)?.system;
    const activation = isSystem ? undefined : this.stack.at(position);
    return activation && new Invocation(this.stack, activation, this.helpers);
  }

  private nameAt(position: number): string | undefined {
    const frame = this.stack.frames[position];
    return frame && this.reader.placeOf(this.stack.siteOf(frame)).function;
  }

  /** Without ntdll's image or symbols, any place in it may be a wait. On x86 the system call itself is a frame above the wait. */
  get isBlocked(): boolean {
    const [top] = this.stack.frames;
    if (!top || this.reader.moduleAt(top.context.ip)?.name.toLowerCase() !== 'ntdll.dll') return false;
    const name = this.nameAt(0);
    return name === undefined || SYSTEM_WAIT.test(name.startsWith('Ki') ? (this.nameAt(1) ?? '') : name);
  }

  hasOnStack(address: bigint): boolean {
    const { frames } = this.stack;
    return frames.length > 0 && address >= frames[0]!.context.sp && address < frames.at(-1)!.context.sp;
  }

  /** The positions from the top down to the program's own code. */
  private get libraryPositions(): number[] {
    const own = this.stack.frames.findIndex(({ isOwn }) => isOwn);
    return [...this.stack.frames.keys()].slice(0, own < 0 ? DEEPEST_CALL : Math.min(own + 1, DEEPEST_CALL));
  }

  /** By the names of its frames alone: the outermost function that waits. */
  get namedCall(): SyncCall | undefined {
    return this.libraryPositions.map((position) => syncCall(this.nameAt(position))).findLast(isBlocking);
  }

  /** The objects of each call that waits, outermost first: std::thread::join waits by calling _Thrd_join, and so on inwards. */
  get awaitedCalls(): Awaited[][] {
    this.calls ??= this.isBlocked ? this.findCalls() : [];
    return this.calls;
  }

  private findCalls(): Awaited[][] {
    const found = this.libraryPositions.flatMap((position) => {
      const frame = this.invocationAt(position);
      if (!frame) return [];
      // An optimiser turns a function that ends with the wait into a jump, and that function is then on no stack.
      const isDirect = syncCall(frame.calleeName(frame.activation.at)) !== undefined;
      const jumps = isDirect ? [] : [...this.stack.tailCallsUnder(frame.activation)];
      const callers = [frame, ...jumps.map((activation) => new Invocation(this.stack, activation, this.helpers))];
      const [only, other] = callers.flatMap((invocation) => {
        const name = invocation.calleeName(invocation.activation.at);
        const call = syncCall(name);
        // std::lock waits for one of its arguments, and only the call inside it says which.
        return isBlocking(call) && !name?.startsWith('std::lock<') ? [{ invocation, call }] : [];
      });
      return only && !other ? [awaitedBy(only.invocation, only.call)] : [];
    });
    return found.reverse();
  }

  /** Its frames, and the function that ended by jumping to the wait. */
  get running(): Invocation[] {
    const jumpers = this.awaitedCalls.flatMap(([first]) =>
      first?.operand?.invocation.activation.frame ? [] : (first?.operand?.invocation ?? []),
    );
    return [...jumpers, ...this.frames];
  }

  /** A condition variable has woken it, and it cannot get its lock back. */
  get relocking(): SyncCall | undefined {
    const [first] = this.awaitedCalls[0] ?? [];
    if (first?.call.kind !== 'condition-variable') return undefined;
    const names = this.libraryPositions.map((position) => this.nameAt(position) ?? '');
    const inner = names.map(syncCall).findLast((call) => call?.action === 'acquire' && call.kind !== 'handle');
    // winpthreads' condition variable has critical sections of its own.
    if (inner?.kind === 'critical-section' && !names.some((name) => name.endsWith('ConditionVariableCS'))) return undefined;
    const isMicrosofts = first.operand?.invocation.calleeName(first.operand.use.at)?.match(/^(std::|_*Cnd_)/) && inner?.kind === 'srw-lock';
    return isMicrosofts ? syncCall('_Mtx_lock') : inner;
  }

  /** Some frame between the wait and the program's code may be a leftover. */
  get isUncertain(): boolean {
    return this.libraryPositions.some((position) => this.stack.frames[position]!.trust === 'scan');
  }

  /** It sleeps on a condition variable, and has let go of this lock until it wakes, or of one that is not known. */
  hasLent(lock: bigint): boolean {
    return this.awaitedCalls.flat().some(({ lent }) => lent?.length === 0 || lent?.includes(lock));
  }

  /** The one handle that the system call has, on x64. The registers keep a system call's arguments while it runs. */
  get systemHandle(): bigint | undefined {
    const { context } = this.stack.frames[0]!;
    const name = this.nameAt(0) ?? '';
    if (context.arch !== 'x64') return undefined;
    if (name.endsWith('WaitForSingleObject')) return registerIn(context, 'rcx');
    const isOne = name.endsWith('WaitForMultipleObjects') && registerIn(context, 'rcx') === 1n;
    return isOne ? readPointer(this.reader, registerIn(context, 'rdx')!) : undefined;
  }
}

const isBlocking = (call: SyncCall | undefined): call is SyncCall => call?.action === 'acquire' || call?.action === 'wait';

function handlesIn(invocation: Invocation, call: SyncCall, isTimed: boolean): Awaited[] {
  const { at, reader, pointerSize } = invocation.activation;
  const count = valueOf(invocation.argument(at, 0, DWORD_SIZE));
  const array = invocation.argument(at, 1);
  const start = valueOf(array);
  if (!array || !start || !count || count > MAXIMUM_WAIT_OBJECTS) return [];
  const needsAll = count === 1n || Boolean(valueOf(invocation.argument(at, 2, DWORD_SIZE)));
  return Array.from({ length: Number(count) }, (_, index) => {
    const address = start + BigInt(index * pointerSize);
    const operand = invocation.pointee(array.use, index * pointerSize);
    return { call, value: readPointer(reader, address), operand, places: [...storesOf(operand), address], mayEnd: isTimed || !needsAll };
  });
}

/** _Thrd_join takes a copy of the std::thread's handle and id: by address on x64, and as two arguments on x86. */
function joinedThread(invocation: Invocation, call: SyncCall, first: Operand): Awaited {
  const { at, reader } = invocation.activation;
  if (pointerSizeOf(reader) === 4) {
    const id = valueOf(invocation.argument(at, 1));
    return { call, places: storesOf(first), thread: id ? Number(id) : undefined };
  }
  const copy = valueOf(first);
  return { call, places: storesOf(invocation.pointee(first.use, 0)), thread: copy ? threadNamedBy(reader, call.record, copy) : undefined };
}

/** The standard library's wait mostly takes a std::unique_lock, which starts with the address of its mutex. */
function lockLentBy(invocation: Invocation): bigint[] {
  const { at, reader } = invocation.activation;
  const second = valueOf(invocation.argument(at, 1));
  if (!second) return [];
  return invocation.calleeName(at)?.startsWith('std::') ? [second, readPointer(reader, second) ?? second] : [second];
}

function awaitedBy(invocation: Invocation, call: SyncCall): Awaited[] {
  const { at, reader } = invocation.activation;
  const limit = call.timeout === undefined ? undefined : valueOf(invocation.argument(at, call.timeout, DWORD_SIZE));
  const isTimed = limit !== undefined && BigInt.asUintN(32, limit) !== INFINITE;
  if (call.isMultiple) return handlesIn(invocation, call, isTimed);
  const operand = invocation.argument(at, 0);
  if (operand && call.record === 'microsoft-thread') return [joinedThread(invocation, call, operand)];
  const value = valueOf(operand);
  if (call.isByValue) return [{ call, value, operand, places: storesOf(operand), mayEnd: isTimed }];
  const lent = call.kind === 'condition-variable' ? lockLentBy(invocation) : undefined;
  if (!value) return [{ call, operand, places: [], lent }];
  return [{ call, value, operand, places: [value], thread: threadNamedBy(reader, call.record, value), lent }];
}
