// What the worker does differently under Wine. live/wine.ts has the part that concerns a running target.
import koffi from 'koffi';
import { readPointer } from './com/call';
import type { Wake } from './io/shared';
import { closeHandle, imported, INVALID_HANDLE, kernel32, moduleHandle, openProcess, type Handle } from './win32/library';

const procedure = kernel32<Handle>('void *GetProcAddress(void *, str)');
const allocate = kernel32<bigint>('void *VirtualAlloc(void *, size_t, uint32, uint32)');
const protect = kernel32('int VirtualProtect(void *, size_t, uint32, void *)');
const createRemoteThread = kernel32<Handle>('void *CreateRemoteThread(void *, void *, size_t, uint64, void *, uint32, void *)');
const queryThread = imported('ntdll.dll', 'int32 NtQueryInformationThread(void *, int, void *, uint32, void *)');
const [COMMIT_AND_RESERVE, READWRITE, EXECUTE_READWRITE] = [0x3000, 4, 0x40];

const THREAD_CREATION = 0x43a;

let isWine: boolean | undefined;
export const underWine = (): boolean => (isWine ??= Boolean(procedure(moduleHandle('ntdll.dll'), 'wine_get_version')));

/** Wine debugs a process's children only if that was asked for when it was created. */
export const canAdoptChildren = (): boolean => !underWine();

/** Wine 8 walks a stale handler chain in the TEB, so any exception that the engine handles itself would end the process. */
export function prepareThread(): void {
  if (!underWine()) return;
  const information = Buffer.alloc(48);
  queryThread(INVALID_HANDLE - 1n, 0, information, information.length, null);
  koffi.encode(information.readBigUInt64LE(8), 'int64', -1);
}

/**
 * The engine checks a signature before its first PDB. Each process then imports the host's root certificates into a volatile
 * key, unless a semaphore says that another is doing so; and if that one is killed, those who wait for it wait for ever.
 * So the first worker imports them, under a mutex, which its death would free. Later ones find the semaphore open.
 */
function importCertificatesOnce(): void {
  const [CURRENT_USER, VOLATILE, MARK, key] = [0xffffffff80000001n, 1, 'Software\\FirstChance certificates', Buffer.alloc(8)];
  const mutex = kernel32<Handle>('void *CreateMutexW(void *, int, str16)')(null, 0, 'FirstChance certificates');
  kernel32('uint32 WaitForSingleObject(void *, uint32)')(mutex, 10_000);
  if (imported('advapi32.dll', 'int32 RegOpenKeyW(void *, str16, void *)')(CURRENT_USER, MARK, key) !== 0) {
    imported('crypt32.dll', 'void *CertOpenSystemStoreW(void *, str16)')(null, 'ROOT');
    const createKey = imported('advapi32.dll', 'int32 RegCreateKeyExW(void *, str16, int, void *, int, int, void *, void *, void *)');
    createKey(CURRENT_USER, MARK, 0, null, VOLATILE, 1, null, key, null);
  }
  const semaphore = kernel32<Handle>('void *CreateSemaphoreW(void *, int, int, str16)')(null, 0, 1, 'crypt32_root_semaphore');
  kernel32('int ReleaseSemaphore(void *, int, void *)')(semaphore, 1, null);
  kernel32('int ReleaseMutex(void *)')(mutex);
}

function* importSlots(base: bigint, wanted: string): Generator<bigint> {
  const at = (rva: number): number => koffi.decode.uint32(base + BigInt(rva));
  for (let descriptor = at(at(0x3c) + 0x90); at(descriptor); descriptor += 20) {
    for (let offset = 0; at(at(descriptor) + offset); offset += 8) {
      const byOrdinal = at(at(descriptor) + offset + 4) !== 0;
      if (!byOrdinal && koffi.decode.string(base + BigInt(at(at(descriptor) + offset) + 2)) === wanted)
        yield base + BigInt(at(descriptor + 16) + offset);
    }
  }
}

/** Points the engine's import of a function at a thunk that runs `code` first. Returns how to undo that. */
function prefixImport(name: string, code: string): Disposable {
  const point = (slot: bigint, address: bigint): void => {
    const previous = Buffer.alloc(4);
    protect(slot, 8, READWRITE, previous);
    koffi.encode(slot, 'uint64', address);
    protect(slot, 8, previous.readUInt32LE(), previous);
  };
  const slots = [...importSlots(moduleHandle('dbgeng.dll')!, name)].map((slot) => [slot, readPointer(slot)] as const);
  for (const [slot, original] of slots) {
    // mov rax, original; jmp rax
    const bytes = Buffer.from(`${code}48b80000000000000000ffe0`, 'hex');
    bytes.writeBigUInt64LE(original, bytes.length - 10);
    const thunk = allocate(null, bytes.length, COMMIT_AND_RESERVE, EXECUTE_READWRITE);
    koffi.encode(thunk, 'uint8', bytes, bytes.length);
    point(slot, thunk);
  }
  return { [Symbol.dispose]: () => slots.forEach(([slot, original]) => point(slot, original)) };
}

/** Dispose of the result once the engine has been created. */
export function prepareEngine(): Disposable | undefined {
  if (!underWine()) return undefined;
  importCertificatesOnce();
  // The engine maps image files read-only and later asks for copy-on-write, which Wine refuses; x64 stacks are then wrong.
  // FILE_MAP_READ becomes FILE_MAP_COPY: cmp edx, 4; jne +5; mov edx, 1
  prefixImport('MapViewOfFile', '83fa047505ba01000000');
  // As it starts, the engine polls a helper thread every 100 ms. That becomes 2: mov ecx, 2
  return prefixImport('Sleep', 'b902000000');
}

/** On the I/O thread. False if the process has gone. */
export function wake({ pid, start }: Wake): boolean {
  const process = openProcess(THREAD_CREATION, 0, pid);
  const thread = process && createRemoteThread(process, null, 0, start, null, 0, null);
  for (const handle of [thread, process]) if (handle) closeHandle(handle);
  return Boolean(thread);
}
