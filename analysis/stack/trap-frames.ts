// What a kernel saves when a fault or an interrupt stops its own code: KTRAP_FRAME.
import type { Architecture } from '../../reports/schema';
import { LAYOUTS, pointerIn } from './context';

export interface TrapFrame {
  at: bigint;
  ip: bigint;
  sp: bigint;
  fp: bigint;
  /** The memory whose access faulted, where the frame has a place for it. */
  fault?: bigint;
}

/** Enough bytes for that of any architecture. */
export const TRAP_FRAME_SIZE = 0x190;
/** An x64 trap handler points rbp this far into the trap frame. */
export const HANDLER_RBP_OFFSET = 0x80n;

const isFlags = (value: number): boolean => (value & 0xffc0802a) === 2;

const READERS: Partial<Record<Architecture, (bytes: Buffer, at: bigint) => Omit<TrapFrame, 'at'> | undefined>> = {
  // The processor pushes the last five fields: rip, cs, the flags, rsp and ss.
  x64: (bytes) =>
    bytes.length >= 0x190 &&
    bytes.readUInt16LE(0x170) === 0x10 &&
    isFlags(bytes.readUInt32LE(0x178)) &&
    [0, 0x18].includes(bytes.readUInt16LE(0x188))
      ? { ip: pointerIn(bytes, 0x168, 8), sp: pointerIn(bytes, 0x180, 8), fp: pointerIn(bytes, 0x158, 8), fault: pointerIn(bytes, 0xd0, 8) }
      : undefined,
  // Within the kernel it pushes no esp.
  x86: (bytes, at) =>
    bytes.length >= 0x74 && bytes.readUInt16LE(0x6c) === 8 && isFlags(bytes.readUInt32LE(0x70))
      ? { ip: pointerIn(bytes, 0x68, 4), sp: at + 0x74n, fp: pointerIn(bytes, 0x60, 4) }
      : undefined,
  arm64: (bytes, at) => {
    const sp = bytes.length >= 0x150 ? pointerIn(bytes, 0x98, 8) : 0n;
    return sp >= at + 0x150n && sp < at + 0x1000n ? { ip: pointerIn(bytes, 0x148, 8), sp, fp: pointerIn(bytes, 0x140, 8) } : undefined;
  },
};

/** Only if the bytes look like one. */
export function trapFrameIn(arch: Architecture, at: bigint, bytes: Buffer): TrapFrame | undefined {
  const frame = READERS[arch]?.(bytes, at);
  return frame && frame.sp >> BigInt(LAYOUTS[arch].pointerSize * 8 - 1) ? { at, ...frame } : undefined;
}

/** The interrupted code ran on the stack that holds the frame. */
export const isOnOwnStack = ({ at, sp }: TrapFrame): boolean => sp > at && sp < at + 0x1000n;

/** Innermost first. Every past interrupt leaves one behind, so a caller needs a reason to believe the one that it picks. */
export function trapFramesOn(arch: Architecture, base: bigint, stack: Buffer): TrapFrame[] {
  const found: TrapFrame[] = [];
  for (let offset = 0; offset < stack.length; offset += LAYOUTS[arch].pointerSize) {
    const frame = trapFrameIn(arch, base + BigInt(offset), stack.subarray(offset));
    if (frame && isOnOwnStack(frame)) found.push(frame);
  }
  return found;
}
