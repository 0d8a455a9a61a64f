// Exception codes, under the names that ntstatus.h and the runtimes give them.
import type { ExceptionRecord } from '../formats/exception-record';

export const ACCESS_VIOLATION = 0xc0000005;
export const IN_PAGE_ERROR = 0xc0000006;
export const BREAKPOINT = 0x80000003;
export const WOW64_BREAKPOINT = 0x4000001f;
export const STACK_OVERFLOW = 0xc00000fd;
/** Every fast fail has this code, whatever its reason. */
export const STACK_BUFFER_OVERRUN = 0xc0000409;
export const FATAL_APP_EXIT = 0x40000015;
export const VERIFIER_STOP = 0xc0000421;
export const CPP_EXCEPTION = 0xe06d7363;
export const GCC_EXCEPTION = 0x20474343;
/** The program asked Crashpad for a dump, and went on. */
export const CRASHPAD_SIMULATED = 0x0517a7ed;

/** The first parameter of a fast fail. */
export const FAST_FAIL_INVALID_ARG = 5n;
export const FAST_FAIL_FATAL_APP_EXIT = 7n;

const BREAK_INS = Object.values({
  NO_CODE: 0,
  BREAKPOINT,
  WOW64_BREAKPOINT,
  SINGLE_STEP: 0x80000004,
  WAKE_SYSTEM_DEBUGGER: 0x80000007,
  APPLICATION_HANG: 0xcfffffff,
  CRASHPAD_SIMULATED,
});

const ENDINGS = Object.values({
  FATAL_USER_CALLBACK_EXCEPTION: 0xc000041d,
  FATAL_APP_EXIT,
  NONCONTINUABLE_EXCEPTION: 0xc0000025,
  UNHANDLED_EXCEPTION: 0xc0000144,
});

export const isBreakpoint = (code: number | undefined): boolean => code === BREAKPOINT || code === WOW64_BREAKPOINT;

/** A debugger or a dump tool may have caused it. Only the stack and the code tell a program's own breakpoint from theirs. */
export const isBreakIn = ({ code }: { code: number }): boolean => BREAK_INS.includes(code);

/** The ways in which handlers and filters end a process over an earlier exception. */
export function isSecondary({ code, parameters }: ExceptionRecord): boolean {
  const isAbort = code === STACK_BUFFER_OVERRUN && parameters[0] === FAST_FAIL_FATAL_APP_EXIT;
  // A bare `throw;` has no ThrowInfo.
  const isRethrow = code === CPP_EXCEPTION && parameters[2] === 0n;
  return ENDINGS.includes(code) || isAbort || isRethrow;
}
