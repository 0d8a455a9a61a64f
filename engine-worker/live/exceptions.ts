// Which exceptions stop the target.
import { exceptionName } from '../../analysis/codes/names';
import { CPP_EXCEPTION, GCC_EXCEPTION, STACK_OVERFLOW } from '../../analysis/diagnosis/exceptions';
import { thrownBy } from '../../analysis/facts/thrown';
import { cString } from '../../analysis/formats/bytes';
import type { ExceptionRecord } from '../../analysis/formats/exception-record';
import { hasPanicType, isUnwindingPanic } from '../../analysis/rust/panic';
import type { TargetReader } from '../../analysis/target-reader';
import { matchesWildcard } from '../../common/text';
import type { ExceptionFilter } from '../../protocol';
import type { LoadedModule } from '../target/modules';
import { readerOf } from '../target/reader';
import type { Target } from '../target/target';
import { isBreakpoint, isStep, isUnwind, STATUS_WAKE_SYSTEM_DEBUGGER } from './exception-codes';

const MS_VC_EXCEPTION = 0x406d1388;
const DBG_PRINTEXCEPTION_C = 0x40010006;
const DBG_PRINTEXCEPTION_WIDE_C = 0x4001000a;

/** With these a program talks to its debugger. */
const MESSAGES = [MS_VC_EXCEPTION, DBG_PRINTEXCEPTION_C, DBG_PRINTEXCEPTION_WIDE_C];

/** THREADNAME_INFO's dwType. */
const NAMES_A_THREAD = 0x1000n;
/** Bounds the read of a name that has no end. */
const LONGEST_THREAD_NAME = 128;

/** Not a fault: the program talks to its debugger, or a runtime unwinds. */
export const isSignal = (record: ExceptionRecord): boolean => MESSAGES.includes(record.code) || isUnwind(record);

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

const kindOfCode = (code: number): ExceptionFilter['kind'] => ([CPP_EXCEPTION, GCC_EXCEPTION].includes(code) ? 'cpp' : 'win32');

function kindOf(reader: TargetReader, record: ExceptionRecord, firstChance: boolean): ExceptionFilter['kind'] {
  // A panic that nothing catches, as in a thread that Rust did not start, is an unhandled C++ exception like any other.
  if (firstChance && isUnwindingPanic(reader, record)) return 'panic';
  return kindOfCode(record.code);
}

/** A Win32 filter is judged by the code alone. The others need what was thrown. */
function mayWantFirstChance(filters: ExceptionFilter[], kind: ExceptionFilter['kind'], code: number): boolean {
  const mayMeet = (condition = ''): boolean => kind !== 'win32' || meetsCondition(condition, code, () => [exceptionName(code) ?? '']);
  return filters.some((filter) => filter.kind === kind && filter.chance === 'first' && mayMeet(filter.condition));
}

/** Whether a filter may be for this first chance. It loads no symbols, so the engine's callback can ask. */
export function mayWantStop(target: Target, filters: ExceptionFilter[], record: ExceptionRecord): boolean {
  const reader = { ...readerOf(target), readCode: (address: bigint, size: number) => target.memory.read(address, size) };
  return mayWantFirstChance(filters, kindOf(reader, record, true), record.code);
}

function canPanic(target: Target, module: LoadedModule): boolean {
  return target.untilClosed(`can panic ${module.base} ${module.key}`, () => {
    const data = target.symbolFiles.image(module)?.sections.filter(({ writable }) => writable) ?? [];
    return data.some(({ rva, fileSize }) => hasPanicType(target.memory.read(module.base + BigInt(rva), fileSize)));
  });
}

/** The same for every first chance that has this code, in the current process with its present modules. */
export function mayWantStopAtCode(target: Target, filters: ExceptionFilter[], code: number): boolean {
  if (mayWantFirstChance(filters, kindOfCode(code), code)) return true;
  const wantsPanics = code === CPP_EXCEPTION && mayWantFirstChance(filters, 'panic', code);
  return wantsPanics && target.whileLoaded('can panic', () => target.modules.all.some((module) => canPanic(target, module)));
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
