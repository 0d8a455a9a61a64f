// What a number means as an exception, an NTSTATUS, an HRESULT, a Win32 error, a bug check or a fast fail.
import { badArgument } from '../../common/errors/session';
import { hex, type Hex } from '../../common/hex';
import { judgeException } from '../diagnosis/exception-rules';
import { bugcheckMeaning } from './bugchecks';
import { FAST_FAIL } from './fast-fail';
import { codeIn, FAILURE_IN_FACILITY_WIN32, nameIn, type NameTable } from './names';

export interface Meaning {
  kind: NameTable | 'fast-fail';
  name: string;
  description?: string;
  parameters?: string[];
}

const TABLES: NameTable[] = ['exception', 'ntstatus', 'hresult', 'win32', 'bugcheck'];

/** Their own rules describe one occurrence, from its parameters. */
const GENERAL_DESCRIPTIONS: Record<number, string> = {
  0xc0000409: 'Any fast fail; the first exception parameter says which',
  0xe06d7363: 'A C++ exception',
};
/** HRESULT_FROM_NT sets this bit, which turns the first digit of an error from c into d. */
const FACILITY_NT_BIT = 0x10000000;

function codeNamed(name: string): number | undefined {
  const inTables = TABLES.map((table) => codeIn(table, name)).find((code) => code !== undefined);
  const fastFail = Object.keys(FAST_FAIL)
    .map(Number)
    .find((code) => FAST_FAIL[code]![0] === name.toUpperCase());
  return inTables ?? fastFail;
}

function parseNumber(text: string): number | undefined {
  // Eight digits that start like a failure code are hex, as the event log and the debugger print them.
  if (/^([8c-e][\da-f]{7}|\d*[a-f][\da-f]*)$/i.test(text)) return parseInt(text, 16);
  return /^(0x[\da-f]+|-?\d+)$/i.test(text) ? Number(text) : undefined;
}

function parseCode(input: string | number): number {
  // The debugger prints a code in a 64-bit register sign-extended.
  const text = String(input)
    .trim()
    .replace(/^0xffffffff`?(?=[\da-f]{8}$)/i, '0x');
  const code = codeNamed(text) ?? parseNumber(text);
  if (code !== undefined && code >= -(2 ** 31) && code < 2 ** 32) return code >>> 0;
  throw badArgument(
    `${JSON.stringify(input)} is neither a 32-bit code nor a name that is known.`,
    'Give it as 0xc0000005, -1073741819 or STATUS_ACCESS_VIOLATION.',
  );
}

function describeException(code: number): string | undefined {
  const { category, what } = judgeException({ code, address: '0x0', parameters: [], pointerSize: 8 });
  // That category is for a code about which nothing is known.
  return GENERAL_DESCRIPTIONS[code] ?? (category === 'exception' ? undefined : what);
}

function meaningIn(kind: NameTable, code: number): Meaning | undefined {
  const name = nameIn(kind, code);
  if (!name) return undefined;
  if (kind !== 'bugcheck') return { kind, name, description: describeException(code) };
  const { meaning, parameters } = bugcheckMeaning(code);
  return { kind, name, description: meaning, parameters };
}

function wrappedInHresult(code: number): Meaning | undefined {
  const win32 = code >>> 16 === FAILURE_IN_FACILITY_WIN32 ? nameIn('win32', code & 0xffff) : undefined;
  if (win32) return { kind: 'hresult', name: `HRESULT_FROM_WIN32(${win32})`, description: `Win32 error ${code & 0xffff}` };
  const status = code >>> 28 === 0xd ? nameIn('ntstatus', code ^ FACILITY_NT_BIT) : undefined;
  return status ? { kind: 'hresult', name: `HRESULT_FROM_NT(${status})` } : undefined;
}

function asFastFail(code: number): Meaning | undefined {
  const [name, description] = FAST_FAIL[code] ?? [];
  return name ? { kind: 'fast-fail', name, description } : undefined;
}

/** Every reading of a code: a small number means different things in different places. */
export function explainCode(input: string | number): { code: Hex; decimal: number; meanings: Meaning[] } {
  const code = parseCode(input);
  const readings = [...TABLES.map((kind) => meaningIn(kind, code)), wrappedInHresult(code), asFastFail(code)];
  return { code: hex(code), decimal: code | 0, meanings: readings.filter((meaning) => meaning !== undefined) };
}
