import { BUGCHECK, HRESULT, NTSTATUS, WIN32, WINDOW_MESSAGE } from './names.generated';

/** Codes that have a name of their own when they are raised as exceptions, or that no system header lists. */
const EXCEPTIONS = `
406d1388 MS_VC_EXCEPTION
517a7ed SIMULATED_EXCEPTION
80000001 EXCEPTION_GUARD_PAGE
80000002 EXCEPTION_DATATYPE_MISALIGNMENT
80000003 EXCEPTION_BREAKPOINT
80000004 EXCEPTION_SINGLE_STEP
20474343 STATUS_GCC_THROW
c0000005 EXCEPTION_ACCESS_VIOLATION
c0000006 EXCEPTION_IN_PAGE_ERROR
c0000008 EXCEPTION_INVALID_HANDLE
c000001d EXCEPTION_ILLEGAL_INSTRUCTION
c0000025 EXCEPTION_NONCONTINUABLE_EXCEPTION
c0000026 EXCEPTION_INVALID_DISPOSITION
c000008c EXCEPTION_ARRAY_BOUNDS_EXCEEDED
c000008d EXCEPTION_FLT_DENORMAL_OPERAND
c000008e EXCEPTION_FLT_DIVIDE_BY_ZERO
c000008f EXCEPTION_FLT_INEXACT_RESULT
c0000090 EXCEPTION_FLT_INVALID_OPERATION
c0000091 EXCEPTION_FLT_OVERFLOW
c0000092 EXCEPTION_FLT_STACK_CHECK
c0000093 EXCEPTION_FLT_UNDERFLOW
c0000094 EXCEPTION_INT_DIVIDE_BY_ZERO
c0000095 EXCEPTION_INT_OVERFLOW
c0000096 EXCEPTION_PRIV_INSTRUCTION
c00000fd EXCEPTION_STACK_OVERFLOW
c0000194 EXCEPTION_POSSIBLE_DEADLOCK
c00001ad STATUS_FATAL_MEMORY_EXHAUSTION
c000027b STATUS_STOWED_EXCEPTION
c000041d STATUS_FATAL_USER_CALLBACK_EXCEPTION
c0000602 STATUS_FAIL_FAST_EXCEPTION
c06d007e DELAY_LOAD_MODULE_NOT_FOUND
c06d007f DELAY_LOAD_PROCEDURE_NOT_FOUND
cfffffff STATUS_APPLICATION_HANG
e0000008 OUT_OF_MEMORY_EXCEPTION
e0434352 CLR_EXCEPTION
e0434f4d CLR_EXCEPTION_V1
e06d7363 CPP_EH_EXCEPTION
eedfade DELPHI_EXCEPTION
`;

/** Each is lines of a code in hex and its name. They are searched as text: building maps of thousands would slow every start. */
const TABLES = { exception: EXCEPTIONS, ntstatus: NTSTATUS, hresult: HRESULT, win32: WIN32, bugcheck: BUGCHECK };

export type NameTable = keyof typeof TABLES;

/** The upper half of what HRESULT_FROM_WIN32 makes. */
export const FAILURE_IN_FACILITY_WIN32 = 0x8007;
const WM_USER = 0x400;
const WM_APP = 0x8000;
/** RegisterWindowMessage gives out the numbers from here on. */
const FIRST_REGISTERED_MESSAGE = 0xc000;

function nameInText(text: string, code: number): string | undefined {
  const key = `\n${(code >>> 0).toString(16)} `;
  const at = text.indexOf(key);
  return at < 0 ? undefined : text.slice(at + key.length, text.indexOf('\n', at + 1));
}

export const nameIn = (table: NameTable, code: number): string | undefined => nameInText(TABLES[table], code);

export function codeIn(table: NameTable, name: string): number | undefined {
  const text = TABLES[table];
  const at = /^\w+$/.test(name) ? text.indexOf(` ${name.toUpperCase()}\n`) : -1;
  return at < 0 ? undefined : parseInt(text.slice(text.lastIndexOf('\n', at) + 1, at), 16);
}

export function exceptionName(code: number): string | undefined {
  // Small codes are Win32 errors raised by RPC and the like; as NTSTATUS values they would read as successes.
  if (code >>> 0 <= 0xffff) return code === 0 ? undefined : nameIn('win32', code);
  return nameIn('exception', code) ?? nameIn('ntstatus', code) ?? nameIn('hresult', code);
}

/** Of an HRESULT, a Win32 error or an NTSTATUS. Only 0 and 1 are common in two of them, and `likely` decides those. */
export function errorName(code: number, likely: 'hresult' | 'win32'): string | undefined {
  if (code <= 1 && likely === 'hresult') return code === 0 ? 'S_OK' : 'S_FALSE';
  if (code <= 0xffff) return nameIn('win32', code);
  const wrapped = code >>> 16 === FAILURE_IN_FACILITY_WIN32 ? nameIn('win32', code & 0xffff) : undefined;
  return nameIn('hresult', code) ?? nameIn('ntstatus', code) ?? (wrapped && `HRESULT_FROM_WIN32(${wrapped})`);
}

export function windowMessageName(code: number): string | undefined {
  if (code > WM_APP && code < FIRST_REGISTERED_MESSAGE) return `WM_APP+${code - WM_APP}`;
  if (code > WM_USER && code < WM_APP) return `WM_USER+${code - WM_USER}`;
  return nameInText(WINDOW_MESSAGE, code);
}

export function bugcheckName(code: number): string | undefined {
  return nameIn('bugcheck', code);
}
