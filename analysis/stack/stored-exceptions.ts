import { parseExceptionRecord, type ExceptionRecord } from '../formats/minidump';
import type { Architecture } from '../../reports/schema';
import { Context, LAYOUTS, pointerIn } from './context';

export interface StoredException {
  /** Where on the stack its CONTEXT lies. */
  at: bigint;
  record: ExceptionRecord;
  context: Context;
}

/**
 * Exceptions that are still being dispatched: the system leaves an EXCEPTION_RECORD and a CONTEXT on the stack,
 * close together, and both name the same instruction. Innermost first.
 */
export function storedExceptions(arch: Architecture, base: bigint, stack: Buffer): StoredException[] {
  const { pointerSize, size, flags, ip } = LAYOUTS[arch];
  const found: StoredException[] = [];
  for (let at = 0; at + ip + 2 * pointerSize + 8 <= stack.length; at += pointerSize) {
    if ((stack.readUInt32LE(at + flags[0]) & 0x7f0003) !== (flags[1] | 3)) continue;
    const context = Context.checked(arch, stack.subarray(at, at + size));
    if (!context || context.sp <= base + BigInt(at) || context.sp > base + BigInt(stack.length + 0x1000)) continue;
    const last = Math.min(at + 0x1000, stack.length - 8 - 2 * pointerSize - 4);
    for (let near = Math.max(0, at - 0x100); near <= last; near += pointerSize) {
      const plausible = stack.readUInt32LE(near) >= 0x20000000 && stack.readUInt32LE(near + 4) <= 0xff;
      if (
        !plausible ||
        pointerIn(stack, near + 8 + pointerSize, pointerSize) !== context.ip ||
        stack.readUInt32LE(near + 8 + 2 * pointerSize) > 15
      )
        continue;
      const record = parseExceptionRecord(stack.subarray(near), pointerSize);
      if (record) found.push({ at: base + BigInt(at), record, context });
      break;
    }
  }
  return found;
}
