import { BREAKPOINT, GCC_EXCEPTION, WOW64_BREAKPOINT } from '../../analysis/diagnosis/exceptions';
import type { ExceptionRecord } from '../../analysis/formats/exception-record';

const STATUS_SINGLE_STEP = 0x80000004;
const STATUS_WX86_SINGLE_STEP = 0x4000001e;

/** The engine makes this up for a break-in that has timed out. */
export const STATUS_WAKE_SYSTEM_DEBUGGER = 0x80000007;

// With these a runtime unwinds the stack.
export const STATUS_GCC_UNWIND = 0x21474343;
export const STATUS_GCC_FORCED = 0x22474343;
export const STATUS_LONGJUMP = 0x80000026;
export const STATUS_UNWIND_CONSOLIDATE = 0x80000029;
const UNWINDS = [STATUS_GCC_UNWIND, STATUS_GCC_FORCED, STATUS_LONGJUMP, STATUS_UNWIND_CONSOLIDATE];

/** Set in the codes that programs and runtimes choose for themselves, and in no fault's. */
const CUSTOMER_BIT = 0x20000000;

export const isUnwind = ({ code }: ExceptionRecord): boolean => UNWINDS.includes(code);

/** MinGW's runtime follows a throw with one of these for each frame that has destructors. */
export const companionsOf = (code: number): number[] => (code === GCC_EXCEPTION ? [STATUS_GCC_UNWIND] : []);

export const mayBeFault = (code: number): boolean => (code & CUSTOMER_BIT) === 0;

/** A single step has ended, or a debug register has matched. */
export const isStep = ({ code }: ExceptionRecord): boolean => code === STATUS_SINGLE_STEP || code === STATUS_WX86_SINGLE_STEP;

/** A breakpoint instruction has run. */
export const isBreakpoint = ({ code }: ExceptionRecord): boolean => code === BREAKPOINT || code === WOW64_BREAKPOINT;
