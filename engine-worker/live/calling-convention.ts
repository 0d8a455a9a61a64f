// Where a function expects its arguments and leaves its result: Microsoft's x64 convention, and x86's stack conventions.
import { CONTEXT_X64, CONTEXT_X86 } from '../../analysis/formats/context';
import { Context } from '../../analysis/stack/context';
import { u64 } from '../../common/layout';
import { stackIsFull } from '../../common/errors/target';
import type { Memory } from '../target/memory';

/** No memory is ever mapped here. So the end of a call is an exception that nothing else raises, and no code is patched. */
export const RETURN_ADDRESS = 0xfc00n;

/** Left alone below the stack pointer. Windows promises nothing there, but hand-written code is known to use a little. */
const RED_ZONE = 0x200n;
const STACK_ALIGNMENT = 16n;
/** An x64 caller reserves room for the four arguments that go in registers. */
const HOME_SPACE = 32;
const X64_ARGUMENT_REGISTERS = [CONTEXT_X64.Rcx, CONTEXT_X64.Rdx, CONTEXT_X64.R8, CONTEXT_X64.R9];

/** Builds a call on a stopped thread's stack, below everything that the thread is using. */
export class CallFrame {
  private top: bigint;

  constructor(
    private readonly memory: Memory,
    private readonly caller: Context,
  ) {
    this.top = caller.sp - RED_ZONE;
  }

  private write(address: bigint, bytes: Buffer): bigint {
    if (!this.memory.exact(address, bytes.length)) throw stackIsFull();
    this.memory.write(address, bytes);
    this.top = address;
    return address;
  }

  private alignedBelowTop(size: number): bigint {
    return (this.top - BigInt(size)) & -STACK_ALIGNMENT;
  }

  /** Copies data that an argument points to, and returns its address. */
  push(bytes: Buffer): bigint {
    return this.write(this.alignedBelowTop(bytes.length), bytes);
  }

  /** An integer or a pointer, as an argument of `size` bytes. */
  integer(value: bigint, size: number = this.memory.pointerSize): Buffer {
    const bytes = Buffer.alloc(8);
    u64(0).write(bytes, value);
    return bytes.subarray(0, Math.max(size, this.memory.pointerSize));
  }

  /** The registers with which the thread enters the function. Each argument is a whole number of stack slots. */
  enter(address: bigint, args: Buffer[], self?: bigint): Context {
    const isX64 = this.caller.arch === 'x64';
    const slots = isX64 && self !== undefined ? [this.integer(self), ...args] : args;
    const parameters = Buffer.concat([...slots, Buffer.alloc(HOME_SPACE)]);
    const sp = this.alignedBelowTop(parameters.length) - BigInt(this.memory.pointerSize);
    this.write(sp, Buffer.concat([this.integer(RETURN_ADDRESS), parameters]));

    const { bytes } = this.caller.with({ ip: address, sp });
    if (isX64) {
      // A callee reads either the integer register or the vector one, so both are filled.
      const vectors = CONTEXT_X64.XmmRegisters.read(bytes);
      slots.slice(0, X64_ARGUMENT_REGISTERS.length).forEach((slot, index) => {
        slot.copy(bytes, X64_ARGUMENT_REGISTERS[index]!.offset);
        slot.copy(vectors[index]!);
      });
    } else if (self !== undefined) {
      CONTEXT_X86.Ecx.write(bytes, self);
    }
    return new Context(this.caller.arch, bytes);
  }
}

/** One of a function's first four integer or pointer arguments, before its first instruction has run. */
export function argumentAtEntry(memory: Memory, { arch, bytes, sp }: Context, index: number): bigint {
  if (arch === 'x64') return X64_ARGUMENT_REGISTERS[index]!.read(bytes);
  return memory.pointer(sp + BigInt((index + 1) * memory.pointerSize)) ?? 0n;
}

export function integerResult({ arch, bytes }: Context): bigint {
  return arch === 'x64' ? CONTEXT_X64.Rax.read(bytes) : CONTEXT_X86.Eax.read(bytes) | (CONTEXT_X86.Edx.read(bytes) << 32n);
}

/** Only on x64: x86 returns these on the FPU's stack. */
export const floatResult = ({ bytes }: Context): Buffer => CONTEXT_X64.XmmRegisters.read(bytes)[0]!;
