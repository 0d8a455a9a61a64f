import { BREAKPOINT, WOW64_BREAKPOINT } from '../../analysis/diagnosis/exceptions';
import type { ExceptionRecord } from '../../analysis/formats/exception-record';

const STATUS_SINGLE_STEP = 0x80000004;
const STATUS_WX86_SINGLE_STEP = 0x4000001e;

/** A single step has ended, or a debug register has matched. */
export const isStep = ({ code }: ExceptionRecord): boolean => code === STATUS_SINGLE_STEP || code === STATUS_WX86_SINGLE_STEP;

/** A breakpoint instruction has run. */
export const isBreakpoint = ({ code }: ExceptionRecord): boolean => code === BREAKPOINT || code === WOW64_BREAKPOINT;
