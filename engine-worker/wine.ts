// What the worker does differently under Wine. live/wine.ts has the part that concerns a running target, and wine-xml.ts natvis.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import koffi from 'koffi';
import { parseImage } from '../analysis/formats/pe';
import { parseImports } from '../analysis/formats/pe-imports';
import { layout, u64 } from '../common/layout';
import { readPointer } from './com/call';
import type { Wake } from './io/shared';
import { closeHandle, imported, INVALID_HANDLE, kernel32, library, moduleHandle, openProcess, type Handle } from './win32/library';
import { engineFolder } from './win32/load-engine';
import { convertingXmlInput } from './wine-xml';

const procedure = kernel32<Handle>('void *GetProcAddress(void *, str)');
const allocate = kernel32<bigint>('void *VirtualAlloc(void *, size_t, uint32, uint32)');
const protect = kernel32('int VirtualProtect(void *, size_t, uint32, void *)');
const createRemoteThread = kernel32<Handle>('void *CreateRemoteThread(void *, void *, size_t, uint64, void *, uint32, void *)');
const queryThread = imported('ntdll.dll', 'int32 NtQueryInformationThread(void *, int, void *, uint32, void *)');
const createMutex = kernel32<Handle>('void *CreateMutexW(void *, int, str16)');
const releaseMutex = kernel32('int ReleaseMutex(void *)');
const createSemaphore = kernel32<Handle>('void *CreateSemaphoreW(void *, int, int, str16)');
const releaseSemaphore = kernel32('int ReleaseSemaphore(void *, int, void *)');
const waitFor = kernel32('uint32 WaitForSingleObject(void *, uint32)');
const openKey = imported('advapi32.dll', 'int32 RegOpenKeyW(void *, str16, void *)');
const createKey = imported('advapi32.dll', 'int32 RegCreateKeyExW(void *, str16, int, void *, int, int, void *, void *, void *)');
const openSystemStore = imported('crypt32.dll', 'void *CertOpenSystemStoreW(void *, str16)');

const getCertificateChain = imported(
  'crypt32.dll',
  'int CertGetCertificateChain(void *, void *, void *, void *, void *, uint32, void *, void *)',
);

const MEM_COMMIT_AND_RESERVE = 0x3000;
const PAGE_READWRITE = 4;
const PAGE_EXECUTE_READWRITE = 0x40;
const CURRENT_THREAD = INVALID_HANDLE - 1n;
const HKEY_CURRENT_USER = 0xffffffff80000001n;
const REG_OPTION_VOLATILE = 1;
const KEY_QUERY_VALUE = 1;
/** What CreateRemoteThread asks for: PROCESS_CREATE_THREAD, _QUERY_INFORMATION, _VM_OPERATION, _VM_READ and _VM_WRITE. */
const THREAD_CREATION_RIGHTS = 0x43a;
const ThreadBasicInformation = 0;
const THREAD_BASIC_INFORMATION = layout(48, { TebBaseAddress: u64(8) });
/** The import takes a second or two. Past this, a worker does it again rather than wait. */
const CERTIFICATES_LIMIT_MS = 10_000;

/** Wine starts a program whose DLL lacks a function, and raises this when the function is called. */
export const EXCEPTION_WINE_STUB = 0x80000100;

let isWine: boolean | undefined;

export function underWine(): boolean {
  isWine ??= Boolean(procedure(moduleHandle('ntdll.dll'), 'wine_get_version'));
  return isWine;
}

/** Wine debugs a process's children only if that was asked for when it was created. */
export const canAdoptChildren = (): boolean => !underWine();

/** Wine 8 walks a stale handler chain in the TEB, so any exception that the engine handles itself would end the process. */
export function prepareThread(): void {
  if (!underWine()) return;
  const information = THREAD_BASIC_INFORMATION.encode();
  queryThread(CURRENT_THREAD, ThreadBasicInformation, information, information.length, null);
  // The TEB begins with NT_TIB.ExceptionList, and -1 ends that chain.
  koffi.encode(THREAD_BASIC_INFORMATION.TebBaseAddress.read(information), 'int64', -1);
}

/**
 * The engine checks a signature before its first PDB. Each process then imports the host's root certificates into a volatile
 * key, unless a semaphore says that another is doing so; and if that one is killed, those who wait for it wait for ever.
 * So the first worker imports them, under a mutex, which its death would free. Later ones find the semaphore open.
 */
function importCertificatesOnce(): void {
  const mark = 'Software\\FirstChance certificates';
  const key = Buffer.alloc(8);
  const mutex = createMutex(null, 0, 'FirstChance certificates');
  waitFor(mutex, CERTIFICATES_LIMIT_MS);
  if (openKey(HKEY_CURRENT_USER, mark, key) !== 0) {
    openSystemStore(null, 'ROOT');
    createKey(HKEY_CURRENT_USER, mark, 0, null, REG_OPTION_VOLATILE, KEY_QUERY_VALUE, null, key, null);
  }
  releaseSemaphore(createSemaphore(null, 0, 1, 'crypt32_root_semaphore'), 1, null);
  releaseMutex(mutex);
}

/**
 * What the engine will need for checking signatures takes Wine a tenth of a second in each process. The I/O thread does it while the
 * engine's thread is still starting: it loads the libraries, and reads the certificate stores, which even a call that fails does.
 */
export function prepareAhead(): void {
  if (!underWine()) return;
  library('secur32.dll');
  importCertificatesOnce();
  getCertificateChain(null, null, null, null, null, 0, null, null);
  for (const name of ['wintrust.dll', 'imagehlp.dll', 'rsaenh.dll']) library(name);
}

/** The addresses of the pointers through which the engine calls each function that it imports. */
function engineImportSlots(): Map<string | number, bigint[]> {
  const base = moduleHandle('dbgeng.dll')!;
  const read = (rva: number, size: number): Buffer => Buffer.from(koffi.decode(base + BigInt(rva), 'uint8', size) as Uint8Array);
  // This runs at every start, and the names that we look for are short.
  const readName = (rva: number, size: number): Buffer => read(rva, Math.min(size, 40));
  const slots = new Map<string | number, bigint[]>();
  for (const { functions } of parseImports(readName, parseImage(read, 'memory')!) ?? []) {
    for (const { wanted, slot } of functions) slots.set(wanted, [...(slots.get(wanted) ?? []), base + BigInt(slot)]);
  }
  return slots;
}

function writeSlot(slot: bigint, address: bigint): void {
  const previous = Buffer.alloc(4);
  protect(slot, 8, PAGE_READWRITE, previous);
  koffi.encode(slot, 'uint64', address);
  protect(slot, 8, previous.readUInt32LE(), previous);
}

/** Points the engine's import of a function at a thunk that runs `code` first. Returns how to undo that. */
function prefixImport(slots: bigint[] = [], code: string): Disposable {
  const originals = new Map(slots.map((slot) => [slot, readPointer(slot)]));
  for (const [slot, original] of originals) {
    const address = Buffer.alloc(8);
    address.writeBigUInt64LE(original);
    // mov rax, original; jmp rax
    const bytes = Buffer.from(`${code}48b8${address.toString('hex')}ffe0`, 'hex');
    const thunk = allocate(null, bytes.length, MEM_COMMIT_AND_RESERVE, PAGE_EXECUTE_READWRITE);
    koffi.encode(thunk, 'uint8', bytes, bytes.length);
    writeSlot(slot, thunk);
  }
  return { [Symbol.dispose]: () => originals.forEach((original, slot) => writeSlot(slot, original)) };
}

/** Dispose of the result once the engine has been created. */
export function prepareEngine(): Disposable | undefined {
  if (!underWine()) return undefined;
  importCertificatesOnce();
  const slots = engineImportSlots();
  for (const slot of slots.get('CreateXmlReaderInputWithEncodingName') ?? []) writeSlot(slot, convertingXmlInput());
  // The engine maps image files read-only and later asks for copy-on-write, which Wine refuses; x64 stacks are then wrong.
  // FILE_MAP_READ becomes FILE_MAP_COPY: cmp edx, 4; jne +5; mov edx, 1
  prefixImport(slots.get('MapViewOfFile'), '83fa047505ba01000000');
  // As it starts, the engine polls a helper thread every 100 ms. That becomes 2: mov ecx, 2
  return prefixImport(slots.get('Sleep'), 'b902000000');
}

/**
 * As it opens a file, the engine asks four times whether each folder of its extension path is on a network, and Wine asks another
 * process each time: a third of a small dump's opening. An engine that has no extensions gets a path of one folder meanwhile.
 * It takes one only between being given the file and reading it.
 */
export function withShortExtensionPath(command: (text: string) => string, read: () => void): void {
  const hasNoExtensions = underWine() && !existsSync(join(engineFolder, 'winext'));
  const usual = hasNoExtensions ? /search path is: (.+)/.exec(command('.extpath'))?.[1] : undefined;
  if (usual) command(`.extpath ${engineFolder}`);
  // If this fails the session is ended, which restores the path.
  read();
  if (usual) command(`.extpath ${usual}`);
}

/** On the I/O thread. False if the process has gone. */
export function wake({ pid, start }: Wake): boolean {
  const process = openProcess(THREAD_CREATION_RIGHTS, 0, pid);
  const thread = process && createRemoteThread(process, null, 0, start, null, 0, null);
  for (const handle of [thread, process]) if (handle) closeHandle(handle);
  return Boolean(thread);
}
