// Enough of a processor to follow one value through compiled code: moves, simple arithmetic, comparisons and tables.
import { pointerSizeOf, readUnsigned, type Operand, type Operation, type Program } from './program';

export type Value =
  /** `tracked` numbers derive from the value being followed; `invert` gives the followed value that would yield a number. */
  | { kind: 'number'; value: bigint; tracked?: boolean; invert?: (value: bigint) => bigint }
  /** An offset into something whose address is not known. */
  | { kind: 'pointer'; into: string; offset: bigint }
  /** Copies of one unknown value share its origin. */
  | { kind: 'unknown'; origin: number };

export interface Flags {
  zero: boolean;
  carry: boolean;
  sign: boolean;
  overflow: boolean;
  tracked: boolean;
}

export interface Hooks {
  /** What lies behind a pointer that is not into the stack. */
  load?(into: string, offset: bigint): Value | undefined;
  compared?(left: Value, right: Value): void;
  /** Gives an unknown value a number. */
  assume?(origin: number): Value | undefined;
}

type MemoryOperand = Extract<Operand, { kind: 'memory' }>;

/** On x86 too, where the decoder gives registers their 64-bit names. */
const VOLATILE = ['rax', 'rcx', 'rdx', 'r8', 'r9', 'r10', 'r11'];
const X64_ARGUMENTS = ['rcx', 'rdx', 'r8', 'r9'];
/** These also write to rax, rcx or rdx, which are not among their operands. */
const HIDDEN_WRITES = /^(I?mul|I?div|Xchg|Cmpxchg|Xadd|Stos|Movs[bwdq]$)/i;

const rotate = (value: bigint, left: bigint, bits: bigint): bigint =>
  BigInt.asUintN(Number(bits), (value << (left % bits)) | (value >> (bits - (left % bits))));

type Arithmetic = (a: bigint, b: bigint, bits: bigint) => bigint;
/** Each operation, and the one that undoes it. */
const ARITHMETIC: Record<string, [Arithmetic, Arithmetic?]> = {
  Add: [(a, b) => a + b, (r, b) => r - b],
  Sub: [(a, b) => a - b, (r, b) => r + b],
  Xor: [(a, b) => a ^ b, (r, b) => r ^ b],
  And: [(a, b) => a & b],
  Or: [(a, b) => a | b],
  Shl: [(a, b) => a << (b & 63n)],
  Shr: [(a, b) => a >> (b & 63n)],
  Rol: [rotate, (r, b, bits) => rotate(r, bits - (b % bits), bits)],
  Ror: [(a, b, bits) => rotate(a, bits - (b % bits), bits), rotate],
};
/** Instructions that calculate as another does. */
const ALIASES: Record<string, string> = { Inc: 'Add', Dec: 'Sub', Cmp: 'Sub', Test: 'And' };
const CONDITIONS: Record<string, (flags: Flags) => boolean> = {
  e: (f) => f.zero,
  ne: (f) => !f.zero,
  b: (f) => f.carry,
  ae: (f) => !f.carry,
  be: (f) => f.carry || f.zero,
  a: (f) => !f.carry && !f.zero,
  s: (f) => f.sign,
  ns: (f) => !f.sign,
  l: (f) => f.sign !== f.overflow,
  ge: (f) => f.sign === f.overflow,
  le: (f) => f.zero || f.sign !== f.overflow,
  g: (f) => !f.zero && f.sign === f.overflow,
};

export const number = (value: bigint): Value => ({ kind: 'number', value });

export const pointerInto = (into: string): Value => ({ kind: 'pointer', into, offset: 0n });

export const isTracked = (value: Value): boolean => value.kind === 'number' && value.tracked === true;

/** What a read of `size` bytes gives. Less than four no longer tell the followed value. */
function narrowed(value: Value, size: number): Value {
  if (value.kind !== 'number' || size >= 8) return value;
  return { ...value, value: BigInt.asUintN(size * 8, value.value), invert: size < 4 ? undefined : value.invert };
}

function signExtended(value: Value, size: number): Value {
  return value.kind === 'number' ? { ...value, value: BigInt.asUintN(64, BigInt.asIntN(size * 8, value.value)) } : value;
}

const isSameRegister = (a: Operand, b: Operand | undefined): boolean =>
  a.kind === 'register' && b?.kind === 'register' && a.name === b.name;

function flagsOf(name: string, left: bigint, right: bigint, result: bigint, bits: number): Omit<Flags, 'tracked'> {
  const unsigned = (value: bigint): bigint => BigInt.asUintN(bits, value);
  const signed = (value: bigint): bigint => BigInt.asIntN(bits, value);
  const flags = { zero: result === 0n, sign: signed(result) < 0n, carry: false, overflow: false };
  if (name === 'Sub')
    return { ...flags, carry: unsigned(left) < unsigned(right), overflow: signed(left) - signed(right) !== signed(result) };
  if (name === 'Add') return { ...flags, carry: result < unsigned(left), overflow: signed(left) + signed(right) !== signed(result) };
  return flags;
}

export class Machine {
  /** Registers by name, and stack slots by offset. */
  private cells = new Map<string | bigint, Value>([['rsp', pointerInto('stack')]]);
  /** How many unknown values there have been. */
  private origins = 0;
  flags?: Flags;
  readonly pointerSize: 4 | 8;

  constructor(
    private readonly program: Program,
    private readonly hooks: Hooks,
  ) {
    this.pointerSize = pointerSizeOf(program);
  }

  clone(): Machine {
    const copy = new Machine(this.program, this.hooks);
    copy.cells = new Map(this.cells);
    copy.origins = this.origins;
    copy.flags = this.flags;
    return copy;
  }

  private unknown(): Value {
    this.origins++;
    return this.hooks.assume?.(this.origins) ?? { kind: 'unknown', origin: this.origins };
  }

  private cell(key: string | bigint): Value {
    if (!this.cells.has(key)) this.cells.set(key, this.unknown());
    return this.cells.get(key)!;
  }

  private stackSlot(index: number): Operand {
    return { kind: 'memory', base: 'rsp', scale: 1, displacement: BigInt(index * this.pointerSize), size: this.pointerSize };
  }

  /** Where a function's argument is. At its entry the return address has been pushed. */
  argument(index: number, when: 'before call' | 'at entry'): Operand {
    const name = this.pointerSize === 8 ? X64_ARGUMENTS[index] : undefined;
    if (name) return { kind: 'register', name, size: 8 };
    return this.stackSlot(when === 'at entry' ? index + 1 : index);
  }

  private combine(name: string, a: Value, b: Value, size: number): Value {
    // The rest looks at the left operand, so the one that matters goes there.
    if (name === 'Add' && a.kind === 'number' && !a.tracked && (b.kind === 'pointer' || isTracked(b)))
      return this.combine(name, b, a, size);
    if (a.kind === 'unknown' || b.kind !== 'number') return this.unknown();
    const [apply, undo] = ARITHMETIC[name]!;
    const bits = BigInt(size * 8);
    if (a.kind === 'pointer') {
      // Any operation is allowed on the stack pointer, which a prologue may align with `and`.
      const staysPointer = name === 'Add' || name === 'Sub' || a.into === 'stack';
      return staysPointer ? { ...a, offset: apply(a.offset, BigInt.asIntN(this.pointerSize * 8, b.value), bits) } : this.unknown();
    }
    const { invert } = a;
    const cut = (value: bigint): bigint => BigInt.asUintN(size * 8, value);
    return {
      kind: 'number',
      value: cut(apply(cut(a.value), cut(b.value), bits)),
      tracked: a.tracked ?? b.tracked,
      invert: invert && undo && !b.tracked ? (result) => invert(cut(undo(result, cut(b.value), bits))) : undefined,
    };
  }

  addressOf({ base, index, scale, displacement }: MemoryOperand): Value {
    const size = this.pointerSize;
    const start = this.combine('Add', base ? this.cell(base) : number(0n), number(displacement), size);
    if (!index) return start;
    const scaled = scale === 1 ? this.cell(index) : this.combine('Shl', this.cell(index), number(BigInt(Math.log2(scale))), size);
    return this.combine('Add', start, scaled, size);
  }

  private readMemory(operand: MemoryOperand): Value | undefined {
    const { size } = operand;
    const address = this.addressOf(operand);
    if (address.kind === 'pointer') {
      const value = address.into === 'stack' ? this.cell(address.offset) : this.hooks.load?.(address.into, address.offset);
      return narrowed(value ?? this.unknown(), size);
    }
    if (address.kind !== 'number' || size > 8 || !this.program.isConstant(address.value)) return undefined;
    const value = readUnsigned(this.program, address.value, size);
    // An entry of a table depends on whatever its index does.
    return value === undefined ? undefined : { kind: 'number', value, tracked: address.tracked };
  }

  read(operand: Operand): Value {
    if (operand.kind === 'immediate') return number(operand.value);
    if (operand.kind === 'memory') return this.readMemory(operand) ?? this.unknown();
    return operand.kind === 'register' && operand.size ? narrowed(this.cell(operand.name), operand.size) : this.unknown();
  }

  /** Of memory, only the stack is kept. */
  write(operand: Operand, value: Value): void {
    if (operand.kind === 'register') {
      const cut = value.kind === 'number' ? { ...value, value: BigInt.asUintN(operand.size * 8, value.value) } : value;
      this.cells.set(operand.name, operand.size ? cut : this.unknown());
    } else if (operand.kind === 'memory') {
      const address = this.addressOf(operand);
      if (address.kind === 'pointer' && address.into === 'stack') this.cells.set(address.offset, value);
    }
  }

  /** `undefined` when the flags are not known. */
  holds(condition: string | undefined): boolean | undefined {
    return this.flags && CONDITIONS[condition ?? '']?.(this.flags);
  }

  moveStack(slots: number): void {
    this.cells.set('rsp', this.combine('Add', this.cell('rsp'), number(BigInt(slots * this.pointerSize)), this.pointerSize));
  }

  /** A call that is not followed. */
  skipCall(): void {
    for (const name of VOLATILE) this.cells.delete(name);
    this.flags = undefined;
  }

  /** As `combine`, and sets the flags. */
  private calculate(name: string, a: Value, b: Value, size: number): Value {
    const result = this.combine(name, a, b, size);
    if (name === 'Sub') this.hooks.compared?.(a, b);
    else if (result.kind === 'number') this.hooks.compared?.(result, number(0n));
    const isKnown = a.kind === 'number' && b.kind === 'number' && result.kind === 'number';
    this.flags = isKnown ? { ...flagsOf(name, a.value, b.value, result.value, size * 8), tracked: isTracked(result) } : undefined;
    return result;
  }

  private push(value: Value): void {
    this.moveStack(-1);
    this.write(this.stackSlot(0), value);
  }

  private pop(): Value {
    const value = this.read(this.stackSlot(0));
    this.moveStack(1);
    return value;
  }

  private arithmetic(mnemonic: string, first: Operand, second: Operand | undefined): void {
    // `xor x, x` is zero whatever x is.
    if (mnemonic === 'Xor' && isSameRegister(first, second)) {
      this.write(first, this.calculate('And', number(0n), number(0n), 4));
      return;
    }
    const left = this.read(first);
    const right = second ? this.read(second) : number(1n);
    // `test x, x` compares x with zero.
    if (mnemonic === 'Test' && isSameRegister(first, second)) {
      this.calculate('Sub', left, number(0n), first.size);
      return;
    }
    const result = this.calculate(ALIASES[mnemonic] ?? mnemonic, left, right, first.size || 1);
    if (mnemonic !== 'Cmp' && mnemonic !== 'Test') this.write(first, result);
  }

  private testBit(bits: Operand, index: Operand): void {
    const shifted = this.combine('Shr', this.read(bits), this.read(index), bits.size);
    this.flags =
      shifted.kind === 'number'
        ? { zero: false, sign: false, overflow: false, carry: (shifted.value & 1n) === 1n, tracked: isTracked(shifted) }
        : undefined;
  }

  /** `setcc` has one operand, and `cmovcc` two. */
  private conditional(holds: boolean, first: Operand, second: Operand | undefined): void {
    if (!second) this.write(first, { kind: 'number', value: BigInt(holds), tracked: this.flags!.tracked || undefined });
    else if (holds) this.write(first, this.read(second));
  }

  /** For an instruction that is not modelled: what it may write is no longer known. */
  private forget({ mnemonic, setsFlags }: Operation, first: Operand): void {
    if (HIDDEN_WRITES.test(mnemonic)) for (const register of ['rax', 'rcx', 'rdx']) this.cells.delete(register);
    this.write(first, this.unknown());
    if (setsFlags) this.flags = undefined;
  }

  /** Any instruction that does not change the flow. */
  execute(operation: Operation): void {
    const { mnemonic, operands, condition } = operation;
    const [first, second] = operands;
    if (mnemonic === 'Cdqe') this.cells.set('rax', signExtended(this.cell('rax'), 4));
    if (!first || mnemonic === 'Nop') return;
    const holds = this.holds(condition);
    if (mnemonic === 'Mov' || mnemonic === 'Movzx') this.write(first, this.read(second!));
    else if (mnemonic === 'Movsx' || mnemonic === 'Movsxd') this.write(first, signExtended(this.read(second!), second!.size));
    else if (mnemonic === 'Lea' && second?.kind === 'memory') this.write(first, this.addressOf(second));
    else if (mnemonic === 'Push') this.push(this.read(first));
    else if (mnemonic === 'Pop') this.write(first, this.pop());
    else if (mnemonic === 'Bt') this.testBit(first, second!);
    else if (Object.hasOwn(ARITHMETIC, ALIASES[mnemonic] ?? mnemonic)) this.arithmetic(mnemonic, first, second);
    else if (holds !== undefined) this.conditional(holds, first, second);
    else this.forget(operation, first);
  }
}
