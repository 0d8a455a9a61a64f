import { hex } from '../../common/hex';
import type { ReportBugcheck, ReportException } from '../../reports/schema';
import {
  ACCESS,
  BLOCKED_IRP,
  CODE,
  CONTEXT,
  DRIVER_NAME,
  EXCEPTION,
  FAIL_TYPE,
  IN_DRIVER,
  IRQL,
  MEMORY,
  POOL_TAG,
  RECORD,
  TRAP,
} from './bugcheck-roles';
import { subtypeOf } from './bugcheck-subtypes';
import { FAST_FAIL } from './fast-fail';
import { bugcheckName, exceptionName } from './names';

/** What each common bug check means, then its four parameters; an empty text where one is reserved or varies. */
const KNOWN: Record<number, [meaning: string, ...parameters: string[]]> = {
  0x1: [
    'APCs were disabled and enabled an unequal number of times',
    'system call or worker routine',
    'APC state index',
    'combined APC disable count',
    'kind of call',
  ],
  0xa: ['pageable or invalid memory was touched at a raised IRQL', MEMORY, IRQL, ACCESS, CODE],
  0x18: ["an object's reference count is wrong", 'object type', 'object'],
  0x19: ['a pool header is corrupt', 'kind of violation'],
  0x1a: ['the memory manager found corruption', 'kind of violation'],
  0x1e: [
    'kernel code raised an exception that nothing handled',
    EXCEPTION,
    CODE,
    'first exception parameter',
    'second exception parameter',
  ],
  0x23: ['the FAT file system met a problem', 'source file and line', RECORD, CONTEXT],
  0x24: ['NTFS met a problem', 'source file and line', RECORD, CONTEXT],
  0x26: ['the CD file system met a problem', 'source file and line', RECORD, CONTEXT],
  0x27: ['the network redirector met a problem', 'kind of problem', RECORD, CONTEXT],
  0x35: ['an IRP has no stack location left', 'IRP'],
  0x3b: ['a system service raised an exception', EXCEPTION, CODE, CONTEXT],
  0x3d: ['an interrupt routine raised an exception that nothing handled', RECORD, CONTEXT],
  0x44: ['an IRP was completed twice', 'IRP'],
  0x4e: ['the page frame list is corrupt', 'kind of violation'],
  0x50: ['invalid system memory was referenced', MEMORY, ACCESS, CODE, 'kind of page fault'],
  0x7a: [
    'a kernel page could not be read from disk',
    'lock type or page table entry',
    'I/O status',
    'process or address',
    'address that could not be paged in',
  ],
  0x7b: ['the system partition cannot be reached', 'device object or name'],
  0x7e: ['a system thread raised an exception that nothing handled', EXCEPTION, CODE, RECORD, CONTEXT],
  0x7f: ['the processor raised a trap that the kernel cannot handle', 'trap number (8 is a double fault, often a stack overflow)'],
  0x8e: ['kernel code raised an exception that nothing handled', EXCEPTION, CODE, TRAP],
  0x9b: ['the UDF file system met a problem', 'source file and line', RECORD, CONTEXT],
  0x9f: [
    'a driver did not complete a power transition',
    'kind of violation',
    'device object, or time limit',
    '',
    `${BLOCKED_IRP}, for kind 3`,
  ],
  0xa0: ['the power manager met a fatal error', 'kind of violation'],
  0xbe: ['a driver wrote to read-only memory', MEMORY, 'page table entry'],
  0xc1: ['special pool found corruption', 'address being freed', '', '', 'kind of violation'],
  0xc2: ['a pool request was invalid', 'kind of violation'],
  0xc4: ['Driver Verifier found a violation', 'kind of violation'],
  0xc5: ['corrupt pool was touched at a raised IRQL', MEMORY, IRQL, ACCESS, CODE],
  0xc9: ["Driver Verifier's I/O checks found a violation", 'kind of violation'],
  0xca: ['Plug and Play found a fatal error', 'kind of violation'],
  0xcc: ['freed special pool was touched', MEMORY, ACCESS, CODE],
  0xcd: ['memory past the end of an allocation was touched', MEMORY, ACCESS, CODE],
  0xce: ['a driver was unloaded with work still pending', MEMORY, ACCESS, CODE],
  0xd0: ["the memory manager's pool is corrupt", MEMORY, IRQL, ACCESS, CODE],
  0xd1: ['a driver touched pageable or invalid memory at a raised IRQL', MEMORY, IRQL, ACCESS, CODE],
  0xd3: ["a driver's pageable code or data was touched at a raised IRQL", MEMORY, IRQL, ACCESS, CODE],
  0xd5: ['a driver touched freed special pool', MEMORY, ACCESS, CODE],
  0xd6: ['a driver went past the end of its allocation', MEMORY, ACCESS, CODE],
  0xd8: ['a driver used up the system page table entries', DRIVER_NAME, 'entries that it uses', 'free entries', 'all entries'],
  0xe2: ['the crash was started on purpose, from the keyboard or a debugger'],
  0xea: ['a thread is spinning in a device driver', 'thread', 'watchdog object', DRIVER_NAME],
  0xef: ['a critical system process ended', 'process object', '0 for a process, 1 for a thread'],
  0xf4: ['a critical process or thread ended', '3 for a process, 6 for a thread', 'that object', 'name of its program', 'message'],
  0xf7: ['a driver overran a stack buffer', 'cookie found', 'cookie expected', 'complement of the expected cookie'],
  0xfc: ['non-executable memory was executed', MEMORY, 'page table entry'],
  0x101: ['a processor did not answer a clock interrupt', 'time limit in ticks', '', 'PRCB of that processor', 'its index'],
  0x109: ['kernel code or data was modified', '', '', '', 'kind of region'],
  0x10d: ['the driver framework found a violation', 'kind of violation'],
  0x116: ['the display driver could not be reset after a timeout', 'recovery context', IN_DRIVER, 'status of the last operation'],
  0x117: ['the display driver did not answer in time', 'recovery context', IN_DRIVER],
  0x119: ['the video scheduler found a violation', 'kind of violation'],
  0x124: ['the hardware reported a fatal error', 'error source', 'WHEA error record'],
  0x12b: ['a page of memory was changed, most likely by faulty hardware'],
  0x12c: ['the exFAT file system met a problem', 'source file and line', RECORD, CONTEXT],
  0x133: ['the DPC watchdog fired', '0 for one DPC, 1 for the sum', 'time taken or allowed, in ticks'],
  0x135: ['a registry filter raised an exception', EXCEPTION, CONTEXT, CODE],
  0x139: ['the kernel found a corrupt data structure', FAIL_TYPE, TRAP, RECORD],
  0x13a: ['the kernel heap is corrupt', 'kind of violation', 'heap', 'address of the corruption'],
  0x141: ['a display engine did not answer in time', 'recovery context', IN_DRIVER],
  0x154: ['the store of compressed memory met an exception', 'store context', 'exception information'],
  0x1c7: ['the store of compressed memory is corrupt', 'kind of corruption found'],
  0x1c8: ['the crash was started on purpose, by holding the power button', 'time held, in milliseconds'],
  0xc000021a: ['a user-mode process that Windows needs has failed', 'text that names the problem', 'error code'],
};

/** Bit 28 marks the same bug check in a minidump. */
const plainCode = (code: number): number => (code in KNOWN ? code : (code ^ 0x10000000) >>> 0);

/** With `values`, the parameters are those of the subtype that they pick. */
export function bugcheckMeaning(code: number, values: bigint[] = []): { meaning?: string; parameters?: string[] } {
  const [meaning, ...general] = KNOWN[plainCode(code)] ?? [];
  const specific = subtypeOf(plainCode(code), values)?.parameters;
  const parameters = specific ? [general[0], ...specific] : general;
  return { meaning, parameters: parameters.length ? [0, 1, 2, 3].map((index) => parameters[index] ?? '') : undefined };
}

export type BugcheckPointers = Partial<
  Record<'context' | 'record' | 'trap' | 'code' | 'memory' | 'inDriver' | 'driverName' | 'irp', bigint>
>;

export function bugcheckPointers(code: number, parameters: bigint[]): BugcheckPointers {
  const roles = bugcheckMeaning(code, parameters).parameters ?? [];
  const find = (role: string): bigint | undefined => parameters[roles.indexOf(role)] || undefined;
  return {
    context: find(CONTEXT),
    record: find(RECORD),
    trap: find(TRAP),
    code: find(CODE),
    memory: find(MEMORY),
    inDriver: find(IN_DRIVER),
    driverName: find(DRIVER_NAME),
    irp: find(BLOCKED_IRP),
  };
}

type Access = ReportException['access'];

/** A page fault has 2 and 0x10 on x86 and x64 since Windows 10, and otherwise 1 and 8. A fault at a raised IRQL has 1, and 2 or 8. */
function accessBy(roles: string[], value: bigint): Access {
  const atRaisedIrql = roles.includes(IRQL);
  if (value === 0n) return 'read';
  if (value === 8n || value === 0x10n || value === 0x11n || (atRaisedIrql && value === 2n)) return 'execute';
  return value <= 3n ? 'write' : undefined;
}

/** These have no parameter for it, since there is only one kind. */
const IMPLIED_ACCESS: Record<number, Access> = { 0xbe: 'write', 0xfc: 'execute' };

/** For a bug check that is a memory fault: what was touched, how, and by which instruction. */
export function bugcheckFault(
  code: number,
  values: bigint[],
): Pick<ReportException, 'access' | 'accessed_address' | 'address'> | undefined {
  const roles = bugcheckMeaning(code, values).parameters ?? [];
  const memory = values[roles.indexOf(MEMORY)];
  const kind = values[roles.indexOf(ACCESS)];
  const instruction = values[roles.indexOf(CODE)];
  if (memory === undefined) return undefined;
  const access = kind === undefined ? IMPLIED_ACCESS[plainCode(code)] : accessBy(roles, kind);
  return { address: instruction ? hex(instruction) : undefined, access, accessed_address: hex(memory) };
}

const isOneBit = (value: bigint): boolean => value !== 0n && (value & (value - 1n)) === 0n;

/** Software overwrites whole bytes. An entry that should be empty, or two values that should agree, and one bit: that is the RAM. */
export function showsFlippedBit(code: number, [subtype, , third = 0n, fourth = 0n]: bigint[]): boolean {
  if (plainCode(code) !== 0x1a) return false;
  if (subtype === 0x41792n) return (third === 0n || fourth === 0n) && isOneBit(third | fourth);
  return subtype === 0x403n && isOneBit(third ^ fourth);
}

const lowHalf = (value: bigint): number => Number(BigInt.asUintN(32, value));

function nameOfParameter(roles: string[], role: string, value: bigint): string | undefined {
  if (role === EXCEPTION) return exceptionName(lowHalf(value));
  if (role === ACCESS) return accessBy(roles, value);
  if (role === FAIL_TYPE) return FAST_FAIL[lowHalf(value)]?.[0];
  const tag = Buffer.from(Uint32Array.of(lowHalf(value)).buffer).toString('latin1');
  return role === POOL_TAG && /^[\w ]{4}$/.test(tag) ? tag : undefined;
}

function detailOf(code: number, values: bigint[]): string | undefined {
  const { meaning, parameters } = bugcheckMeaning(code, values);
  const failure = parameters?.[0] === FAIL_TYPE ? FAST_FAIL[lowHalf(values[0] ?? 0n)] : undefined;
  const subtype = subtypeOf(plainCode(code), values)?.meaning ?? failure?.[1] ?? failure?.[0];
  const hint = showsFlippedBit(code, values) ? '; a single bit is wrong, which suggests faulty RAM' : '';
  return subtype ? `${meaning}: ${subtype}${hint}` : meaning;
}

export function describeBugcheck(code: number, values: bigint[]): ReportBugcheck {
  const { parameters } = bugcheckMeaning(code, values);
  const meanings = parameters?.map((role, index) => {
    const name = nameOfParameter(parameters, role, values[index] ?? 0n);
    return name ? `${role}: ${name}` : role;
  });
  const detail = detailOf(code, values);
  return { code: hex(code), name: bugcheckName(code), parameters: values.map(hex), parameter_meanings: meanings, detail };
}
