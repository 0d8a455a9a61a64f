// Gives each place in a function's stack frame one name, however the stack pointer moves and whichever register addresses it.
import { VIRTUAL_FRAME, type Home } from '../debug-info/model';
import type { Callees } from './callees';
import type { FlowGraph } from './flow-graph';
import type { Instruction, MemoryOperand } from './instruction';

/**
 * `base` is ENTRY, the stack pointer when the function was entered, which points at the return address. After `alloca` or an
 * alignment the distance to that is unknown, and a new base begins.
 */
export interface Slot {
  base: string;
  offset: number;
}

export const ENTRY = 'entry';

export const moved = ({ base, offset }: Slot, distance: number): Slot => ({ base, offset: offset + distance });

/** How far `slot` lies above `from`, if that is known. */
export const distanceFrom = (from: Slot, slot: Slot): number | undefined =>
  from.base === slot.base ? slot.offset - from.offset : undefined;

/** The registers that a call may change. */
export const VOLATILE = { x86: ['rax', 'rcx', 'rdx'], x64: ['rax', 'rcx', 'rdx', 'r8', 'r9', 'r10', 'r11'] };

/** The registers that point into the frame. */
type Pointers = ReadonlyMap<string, Slot>;

const newBase = (register: string, at: Instruction): Slot => ({ base: `${register}@${at.address}`, offset: 0 });

export class StackLayout {
  /** Where the code takes an address in the frame. From then on, a callee or a pointer may write there. */
  readonly escapes: { slot: Slot; by: Instruction }[] = [];
  private readonly before = new Map<Instruction, Pointers>();
  /** The stack pointer after the prologue. */
  private readonly bottom: Slot;

  constructor(
    private readonly graph: FlowGraph,
    private readonly callees: Callees,
    private readonly arch: 'x86' | 'x64',
    hasFramePointer: boolean,
  ) {
    if (graph.entry) this.spread(graph.entry, new Map([['rsp', { base: ENTRY, offset: 0 }]]));
    let atLastCall: Pointers | undefined;
    for (const instruction of graph.instructions) {
      // An exception handler runs in the frame as it was at a call. Where the prologue is missing, nothing relates rbp to rsp.
      if (!this.before.has(instruction) && (graph.sideEntries.has(instruction) || instruction === graph.instructions[0])) {
        const registers = hasFramePointer ? ['rsp', 'rbp'] : ['rsp'];
        this.spread(instruction, new Map(registers.map((name) => [name, atLastCall?.get(name) ?? newBase(name, instruction)])));
      }
      if (instruction.flow === 'call') atLastCall = this.before.get(instruction) ?? atLastCall;
      this.noteEscape(instruction);
    }
    let lowest = 0;
    for (const pointers of this.before.values())
      if (pointers.get('rsp')?.base === ENTRY) lowest = Math.min(lowest, pointers.get('rsp')!.offset);
    this.bottom = { base: ENTRY, offset: lowest };
  }

  /** A register keeps its slot at a join only if every path agrees. Compiled code always agrees about the stack pointer. */
  private spread(start: Instruction, pointers: Pointers): void {
    const pending: [Instruction, Pointers][] = [[start, pointers]];
    for (let item = pending.pop(); item; item = pending.pop()) {
      const [instruction, arriving] = item;
      const known = this.before.get(instruction);
      const agrees = ([name, slot]: [string, Slot]): boolean =>
        name === 'rsp' || (arriving.has(name) && distanceFrom(slot, arriving.get(name)!) === 0);
      const merged = known ? new Map([...known].filter(agrees)) : arriving;
      if (known?.size === merged.size) continue;
      this.before.set(instruction, merged);
      const leaving = this.execute(instruction, merged);
      for (const next of this.graph.after(instruction)) pending.push([next, leaving]);
    }
  }

  private execute(instruction: Instruction, pointers: Pointers): Pointers {
    const isCall = instruction.flow === 'call';
    const changed = isCall ? [...VOLATILE[this.arch], 'rsp'] : instruction.writes;
    const result = this.resultOf(instruction);
    if (!result && !changed.some((name) => pointers.has(name))) return pointers;

    const after = new Map([...pointers].filter(([name]) => !changed.includes(name)));
    if (result) after.set(result.register, result.slot);
    if (!after.has('rsp')) {
      const change = isCall ? this.changeByCall(instruction) : instruction.stackChange || undefined;
      after.set('rsp', change === undefined ? newBase('rsp', instruction) : moved(pointers.get('rsp')!, change));
    }
    return after;
  }

  private changeByCall(call: Instruction): number | undefined {
    if (this.arch === 'x64') return 0;
    const [next] = this.graph.after(call);
    const callerCleansUp = next?.mnemonic === 'Add' && next.writes.includes('rsp');
    return this.callees.bytesPopped(call) ?? (callerCleansUp ? 0 : undefined);
  }

  /** The register that the instruction points into the frame, if any. */
  private resultOf(instruction: Instruction): { register: string; slot: Slot } | undefined {
    const { mnemonic } = instruction;
    const [target, source] = instruction.operands;
    if (target?.kind !== 'register' || !source || target.size < (this.arch === 'x86' ? 4 : 8)) return undefined;
    let slot: Slot | undefined;
    if (mnemonic === 'Lea' && source.kind === 'memory') slot = this.slotOf(instruction, source);
    else if (mnemonic === 'Mov' && source.kind === 'register') slot = this.pointedAtBy(instruction, source.name);
    else if (mnemonic === 'Add' || mnemonic === 'Sub') {
      const from = this.pointedAtBy(instruction, target.name);
      const amount = source.kind === 'immediate' ? source.value : from && this.probedSize(instruction);
      if (from && amount !== undefined) slot = moved(from, Number(BigInt.asIntN(32, mnemonic === 'Add' ? amount : -amount)));
    }
    return slot && { register: target.name, slot };
  }

  /** A frame larger than a page is made by `mov eax, size; call __chkstk; sub rsp, rax`. */
  private probedSize(subtraction: Instruction): bigint | undefined {
    if (!subtraction.writes.includes('rsp')) return undefined;
    for (const { mnemonic, writes, operands } of this.graph.straightBefore(subtraction))
      if (writes.includes('rax')) return mnemonic === 'Mov' && operands[1]?.kind === 'immediate' ? operands[1].value : undefined;
    return undefined;
  }

  private noteEscape(by: Instruction): void {
    for (const [position, operand] of by.operands.entries()) {
      let slot: Slot | undefined;
      if (operand.kind === 'register' && (position > 0 || by.mnemonic === 'Push')) slot = this.pointedAtBy(by, operand.name);
      else if (operand.kind === 'memory' && (operand.index || by.mnemonic === 'Lea'))
        slot = this.slotOf(by, { ...operand, index: undefined });
      const setsUpFrame = by.mnemonic !== 'Push' && (by.writes.includes('rbp') || by.writes.includes('rsp'));
      if (slot && !setsUpFrame) this.escapes.push({ slot, by });
    }
  }

  /** What a register points at, just before the instruction. */
  pointedAtBy(at: Instruction, register: string): Slot | undefined {
    return this.before.get(at)?.get(register);
  }

  slotOf(at: Instruction, { base, index, displacement }: MemoryOperand): Slot | undefined {
    const from = base && !index ? this.pointedAtBy(at, base) : undefined;
    return from && moved(from, Number(displacement));
  }

  /** Where a variable's home in memory starts. */
  slotOfHome(at: Instruction, { register, offset }: Home): Slot | undefined {
    if (offset === undefined) return undefined;
    let from = this.pointedAtBy(at, register);
    if (register === VIRTUAL_FRAME) from = this.virtualFrame(at);
    // Homes are given as they are after the prologue, even while it runs.
    else if (register === 'rsp' && this.arch === 'x64' && from?.base === ENTRY) from = this.bottom;
    return from && moved(from, offset);
  }

  /** In a function that aligns its stack, it is the stack pointer just after that. */
  private virtualFrame(at: Instruction): Slot | undefined {
    if (!this.graph.entry) return undefined;
    const alignment = this.graph.instructions.find(({ mnemonic, writes }) => mnemonic === 'And' && writes.includes('rsp'));
    return alignment && alignment.address < at.address ? newBase('rsp', alignment) : { base: ENTRY, offset: 0 };
  }
}
