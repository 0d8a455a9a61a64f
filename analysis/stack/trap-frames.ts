// What a kernel saves when a fault or an interrupt stops its own code. The layouts are from ntddk.h.
import { layout, pointer32, u16, u32, u64 } from '../../common/layout';
import type { Architecture } from '../../reports/schema';
import { CONTEXTS } from './context';

export const KTRAP_FRAME_X64 = layout(0x190, {
  Rax: u64(0x30),
  FaultAddress: u64(0xd0),
  Rbp: u64(0x158),
  // The processor pushes these five.
  Rip: u64(0x168),
  SegCs: u16(0x170),
  EFlags: u32(0x178),
  Rsp: u64(0x180),
  SegSs: u16(0x188),
});

/** Within the kernel the processor pushes no esp, so the frame ends after the flags. */
export const KTRAP_FRAME_X86 = layout(0x74, {
  Eax: pointer32(0x40),
  Ebp: pointer32(0x60),
  Eip: pointer32(0x68),
  SegCs: u16(0x6c),
  EFlags: u32(0x70),
});

export const KTRAP_FRAME_ARM64 = layout(0x150, { Sp: u64(0x98), X0: u64(0xa0), Fp: u64(0x140), Pc: u64(0x148) });

export const LARGEST_TRAP_FRAME = KTRAP_FRAME_X64.size;
/** An x64 trap handler points rbp this far into the trap frame. */
export const HANDLER_RBP_OFFSET = 0x80n;

// The kernel's selectors.
export const KGDT64_R0_CODE = 0x10;
export const KGDT64_R0_DATA = 0x18;
export const KGDT_R0_CODE = 0x8;

/** Bit 1 of EFlags is always set, and the other reserved ones are always clear. */
const EFLAGS_RESERVED = 0xffc0802a;
const isFlags = (value: number): boolean => (value & EFLAGS_RESERVED) === 2;

/** The interrupted code's stack pointer is just above the frame. A page is a generous bound for what else a handler pushes. */
const FURTHEST_STACK_POINTER = 0x1000n;

export interface TrapFrame {
  at: bigint;
  ip: bigint;
  sp: bigint;
  fp: bigint;
  /** The memory whose access faulted, where the frame has a place for it. */
  fault?: bigint;
}

function x64Frame(at: bigint, bytes: Buffer): TrapFrame | undefined {
  if (bytes.length < KTRAP_FRAME_X64.size || KTRAP_FRAME_X64.SegCs.read(bytes) !== KGDT64_R0_CODE) return undefined;
  const { EFlags, SegSs, Rip, Rsp, Rbp, FaultAddress } = KTRAP_FRAME_X64.decode(bytes);
  if (!isFlags(EFlags) || (SegSs !== 0 && SegSs !== KGDT64_R0_DATA)) return undefined;
  return { at, ip: Rip, sp: Rsp, fp: Rbp, fault: FaultAddress };
}

function x86Frame(at: bigint, bytes: Buffer): TrapFrame | undefined {
  if (bytes.length < KTRAP_FRAME_X86.size) return undefined;
  const { SegCs, EFlags, Eip, Ebp } = KTRAP_FRAME_X86.decode(bytes);
  return SegCs === KGDT_R0_CODE && isFlags(EFlags) ? { at, ip: Eip, sp: at + BigInt(KTRAP_FRAME_X86.size), fp: Ebp } : undefined;
}

function arm64Frame(at: bigint, bytes: Buffer): TrapFrame | undefined {
  if (bytes.length < KTRAP_FRAME_ARM64.size) return undefined;
  const { Sp, Fp, Pc } = KTRAP_FRAME_ARM64.decode(bytes);
  return Sp >= at + BigInt(KTRAP_FRAME_ARM64.size) && Sp < at + FURTHEST_STACK_POINTER ? { at, ip: Pc, sp: Sp, fp: Fp } : undefined;
}

const PARSERS = { x64: x64Frame, x86: x86Frame, arm64: arm64Frame, arm: undefined };

/** The kernel has the upper half of the address space. */
export const isKernelAddress = (arch: Architecture, address: bigint): boolean =>
  address >> BigInt(CONTEXTS[arch].pointerSize * 8 - 1) !== 0n;

/** Only if the bytes look like one. */
export function trapFrameIn(arch: Architecture, at: bigint, bytes: Buffer): TrapFrame | undefined {
  const frame = PARSERS[arch]?.(at, bytes);
  return frame && isKernelAddress(arch, frame.sp) ? frame : undefined;
}

/** The interrupted code ran on the stack that holds the frame. */
export const isOnOwnStack = ({ at, sp }: TrapFrame): boolean => sp > at && sp < at + FURTHEST_STACK_POINTER;

/** Innermost first. Every past interrupt leaves one behind, so a caller needs a reason to believe the one that it picks. */
export function trapFramesOn(arch: Architecture, base: bigint, stack: Buffer): TrapFrame[] {
  const found: TrapFrame[] = [];
  for (let offset = 0; offset < stack.length; offset += CONTEXTS[arch].pointerSize) {
    const frame = trapFrameIn(arch, base + BigInt(offset), stack.subarray(offset));
    if (frame && isOnOwnStack(frame)) found.push(frame);
  }
  return found;
}
