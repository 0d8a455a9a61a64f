// Reaching definitions, found on demand: which instructions may have been the last to write a value, along every path to it.
import type { Routine } from '../debug-info/model';
import type { Callees } from './callees';
import { define, registerAt, useOf, type Definition, type Location, type Use } from './definitions';
import type { FlowGraph } from './flow-graph';
import type { Instruction, MemoryOperand } from './instruction';
import { distanceFrom, VOLATILE, type Slot, type StackLayout } from './stack-layout';

/** A temporary has no record of its size. Few that are passed by address are larger than this. */
const LARGEST_TEMPORARY = 64;
/** Where a callee may leave its result. x86 returns 64 bits in edx:eax. */
const RESULTS = { x86: ['rax', 'rdx', 'zmm0'], x64: ['rax', 'zmm0'] };

export interface FunctionCode {
  arch: 'x86' | 'x64';
  routine: Routine;
  graph: FlowGraph;
  layout: StackLayout;
  callees: Callees;
  optimized: boolean;
}

function keyOf(location: Location): string {
  if (location.kind === 'register') return `${location.name}+${location.offset}`;
  return location.kind === 'slot' ? `${location.slot.base}+${location.slot.offset}` : `memory+${location.operand.displacement}`;
}

export const useKey = ({ location, at }: Use): string => `${keyOf(location)}:${location.size}@${at.address}`;

const overlaps = (distance: number, written: number, size: number): boolean => distance < written && distance + size > 0;

export class DataFlow {
  private readonly definitions = new Map<string, Definition[]>();
  private readonly chains = new Map<string, Use[]>();
  private readonly exposures = new Map<string, Instruction[]>();

  constructor(private readonly code: FunctionCode) {}

  private get pointerSize(): number {
    return this.code.arch === 'x86' ? 4 : 8;
  }

  /** The instructions that take the address of the object that a slot is part of. */
  exposedBy(slot: Slot): Instruction[] {
    const key = keyOf({ kind: 'slot', slot, size: 0 });
    if (!this.exposures.has(key)) {
      const exposing = this.code.layout.escapes.filter((escape) => {
        const object = this.objectAt(escape.slot, escape.by);
        const distance = distanceFrom(object?.start ?? escape.slot, slot);
        if (distance === undefined || distance < 0) return false;
        return object ? distance < object.size : distance < LARGEST_TEMPORARY && !this.objectAt(slot, escape.by);
      });
      this.exposures.set(
        key,
        exposing.map(({ by }) => by),
      );
    }
    return this.exposures.get(key)!;
  }

  /** The largest variable that ever lies over the slot. */
  private objectAt(slot: Slot, at: Instruction): { start: Slot; size: number } | undefined {
    let found: { start: Slot; size: number } | undefined;
    for (const variable of this.code.routine.variables) {
      for (const home of variable.homes) {
        const start = home.piece === undefined ? this.code.layout.slotOfHome(at, home) : undefined;
        const distance = start && distanceFrom(start, slot);
        if (!start || distance === undefined || distance < 0) continue;
        const { size } = variable.type;
        if (distance < size && size > (found?.size ?? 0)) found = { start, size };
      }
    }
    return found;
  }

  private writeToRegister(by: Instruction, { name, offset, size }: Extract<Location, { kind: 'register' }>): Definition[] | undefined {
    // Code that reads any other register after a call knows that the callee keeps it.
    if (by.flow === 'call') {
      if (!RESULTS[this.code.arch].includes(name) || this.code.callees.keepsRegisters(by)) return undefined;
      return [{ kind: name === 'rax' ? 'returned' : 'computed', by }];
    }
    if (!by.writes.includes(name)) return undefined;
    const [target] = by.operands;
    if (by.mnemonic === 'Cdqe') return define(this.code.layout, by, offset, size);
    // Writing 32 bits clears the rest of a register, and writing fewer does not.
    const fills = target?.kind === 'register' && target.name === name && (target.size >= 4 || target.size >= size);
    return fills ? define(this.code.layout, by, offset, Math.min(size, target.size)) : [{ kind: 'computed', by }];
  }

  private stored(by: Instruction, distance: number, written: number, size: number): Definition[] {
    return distance >= 0 && distance + size <= written ? define(this.code.layout, by, distance, size) : [{ kind: 'computed', by }];
  }

  /** The instruction may have the address that `escape` took. */
  private mayUse(instruction: Instruction, escape: Instruction): boolean {
    const { graph, callees, arch } = this.code;
    // An address that is only the argument of memset or its kin is forgotten after that call.
    const isArgument = escape.mnemonic === 'Push' || VOLATILE[arch].includes(escape.writes[0] ?? '');
    let next: Instruction | undefined = escape;
    while (next?.flow === 'next' && !(next.accesses.some(({ isWrite }) => isWrite) && arch === 'x64')) [next] = graph.after(next);
    if (isArgument && next?.flow === 'call' && callees.keepsNoPointer(next)) return instruction === next;
    return escape === instruction || graph.reaches(escape, instruction);
  }

  private writeToSlot(by: Instruction, slot: Slot, size: number): Definition[] | undefined {
    const { layout, callees } = this.code;
    const store = by.flow === 'call' ? undefined : by.accesses.find(({ isWrite }) => isWrite);
    const target = store?.size ? layout.slotOf(by, store) : undefined;
    if (store && target) {
      const distance = distanceFrom(target, slot);
      return distance !== undefined && overlaps(distance, store.size, size) ? this.stored(by, distance, store.size, size) : undefined;
    }
    if (by.flow !== 'call' && !store?.base) return undefined;
    const isExposed = this.exposedBy(slot).some((escape) => this.mayUse(by, escape));
    return isExposed && !(by.flow === 'call' && callees.keepsRegisters(by)) ? [{ kind: 'may-write', by }] : undefined;
  }

  private writeToMemory(by: Instruction, operand: MemoryOperand, { at, location: { size } }: Use): Definition[] | undefined {
    if (by.flow === 'call') return [{ kind: 'may-write', by }];
    const store = by.accesses.find(({ isWrite }) => isWrite);
    if (!store || this.code.layout.slotOf(by, store)) return undefined;
    const partOf = (where: Instruction, register?: string): string | undefined =>
      register && this.identity(registerAt(where, register, this.pointerSize));
    const sameObject =
      partOf(by, store.base) === partOf(at, operand.base) &&
      partOf(by, store.index) === partOf(at, operand.index) &&
      store.scale === operand.scale;
    if (!sameObject || !store.size) return [{ kind: 'may-write', by }];
    const distance = Number(operand.displacement - store.displacement);
    return overlaps(distance, store.size, size) ? this.stored(by, distance, store.size, size) : undefined;
  }

  private writeBy(by: Instruction, use: Use): Definition[] | undefined {
    const { location } = use;
    if (location.kind === 'register') return this.writeToRegister(by, location);
    return location.kind === 'slot' ? this.writeToSlot(by, location.slot, location.size) : this.writeToMemory(by, location.operand, use);
  }

  /**
   * Whether the condition of a branch or a conditional move held, given that `use` had this value.
   * Only a comparison of that very value with a constant, for equality, is understood.
   */
  private conditionHeld(conditional: Instruction, use: Use, value: bigint): boolean | undefined {
    if (conditional.condition !== 'e' && conditional.condition !== 'ne') return undefined;
    for (const earlier of this.code.graph.straightBefore(conditional)) {
      if (earlier.flow === 'call') return undefined;
      if (!earlier.setsFlags) continue;
      const [left, right] = earlier.operands;
      const testsItself =
        earlier.mnemonic === 'Test' && left?.kind === 'register' && right?.kind === 'register' && left.name === right.name;
      const other = earlier.mnemonic === 'Cmp' && right?.kind === 'immediate' ? right.value : undefined;
      const compared = testsItself || other !== undefined ? useOf(this.code.layout, earlier, left) : undefined;
      if (!compared || this.identity(compared) !== this.identity(use)) return undefined;
      const bits = 8 * Math.min(this.width(compared), use.location.size);
      const isEqual = BigInt.asUintN(bits, value) === BigInt.asUintN(bits, other ?? 0n);
      return isEqual === (conditional.condition === 'e');
    }
    return undefined;
  }

  private search(use: Use, value?: bigint): Definition[] {
    const { graph, optimized } = this.code;
    const { location } = use;
    const found: Definition[] = [];
    const ends = new Set<'entry' | 'unseen'>();
    const examined = new Set<Instruction>();
    // Unoptimised code keeps nothing in a register from one statement to the next.
    const outlivesStatement = optimized || location.kind !== 'register';

    const isFeasible = (from: Instruction, to: Instruction): boolean => {
      if (value === undefined || from.flow !== 'branch' || from.target === from.next) return true;
      const taken = this.conditionHeld(from, { location, at: from }, value);
      return taken === undefined || taken === (to.address === from.target);
    };
    const feasibleMoves = (move: Instruction, both: Definition[]): Definition[] =>
      both.filter((definition, position) => {
        const held = value !== undefined && definition.kind === 'copy' ? this.conditionHeld(move, definition.from, value) : undefined;
        return held === undefined || held === (position === 0);
      });

    const pending = [use.at];
    for (let instruction = pending.pop(); instruction; instruction = pending.pop()) {
      if (instruction === graph.entry) ends.add('entry');
      if (graph.sideEntries.has(instruction) || (outlivesStatement && graph.statements.has(instruction))) ends.add('unseen');
      for (const earlier of graph.before(instruction)) {
        if (examined.has(earlier) || !isFeasible(earlier, instruction)) continue;
        examined.add(earlier);
        const written = this.writeBy(earlier, use);
        if (written) found.push(...(earlier.condition ? feasibleMoves(earlier, written) : written));
        else pending.push(earlier);
      }
    }
    if (found.length === 0 && ends.size === 0 && value === undefined) ends.add('unseen');
    return [...found, ...[...ends].map((kind) => ({ kind }))];
  }

  /** With `value`, the paths that a test of it rules out are left out. */
  definitionsOf(use: Use, value?: bigint): Definition[] {
    const { location, at } = use;
    if (location.kind === 'memory') return [{ kind: 'load' }];
    const slot = location.kind === 'register' ? this.code.layout.pointedAtBy(at, location.name) : undefined;
    if (slot) return [{ kind: 'stack-address', slot }];
    if (value !== undefined) return this.search(use, value);
    const key = useKey(use);
    if (!this.definitions.has(key)) this.definitions.set(key, this.search(use));
    return this.definitions.get(key)!;
  }

  /** A call has run since the register was set, and may have changed it. Code that reads the register knows better. */
  isClobbered({ location, at }: Use): boolean {
    const { graph, arch } = this.code;
    if (location.kind !== 'register' || !VOLATILE[arch].includes(location.name)) return false;
    const earlier = new Set(graph.before(at));
    for (const instruction of earlier) {
      if (this.writeToRegister(instruction, location)) continue;
      if (instruction.flow === 'call') return true;
      for (const each of graph.before(instruction)) earlier.add(each);
    }
    return false;
  }

  /** Nothing can have written to this memory outside the frame since the function was entered. */
  isAsOnEntry(use: Use): boolean {
    return this.search(use).every(({ kind }) => kind === 'entry');
  }

  /** For memory outside the frame: the store of this function that nothing can have replaced since. */
  lastStore(use: Use): Definition | undefined {
    const [only, other] = this.search(use);
    return !other && only?.by && only.kind !== 'may-write' ? only : undefined;
  }

  /** Where all paths are copies of one value, as when a register is spilled on some of them: the first use of that value. */
  private commonSource(start: Use): Use | undefined {
    const uses = new Map([[useKey(start), start]]);
    const sources = new Map<string, Use>();
    for (const use of uses.values()) {
      const definitions = this.definitionsOf(use);
      for (const definition of definitions) {
        if (definition.kind === 'copy') uses.set(useKey(definition.from), definition.from);
        else if (definitions.length === 1) sources.set(this.sourceKey(use), use);
        else sources.set(this.definitionKey(use, definition), sources.get(this.definitionKey(use, definition)) ?? start);
      }
      if (sources.size > 1) return undefined;
    }
    const [source] = sources.values();
    return source === start ? undefined : source;
  }

  /** The use, then each that it is certainly a copy of, latest first. */
  copies(use: Use): Use[] {
    const key = useKey(use);
    if (!this.chains.has(key)) {
      const chain = new Map([[key, use]]);
      for (const link of chain.values()) {
        const [first, second] = this.definitionsOf(link);
        const copied = first?.kind === 'copy' ? first.from : undefined;
        const from = second ? this.commonSource(link) : copied;
        if (from) chain.set(useKey(from), from);
      }
      this.chains.set(key, [...chain.values()]);
    }
    return this.chains.get(key)!;
  }

  /** The earliest use that this one is certainly a copy of. */
  source(use: Use): Use {
    return this.copies(use).at(-1)!;
  }

  /** How the value was made, if all paths agree. */
  madeBy(use: Use): Definition | undefined {
    const [only, other] = this.definitionsOf(this.source(use));
    return other ? undefined : only;
  }

  /** How many bytes of the value were carried all the way. */
  width(use: Use): number {
    return Math.min(...this.copies(use).map(({ location }) => location.size));
  }

  private definitionKey({ location, at }: Use, definition: Definition): string {
    if (definition.kind === 'stack-address') return `&${definition.slot.base}+${definition.slot.offset}`;
    const isUnique = definition.kind === 'load' || definition.kind === 'unseen';
    return `${keyOf(location)}=${definition.kind}@${isUnique ? at.address : definition.by?.address}`;
  }

  private sourceKey(use: Use): string {
    const keys = this.definitionsOf(use).map((definition) => this.definitionKey(use, definition));
    return keys.sort().join();
  }

  /** Two uses with the same identity hold the same value. */
  identity(use: Use): string {
    return this.sourceKey(this.source(use));
  }
}
