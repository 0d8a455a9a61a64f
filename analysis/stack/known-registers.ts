// Which of a frame's registers hold that frame's values. A CONTEXT has a value for every register, but in a caller's frame most are
// leftovers of the functions that it called: the calling convention lets those overwrite the volatile registers, and the preserved
// ones come back only if the unwinder knows where they were saved.
import type { Field } from '../../common/layout';
import type { Architecture } from '../../reports/schema';
import { CONTEXT_ARM, CONTEXT_ARM64, CONTEXT_X64, CONTEXT_X86 } from '../formats/context';
import { Context, CONTEXTS } from './context';

interface PreservedRegister {
  /** The engine's names for it, and for its parts. */
  names: RegExp;
  field: Pick<Field<unknown>, 'offset' | 'size'>;
}

interface CallingConvention {
  /** The instruction and stack pointers, and what no function changes. */
  always: RegExp;
  preserved: PreservedRegister[];
  /** Every general register but the instruction and stack pointers. */
  general: Field<bigint>[];
}

const range = (first: number, last: number): number[] => Array.from({ length: last - first + 1 }, (_, index) => first + index);

function fieldsOf(structure: object, names: RegExp): Field<bigint>[] {
  return Object.entries(structure).flatMap(([name, field]) => (names.test(name) ? [field as Field<bigint>] : []));
}

const register = (field: PreservedRegister['field'], names: string): PreservedRegister => ({ field, names: new RegExp(`^(${names})$`) });

/** The first `size` bytes of one of an array of 128-bit registers. */
const vector = (array: Field<Buffer[]>, index: number, size: number): PreservedRegister['field'] => ({
  offset: array.offset + 16 * index,
  size,
});

/** From Microsoft's overviews of the x64, ARM32 and ARM64 ABIs, and "Argument passing and naming conventions" for x86. */
const CONVENTIONS: Record<Architecture, CallingConvention> = {
  x64: {
    always: /^([re]?[is]p|spl|[c-gs]s|k?dr\d|cr\d|[gi]dt[rl]|tr|ldtr)$/,
    preserved: [
      register(CONTEXT_X64.Rbx, '[re]?bx|b[lh]'),
      register(CONTEXT_X64.Rbp, '[re]?bp|bpl'),
      register(CONTEXT_X64.Rsi, '[re]?si|sil'),
      register(CONTEXT_X64.Rdi, '[re]?di|dil'),
      ...range(12, 15).map((n) => register(CONTEXT_X64[`R${n}` as 'R12'], `r${n}[dwb]?`)),
      ...range(6, 15).map((n) => register(vector(CONTEXT_X64.XmmRegisters, n, 16), `xmm${n}([lh]|/\\d)?`)),
    ],
    general: fieldsOf(CONTEXT_X64, /^R([a-d]x|[sd]i|bp|\d+)$/),
  },
  x86: {
    always: /^(e?[is]p|[c-gs]s|k?dr\d|cr\d|[gi]dt[rl]|tr|ldtr)$/,
    preserved: [
      register(CONTEXT_X86.Ebx, 'e?bx|b[lh]'),
      register(CONTEXT_X86.Ebp, 'e?bp'),
      register(CONTEXT_X86.Esi, 'e?si'),
      register(CONTEXT_X86.Edi, 'e?di'),
    ],
    general: fieldsOf(CONTEXT_X86, /^E([a-d]x|[sd]i|bp)$/),
  },
  arm64: {
    // x18 points at the TEB, or in a kernel at the KPCR.
    always: /^(pc|w?sp|[xw]18|xpr)$/,
    preserved: [
      ...range(19, 28).map((n) => register(CONTEXT_ARM64[`X${n}` as 'X19'], `[xw]${n}`)),
      register(CONTEXT_ARM64.Fp, 'fp|[xw]29'),
      // Only the low half of these is preserved, so `q8` and `v8` are not.
      ...range(8, 15).map((n) => register(vector(CONTEXT_ARM64.V, n, 8), `[bhsd]${n}`)),
    ],
    general: fieldsOf(CONTEXT_ARM64, /^(X(?!18)\d+|Fp|Lr)$/),
  },
  arm: {
    always: /^(pc|sp)$/,
    preserved: [
      ...range(4, 11).map((n) => register(CONTEXT_ARM[`R${n}` as 'R4'], `r${n}`)),
      ...range(4, 7).map((n) =>
        register(vector(CONTEXT_ARM.Q, n, 16), `q${n}|d(${2 * n}|${2 * n + 1})|s(${range(4 * n, 4 * n + 3).join('|')})`),
      ),
    ],
    general: fieldsOf(CONTEXT_ARM, /^(R\d+|Lr)$/),
  },
};

function bytesOf({ bytes }: Context, { field }: PreservedRegister): Buffer {
  return bytes.subarray(field.offset, field.offset + field.size);
}

/** How a caller's frame was found from its callee's. */
export type Unwinding =
  /** By data that names every register that the callee saved; or the callee has not run at all. */
  | 'complete'
  /** By the engine on x86, which follows ebp, and the other registers only where the PDB has frame data that names them. */
  | 'x86'
  /** By frame sizes, frame pointers or scanning, which say nothing about saved registers. */
  | 'recovered'
  /** The same, from a callee that is known not to use the frame pointer. */
  | 'recovered, same frame pointer';

export class KnownRegisters {
  private constructor(
    private readonly arch: Architecture,
    private readonly hasVolatile: boolean,
    private readonly lost: PreservedRegister[],
  ) {}

  /** Of a thread, or of the context that was saved for an exception. */
  static all(arch: Architecture): KnownRegisters {
    return new KnownRegisters(arch, true, []);
  }

  /** A kernel's trap frame has the volatile registers and the frame pointer. Only on x86 does it have the others. */
  static ofTrapFrame(arch: Architecture): KnownRegisters {
    const lost = arch === 'x86' ? [] : CONVENTIONS[arch].preserved.filter(({ field }) => field.offset !== CONTEXTS[arch].fp.offset);
    return new KnownRegisters(arch, true, lost);
  }

  get areAll(): boolean {
    return this.hasVolatile && this.lost.length === 0;
  }

  get hasFramePointer(): boolean {
    return !this.isLost(CONTEXTS[this.arch].fp);
  }

  private isLost({ offset }: Field<bigint>): boolean {
    const preserved = CONVENTIONS[this.arch].preserved.find(({ field }) => field.offset === offset);
    return preserved ? this.lost.includes(preserved) : !this.hasVolatile;
  }

  /** By the engine's name for a register, or for a part of one. */
  has(name: string): boolean {
    const { always, preserved } = CONVENTIONS[this.arch];
    const register = preserved.find(({ names }) => names.test(name));
    return register ? !this.lost.includes(register) : this.hasVolatile || always.test(name);
  }

  /** Those of the caller, given that these are the callee's. */
  inCaller(callee: Context, caller: Context, unwinding: Unwinding): KnownRegisters {
    const { preserved } = CONVENTIONS[this.arch];
    // A register that differs was read back from where the callee saved it. So it is right, even if the callee's was lost.
    const restored = preserved.filter((register) => !bytesOf(callee, register).equals(bytesOf(caller, register)));
    const isFramePointer = ({ field }: PreservedRegister): boolean => field.offset === CONTEXTS[this.arch].fp.offset;
    const hasFrameData = unwinding === 'x86' && restored.some((register) => !isFramePointer(register));
    const isUntouched = (register: PreservedRegister): boolean =>
      unwinding === 'complete' || hasFrameData || (unwinding !== 'recovered' && isFramePointer(register));
    const isKnown = (register: PreservedRegister): boolean =>
      restored.includes(register) || (isUntouched(register) && !this.lost.includes(register));
    return new KnownRegisters(
      this.arch,
      false,
      preserved.filter((register) => !isKnown(register)),
    );
  }

  /** `context` with other values in the general registers that are not known. What then comes out differently depends on them. */
  scramble(context: Context): Context {
    const bytes = Buffer.from(context.bytes);
    for (const field of CONVENTIONS[this.arch].general) {
      if (this.isLost(field)) field.write(bytes, scrambled(field.read(bytes)));
    }
    return new Context(this.arch, bytes);
  }
}

/** Changes each of the low four bytes, so that a part of a register differs too, and keeps an address aligned. */
export const scrambled = (value: bigint): bigint => value ^ 0x10101010n;
