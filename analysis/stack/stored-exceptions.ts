// Exceptions that are still being dispatched. The system leaves an EXCEPTION_RECORD and a CONTEXT on the stack,
// close together, and both name the same instruction.
import type { Architecture } from '../../reports/schema';
import { CONTEXT_ARCHITECTURE_MASK, CONTEXT_FLAGS } from '../formats/context';
import { EXCEPTION_MAXIMUM_PARAMETERS, EXCEPTION_RECORD, parseExceptionRecord, type ExceptionRecord } from '../formats/exception-record';
import { Context, CONTEXTS } from './context';

export interface StoredException {
  /** Where on the stack its CONTEXT lies. */
  at: bigint;
  record: ExceptionRecord;
  context: Context;
}

/** On x86 the record comes just before the context. */
const FURTHEST_BEFORE = 0x100;
/** Elsewhere it comes after it, and extended processor state may lie between. A choice: one page. */
const FURTHEST_AFTER = 0x1000;
/** A real code has a severity, or the bit that marks a program's own. */
const LOWEST_CODE = 0x20000000;
/** Every flag that winnt.h defines is in the lowest byte. */
const HIGHEST_FLAGS = 0xff;
/** A choice: how far past the bytes that were read the interrupted code's stack pointer may be. */
const FURTHEST_STACK_POINTER = 0x1000;

function recordNear(stack: Buffer, contextAt: number, ip: bigint, pointerSize: 4 | 8): ExceptionRecord | undefined {
  const { ExceptionCode, ExceptionFlags, ExceptionAddress, NumberParameters } = EXCEPTION_RECORD[pointerSize];
  const last = Math.min(contextAt + FURTHEST_AFTER, stack.length - NumberParameters.offset - NumberParameters.size);
  for (let at = Math.max(0, contextAt - FURTHEST_BEFORE); at <= last; at += pointerSize) {
    const isRecord =
      ExceptionCode.read(stack, at) >= LOWEST_CODE &&
      ExceptionFlags.read(stack, at) <= HIGHEST_FLAGS &&
      ExceptionAddress.read(stack, at) === ip &&
      NumberParameters.read(stack, at) <= EXCEPTION_MAXIMUM_PARAMETERS;
    if (isRecord) return parseExceptionRecord(stack.subarray(at), pointerSize);
  }
  return undefined;
}

/** Innermost first. `stack` was read from `base` on. */
export function storedExceptions(arch: Architecture, base: bigint, stack: Buffer): StoredException[] {
  const { pointerSize, size, ContextFlags } = CONTEXTS[arch];
  const wanted = CONTEXT_FLAGS[arch].CONTROL | CONTEXT_FLAGS[arch].INTEGER;
  const found: StoredException[] = [];
  for (let offset = 0; offset + ContextFlags.offset + ContextFlags.size <= stack.length; offset += pointerSize) {
    if ((ContextFlags.read(stack, offset) & (CONTEXT_ARCHITECTURE_MASK | wanted)) !== wanted) continue;
    const at = base + BigInt(offset);
    const context = Context.checked(arch, stack.subarray(offset, offset + size));
    if (!context || context.sp <= at || context.sp > base + BigInt(stack.length + FURTHEST_STACK_POINTER)) continue;
    const record = recordNear(stack, offset, context.ip, pointerSize);
    if (record) found.push({ at, record, context });
  }
  return found;
}
