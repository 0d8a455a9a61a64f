// CONTEXT, a thread's registers, as winnt.h declares it for each architecture.
import { array, layout, pointer32, raw, u16, u32, u64, type FieldType } from '../../common/layout';

/** A 128-bit vector register. */
const M128A: FieldType<Buffer> = (offset) => raw(offset, 16);

export const CONTEXT_X64 = layout(0x4d0, {
  ContextFlags: u32(0x30),
  MxCsr: u32(0x34),
  SegCs: u16(0x38),
  SegDs: u16(0x3a),
  SegEs: u16(0x3c),
  SegFs: u16(0x3e),
  SegGs: u16(0x40),
  SegSs: u16(0x42),
  EFlags: u32(0x44),
  Dr0: u64(0x48),
  Dr1: u64(0x50),
  Dr2: u64(0x58),
  Dr3: u64(0x60),
  Dr6: u64(0x68),
  Dr7: u64(0x70),
  Rax: u64(0x78),
  Rcx: u64(0x80),
  Rdx: u64(0x88),
  Rbx: u64(0x90),
  Rsp: u64(0x98),
  Rbp: u64(0xa0),
  Rsi: u64(0xa8),
  Rdi: u64(0xb0),
  R8: u64(0xb8),
  R9: u64(0xc0),
  R10: u64(0xc8),
  R11: u64(0xd0),
  R12: u64(0xd8),
  R13: u64(0xe0),
  R14: u64(0xe8),
  R15: u64(0xf0),
  Rip: u64(0xf8),
  FltSave: raw(0x100, 512),
  /** Xmm0 to Xmm15, which lie inside FltSave. */
  XmmRegisters: array(0x1a0, 16, M128A),
});

export const CONTEXT_X86 = layout(0x2cc, {
  ContextFlags: u32(0),
  Dr0: pointer32(0x4),
  Dr1: pointer32(0x8),
  Dr2: pointer32(0xc),
  Dr3: pointer32(0x10),
  Dr6: pointer32(0x14),
  Dr7: pointer32(0x18),
  FloatSave: raw(0x1c, 112),
  SegGs: u32(0x8c),
  SegFs: u32(0x90),
  SegEs: u32(0x94),
  SegDs: u32(0x98),
  Edi: pointer32(0x9c),
  Esi: pointer32(0xa0),
  Ebx: pointer32(0xa4),
  Edx: pointer32(0xa8),
  Ecx: pointer32(0xac),
  Eax: pointer32(0xb0),
  Ebp: pointer32(0xb4),
  Eip: pointer32(0xb8),
  SegCs: u32(0xbc),
  EFlags: u32(0xc0),
  Esp: pointer32(0xc4),
  SegSs: u32(0xc8),
  ExtendedRegisters: raw(0xcc, 512),
  /** Xmm0 to Xmm7, which lie inside ExtendedRegisters. */
  XmmRegisters: array(0x16c, 8, M128A),
});

export const CONTEXT_ARM = layout(0x1a0, {
  ContextFlags: u32(0),
  R0: pointer32(0x4),
  R1: pointer32(0x8),
  R2: pointer32(0xc),
  R3: pointer32(0x10),
  R4: pointer32(0x14),
  R5: pointer32(0x18),
  R6: pointer32(0x1c),
  R7: pointer32(0x20),
  R8: pointer32(0x24),
  R9: pointer32(0x28),
  R10: pointer32(0x2c),
  R11: pointer32(0x30),
  R12: pointer32(0x34),
  Sp: pointer32(0x38),
  Lr: pointer32(0x3c),
  Pc: pointer32(0x40),
  Cpsr: u32(0x44),
  Fpscr: u32(0x48),
  Q: array(0x50, 16, M128A),
  Bvr: array(0x150, 8, pointer32),
  Bcr: array(0x170, 8, u32),
  Wvr: array(0x190, 1, pointer32),
  Wcr: array(0x194, 1, u32),
});

export const CONTEXT_ARM64 = layout(0x390, {
  ContextFlags: u32(0),
  Cpsr: u32(0x4),
  X0: u64(0x8),
  X1: u64(0x10),
  X2: u64(0x18),
  X3: u64(0x20),
  X4: u64(0x28),
  X5: u64(0x30),
  X6: u64(0x38),
  X7: u64(0x40),
  X8: u64(0x48),
  X9: u64(0x50),
  X10: u64(0x58),
  X11: u64(0x60),
  X12: u64(0x68),
  X13: u64(0x70),
  X14: u64(0x78),
  X15: u64(0x80),
  X16: u64(0x88),
  X17: u64(0x90),
  X18: u64(0x98),
  X19: u64(0xa0),
  X20: u64(0xa8),
  X21: u64(0xb0),
  X22: u64(0xb8),
  X23: u64(0xc0),
  X24: u64(0xc8),
  X25: u64(0xd0),
  X26: u64(0xd8),
  X27: u64(0xe0),
  X28: u64(0xe8),
  Fp: u64(0xf0),
  Lr: u64(0xf8),
  Sp: u64(0x100),
  Pc: u64(0x108),
  V: array(0x110, 32, M128A),
  Fpcr: u32(0x310),
  Fpsr: u32(0x314),
  Bcr: array(0x318, 8, u32),
  Bvr: array(0x338, 8, u64),
  Wcr: array(0x378, 2, u32),
  Wvr: array(0x380, 2, u64),
});

/** Values of ContextFlags. Each holds its architecture's bit, as in winnt.h. */
export const CONTEXT_FLAGS = {
  x64: { CONTROL: 0x100001, INTEGER: 0x100002, SEGMENTS: 0x100004, FLOATING_POINT: 0x100008, DEBUG_REGISTERS: 0x100010 },
  x86: {
    CONTROL: 0x10001,
    INTEGER: 0x10002,
    SEGMENTS: 0x10004,
    FLOATING_POINT: 0x10008,
    DEBUG_REGISTERS: 0x10010,
    EXTENDED_REGISTERS: 0x10020,
  },
  arm: { CONTROL: 0x200001, INTEGER: 0x200002, FLOATING_POINT: 0x200004, DEBUG_REGISTERS: 0x200008 },
  arm64: { CONTROL: 0x400001, INTEGER: 0x400002, FLOATING_POINT: 0x400004, DEBUG_REGISTERS: 0x400008 },
};

/** On x86 and x64, this bit of ContextFlags says that the processor's extended state, such as AVX's, follows the CONTEXT. */
export const CONTEXT_XSTATE_BIT = 0x40;

/** The bits of ContextFlags that name an architecture. */
export const CONTEXT_ARCHITECTURE_MASK = 0x7f0000;

/** Bits of EFlags, on x86 and x64. */
export const EFLAGS = { TRAP: 0x100, DIRECTION: 0x400, RESUME: 0x10000 };

/** The single-step bit of ARM64's Cpsr. */
export const CPSR_SINGLE_STEP = 0x200000;
