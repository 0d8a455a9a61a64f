// Works out what a small x64 method returns, without running it in the target. It is for an exception's what().
import { decodeOne, LONGEST_INSTRUCTION, type Instruction, type MemoryOperand, type Operand } from '../cause/instruction';
import { readPointer, type TargetReader } from '../target-reader';

/** A choice: unoptimised code takes about 30 to return a std::string's c_str(). */
const MOST_INSTRUCTIONS = 100;
/** The method's own stack is made up, at an address that no process can have. */
const STACK_TOP = 1n << 62n;
const POINTER = 8;

/** It follows whole pointers along a path with no branch. Any other value is unknown. */
class Getter {
  private readonly registers = new Map<string, bigint | undefined>([['rsp', STACK_TOP]]);
  private readonly written = new Map<bigint, bigint | undefined>();

  constructor(
    private readonly reader: TargetReader,
    object: bigint,
  ) {
    this.registers.set('rcx', object);
  }

  private addressOf({ base, index, displacement }: MemoryOperand): bigint | undefined {
    const start = base ? this.registers.get(base) : 0n;
    return start === undefined || index ? undefined : start + displacement;
  }

  private get(operand?: Operand): bigint | undefined {
    if (operand?.kind === 'immediate') return operand.value;
    if (!operand || operand.kind === 'other' || operand.size !== POINTER) return undefined;
    if (operand.kind === 'register') return this.registers.get(operand.name);
    const address = this.addressOf(operand);
    if (address === undefined) return undefined;
    return this.written.has(address) ? this.written.get(address) : readPointer(this.reader, BigInt.asUintN(64, address));
  }

  private set(operand: Operand | undefined, value: bigint | undefined): void {
    if (operand?.kind !== 'register' && operand?.kind !== 'memory') return;
    const whole = operand.size === POINTER ? value : undefined;
    if (operand.kind === 'register') this.registers.set(operand.name, whole);
    else this.written.set(this.addressOf(operand) ?? 0n, whole);
  }

  /** False for an instruction that it does not know. */
  private apply({ mnemonic, operands: [first, second], stackChange, next }: Instruction): boolean {
    const sp = this.registers.get('rsp');
    const left = this.get(first);
    const right = mnemonic === 'Lea' && second?.kind === 'memory' ? this.addressOf(second) : this.get(second);
    if (sp === undefined) return false;
    this.registers.set('rsp', sp + BigInt(stackChange));
    if (mnemonic === 'Mov' || mnemonic === 'Lea') this.set(first, right);
    else if (mnemonic === 'Push') this.written.set(sp - BigInt(POINTER), left);
    else if (mnemonic === 'Call') this.written.set(sp - BigInt(POINTER), next);
    else if (mnemonic === 'Pop') this.set(first, this.written.get(sp));
    else if (mnemonic === 'Add' && left !== undefined && right !== undefined) this.set(first, left + right);
    else if (mnemonic === 'Sub' && left !== undefined && right !== undefined) this.set(first, left - right);
    else return ['Nop', 'Jmp', 'Ret'].includes(mnemonic);
    return true;
  }

  run(start: bigint): bigint | undefined {
    let ip: bigint | undefined = start;
    for (let count = 0; ip !== undefined && count < MOST_INSTRUCTIONS; count++) {
      const instruction = decodeOne(this.reader.readCode(ip, LONGEST_INSTRUCTION), ip, 'x64');
      const sp = this.registers.get('rsp');
      if (instruction?.flow === 'return' && sp === STACK_TOP) return this.registers.get('rax');
      if (!instruction || !this.apply(instruction)) return undefined;
      if (instruction.flow === 'next') ip = instruction.next;
      else if (instruction.flow === 'return') ip = this.written.get(sp!);
      else ip = instruction.target ?? this.get(instruction.operands[0]);
    }
    return undefined;
  }
}

export const resultOfGetter = (reader: TargetReader, method: bigint, object: bigint): bigint | undefined =>
  new Getter(reader, object).run(method);
