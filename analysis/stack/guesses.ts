// Rules of thumb for a value on the stack that points into a module of which there is neither code nor symbols.
import type { CodeModule, TargetReader } from '../target-reader';

/**
 * How far into an image, as a share of its size, a return address is believed. Linkers put code first and data after it.
 *
 * These are estimates; they were not fitted to a set of images. For proportion, code ends at 61 to 75% in the five x64 DLLs
 * of the debugger engine, and at 34% in node.exe. `npm run bench -- stacks` measures their effect on x64; nothing does on ARM64.
 */
const CODE_SHARE = {
  /** Most pointers to data are aligned too, so it has to lie well inside the code. */
  aligned: 0.55,
  /** Few pointers to data are unaligned, so it is believed almost anywhere. */
  unaligned: 0.85,
  /** Every instruction is aligned, so alignment tells nothing. */
  arm64: 0.7,
};
/** Compilers start x86 and x64 functions at multiples of this, so such a value is more likely a pointer to one. */
const FUNCTION_ALIGNMENT = 16n;
/** The first page of an image holds its headers. */
const HEADERS_SIZE = 0x1000n;

export function looksLikeCode(reader: TargetReader, address: bigint, module: CodeModule): boolean {
  const mayBeFunctionPointer = address % FUNCTION_ALIGNMENT === 0n;
  if (reader.isExecutable(address)) return !mayBeFunctionPointer;
  const offset = address - module.base;
  const share = Number(offset) / module.size;
  if (reader.arch === 'arm64') return share < CODE_SHARE.arm64;
  if (mayBeFunctionPointer || offset <= HEADERS_SIZE) return false;
  return share < (address % 4n === 0n ? CODE_SHARE.aligned : CODE_SHARE.unaligned);
}

/** Calls go from a higher layer to a lower one. */
export const Layer = { ntdll: 0, kernelbase: 1, kernel32: 2, system: 3, program: 4 };

export function layerOf(module: CodeModule | undefined): number {
  const name = module?.name ?? '';
  if (/^ntdll\./i.test(name)) return Layer.ntdll;
  if (/^(kernelbase|win32u)\./i.test(name)) return Layer.kernelbase;
  if (/^kernel32\./i.test(name)) return Layer.kernel32;
  return module?.system ? Layer.system : Layer.program;
}

/** Whether one part of the system is likely to have called another. */
export function mayCall(caller: CodeModule, callee: CodeModule): boolean {
  const from = layerOf(caller);
  const to = layerOf(callee);
  // Calls go up only as a thread starts: ntdll calls kernel32, which calls the thread's function.
  return from >= to || to === Layer.kernel32 || (from === Layer.kernel32 && to === Layer.system);
}

const CALLS_BACK =
  /^(ntdll|kernel|user32|comctl32|ucrtbase|msvc|vcruntime|mfc|concrt|vcomp|rpcrt4|combase|ole|sechost|lib|nt|wdf|ndis|fltmgr|stor|clr|coreclr)/i;

/** The parts of the system that call a program's code. */
export const callsBack = (module: CodeModule): boolean => CALLS_BACK.test(module.name);
