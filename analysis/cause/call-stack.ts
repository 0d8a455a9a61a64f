// The activations on a thread's stack, and how each was called. Their code is decoded only when a value leads there.
import type { Trust } from '../../reports/schema';
import type { Routine } from '../debug-info/model';
import { pointerSizeOf, type TargetReader } from '../target-reader';
import { Activation, readFunction, type FrameState, type SourcePlace } from './activation';
import { Callees, type Callee } from './callees';
import { registerAt, type Location, type Use } from './definitions';
import { ENTRY, moved } from './stack-layout';

export interface StackFrame extends FrameState {
  trust: Trust;
  /** It, or a function inlined at its instruction, is the program's own and not a library's. */
  isOwn: boolean;
}

export type Call =
  /** Without `isCertain`, the call went through a pointer, and perhaps to another function that then jumped to this one. */
  | { kind: 'decoded'; caller: Activation; isCertain: boolean }
  /** The caller's code or symbols are missing. */
  | { kind: 'unread'; place: SourcePlace }
  | { kind: 'unknown' };

export const ARGUMENT_REGISTERS = { x86: ['rcx', 'rdx'], x64: ['rcx', 'rdx', 'r8', 'r9'] };
/** Longer chains of tail calls are rare, and each link costs the decoding of a function. */
const MOST_TAIL_CALLS = 3;

/** Where a callee finds an argument of the C calling convention. */
export function argumentLocation(arch: 'x86' | 'x64', position: number): Location {
  const size = pointerSizeOf({ arch });
  const name = arch === 'x64' ? ARGUMENT_REGISTERS.x64[position] : undefined;
  return name ? { kind: 'register', name, offset: 0, size } : { kind: 'slot', slot: { base: ENTRY, offset: size * (position + 1) }, size };
}

/** The same for a method, whose `this` is argument 0. On x86 that alone is in a register. */
export function methodArgument(arch: 'x86' | 'x64', position: number): Location {
  if (arch === 'x64') return argumentLocation(arch, position);
  return position === 0 ? { kind: 'register', name: 'rcx', offset: 0, size: 4 } : argumentLocation(arch, position - 1);
}

/** From where a callee found a value on entry to where its caller put it. */
export function passedAs(caller: Activation, location: Location, at = caller.at): Use | undefined {
  const { code, pointerSize } = caller;
  if (location.kind === 'register') return registerAt(at, location.name, location.size);
  const top = code.layout.pointedAtBy(at, 'rsp');
  if (location.kind !== 'slot' || location.slot.base !== ENTRY || !top) return undefined;
  // A call pushes a return address, and a tail call leaves the one that is there.
  return { location: { ...location, slot: moved(top, location.slot.offset - (at.flow === 'call' ? pointerSize : 0)) }, at };
}

export class CallStack {
  readonly callees: Callees;
  private readonly activations = new Map<number, Activation | undefined>();
  /** For each activation: its place in `frames`, or else the one that it was called by. */
  private readonly links = new Map<Activation, number | Activation>();

  constructor(
    readonly reader: TargetReader,
    readonly frames: StackFrame[],
  ) {
    this.callees = new Callees(reader);
  }

  /** An address inside the instruction that a frame is at. */
  siteOf({ context, trust }: StackFrame): bigint {
    return trust === 'context' ? context.ip : context.ip - 1n;
  }

  /** Absent without the function's symbols, or without the code that the frame is at. */
  at(position: number): Activation | undefined {
    if (!this.activations.has(position)) this.activations.set(position, this.read(position));
    return this.activations.get(position);
  }

  private read(position: number): Activation | undefined {
    this.reader.checkCancelled();
    const frame = this.frames[position];
    const routine = frame && this.reader.routineAt(this.siteOf(frame));
    if (!frame || !routine || this.reader.readCode(this.siteOf(frame), 1).length === 0) return undefined;
    const isInterrupted = frame.trust === 'context';
    const code = readFunction(this.reader, this.callees, routine, this.siteOf(frame), isInterrupted);
    const at = code.graph.holding(this.siteOf(frame));
    const isThere = isInterrupted ? at?.address === frame.context.ip : at?.flow === 'call' && at.next === frame.context.ip;
    if (!at || !isThere) return undefined;
    const activation = new Activation(this.reader, code, at, frame);
    this.links.set(activation, position);
    return activation;
  }

  /** What the activation is calling. The target of a pointer is taken from the memory that is left. */
  calleeOf(caller: Activation): Callee {
    const direct = this.callees.of(caller.at);
    if (direct.name || caller.at.target !== undefined) return direct;
    const target = caller.callTarget();
    const address = target && caller.valueOf(target, true);
    return address && this.reader.moduleAt(address) ? this.callees.at(address) : {};
  }

  /** The functions that `caller` may have entered and that then left by a jump, each at such a jump. They have no frames. */
  *tailCallsUnder(caller: Activation, visited: Routine[] = []): Generator<Activation> {
    const { routine } = this.calleeOf(caller);
    if (!routine || visited.includes(routine) || visited.length === MOST_TAIL_CALLS) return;
    const code = readFunction(this.reader, this.callees, routine, routine.start, true);
    for (const jump of code.graph.isPartial ? [] : code.graph.tailCalls) {
      const activation = new Activation(this.reader, code, jump);
      this.links.set(activation, caller);
      yield activation;
      yield* this.tailCallsUnder(activation, [...visited, routine]);
    }
  }

  callOf(activation: Activation): Call {
    const link = this.links.get(activation)!;
    if (link instanceof Activation) return { kind: 'decoded', caller: link, isCertain: true };
    const frame = this.frames[link + 1];
    if (!frame || frame.trust === 'context') return { kind: 'unknown' };
    const caller = this.at(link + 1);
    if (!caller) {
      const place = this.reader.placesAt(this.siteOf(frame))[0];
      return frame.trust === 'scan'
        ? { kind: 'unknown' }
        : { kind: 'unread', place: { function: place?.function, file: place?.file, line: place?.line } };
    }

    const { start } = activation.code.routine;
    const { address } = this.calleeOf(caller);
    if (address === start || address === undefined) return { kind: 'decoded', caller, isCertain: address === start };
    const [jumper, other] = [...this.tailCallsUnder(caller)].filter((candidate) => this.calleeOf(candidate).address === start);
    return jumper && !other ? { kind: 'decoded', caller: jumper, isCertain: true } : { kind: 'unknown' };
  }
}
