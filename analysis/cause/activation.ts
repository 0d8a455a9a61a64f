// One running function: its code, the instruction that it is at, and what its registers and frame still hold.
import { scopesAt, type Routine, type Scope } from '../debug-info/model';
import { isRuntime } from '../diagnosis/ownership';
import { CONTEXTS, type Context } from '../stack/context';
import type { KnownRegisters } from '../stack/known-registers';
import { pointerSizeOf, readExact, type Place, type TargetReader } from '../target-reader';
import type { Callees } from './callees';
import { DataFlow, type FunctionCode } from './data-flow';
import { registerAt, termsOf, useOf, type Location, type Term, type Use } from './definitions';
import { FlowGraph } from './flow-graph';
import type { Instruction, X86 } from './instruction';
import { distanceFrom, StackLayout, VOLATILE, type Slot } from './stack-layout';

/** What is left of an activation. One that ended in a tail call has left nothing. */
export interface FrameState {
  context: Context;
  /** In a caller's frame, most of the context's registers are leftovers of its callees. */
  registers: Pick<KnownRegisters, 'has'>;
  /** The report's number for the function itself. Those inlined at this instruction have the numbers below. */
  index: number;
}

export type SourcePlace = Pick<Place, 'function' | 'file' | 'line'>;

const PRESERVED = { x86: ['rbx', 'rsi', 'rdi', 'rbp'], x64: ['rbx', 'rsi', 'rdi', 'rbp', 'r12', 'r13', 'r14', 'r15'] };
/** Deeper arithmetic than this is not worth evaluating. */
const DEEPEST_EVALUATION = 6;

const depthOf = (scope: Scope): number => (scope.parent ? 1 + depthOf(scope.parent) : 0);

const nameOn = (arch: string, register: string): string => (arch === 'x86' ? register.replace(/^r/, 'e') : register);

export function registerIn({ arch, bytes }: Context, name: string): bigint | undefined {
  return CONTEXTS[arch].registers[nameOn(arch, name)]?.read(bytes);
}

/** Older compilers do not say. Unoptimised code of theirs loads nothing into the registers that outlive a call. */
function looksOptimized({ instructions }: FlowGraph, arch: X86): boolean {
  const kept = PRESERVED[arch].filter((name) => name !== 'rbp');
  return instructions.some(({ mnemonic, operands: [target, source] }) => {
    const fromStackPointer = source?.kind === 'register' && source.name === 'rsp';
    return mnemonic === 'Mov' && target?.kind === 'register' && kept.includes(target.name) && !fromStackPointer;
  });
}

export function readFunction(reader: TargetReader, callees: Callees, routine: Routine, anchor: bigint, isExact: boolean): FunctionCode {
  const arch = reader.arch as X86;
  const graph = new FlowGraph(reader, callees, routine, anchor, isExact);
  const hasFramePointer = routine.variables.some(({ homes }) => homes.some((home) => home.register === 'rbp' && home.offset !== undefined));
  const layout = new StackLayout(graph, callees, arch, hasFramePointer);
  return { arch, routine, graph, layout, callees, optimized: routine.optimized ?? looksOptimized(graph, arch) };
}

export class Activation {
  readonly flow: DataFlow;
  readonly pointerSize: number;

  constructor(
    readonly reader: TargetReader,
    readonly code: FunctionCode,
    readonly at: Instruction,
    readonly frame?: FrameState,
  ) {
    this.flow = new DataFlow(code);
    this.pointerSize = pointerSizeOf(reader);
  }

  scopesAt(instruction: Instruction): Scope[] {
    return scopesAt(this.code.routine, instruction.address);
  }

  /** The line that an instruction belongs to, as one of the functions that share it sees it. */
  placeIn(scope: Scope, instruction: Instruction): SourcePlace {
    const scopes = this.scopesAt(instruction);
    const places = this.reader.placesAt(instruction.address);
    const place = places.length === scopes.length ? places[scopes.indexOf(scope)] : undefined;
    return { function: place?.function ?? scope.name, file: place?.file, line: place?.line };
  }

  /** The scopes at an instruction that are the program's own and not a library's, innermost first. */
  ownScopesAt(instruction: Instruction): Scope[] {
    if (this.reader.moduleAt(instruction.address)?.system) return [];
    return this.scopesAt(instruction).filter((scope) => !isRuntime(this.placeIn(scope, instruction)));
  }

  /** In the innermost function of the program's own. */
  placeOf(instruction: Instruction): SourcePlace {
    return this.placeIn(this.ownScopesAt(instruction)[0] ?? this.code.routine.body, instruction);
  }

  frameIndexOf(scope: Scope): number | undefined {
    const isOnStack = this.frame && this.reader.placesAt(this.at.address).length > depthOf(scope);
    return isOnStack ? this.frame.index - depthOf(scope) : undefined;
  }

  /** The value of an instruction's operand. */
  operand(position: number, at = this.at): Use | undefined {
    return useOf(this.code.layout, at, at.operands[position]);
  }

  /** Where an indirect call or jump goes. */
  callTarget(call = this.at): Use | undefined {
    return this.code.callees.isGuardDispatch(call) ? registerAt(call, 'rax', this.pointerSize) : this.operand(0, call);
  }

  /** The general registers that still hold this activation's values. */
  private get knownRegisters(): string[] {
    const { arch } = this.code;
    return [...VOLATILE[arch], ...PRESERVED[arch]].filter((name) => this.frame?.registers.has(nameOn(arch, name)));
  }

  /** It was stopped at its instruction, and is not waiting for a callee. */
  private get isInterrupted(): boolean {
    return this.frame?.context.ip === this.at.address;
  }

  addressOf(slot: Slot): bigint | undefined {
    const { frame, code, at } = this;
    // Walking an x86 stack restores ebp, and leaves esp wherever the callee's way of returning would.
    const anchors = code.arch === 'x86' && !this.isInterrupted ? this.knownRegisters : ['rsp', ...this.knownRegisters];
    for (const register of frame ? anchors : []) {
      const from = code.layout.pointedAtBy(at, register);
      const distance = from && distanceFrom(from, slot);
      if (distance !== undefined) return registerIn(frame!.context, register)! + BigInt(distance);
    }
    return undefined;
  }

  private readNumber(address: bigint | undefined, size: number): bigint | undefined {
    const bytes =
      address === undefined || size > 8 ? undefined : readExact(this.reader, BigInt.asUintN(this.pointerSize * 8, address), size);
    return bytes && Buffer.concat([bytes], 8).readBigUInt64LE();
  }

  /** What a location held when the function reached its instruction. */
  private contentsOf(location: Location, mayBeStale: boolean): bigint | undefined {
    if (location.kind === 'register')
      return this.knownRegisters.includes(location.name) ? registerIn(this.frame!.context, location.name) : undefined;
    if (location.kind === 'memory') return undefined;
    const calleeMayWrite = !this.isInterrupted && (this.flow.exposedBy(location.slot).length > 0 || !this.isReadBack(location.slot));
    return calleeMayWrite && !mayBeStale ? undefined : this.readNumber(this.addressOf(location.slot), location.size);
  }

  /** A slot that the function only writes is an argument of a call, and belongs to the callee. */
  private isReadBack(slot: Slot): boolean {
    const { graph, layout } = this.code;
    return graph.instructions.some((instruction) =>
      instruction.accesses.some((access) => {
        const read = access.isWrite || instruction.stackChange > 0 ? undefined : layout.slotOf(instruction, access);
        return read !== undefined && distanceFrom(read, slot) === 0;
      }),
    );
  }

  private total(terms: Term[], offset: bigint, mayBeStale: boolean, depth: number): bigint | undefined {
    let sum = offset;
    for (const { use, scale } of terms) {
      const value = this.valueOf(use, mayBeStale, depth + 1);
      if (value === undefined) return undefined;
      sum += BigInt.asIntN(8 * this.flow.width(use), value) * scale;
    }
    return sum;
  }

  /**
   * The number that a use had, in its `width`, if a register or slot still holds it or it can be worked out.
   * `mayBeStale` also reads memory that may have been written since.
   */
  valueOf(use: Use, mayBeStale = false, depth = 0): bigint | undefined {
    if (depth > DEEPEST_EVALUATION) return undefined;
    const { flow, at } = this;
    const width = flow.width(use);
    const identity = flow.identity(use);
    const registers = this.knownRegisters.map((name) => registerAt(at, name, width).location);
    for (const location of [...flow.copies(use).map((copy) => copy.location), ...registers]) {
      const holder = { location, at };
      const holds =
        location.kind !== 'memory' && flow.identity(holder) === identity && flow.width(holder) >= width && !flow.isClobbered(holder);
      const contents = holds ? this.contentsOf(location, mayBeStale) : undefined;
      if (contents !== undefined) return BigInt.asUintN(8 * width, contents);
    }

    const source = flow.source(use);
    const made = flow.madeBy(use);
    let value: bigint | undefined;
    if (made?.kind === 'constant') value = made.value;
    else if (made?.kind === 'stack-address') value = this.addressOf(made.slot);
    else if (made?.kind === 'sum') value = this.total(made.terms, made.offset, mayBeStale, depth);
    else if (source.location.kind === 'memory' && mayBeStale) {
      const { operand } = source.location;
      value = this.readNumber(this.total(termsOf(source.at, operand, this.pointerSize), operand.displacement, true, depth), width);
    }
    return value === undefined ? undefined : BigInt.asUintN(8 * width, value);
  }
}
