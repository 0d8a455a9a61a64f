import type { Architecture } from '../../reports/schema';

interface Layout {
  size: number;
  pointerSize: 4 | 8;
  ip: number;
  sp: number;
  fp: number;
  lr?: number;
  /** Where ContextFlags is, and the bit in it that names the architecture. */
  flags: [offset: number, bit: number];
  general: Record<string, number>;
}

const run = (names: string, start: number, size: number): Record<string, number> =>
  Object.fromEntries(names.split(' ').map((name, index) => [name, start + index * size]));

/** The CONTEXT structure of each architecture. */
export const LAYOUTS: Record<Architecture, Layout> = {
  x86: {
    size: 0x2cc,
    pointerSize: 4,
    ip: 0xb8,
    sp: 0xc4,
    fp: 0xb4,
    flags: [0, 0x10000],
    general: { ...run('edi esi ebx edx ecx eax ebp eip', 0x9c, 4), esp: 0xc4 },
  },
  x64: {
    size: 0x4d0,
    pointerSize: 8,
    ip: 0xf8,
    sp: 0x98,
    fp: 0xa0,
    flags: [0x30, 0x100000],
    general: run('rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15 rip', 0x78, 8),
  },
  arm: {
    size: 0x1a0,
    pointerSize: 4,
    ip: 0x40,
    sp: 0x38,
    fp: 0x30,
    lr: 0x3c,
    flags: [0, 0x200000],
    general: run('r0 r1 r2 r3 r4 r5 r6 r7', 4, 4),
  },
  arm64: {
    size: 0x390,
    pointerSize: 8,
    ip: 0x108,
    sp: 0x100,
    fp: 0xf0,
    lr: 0xf8,
    flags: [0, 0x400000],
    general: run('x0 x1 x2 x3 x4 x5 x6 x7', 8, 8),
  },
};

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
  private readonly layout: Layout;

  constructor(
    readonly arch: Architecture,
    readonly bytes: Buffer,
  ) {
    this.layout = LAYOUTS[arch];
    this.ip = this.at(this.layout.ip);
    this.sp = this.at(this.layout.sp);
  }

  /** Only if the bytes say that they are a CONTEXT of this architecture. */
  static checked(arch: Architecture, bytes: Buffer): Context | undefined {
    const { size, flags, ip, pointerSize } = LAYOUTS[arch];
    if (bytes.length < Math.max(ip, LAYOUTS[arch].sp) + pointerSize || (bytes.readUInt32LE(flags[0]) & 0x7f0001) !== (flags[1] | 1))
      return undefined;
    return new Context(arch, Buffer.concat([bytes], size));
  }

  private at(offset: number): bigint {
    return pointerIn(this.bytes, offset, this.layout.pointerSize);
  }

  get fp(): bigint {
    return this.at(this.layout.fp);
  }

  get lr(): bigint | undefined {
    return this.layout.lr === undefined ? undefined : this.at(this.layout.lr);
  }

  get general(): Map<string, bigint> {
    return new Map(Object.entries(this.layout.general).map(([name, offset]) => [name, this.at(offset)]));
  }

  with(changes: { ip?: bigint; sp?: bigint; fp?: bigint }): Context {
    const bytes = Buffer.from(this.bytes);
    for (const name of ['ip', 'sp', 'fp'] as const) {
      const value = changes[name];
      if (value === undefined) continue;
      if (this.layout.pointerSize === 8) bytes.writeBigUInt64LE(BigInt.asUintN(64, value), this.layout[name]);
      else bytes.writeUInt32LE(Number(BigInt.asUintN(32, value)), this.layout[name]);
    }
    return new Context(this.arch, bytes);
  }
}
