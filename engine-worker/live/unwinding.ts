// A throw, a structured exception or a longjmp leaves functions without returning from them. The runtime then passes through
// one of a few functions, whose arguments say where the thread will go on. A step has breakpoints there.
import { GCC_EXCEPTION } from '../../analysis/diagnosis/exceptions';
import { parseExceptionRecord, EXCEPTION_RECORD, type ExceptionRecord } from '../../analysis/formats/exception-record';
import { Context, CONTEXTS } from '../../analysis/stack/context';
import { readStructure } from '../../analysis/target-reader';
import { layout, pointer32, u64 } from '../../common/layout';
import type { LoadedModule } from '../target/modules';
import { placeOf, unwindStart } from '../target/places';
import { debugInfoAt, functionAt } from '../target/reader';
import type { Target } from '../target/target';
import { argumentAtEntry } from './calling-convention';
import { STATUS_GCC_FORCED, STATUS_GCC_UNWIND, STATUS_LONGJUMP, STATUS_UNWIND_CONSOLIDATE } from './exception-codes';
import type { WellKnownAddresses } from './well-known-addresses';

export interface Landing {
  /**
   * `catch`: in the middle of the code that starts a catch block. `funclet`: at the start of a catch block that is a function of
   * its own, as in Microsoft's x64 ABI. `handler`: at an `__except` block. `longjmp`: where setjmp returns.
   */
  kind: 'catch' | 'funclet' | 'handler' | 'longjmp';
  /** The thread will reach one of these. */
  addresses: bigint[];
  /** The registers of the frame that survives. */
  frame: Context;
}

const JUMP_BUFFER_X64 = layout(88, { Rsp: u64(16), Rbp: u64(24), Rip: u64(80) });
const JUMP_BUFFER_X86 = layout(24, { Ebp: pointer32(0), Esp: pointer32(16), Eip: pointer32(20) });

const RUNTIME_DLL = /^(msvcr|ucrtbase|vcruntime|libstdc\+\+|libc\+\+)/i;
/** With these, GCC's runtime goes to code that runs destructors, and only then perhaps to a catch block. */
const GCC_CODES = [GCC_EXCEPTION, STATUS_GCC_UNWIND, STATUS_GCC_FORCED];
/** Judged: how far down the stack the frame that handles an exception is looked for. */
const MOST_FRAMES = 200;
/** Microsoft's runtime has two frames between ntdll and a catch funclet; the rest is for inlined ones. */
const MOST_CALLBACK_FRAMES = 8;

/** At `__cxa_begin_catch`, which each catch block of the Itanium ABI calls first. */
function atBeginCatch({ memory }: Target, now: Context): Landing | undefined {
  const ip = memory.pointer(now.sp);
  if (ip === undefined) return undefined;
  return { kind: 'catch', addresses: [ip], frame: now.with({ ip, sp: now.sp + BigInt(memory.pointerSize) }) };
}

function savedBySetjmp({ arch, memory }: Target, buffer: bigint): { ip: bigint; sp: bigint; fp: bigint } | undefined {
  const reader = { arch, read: (address: bigint, size: number) => memory.read(address, size) };
  if (arch === 'x86') {
    const saved = readStructure(reader, buffer, JUMP_BUFFER_X86);
    // Esp is saved with setjmp's return address still on the stack.
    return saved && { ip: saved.Eip, sp: saved.Esp + 4n, fp: saved.Ebp };
  }
  const saved = readStructure(reader, buffer, JUMP_BUFFER_X64);
  return saved && { ip: saved.Rip, sp: saved.Rsp, fp: saved.Rbp };
}

function atLongjmp(target: Target, now: Context): Landing | undefined {
  const saved = savedBySetjmp(target, argumentAtEntry(target.memory, now, 0));
  return saved && { kind: 'longjmp', addresses: [saved.ip], frame: now.with(saved) };
}

/** The first parameter is the runtime's callback. The next that points to code is the catch block; runtimes differ in which that is. */
function funcletOf({ memory }: Target, { parameters }: ExceptionRecord): bigint | undefined {
  return parameters.slice(1).find((parameter) => memory.isExecutable(parameter));
}

/** At `RtlRestoreContext(context, record)`, with which every unwind on x64 ends, once the destructors have run. */
function atRestoreContext(target: Target, now: Context): Landing | undefined {
  const { memory } = target;
  const contextBytes = memory.exact(argumentAtEntry(memory, now, 0), CONTEXTS.x64.size);
  // There is no record when a handler lets the program go on from a fault.
  const recordBytes = memory.exact(argumentAtEntry(memory, now, 1), EXCEPTION_RECORD[8].size);
  const record = recordBytes && parseExceptionRecord(recordBytes, 8);
  if (!contextBytes || !record || GCC_CODES.includes(record.code)) return undefined;
  const frame = new Context('x64', contextBytes);
  if (record.code !== STATUS_UNWIND_CONSOLIDATE)
    return { kind: record.code === STATUS_LONGJUMP ? 'longjmp' : 'handler', addresses: [frame.ip], frame };
  const funclet = funcletOf(target, record);
  return funclet === undefined ? undefined : { kind: 'funclet', addresses: [funclet], frame };
}

/** At x86's `RtlUnwind(registration, …)`. The registration lies in the frame that handles the exception, whose code has the handler. */
function atUnwindX86(target: Target, now: Context): Landing | undefined {
  const registration = argumentAtEntry(target.memory, now, 0);
  const owner = target.stacks.walked(MOST_FRAMES).findLast(({ physical }) => physical.context.sp <= registration);
  const lines = owner && debugInfoAt(target, owner.site)?.routineAt(owner.site)?.lines();
  return lines && { kind: 'handler', addresses: lines.map(({ address }) => address), frame: owner.physical.context };
}

export type LandingReader = (target: Target, now: Context) => Landing | undefined;

/** The functions to stop at in the current process, each with how to read the landing there. */
export function unwindingFunctions(target: Target, wellKnown: WellKnownAddresses): Map<bigint, LandingReader> {
  const { arch, isKernel, modules, symbolFiles } = target;
  const found = new Map<bigint, LandingReader>();
  // All of a kernel's threads would stop at these.
  if (isKernel || (arch !== 'x64' && arch !== 'x86')) return found;
  const add = (address: bigint | undefined, reader: LandingReader): void => {
    if (address !== undefined) found.set(address, reader);
  };
  if (arch === 'x64') add(wellKnown.ntdll('RtlRestoreContext'), atRestoreContext);
  else add(wellKnown.ntdll('RtlUnwind'), atUnwindX86);
  // A runtime may be linked into any module. A step does not load the symbols of them all to find out.
  const mayHaveRuntime = (module: LoadedModule): boolean =>
    RUNTIME_DLL.test(module.name) || module === modules.main || (!module.system && !symbolFiles.isDeferred(module));
  for (const module of modules.all.filter(mayHaveRuntime)) {
    add(wellKnown.exported(module.name, 'longjmp'), atLongjmp);
    // The engine takes one underscore off a name that has no debug information.
    add(wellKnown.exported(module.name, '_cxa_begin_catch') ?? wellKnown.exported(module.name, '__cxa_begin_catch'), atBeginCatch);
  }
  return found;
}

/** Microsoft's compiler gives a catch funclet a name. clang counts it as part of its function, but gives it unwind data of its own. */
export function isInFunclet(target: Target, address: bigint): boolean {
  const extent = target.arch === 'x64' ? functionAt(target, address) : undefined;
  if (!extent) return false;
  if (/catch\$\d+$/.test(placeOf(target, address).function ?? '')) return true;
  // Microsoft's compiler, which records where a prologue ends, splits the unwind data of ordinary functions too.
  return !extent.bodyStart && (unwindStart(target, target.modules.at(address)!, address) ?? extent.start) > extent.start;
}

/**
 * After a catch funclet has returned: the frame in ntdll to which the runtime will return the address where the function goes on.
 * The funclet's own result does not serve, since with `__CxxFrameHandler4` it may be only an index into a table.
 */
export function callerOfCatchCallback({ stacks, modules }: Target): Context | undefined {
  return stacks.walked(MOST_CALLBACK_FRAMES).find(({ site, isCaller }) => isCaller && /^ntdll\./i.test(modules.at(site)?.name ?? ''))
    ?.physical.context;
}
