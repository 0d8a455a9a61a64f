// Works out the values that a function passed to its calls. The function may be running, or may have returned: a guard's constructor
// is long gone when its lock matters, but its arguments can still be worked out in its caller.
import { Activation, readFunction } from '../cause/activation';
import { argumentLocation, passedAs, type CallStack } from '../cause/call-stack';
import type { FunctionCode } from '../cause/data-flow';
import { registerAt, termsOf, type Location, type Term, type Use } from '../cause/definitions';
import type { Instruction } from '../cause/instruction';
import { moved } from '../cause/stack-layout';
import type { Routine } from '../debug-info/model';
import { readExact } from '../target-reader';
import { plainName } from './calls';

/** Unoptimised code goes through a guard, a mutex class and two or three adapters, each with a few moves. */
const DEEPEST_EVALUATION = 40;
/** In bytes. A choice: room for a guard, a lock class or an accessor with its checks, unoptimised. */
const LARGEST_HELPER = 0x300n;
/** A choice that bounds the time that a triage takes: each costs about a millisecond. */
const MOST_HELPERS = 1000;
/** Unoptimised, containers and streams are thousands of small functions that never touch a program's locks. */
const UNRELATED_LIBRARY = /^(std|__gnu_cxx)::(?!.*(lock|mutex|condition))/i;

/** The decoded small functions that running ones have called. The threads of a target share it. */
export type Helpers = Map<Routine, FunctionCode>;

/** A use, in the function that it belongs to. */
export interface Operand {
  invocation: Invocation;
  use: Use;
}

export class Invocation {
  // Each lock that is asked about goes over the same calls again.
  private readonly names = new Map<Instruction, string | undefined>();
  private readonly firstArguments = new Map<Instruction, bigint | undefined>();
  private readonly entered = new Map<Instruction, Invocation | undefined>();

  /** `calledAt` is given for a function that has returned. The stack knows who called one that is running. */
  constructor(
    readonly stack: CallStack,
    readonly activation: Activation,
    private readonly helpers: Helpers,
    private readonly calledAt?: { invocation: Invocation; call: Instruction },
  ) {}

  get calls(): Instruction[] {
    const { graph } = this.activation.code;
    return [...graph.instructions.filter(({ flow }) => flow === 'call'), ...graph.tailCalls];
  }

  calleeName(call: Instruction): string | undefined {
    if (!this.names.has(call)) this.names.set(call, this.findCalleeName(call));
    return this.names.get(call);
  }

  private findCalleeName(call: Instruction): string | undefined {
    const { code, flow, pointerSize } = this.activation;
    const { name } = code.callees.of(call);
    const target = name || call.target !== undefined ? undefined : this.activation.callTarget(call);
    if (!target) return name;
    // An optimiser loads an import's address once, for all its calls.
    const { location } = flow.source(target);
    if (location.kind !== 'memory' || location.operand.base) return undefined;
    return code.callees.of({ ...call, slot: BigInt.asUintN(8 * pointerSize, location.operand.displacement) }).name;
  }

  /** The function that a call went to, if it is a small one with symbols. */
  enter(call: Instruction): Invocation | undefined {
    if (!this.entered.has(call)) {
      const code = this.helperAt(call);
      const activation = code?.graph.entry && new Activation(this.stack.reader, code, code.graph.entry);
      this.entered.set(call, activation && new Invocation(this.stack, activation, this.helpers, { invocation: this, call }));
    }
    return this.entered.get(call);
  }

  /** As `enter`, for a search through all calls. */
  enterUnlessLibrary(call: Instruction): Invocation | undefined {
    return UNRELATED_LIBRARY.test(this.calleeName(call) ?? '') ? undefined : this.enter(call);
  }

  /** No more functions will be decoded, so a call that is not entered may have done anything. */
  get isOutOfTime(): boolean {
    return this.helpers.size >= MOST_HELPERS;
  }

  private helperAt(call: Instruction): FunctionCode | undefined {
    const { reader, callees } = this.stack;
    const { routine } = callees.of(call);
    if (!routine || routine.body.ranges.some(({ start, end }) => end - start > LARGEST_HELPER)) return undefined;
    if (!this.helpers.has(routine) && !this.isOutOfTime)
      this.helpers.set(routine, readFunction(reader, callees, routine, routine.start, true));
    const code = this.helpers.get(routine);
    return code?.graph.isPartial ? undefined : code;
  }

  private passed(call: Instruction, location: Location): Operand | undefined {
    const use = passedAs(new Activation(this.stack.reader, this.activation.code, call), location);
    return use && { invocation: this, use };
  }

  /** `size` is for an argument that is narrower than a pointer. */
  argument(call: Instruction, position: number, size = this.activation.pointerSize): Operand | undefined {
    const { arch } = this.activation.code;
    // An x86 method gets `this` in ecx.
    const isMethod = arch === 'x86' && /::.*::/.test(plainName(this.calleeName(call) ?? ''));
    if (isMethod && position === 0) return { invocation: this, use: registerAt(call, 'rcx', size) };
    return this.passed(call, { ...argumentLocation(arch, isMethod ? position - 1 : position), size });
  }

  firstArgument(call: Instruction): bigint | undefined {
    if (!this.firstArguments.has(call)) this.firstArguments.set(call, valueOf(this.argument(call, 0)));
    return this.firstArguments.get(call);
  }

  /** Where the caller put what this function found in `location`. */
  private received(location: Location): Operand | undefined {
    if (this.calledAt) return this.calledAt.invocation.passed(this.calledAt.call, location);
    const call = this.stack.callOf(this.activation);
    if (call.kind !== 'decoded') return undefined;
    return new Invocation(this.stack, call.caller, this.helpers).passed(call.caller.at, location);
  }

  /** One step back, across a call or a store: to the caller's argument, the callee's result, or what was stored. */
  earlier(use: Use): Operand | undefined {
    const { flow, pointerSize } = this.activation;
    const source = flow.source(use);
    const made = flow.madeBy(use);
    if (made?.kind === 'entry') return this.received(source.location);
    if (made?.kind === 'load') {
      const stored = flow.lastStore(source);
      return stored?.kind === 'copy' ? { invocation: this, use: stored.from } : undefined;
    }
    const callee = made?.kind === 'returned' ? this.enter(made.by) : undefined;
    const [exit, other] = callee?.activation.code.graph.instructions.filter((instruction) => instruction.flow === 'return') ?? [];
    return callee && exit && !other ? { invocation: callee, use: registerAt(exit, 'rax', pointerSize) } : undefined;
  }

  private total(terms: Term[], offset: bigint, depth: number): bigint | undefined {
    let sum = offset;
    for (const { use, scale } of terms) {
      const value = this.valueOf(use, depth + 1);
      if (value === undefined) return undefined;
      sum += BigInt.asIntN(8 * this.activation.flow.width(use), value) * scale;
    }
    return BigInt.asUintN(8 * this.activation.pointerSize, sum);
  }

  /** The address of a use that is in memory. */
  addressOf({ location, at }: Use, depth = 0): bigint | undefined {
    if (location.kind === 'register') return undefined;
    if (location.kind === 'slot') return this.activation.addressOf(location.slot);
    return this.total(termsOf(at, location.operand, this.activation.pointerSize), location.operand.displacement, depth);
  }

  /** Where nothing else tells, it takes memory to be as it was. That holds for what points at a lock while the lock is held. */
  valueOf(use: Use, depth = 0): bigint | undefined {
    if (depth > DEEPEST_EVALUATION) return undefined;
    const { activation } = this;
    const held = activation.valueOf(use);
    if (held !== undefined) return held;
    const made = activation.flow.madeBy(use);
    if (made?.kind === 'sum') return this.total(made.terms, made.offset, depth);
    const earlier = this.earlier(use);
    const before = earlier?.invocation.valueOf(earlier.use, depth + 1);
    if (before !== undefined) return before;
    if (made?.kind !== 'load') return activation.valueOf(use, true);
    const address = this.addressOf(activation.flow.source(use), depth);
    const bytes = address === undefined ? undefined : readExact(activation.reader, address, activation.flow.width(use));
    return bytes && Buffer.concat([bytes], 8).readBigUInt64LE();
  }

  /** What lies `offset` bytes behind a pointer into this function's frame. */
  pointee(pointer: Use, offset: number): Operand | undefined {
    const made = this.activation.flow.madeBy(pointer);
    if (made?.kind !== 'stack-address') return undefined;
    const location: Location = { kind: 'slot', slot: moved(made.slot, offset), size: this.activation.pointerSize };
    return { invocation: this, use: { location, at: pointer.at } };
  }
}

export const valueOf = (operand: Operand | undefined): bigint | undefined => operand?.invocation.valueOf(operand.use);

/** The operand, then each that it came from. */
export function trailOf(operand: Operand | undefined): Operand[] {
  const trail: Operand[] = [];
  for (let step = operand; step && trail.length < DEEPEST_EVALUATION; step = step.invocation.earlier(step.use)) trail.push(step);
  return trail;
}

/** The addresses that a value was read from on its way, the earliest first. */
export function storesOf(operand: Operand | undefined): bigint[] {
  const addresses = trailOf(operand).flatMap(({ invocation, use }) =>
    invocation.activation.flow.copies(use).flatMap((copy) => invocation.addressOf(copy) ?? []),
  );
  return addresses.reverse();
}
