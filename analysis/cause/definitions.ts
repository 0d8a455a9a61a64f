// What one instruction puts in a register or in memory.
import type { Instruction, MemoryOperand, Operand } from './instruction';
import { moved, type Slot, type StackLayout } from './stack-layout';

/** `offset` picks a part of a vector register, through which compilers copy structures. `memory` is any that is not in the frame. */
export type Location =
  | { kind: 'register'; name: string; offset: number; size: number }
  | { kind: 'slot'; slot: Slot; size: number }
  | { kind: 'memory'; operand: MemoryOperand; size: number };

/** The value that a location holds just before an instruction runs. */
export interface Use {
  location: Location;
  at: Instruction;
}

export interface Term {
  use: Use;
  scale: bigint;
}

/** One way in which a location may have got its value. */
export type Definition =
  | { kind: 'copy'; from: Use; by: Instruction }
  | { kind: 'constant'; value: bigint; by: Instruction }
  | { kind: 'sum'; terms: Term[]; offset: bigint; by: Instruction }
  | { kind: 'stack-address'; slot: Slot; by?: undefined }
  /** `may-write`: a call or a store through a pointer, which may have changed it. */
  | { kind: 'returned' | 'computed' | 'may-write'; by: Instruction }
  /** `entry`: it is as the caller left it. `unseen`: code that is not in the graph set it. `load`: it is memory outside the frame. */
  | { kind: 'entry' | 'unseen' | 'load'; by?: undefined };

const MOVES = /^(Mov|Movsxd?|Movzx|V?[Mm]ov([dq]|[au]p[sd]|dq[au]|s[sd]|lp[sd]))$/;
/** With the same register twice, these give zero. */
const CANCELLING = /^(Xor|Sub|V?[Xx]orp[sd]|V?[Pp]xor)$/;

export const registerAt = (at: Instruction, name: string, size: number): Use => ({
  location: { kind: 'register', name, offset: 0, size },
  at,
});

/** `size` bytes of an operand, from `offset` on. */
export function useOf(layout: StackLayout, at: Instruction, operand: Operand | undefined, offset = 0, size = Infinity): Use | undefined {
  if (operand?.kind !== 'register' && operand?.kind !== 'memory') return undefined;
  const width = Math.min(size, operand.size - offset);
  if (width <= 0) return undefined;
  if (operand.kind === 'register') return { location: { kind: 'register', name: operand.name, offset, size: width }, at };
  const slot = layout.slotOf(at, operand);
  if (slot) return { location: { kind: 'slot', slot: moved(slot, offset), size: width }, at };
  return { location: { kind: 'memory', operand: { ...operand, displacement: operand.displacement + BigInt(offset) }, size: width }, at };
}

/** The registers that make up an operand's address. */
export function termsOf(at: Instruction, { base, index, scale }: MemoryOperand, pointerSize: number): Term[] {
  const terms = base ? [{ use: registerAt(at, base, pointerSize), scale: 1n }] : [];
  return index ? [...terms, { use: registerAt(at, index, pointerSize), scale: BigInt(scale) }] : terms;
}

/** What `by` writes to the `size` bytes at `offset` in its destination. A conditional move has two answers: moved, and not moved. */
export function define(layout: StackLayout, by: Instruction, offset: number, size: number): Definition[] {
  const { mnemonic, operands } = by;
  const [target, source] = operands;
  const computed: Definition = { kind: 'computed', by };
  const constant = (value: bigint): Definition => ({ kind: 'constant', value: BigInt.asUintN(size * 8, value >> BigInt(offset * 8)), by });
  const copy = (operand: Operand | undefined): Definition => {
    if (operand?.kind === 'immediate') return constant(operand.value);
    const from = useOf(layout, by, operand, offset, size);
    return from ? { kind: 'copy', from, by } : computed;
  };
  const sum = (parts: [operand: Operand | undefined, scale: bigint][], added = 0n): Definition => {
    const terms: Term[] = [];
    let total = added;
    for (const [operand, scale] of parts) {
      const use = useOf(layout, by, operand, 0, size);
      if (use) terms.push({ use, scale });
      else if (operand?.kind === 'immediate') total += BigInt.asIntN(32, operand.value) * scale;
      else return computed;
    }
    return offset === 0 ? { kind: 'sum', terms, offset: total, by } : computed;
  };

  const last = operands.at(-1);
  const beforeLast = operands.at(-2);
  const isSameRegister = last?.kind === 'register' && beforeLast?.kind === 'register' && last.name === beforeLast.name;
  if (CANCELLING.test(mnemonic) && isSameRegister) return [constant(0n)];
  if (MOVES.test(mnemonic) && operands.length === 2) return [copy(source)];
  if (mnemonic.startsWith('Cmov')) return [copy(source), copy(target)];
  switch (mnemonic) {
    case 'Push':
      return [copy(target)];
    case 'Pop':
      return [copy(by.accesses[0])];
    case 'Cdqe':
      return [copy({ kind: 'register', name: 'rax', size: 4 })];
    case 'And':
      return [source?.kind === 'immediate' && source.value === 0n ? constant(0n) : computed];
    case 'Lea':
      if (source?.kind !== 'memory') return [computed];
      if (!source.base && !source.index) return [constant(source.displacement)];
      return [{ kind: 'sum', terms: termsOf(by, source, size), offset: source.displacement, by }];
    case 'Add':
    case 'Sub':
      return [
        sum([
          [target, 1n],
          [source, mnemonic === 'Add' ? 1n : -1n],
        ]),
      ];
    case 'Inc':
    case 'Dec':
      return [sum([[target, 1n]], mnemonic === 'Inc' ? 1n : -1n)];
    case 'Shl':
      return [source?.kind === 'immediate' ? sum([[target, 1n << (source.value & 63n)]]) : computed];
    case 'Imul':
      return [last?.kind === 'immediate' ? sum([[beforeLast, BigInt.asIntN(32, last.value)]]) : computed];
    default:
      return [computed];
  }
}
