import koffi from 'koffi';

/** Native calls run on a stack that koffi allocates, and the engine recurses too deeply for the default of 2 MB. */
const NATIVE_STACK_SIZE = 16 << 20;
// It can be set only before any library loads, and both of the worker's threads come here.
if (koffi.config().sync_stack_size !== NATIVE_STACK_SIZE) koffi.config({ sync_stack_size: NATIVE_STACK_SIZE });

const libraries = new Map<string, ReturnType<typeof koffi.load>>();

/** A library stays loaded only while something refers to it, so each is kept here. */
export function library(name: string): ReturnType<typeof koffi.load> {
  if (!libraries.has(name)) libraries.set(name, koffi.load(name));
  return libraries.get(name)!;
}

/** A function that is looked up at its first call. */
export function imported<Result = number>(name: string | (() => string), declaration: string): (...args: unknown[]) => Result {
  let found: ((...args: unknown[]) => Result) | undefined;
  return (...args) => {
    found ??= library(typeof name === 'string' ? name : name()).func(declaration) as (...args: unknown[]) => Result;
    return found(...args);
  };
}

export const kernel32 = <Result = number>(declaration: string): ((...args: unknown[]) => Result) =>
  imported<Result>('kernel32.dll', declaration);

/** A handle or pointer; null stands for 0. */
export type Handle = bigint | null;

export const INVALID_HANDLE = 2n ** 64n - 1n;
/** What GetCurrentProcess returns. */
const CURRENT_PROCESS = INVALID_HANDLE;

export const lastError = kernel32('uint32 GetLastError()');
export const closeHandle = kernel32('int CloseHandle(void *)');
export const moduleHandle = kernel32<Handle>('void *GetModuleHandleW(str16)');
export const procedure = kernel32<Handle>('void *GetProcAddress(void *, str)');
export const openProcess = kernel32<Handle>('void *OpenProcess(uint32, int, uint32)');
export const readProcessMemory = kernel32('int ReadProcessMemory(uint64, uint64, void *, size_t, void *)');
export const virtualQuery = kernel32<number | bigint>('size_t VirtualQueryEx(uint64, uint64, void *, size_t)');
export const terminateProcess = kernel32('int TerminateProcess(void *, uint32)');

/** Ends this process at once, whatever its other threads are inside of. */
export function exitNow(code: number): void {
  terminateProcess(CURRENT_PROCESS, code);
}
