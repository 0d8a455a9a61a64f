import type { Field } from '../../common/layout';
import type { Architecture } from '../../reports/schema';
import { CONTEXT_ARCHITECTURE_MASK, CONTEXT_ARM, CONTEXT_ARM64, CONTEXT_FLAGS, CONTEXT_X64, CONTEXT_X86 } from '../formats/context';

/** What the four CONTEXT structures have in common, for code that serves them all. */
interface ContextLayout {
  size: number;
  pointerSize: 4 | 8;
  ContextFlags: Field<number>;
  ip: Field<bigint>;
  sp: Field<bigint>;
  fp: Field<bigint>;
  lr?: Field<bigint>;
  /** The general registers by their names in lower case: `rcx`, `eax`, `x0`. */
  registers: Record<string, Field<bigint>>;
}

function named<Name extends string>(structure: Record<NoInfer<Name>, Field<bigint>>, names: Name[]): Record<string, Field<bigint>> {
  return Object.fromEntries(names.map((name) => [name.toLowerCase(), structure[name]]));
}

export const CONTEXTS: Record<Architecture, ContextLayout> = {
  x86: {
    size: CONTEXT_X86.size,
    pointerSize: 4,
    ContextFlags: CONTEXT_X86.ContextFlags,
    ip: CONTEXT_X86.Eip,
    sp: CONTEXT_X86.Esp,
    fp: CONTEXT_X86.Ebp,
    registers: named(CONTEXT_X86, ['Edi', 'Esi', 'Ebx', 'Edx', 'Ecx', 'Eax', 'Ebp', 'Eip', 'Esp']),
  },
  x64: {
    size: CONTEXT_X64.size,
    pointerSize: 8,
    ContextFlags: CONTEXT_X64.ContextFlags,
    ip: CONTEXT_X64.Rip,
    sp: CONTEXT_X64.Rsp,
    fp: CONTEXT_X64.Rbp,
    registers: named(CONTEXT_X64, [
      'Rax',
      'Rcx',
      'Rdx',
      'Rbx',
      'Rsp',
      'Rbp',
      'Rsi',
      'Rdi',
      'R8',
      'R9',
      'R10',
      'R11',
      'R12',
      'R13',
      'R14',
      'R15',
      'Rip',
    ]),
  },
  arm: {
    size: CONTEXT_ARM.size,
    pointerSize: 4,
    ContextFlags: CONTEXT_ARM.ContextFlags,
    ip: CONTEXT_ARM.Pc,
    sp: CONTEXT_ARM.Sp,
    fp: CONTEXT_ARM.R11,
    lr: CONTEXT_ARM.Lr,
    registers: named(CONTEXT_ARM, ['R0', 'R1', 'R2', 'R3', 'R4', 'R5', 'R6', 'R7']),
  },
  arm64: {
    size: CONTEXT_ARM64.size,
    pointerSize: 8,
    ContextFlags: CONTEXT_ARM64.ContextFlags,
    ip: CONTEXT_ARM64.Pc,
    sp: CONTEXT_ARM64.Sp,
    fp: CONTEXT_ARM64.Fp,
    lr: CONTEXT_ARM64.Lr,
    registers: named(CONTEXT_ARM64, ['X0', 'X1', 'X2', 'X3', 'X4', 'X5', 'X6', 'X7']),
  },
};

/** By IMAGE_FILE_MACHINE value. */
export const MACHINES: Record<number, Architecture> = {
  0x14c: 'x86',
  0x8664: 'x64',
  0x1c4: 'arm',
  0x1c0: 'arm',
  0xaa64: 'arm64',
  0xa641: 'arm64',
};

export const pointerIn = (bytes: Buffer, offset: number, size: number): bigint =>
  size === 8 ? bytes.readBigUInt64LE(offset) : BigInt(bytes.readUInt32LE(offset));

/** A thread's registers at one frame. */
export class Context {
  readonly ip: bigint;
  readonly sp: bigint;
  private readonly layout: ContextLayout;

  constructor(
    readonly arch: Architecture,
    readonly bytes: Buffer,
  ) {
    this.layout = CONTEXTS[arch];
    this.ip = this.layout.ip.read(bytes);
    this.sp = this.layout.sp.read(bytes);
  }

  /** A context with the control and integer registers, all zero. */
  static blank(arch: Architecture): Context {
    const bytes = Buffer.alloc(CONTEXTS[arch].size);
    CONTEXTS[arch].ContextFlags.write(bytes, CONTEXT_FLAGS[arch].CONTROL | CONTEXT_FLAGS[arch].INTEGER);
    return new Context(arch, bytes);
  }

  /** Only if the bytes say that they are a CONTEXT of this architecture. Writers may leave out what follows the control registers. */
  static checked(arch: Architecture, bytes: Buffer): Context | undefined {
    const { size, ContextFlags, ip, sp, pointerSize } = CONTEXTS[arch];
    if (bytes.length < Math.max(ip.offset, sp.offset) + pointerSize) return undefined;
    const { CONTROL } = CONTEXT_FLAGS[arch];
    if ((ContextFlags.read(bytes) & (CONTEXT_ARCHITECTURE_MASK | CONTROL)) !== CONTROL) return undefined;
    return new Context(arch, Buffer.concat([bytes], size));
  }

  get fp(): bigint {
    return this.layout.fp.read(this.bytes);
  }

  get lr(): bigint | undefined {
    return this.layout.lr?.read(this.bytes);
  }

  get general(): Map<string, bigint> {
    return new Map(Object.entries(this.layout.registers).map(([name, field]) => [name, field.read(this.bytes)]));
  }

  /** Names that are not those of general registers are ignored. */
  withGeneral(values: Map<string, bigint>): Context {
    const bytes = Buffer.from(this.bytes);
    for (const [name, field] of Object.entries(this.layout.registers)) if (values.has(name)) field.write(bytes, values.get(name)!);
    return new Context(this.arch, bytes);
  }

  with(changes: { ip?: bigint; sp?: bigint; fp?: bigint }): Context {
    const bytes = Buffer.from(this.bytes);
    for (const name of ['ip', 'sp', 'fp'] as const) {
      const value = changes[name];
      if (value !== undefined) this.layout[name].write(bytes, value);
    }
    return new Context(this.arch, bytes);
  }
}
