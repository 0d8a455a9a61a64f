import { hex } from '../../common/hex';
import type { ReportBugcheck } from '../../reports/schema';
import { FAST_FAIL } from './fast-fail';
import { bugcheckName, exceptionName } from './names';

// The roles of parameters that are followed or named further. Each is also the text that a report shows.
const CODE = 'address of the instruction';
const CONTEXT = 'context record';
const RECORD = 'exception record';
const TRAP = 'trap frame';
const DRIVER_NAME = 'name of the driver';
const IN_DRIVER = 'address in the responsible driver';
const EXCEPTION = 'exception code';
const FAIL_TYPE = 'kind of corruption';
const IRQL = 'IRQL';
const ACCESS = 'kind of access (0 is a read)';
const MEMORY = 'memory referenced';
const BLOCKED_IRP = 'blocked IRP, for kind 3';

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
  0x9f: ['a driver did not complete a power transition', 'kind of violation', 'device object, or time limit', '', BLOCKED_IRP],
  0xa0: ['the power manager met a fatal error', 'kind of violation'],
  0xbe: ['a driver wrote to read-only memory', MEMORY, 'page table entry'],
  0xc1: ['special pool found corruption', 'address being freed', '', '', 'kind of violation'],
  0xc2: ['a pool request was invalid', 'kind of violation (7 is a double free)'],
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
  0x133: ['a DPC, or all code at dispatch level, ran too long', '0 for one DPC, 1 for the sum', 'time taken or allowed, in ticks'],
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
const knownAs = (code: number): [string, ...string[]] | undefined => KNOWN[code] ?? KNOWN[code ^ 0x10000000];

export function bugcheckMeaning(code: number): { meaning?: string; parameters?: string[] } {
  const [meaning, ...parameters] = knownAs(code) ?? [];
  return { meaning, parameters: parameters.length ? [0, 1, 2, 3].map((index) => parameters[index] ?? '') : undefined };
}

export type BugcheckPointers = Partial<
  Record<'context' | 'record' | 'trap' | 'code' | 'memory' | 'inDriver' | 'driverName' | 'irp', bigint>
>;

export function bugcheckPointers(code: number, parameters: bigint[]): BugcheckPointers {
  const roles = bugcheckMeaning(code).parameters ?? [];
  const find = (role: string): bigint | undefined => parameters[roles.indexOf(role)] || undefined;
  return {
    context: find(CONTEXT),
    record: find(RECORD),
    trap: find(TRAP),
    code: find(CODE),
    memory: find(MEMORY),
    inDriver: find(IN_DRIVER),
    driverName: find(DRIVER_NAME),
    irp: parameters[0] === 3n ? find(BLOCKED_IRP) : undefined,
  };
}

function nameOfParameter(role: string, value: bigint): string | undefined {
  const code = Number(BigInt.asUintN(32, value));
  if (role === EXCEPTION) return exceptionName(code);
  return role === FAIL_TYPE ? FAST_FAIL[code]?.[0] : undefined;
}

export function describeBugcheck(code: number, values: bigint[]): ReportBugcheck {
  const { meaning, parameters } = bugcheckMeaning(code);
  const meanings = parameters?.map((role, index) => {
    const name = nameOfParameter(role, values[index] ?? 0n);
    return name ? `${role}: ${name}` : role;
  });
  return { code: hex(code), name: bugcheckName(code), parameters: values.map(hex), parameter_meanings: meanings, detail: meaning };
}
