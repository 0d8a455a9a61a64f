// Which exceptions stop the target.
import { exceptionName } from '../../analysis/codes/names';
import { CPP_EXCEPTION, GCC_EXCEPTION, STACK_OVERFLOW } from '../../analysis/diagnosis/exceptions';
import { thrownBy } from '../../analysis/facts/thrown';
import { cString } from '../../analysis/formats/bytes';
import type { ExceptionRecord } from '../../analysis/formats/exception-record';
import { isUnwindingPanic } from '../../analysis/rust/panic';
import type { TargetReader } from '../../analysis/target-reader';
import { matchesWildcard } from '../../common/text';
import type { ExceptionFilter } from '../../protocol';
import { readerOf } from '../target/reader';
import type { Target } from '../target/target';
import {
  isBreakpoint,
  isStep,
  STATUS_GCC_FORCED,
  STATUS_GCC_UNWIND,
  STATUS_LONGJUMP,
  STATUS_UNWIND_CONSOLIDATE,
  STATUS_WAKE_SYSTEM_DEBUGGER,
} from './exception-codes';

const MS_VC_EXCEPTION = 0x406d1388;
const DBG_PRINTEXCEPTION_C = 0x40010006;
const DBG_PRINTEXCEPTION_WIDE_C = 0x4001000a;

/** Not faults: with these a program talks to its debugger, or a runtime unwinds. */
const SIGNALS = [
  MS_VC_EXCEPTION,
  DBG_PRINTEXCEPTION_C,
  DBG_PRINTEXCEPTION_WIDE_C,
  STATUS_GCC_UNWIND,
  STATUS_GCC_FORCED,
  STATUS_LONGJUMP,
  STATUS_UNWIND_CONSOLIDATE,
];

/** THREADNAME_INFO's dwType. */
const NAMES_A_THREAD = 0x1000n;
/** Bounds the read of a name that has no end. */
const LONGEST_THREAD_NAME = 128;

export const isSignal = ({ code }: ExceptionRecord): boolean => SIGNALS.includes(code);

/** Neither a debugger's doing, nor a signal, nor one that may stop the target whatever the filters say. */
export const isOrdinary = (record: ExceptionRecord): boolean =>
  !isBreakpoint(record) && !isStep(record) && !isSignal(record) && ![STACK_OVERFLOW, STATUS_WAKE_SYSTEM_DEBUGGER].includes(record.code);

/** Before SetThreadDescription, a program named a thread by raising an exception whose parameters are a THREADNAME_INFO. */
export function noteThreadName(target: Target, { code, parameters }: ExceptionRecord): void {
  const [dwType = 0n, szName, dwThreadID = -1n] = parameters;
  if (code !== MS_VC_EXCEPTION || BigInt.asUintN(32, dwType) !== NAMES_A_THREAD || !szName) return;
  const id = Number(BigInt.asIntN(32, dwThreadID));
  const thread = id === -1 ? target.threads.current.id : id;
  target.threads.announcedNames.set(thread, cString(target.memory.read(szName, LONGEST_THREAD_NAME)));
}

/** `names` are the thrown type and its bases, or the code's name. An empty list matches every exception. */
function meetsCondition(condition: string, code: number, names: () => string[]): boolean {
  const inverted = condition.trim().startsWith('!');
  const items = condition
    .replace(/^\s*!/, '')
    // A comma inside a template's arguments does not separate.
    .split(/,(?![^<]*>)/)
    .map((item) => item.trim())
    .filter(Boolean);
  if (items.length === 0) return true;
  const known = names();
  // A code may be written in hex, with or without 0x, or in decimal, signed or not.
  const isCode = (item: string): boolean => Number(item) >>> 0 === code || parseInt(item, 16) === code;
  const listed = items.some((item) => isCode(item) || known.some((name) => matchesWildcard(item, name)));
  return listed !== inverted;
}

function kindOf(reader: TargetReader, record: ExceptionRecord, firstChance: boolean): ExceptionFilter['kind'] {
  // A panic that nothing catches, as in a thread that Rust did not start, is an unhandled C++ exception like any other.
  if (firstChance && isUnwindingPanic(reader, record)) return 'panic';
  return [CPP_EXCEPTION, GCC_EXCEPTION].includes(record.code) ? 'cpp' : 'win32';
}

/** Whether any filter is for the first chance of this kind. It loads no symbols, so the engine's callback can ask. */
export function mayWantStop(target: Target, filters: ExceptionFilter[], record: ExceptionRecord): boolean {
  const reader = { ...readerOf(target), readCode: (address: bigint, size: number) => target.memory.read(address, size) };
  const kind = kindOf(reader, record, true);
  return filters.some((filter) => filter.kind === kind && filter.chance === 'first');
}

/** Any one filter is enough, so one owner's inverted list cannot silence another's stop. */
export function wantsStop(target: Target, filters: ExceptionFilter[], record: ExceptionRecord, firstChance: boolean): boolean {
  const kind = kindOf(readerOf(target), record, firstChance);
  const chance = firstChance ? 'first' : 'second';
  const names = (): string[] => (kind === 'cpp' ? (thrownBy(readerOf(target), record)?.types ?? []) : [exceptionName(record.code) ?? '']);
  return filters.some(
    (filter) => filter.kind === kind && filter.chance === chance && meetsCondition(filter.condition ?? '', record.code, names),
  );
}
